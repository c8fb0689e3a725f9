//! The procedures of `docs/postgres.md`.

use interlog_cluster::Cluster;
use interlog_tests::{Server, fails, succeeds};
use serde_json::json;

use super::{Fleet, question, text};
use crate::cases::{Transport, run_all};
use crate::compatibility::{FORMATS, assert_whole};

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
    assert_eq!(fleet.b.http().get("/v1/sessions"), sessions);
    let names = sessions["sessions"].as_array().unwrap().iter().map(|info| info["session"].as_str().unwrap());
    for path in
        names.map(|name| format!("/v1/sessions/{name}")).chain(["/v1/pending".into(), "/v1/stats".into()])
    {
        assert_eq!(fleet.b.http().text("GET", &path, ""), old.http().text("GET", &path, ""));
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

/// A fixture is never made again: if this fails, fix the code or add a migration.
#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_of_each_schema_version_opens_whole() {
    let dumps =
        [include_str!("../../fixtures/postgres-1.sql"), include_str!("../../fixtures/postgres-2.sql")];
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
