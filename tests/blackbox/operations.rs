//! Backup, erasure, retention, metrics and logs.

use interlog_tests::{Http, Server, eventually, fails, files_holding, succeeds};
use serde_json::{Value, json};

/// A session with this value in every place that can hold one.
fn plant(http: &Http, session: &str, value: &str) {
    let events = json!([
        {"type": "session_configured", "data": {"title": value, "labels": {"customer": value}}},
        {"type": "turn_started", "data": {"text": value}},
        {"id": value, "type": "tool_started", "data": {"call_id": value, "tool": "pay", "args": {"to": value}, "require_confirmation": true}},
        {"type": "elicitation", "data": {"call_id": "q", "kind": "prompt", "payload": {"question": value}, "expires_in_ms": 600_000}},
        {"type": "answer", "data": {"part": 3, "action": "decline", "message": value}},
    ]);
    http.append(session, events);
}

fn caught_up_feed(http: &Http) -> Vec<Value> {
    http.stream("/v1/tail")
        .map(|(_, frame)| frame)
        .take_while(|frame| frame.get("caught_up").is_none())
        .collect()
}

#[test]
fn erasure_leaves_a_tombstone_and_no_value_in_any_file() {
    let mut server = Server::start();
    let http = server.http();
    plant(&http, "gone", "12 Elm Road");
    plant(&http, "kept", "9 Oak Lane");
    // A clean stop writes the index, so that sled's files are put to the test too.
    assert!(server.terminate().success());
    server.resume();
    let (kept, watch, mut tail) = (
        http.get("/v1/sessions/kept"),
        http.stream("/v1/sessions/gone/watch"),
        http.stream("/v1/tail?from=now"),
    );
    assert_ne!(files_holding(&server.data(), "12 Elm Road"), [""; 0]);

    assert_eq!(http.json("DELETE", "/v1/sessions/gone", "").0, 200);
    assert_eq!(files_holding(&server.data(), "12 Elm Road"), [""; 0]);
    assert_eq!(watch.last().unwrap().1, json!({"end": {"reason": "erased"}}));
    assert_eq!(tail.find_map(|(_, frame)| frame.get("erased").cloned()).unwrap()["session"], "gone");

    server.kill();
    std::fs::remove_dir_all(server.data().join("index")).unwrap();
    server.resume();
    assert_eq!(
        http.try_append("gone", json!([{"type": "turn_started"}])).1["error"]["reason"],
        "SESSION_ERASED"
    );
    assert_eq!(
        [http.json("GET", "/v1/sessions/gone", "").0, http.json("DELETE", "/v1/sessions/gone", "").0],
        [410, 200]
    );
    assert_eq!(http.json("DELETE", "/v1/sessions/never", "").0, 404);
    assert_eq!(http.get("/v1/sessions/kept"), kept);
    assert_eq!(http.get("/v1/pending")["parts"].as_array().unwrap().len(), 1);
    assert!(caught_up_feed(&http).iter().all(|frame| frame["event"]["session"] != "gone"));
}

#[test]
fn retention_erases_a_session_once_it_is_idle_for_long_enough() {
    let mut server = Server::start_with(&["--retain", "1h"]);
    plant(&server.http(), "s", "12 Elm Road");
    server.restart();
    assert_eq!(server.http().get("/v1/sessions/s")["last_seq"], 5);

    let server = Server::start_with(&["--retain", "1s"]);
    plant(&server.http(), "s", "12 Elm Road");
    let erased =
        server.http().stream("/v1/tail").find_map(|(_, frame)| frame.get("erased").cloned()).unwrap();
    assert_eq!((&erased["session"], &erased["actor"]), (&json!("s"), &json!("ledger")));
    eventually("the values are gone", || {
        files_holding(&server.data(), "12 Elm Road").is_empty().then_some(())
    });
    assert!(fails(&mut server.command(&["serve", "--retain", "30"])).contains("needs a unit"));
}

