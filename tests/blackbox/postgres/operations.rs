//! The procedures of `docs/operations/postgres.md`.

use interlog_cluster::Cluster;
use interlog_tests::{Server, fails, interlog, succeeds};
use serde_json::json;

use super::{Fleet, question, text};
use crate::cases::{Transport, run_all};
use crate::compatibility::{FORMATS, assert_whole};
use crate::containment::fairness::revoking_withdraws;
use crate::containment::restore::{assert_in_doubt, fill};
use crate::export::unmarked;

#[test]
#[ignore = "needs PostgreSQL"]
fn an_embedded_ledger_moves_by_export_and_import() {
    let (old, fleet) = (Server::start(), Fleet::start());
    run_all(&[Transport::Http(old.http())]);
    let file = old.path("events.jsonl");
    succeeds(old.command(&["export", "--out"]).arg(&file));
    succeeds(fleet.a.command(&["import"]).arg(&file));
    let sessions = old.http().get("/v1/sessions");
    assert!(sessions["sessions"].as_array().unwrap().len() > 60);
    assert_eq!(unmarked(fleet.b.http().get("/v1/sessions")), sessions.to_string());
    let names = sessions["sessions"].as_array().unwrap().iter().map(|info| info["session"].as_str().unwrap());
    for path in
        names.map(|name| format!("/v1/sessions/{name}")).chain(["/v1/pending".into(), "/v1/stats".into()])
    {
        assert_eq!(unmarked(fleet.b.http().text("GET", &path, "").1), old.http().text("GET", &path, "").1);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dump_restores_into_another_database() {
    let fleet = Fleet::start();
    fleet.a.http().append("s", json!([question(None), text("kept")]));
    assert!(fails(fleet.a.command(&["backup"]).arg(fleet.a.path("backup"))).contains("pg_dump"));
    let restored = restore(&fleet.database.client("pg_dump", &["--schema", "interlog"]).unwrap());
    assert_eq!(restored.b.http().get("/v1/sessions/s"), fleet.a.http().get("/v1/sessions/s"));
    assert_eq!(restored.a.http().append("s", json!([text("kept"), text("new")]))["last_seq"], 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn after_a_restore_or_a_failover_one_step_puts_what_was_open_in_doubt() {
    let steps: [fn(&Cluster); 2] = [
        |database| drop(succeeds(&mut interlog(&["restore", "--store", &database.url()]))),
        |database| drop(database.sql("UPDATE interlog.ledger SET epoch = DEFAULT").unwrap()),
    ];
    for step in steps {
        let mut fleet = Fleet::start();
        fill(&fleet.a.http());
        succeeds(&mut interlog(&["restore", "--nothing-lost", "--store", &fleet.database.url()]));
        fleet.a.restart();
        assert_eq!(fleet.a.http().get("/v1/sessions/s/parts/1")["state"], "approved");
        step(&fleet.database);
        fleet.a.restart();
        fleet.b.restart();
        assert_in_doubt(&fleet.b.http());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_revoked_token_is_withdrawn_and_a_bad_row_stays_with_its_session() {
    let mut fleet = Fleet::start();
    let http = fleet.a.http();
    for session in ["bad", "good"] {
        http.append(session, json!([question(None), text("t")]));
    }
    fleet.database.sql("UPDATE interlog.entries SET body = '{' WHERE session = 'bad' AND seq = 2").unwrap();
    fleet.a.restart();
    let page = http.get("/v1/pending");
    assert_eq!((&page["parts"][0]["session"], &page["damaged_sessions"]), (&json!("good"), &json!(["bad"])));
    let damage = http.stream("/v1/tail").find_map(|(_, frame)| frame.get("damaged").cloned());
    assert_eq!(damage, Some(json!({"entries": 1, "sessions": ["bad"]})));

    for session in ["bad", "good"] {
        assert_eq!(http.json("DELETE", &format!("/v1/sessions/{session}"), "").0, 200);
    }
    revoking_withdraws(&http, |args| fleet.token(args));
}

/// A fixture is never made again: if this fails, fix the code or add a migration.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_of_each_schema_version_opens_whole() {
    let dumps = [
        include_str!("../../fixtures/postgres-1.sql"),
        include_str!("../../fixtures/postgres-2.sql"),
        include_str!("../../fixtures/postgres-3.sql"),
    ];
    for (dump, version) in dumps.into_iter().zip(FORMATS) {
        assert_whole(&restore(dump).a, version);
    }
}

fn restore(dump: &str) -> Fleet {
    let database = Cluster::start().unwrap();
    let file = database.put_file("dump.sql", dump).unwrap();
    database.client("psql", &["--set=ON_ERROR_STOP=1", "--file", file.to_str().unwrap()]).unwrap();
    Fleet::on(database, &[])
}
