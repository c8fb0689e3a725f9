//! `export` and `import`. The Parquet file is read by DuckDB, in `tests/analysis`.

use std::process::Command;
use std::time::SystemTime;

use futures_util::TryStreamExt;
use interlog_core::{Event, Time, WatchFrame, WatchRequest};
use interlog_tests::{PATIENCE, Server, eventually, fails, succeeds};
use serde_json::{Value, json};

use crate::stats::{fill, pause};

fn export(server: &Server, flags: &[&str]) -> String {
    succeeds(server.command(&["export"]).args(flags))
}

fn import(server: &Server, text: &str) -> Command {
    let file = server.path("in.jsonl");
    std::fs::write(&file, text).unwrap();
    server.command(&["import", file.to_str().unwrap()])
}

/// JSON without the marks that an import leaves.
pub fn unmarked(json: impl ToString) -> String {
    let json = json.to_string();
    let mut pieces = json.split(r#","imported":{"#);
    let first = pieces.next().unwrap();
    [first].into_iter().chain(pieces.map(|piece| piece.split_once('}').unwrap().1)).collect()
}

fn text(delta: &str) -> Value {
    json!({"type": "text", "data": {"message_id": "m", "delta": delta}})
}

fn filled() -> (Server, String) {
    let server = Server::start();
    fill(&server);
    let exported = export(&server, &[]);
    (server, exported)
}

#[test]
fn an_import_gives_equal_views_at_every_event_and_twice_is_harmless() {
    let ((source, exported), mut copy) = (filled(), Server::start());
    let file = source.path("events.jsonl.gz");
    succeeds(source.command(&["export", "--out"]).arg(&file));
    assert_eq!(std::fs::read(&file).unwrap()[..2], [0x1f, 0x8b]);
    let events = exported.lines().count();
    assert_eq!(succeeds(copy.command(&["import"]).arg(&file)), format!("Imported {events} events.\n"));
    copy.restart();
    assert_eq!(unmarked(export(&copy, &[])), exported);
    let views = exported.lines().map(|line| serde_json::from_str::<Event>(line).unwrap());
    let views = views.map(|event| format!("/v1/sessions/{}?at_seq={}", event.session, event.seq));
    for path in views.chain(["/v1/sessions", "/v1/pending", "/v1/stats"].map(String::from)) {
        assert_eq!(unmarked(copy.http().get(&path)), source.http().get(&path).to_string(), "{path}");
    }

    // The copy is a live ledger, and an old file stays harmless when it has moved on.
    copy.http().append("b-1", json!([{"type": "answer", "data": {"part": 4, "action": "decline"}}]));
    let as_array = format!("\u{feff}[\r\n{}\r\n\r\n]", exported.trim().replace('\n', ",\r\n"));
    assert_eq!(
        succeeds(&mut import(&copy, &as_array)),
        format!("Imported 0 events ({events} already there).\n")
    );
}

#[test]
fn a_file_that_is_not_whole_is_refused_with_its_line() {
    let ((source, _), copy) = (filled(), Server::start());
    let whole = export(&source, &["--prefix", "a-1"]);
    let lines: Vec<_> = whole.lines().collect();
    let keys_only = export(&source, &["--keys-only"]);
    assert!(whole.contains("PRIVATE") && !keys_only.contains("PRIVATE"));
    let files = [
        (keys_only, "in.jsonl:1: this was exported with --keys-only"),
        (lines[8..].join("\n"), "in.jsonl:1 (session_configured): session \"a-1\" goes on here with event 9"),
        (
            [&lines[..2], &lines[3..]].concat().join("\n"),
            "in.jsonl:3 (tool_ended): event 4 of session \"a-1\" follows event 2",
        ),
        (lines[..3].join("\n"), "in.jsonl:3 (tool_started): the rest of this event's batch is missing"),
        (whole[..whole.len() - 9].into(), "in.jsonl:13: the object that starts here never ends"),
        (whole.replacen("\"failed\"", "\"succeeded\"", 1), "in.jsonl:4 (tool_ended): state: is succeeded"),
        (text("new").to_string(), "new events go in with `interlog append`"),
    ];
    for (file, fault) in files {
        let said = fails(&mut import(&copy, &file));
        assert!(said.contains(fault) && said.contains("Nothing was stored."), "{said}");
    }
    assert_eq!(export(&copy, &[]), "");
}

#[test]
fn a_session_with_other_content_is_left_alone_and_the_others_go_in() {
    let ((_source, exported), copy) = (filled(), Server::start());
    copy.http().append("a-1", json!([text("mine")]));
    copy.http().append("a-2", json!([text("gone")]));
    succeeds(&mut copy.command(&["erase", "a-2", "--yes"]));
    let said = fails(&mut import(&copy, &exported));
    for wanted in [
        "in.jsonl:1 (tool_started): session \"a-1\" has a different event 1",
        "in.jsonl:14: the session was erased",
        "Stored so far: 6 events.",
    ] {
        assert!(said.contains(wanted), "{said}");
    }
    assert_eq!(copy.http().get("/v1/sessions/a-1")["last_seq"], 1);
    let agent = copy.token("bot", "agent");
    assert!(fails(import(&copy, &exported).args(["--token", &agent])).contains("PERMISSION_DENIED"));
}

#[test]
fn exports_by_time_follow_on_from_each_other() {
    let ((source, _), copy) = (filled(), Server::start());
    let cut = pause();
    source.http().append("a-2", json!([text("later")]));
    succeeds(&mut import(&copy, &export(&source, &["--until", &cut])));
    assert_eq!(succeeds(&mut import(&copy, &export(&source, &["--since", &cut]))), "Imported 1 event.\n");
    assert_eq!(unmarked(export(&copy, &[])), export(&source, &[]));
}

#[test]
fn a_question_answered_megabytes_later_does_not_expire_halfway_and_an_open_one_does() {
    let (source, copy) = (Server::start(), Server::start());
    let ask = json!({"type": "elicitation", "data": {"call_id": "q", "kind": "prompt", "payload": {"question": "?"}, "expires_in_ms": 3_600_000}});
    let filler = json!(vec![text(&"x".repeat(1 << 20)); 5]);
    for batch in [
        json!([ask]),
        filler,
        json!([{"type": "answer", "data": {"part": 1, "action": "decline"}}]),
        json!([ask]),
    ] {
        source.http().append("s", batch);
    }
    let long_ago = |time: &mut Time| *time = Time::from_millis(time.as_millis() - 86_400_000);
    let aged = |line| {
        let mut event: Event = serde_json::from_str(line).unwrap();
        long_ago(&mut event.time);
        event.ruling.iter_mut().flat_map(|ruling| &mut ruling.expires_at).for_each(long_ago);
        serde_json::to_string(&event).unwrap() + "\n"
    };
    succeeds(&mut import(&copy, &export(&source, &[]).lines().map(aged).collect::<String>()));
    assert_eq!(copy.http().get("/v1/sessions/s/parts/1")["state"], "declined");
    let expired = eventually("it expires", || {
        Some(copy.http().get("/v1/sessions/s/parts/8")).filter(|part| part["state"] == "expired")
    });
    assert!(expired["settled_at"].as_str().unwrap().parse::<Time>().unwrap() <= SystemTime::now().into());
}

#[tokio::test]
async fn a_watcher_hears_of_an_import() {
    let ((_source, exported), copy) = (filled(), Server::start());
    let mut frames = copy.client().watch(WatchRequest { session: "a-1".into(), after_seq: Some(0) });
    while !matches!(frames.try_next().await.unwrap(), Some(WatchFrame::CaughtUp { .. })) {}
    succeeds(&mut import(&copy, &exported));
    let rest = tokio::time::timeout(PATIENCE, frames.try_collect::<Vec<_>>()).await.unwrap().unwrap();
    assert_eq!(
        rest.iter().filter_map(WatchFrame::resume_point).collect::<Vec<_>>(),
        (1..=13).collect::<Vec<_>>()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn of_an_import_and_a_live_writer_only_one_starts_a_session() {
    let ((_source, exported), copy) = (filled(), Server::start());
    let (client, events) =
        (copy.client(), exported.lines().take(8).map(|line| serde_json::from_str::<Event>(line).unwrap()));
    for round in 0..20 {
        let session = format!("race-{round}");
        let renamed = events.clone().map(|event| Event { session: session.clone(), ..event }).collect();
        let live = || client.append(interlog_tests::batch(&session, json!([text("live")])));
        let (imported, first, second) = tokio::join!(client.import(renamed), live(), live());
        let result = imported.unwrap().results.remove(0);
        assert_eq!(result.stored, if result.error.is_some() { 0 } else { 8 });
        assert_eq!(first.unwrap().last_seq.max(second.unwrap().last_seq), result.stored + 2);
        let stored: Vec<_> =
            client.events(&session, 0).map_ok(|event| event.seq).try_collect().await.unwrap();
        assert_eq!(stored, (1..=result.stored + 2).collect::<Vec<_>>());
    }
}

#[test]
fn a_formula_stays_text_and_a_failed_export_leaves_the_old_file() {
    let (mut server, _) = filled();
    let table = export(&server, &["--format", "csv", "--prefix", "b-"]);
    assert!(table.lines().nth(1).unwrap().starts_with("b-1,0,1,tool,\"'=1+1,\"\"<b>&x\",failed,"), "{table}");
    assert!(
        table.contains("PRIVATE")
            && !export(&server, &["--format", "csv", "--keys-only"]).contains("PRIVATE")
    );

    let file = server.path("out").join("parts.csv");
    std::fs::create_dir(server.path("out")).unwrap();
    succeeds(server.command(&["export", "--prefix", "b-", "--out"]).arg(&file));
    server.token("ada", "admin");
    assert!(fails(server.command(&["export", "--out"]).arg(&file)).contains("no export was written"));
    server.kill();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), table);
    assert_eq!(std::fs::read_dir(server.path("out")).unwrap().count(), 1);
}

#[test]
fn a_parent_that_is_no_name_refuses_its_session_and_no_other() {
    let (source, copy) = (Server::start(), Server::start());
    source.http().append("child", json!([{"type": "session_configured", "data": {"parent": "ROOT"}}]));
    source.http().append("other", json!([text("kept")]));
    let said = fails(&mut import(&copy, &export(&source, &[]).replace("ROOT", r"RO\u0000OT")));
    assert!(said.contains("parent"), "{said}");
    assert_eq!(copy.http().get("/v1/sessions")["sessions"][0]["session"], "other");
}

#[test]
fn a_message_is_whole_however_far_apart_its_deltas_and_counts_when_it_began() {
    let server = Server::start_with(&["--max-page-items", "2"]);
    let other = |id: &str| json!({"type": "text", "data": {"message_id": id, "delta": id}});
    server.http().append("s", json!([other("before")]));
    let since = pause();
    server.http().append("s", json!([text("=SUM"), other("a"), other("b"), other("c")]));
    let until = pause();
    server.http().append("s", json!([other("after"), other("before"), text("(A1)")]));
    let table = export(&server, &["--format", "csv", "--messages", "--since", &since, "--until", &until]);
    let texts =
        Vec::from_iter(table.lines().skip(1).map(|row| row.split_once(",assistant,text,").unwrap().1));
    assert_eq!(texts, ["'=SUM(A1)", "a", "b", "c"]);
    assert_eq!(export(&server, &["--format", "csv"]).lines().count(), 1);
}
