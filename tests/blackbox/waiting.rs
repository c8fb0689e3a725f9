//! What waits for a person: across restarts, across subagents, and in lists.

use std::time::Duration;

use interlog_tests::{Http, Server};
use serde_json::{Value, json};

fn ask(expires_in_ms: Option<u64>) -> Value {
    json!({"type": "elicitation", "data": {"call_id": "q", "kind": "prompt", "payload": {"question": "?"}, "expires_in_ms": expires_in_ms}})
}

fn child_of(parent: &str) -> Value {
    json!({"type": "session_configured", "data": {"parent": parent}})
}

/// The session of each item on each page.
fn pages(http: &Http, list: &str, key: &str) -> Value {
    let (mut pages, mut token) = (Vec::new(), Some(String::new()));
    while let Some(next) = token {
        let page = http.get(&format!("{list}&page_token={next}"));
        pages.push(
            page[key].as_array().unwrap().iter().map(|item| item["session"].clone()).collect::<Value>(),
        );
        token = page["next_page_token"].as_str().map(str::to_owned);
    }
    pages.into()
}

#[test]
fn deadlines_hold_across_a_restart_and_a_lost_index() {
    let mut server = Server::start();
    let http = server.http();
    http.append("s", json!([ask(Some(300)), ask(Some(3_000)), ask(None)]));
    server.kill();
    std::fs::remove_dir_all(server.data().join("index")).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    server.resume();
    assert_eq!(http.get("/v1/sessions/s/parts/1")["state"], "expired");
    let later = http.get("/v1/sessions/s/parts/2?wait_ms=50000");
    assert_eq!((&later["state"], &later["settled_by"]), (&json!("expired"), &json!("ledger")));
    assert!(later["settled_at"].as_str() >= later["expires_at"].as_str());
    assert_eq!(http.get("/v1/sessions/s/parts/3?wait_ms=10")["state"], "pending");
}

#[test]
fn a_subagents_questions_show_under_its_root_and_end_with_it() {
    let server = Server::start();
    let http = server.http();
    for (session, parent) in [("child", "root"), ("grandchild", "child"), ("stranger", "other")] {
        http.append(session, json!([child_of(parent), ask(None)]));
    }
    assert_eq!(pages(&http, "/v1/pending?root=root", "parts"), json!([["child", "grandchild"]]));

    http.append("root", json!([{"type": "session_closed"}]));
    assert_eq!(http.get("/v1/sessions/grandchild/parts/2")["state"], "withdrawn");
    assert_eq!(http.append("grandchild", json!([ask(None)]))["results"][0]["state"], "withdrawn");
    assert_eq!(pages(&http, "/v1/pending?limit=9", "parts"), json!([["stranger"]]));
}

#[test]
fn a_loop_of_parents_hangs_nothing() {
    let server = Server::start();
    let http = server.http();
    http.append("a", json!([child_of("b"), ask(None)]));
    http.append("b", json!([child_of("a"), ask(None)]));
    assert_eq!(pages(&http, "/v1/pending?root=a", "parts"), json!([["a", "b"]]));
    http.append("a", json!([{"type": "session_closed"}]));
    assert_eq!(http.get("/v1/sessions/b/parts/2")["state"], "withdrawn");
}

#[test]
fn lists_are_paged_in_their_order() {
    let server = Server::start();
    let http = server.http();
    for session in ["b", "c", "a"] {
        http.append(session, json!([{"type": "session_configured", "data": {"title": session, "labels": {"team": "x"}}}, ask(None)]));
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!(pages(&http, "/v1/pending?limit=2", "parts"), json!([["b", "c"], ["a"]]));
    assert_eq!(pages(&http, "/v1/sessions?limit=2", "sessions"), json!([["a", "b"], ["c"]]));
    assert_eq!(pages(&http, "/v1/sessions?limit=3&order=newest", "sessions"), json!([["a", "c", "b"]]));
    let listed = &http.get("/v1/sessions?session_prefix=c")["sessions"][0];
    assert_eq!(
        (&listed["title"], &listed["labels"], &listed["waiting"]),
        (&json!("c"), &json!({"team": "x"}), &json!(1))
    );
}
