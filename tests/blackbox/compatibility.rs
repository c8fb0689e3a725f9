//! Data of format 1 must open, whole, for ever. The fixture is never made again: if this fails, fix the code.
//!
//! It has the demo's story, a call that still waits, a closed and an erased session, a checkpoint and a token.

use std::path::{Path, PathBuf};

use interlog_tests::{Server, files, succeeds};
use serde_json::{Value, json};

use crate::cases::matches;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1").join(name)
}

fn expected() -> Value {
    serde_json::from_slice(&std::fs::read(fixture("expected.json")).unwrap()).unwrap()
}

/// Later versions may show more, but never less or otherwise.
pub fn assert_whole(server: &Server) {
    let expected = expected();
    let http = server.http().with_token(expected["token"].as_str().unwrap());
    for (session, view) in expected["views"].as_object().unwrap() {
        matches(view, &http.get(&format!("/v1/sessions/{session}")), session).unwrap();
    }
    assert_eq!(http.json("GET", "/v1/sessions/erased", "").0, 410);
    assert_eq!(server.http().json("GET", "/v1/pending", "").0, 401);
    assert_eq!(http.stream("/v1/tail?checkpoint=exporter").nth(1).unwrap().1["erased"]["session"], "erased");
    assert_eq!(http.get("/v1/pending")["parts"][0]["session"], "open");

    let events = json!([
        {"id": "turn", "type": "turn_started"},
        {"type": "answer", "data": {"part": 2, "action": "accept"}},
        {"type": "tool_claimed", "data": {"part": 2, "args": {"a": "\0é", "z": 9_007_199_254_740_993_u64}}},
    ]);
    let results = &http.append("open", events)["results"];
    assert_eq!((&results[0]["duplicate"], &results[2]["state"]), (&json!(true), &json!("running")));
}

#[test]
fn a_data_folder_of_format_1_opens_and_its_cursors_hold() {
    let mut server = Server::stopped(&[]);
    for (path, bytes) in files(&fixture("data")) {
        let copy = server.data().join(path.strip_prefix(fixture("data")).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
        std::fs::write(copy, bytes).unwrap();
    }
    server.resume();
    assert_whole(&server);
    let [token, cursor] = ["token", "cursor"].map(|name| expected()[name].as_str().unwrap().to_owned());
    let mut feed = server.http().with_token(&token).stream(&format!("/v1/tail?cursor={cursor}"));
    assert_eq!(feed.nth(1).unwrap().1["erased"]["session"], "erased");
}

#[test]
fn a_backup_of_format_1_restores() {
    let mut server = Server::stopped(&[]);
    succeeds(server.command(&["restore"]).arg(fixture("ledger.backup")));
    server.resume();
    assert_whole(&server);
}