#[test]
fn a_restored_backup_has_the_same_events_tokens_and_checkpoints_but_new_cursors() {
    let (live, mut restored) = (Server::start(), Server::stopped(&[]));
    let token = live.token("ada", "admin");
    let http = live.http().with_token(&token);
    plant(&http, "s", "a value");
    let cursor = caught_up_feed(&http)[2]["cursor"].clone();
    http.json("PUT", "/v1/checkpoints/mine", &json!({"cursor": cursor}).to_string());
    let (events, file) = (http.get("/v1/sessions/s/events"), live.path("ledger.backup"));
    succeeds(live.command(&["backup", "--token", &token]).arg(&file));
    plant(&http, "later", "a value");

    assert!(fails(live.command(&["restore"]).arg(&file)).contains("locked"));
    assert!(succeeds(restored.command(&["restore"]).arg(&file)).contains("5 events"));
    restored.resume();
    let http = restored.http().with_token(&token);
    assert_eq!(http.get("/v1/sessions/s/events"), events);
    assert_eq!(
        [http.json("GET", "/v1/sessions/later", "").0, restored.http().json("GET", "/v1/sessions/s", "").0],
        [404, 401]
    );
    assert_eq!(http.stream("/v1/tail?checkpoint=mine").nth(1).unwrap().1["event"]["seq"], 3);
    let refusal = http.json("GET", &format!("/v1/tail?cursor={}", cursor.as_str().unwrap()), "").1;
    assert!(refusal["error"]["message"].as_str().unwrap().contains("restored"), "{refusal}");
}

#[test]
fn metrics_count_what_happened() {
    let server = Server::start();
    let http = server.http();
    let (start, mut watch) =
        (caught_up_feed(&http)[0]["cursor"].clone(), http.stream("/v1/sessions/s/watch"));
    watch.next();
    http.json("PUT", "/v1/checkpoints/a%22b", &json!({"cursor": start}).to_string());
    plant(&http, "s", "a value");
    http.try_append("s", json!([{"type": "turn_started"}]));
    let metrics = http.text("GET", "/metrics", "").1;
    for line in [
        r#"interlog_appends_total{outcome="OK"} 1"#,
        r#"interlog_appends_total{outcome="AWAITING_HUMAN"} 1"#,
        "interlog_events_total 5",
        "interlog_commit_seconds_count 1",
        "interlog_waiting_parts 1.0",
        r#"interlog_subscribers{stream="watch"} 1"#,
        r#"interlog_checkpoint_lag_entries{checkpoint="a\"b"} 5"#,
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in:\n{metrics}");
    }
    assert!(metrics.contains("\ninterlog_oldest_waiting_seconds "));
}

#[test]
fn the_log_holds_no_payload_and_no_token_at_any_level() {
    let mut server = Server::start_with(&["--log", "trace"]);
    let token = server.token("ada", "admin");
    let http = server.http().with_token(&token);
    plant(&http, "s", "12 Elm Road");
    http.try_append(
        "s",
        json!([{"type": "answer", "data": {"part": 4, "action": "accept", "content": {"12 Elm Road": 1}}}]),
    );
    http.try_append("s", json!([{"type": "12 Elm Road"}]));
    succeeds(&mut server.command(&["show", "s", "--token", &token]));
    assert!(server.terminate().success());
    let log = server.log();
    assert!(log.contains("INVALID_ANSWER") && !log.contains("Elm") && !log.contains(&token), "{log}");
}

#[test]
fn every_setting_is_a_flag_and_a_variable() {
    let help = succeeds(&mut interlog_tests::interlog(&["serve", "--help"]));
    let flags = help
        .lines()
        .filter_map(|line| line.trim().strip_prefix("--")?.split_once(" <"))
        .map(|(flag, _)| flag);
    let variables: Vec<_> =
        flags.map(|flag| format!("INTERLOG_{}", flag.replace('-', "_").to_uppercase())).collect();
    // One whose value may be secret is shown without it.
    let is_shown =
        |variable: &String| ['=', ']'].iter().any(|end| help.contains(&format!("{variable}{end}")));
    assert!(variables.len() > 20 && variables.iter().all(is_shown), "{help}");
}
