//! Data of each format must open, whole, for ever. A fixture is never made again: if this fails, fix the code.
//!
//! Each has the demo's story, a call that still waits, a closed and an erased session, a checkpoint and a token.
//! From format 2 on, it also has a session with keys and a lost result, and one with `once`, a revocation and half a character.
//! From format 3 on, it has an audit log, an import, a delegate, an agent that owns its session, and a guest's vote.

use std::path::{Path, PathBuf};

use interlog_tests::{Server, files, succeeds};
use serde_json::{Value, json};

use crate::access::team::{accept, send, status, with};
use crate::cases::matches;

pub const FORMATS: [u32; 3] = [1, 2, 3];

fn fixture(format: u32, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{format}/{name}"))
}

fn expected(format: u32) -> Value {
    serde_json::from_slice(&std::fs::read(fixture(format, "expected.json")).unwrap()).unwrap()
}

/// Later versions may show more, but never less or otherwise.
pub fn assert_whole(server: &Server, format: u32) {
    let expected = expected(format);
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
    if format >= 2 {
        let reworded =
            json!({"call_id": "again", "tool": "refund", "args": {"n": 2}, "effect_key": "order-7"});
        let found = &http.append("keys", json!([{"type": "tool_started", "data": reworded}]))["results"][0];
        assert_eq!((&found["part"], &found["args_differ"]), (&json!(2), &json!(true)));
        for n in [1, 2] {
            let call = json!({"call_id": "c", "tool": "pay", "args": {"n": n}, "require_confirmation": true, "reuse_approval": true});
            assert_eq!(
                http.append("consent", json!([{"type": "tool_started", "data": call}]))["results"][0]["state"],
                "pending"
            );
        }
        let half = r#"{"events": [{"type": "text", "data": {"message_id": "m", "delta": "\ude00"}}]}"#;
        http.json("POST", "/v1/sessions/consent/events", half);
        assert_eq!(http.get("/v1/sessions/consent/parts/9")["text"], "a😀b😀");
    }
    if format >= 3 {
        assert_eq!(http.get("/v1/sessions/brought")["imported"]["by"], "fixture");
        assert!(http.get("/v1/audit").to_string().contains("token_created"));
        let bearer = |name: &str| server.http().with_token(expected[name].as_str().unwrap());
        let vote = |person| with(accept(2), "on_behalf_of", person);
        assert_eq!(send(&bearer("delegate"), "people", vote("cy@example.com")), "409 ALREADY_VOTED");
        assert_eq!(send(&bearer("delegate"), "people", vote("lead")), "approved");
        assert_eq!(
            [status(&bearer("owner"), "/v1/sessions/people"), status(&bearer("owner"), "/v1/sessions/open")],
            [200, 403]
        );
    }
}

#[test]
fn a_data_folder_of_each_format_opens_and_its_cursors_hold() {
    for format in FORMATS {
        let mut server = Server::stopped(&[]);
        for (path, bytes) in files(&fixture(format, "data")) {
            let copy = server.data().join(path.strip_prefix(fixture(format, "data")).unwrap());
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::write(copy, bytes).unwrap();
        }
        server.resume();
        assert_whole(&server, format);
        let [token, cursor] =
            ["token", "cursor"].map(|name| expected(format)[name].as_str().unwrap().to_owned());
        let mut feed = server.http().with_token(&token).stream(&format!("/v1/tail?cursor={cursor}"));
        assert_eq!(feed.nth(1).unwrap().1["erased"]["session"], "erased");
    }
}

#[test]
fn a_backup_of_each_format_restores() {
    for format in FORMATS {
        let mut server = Server::stopped(&[]);
        succeeds(server.command(&["restore", "--nothing-lost"]).arg(fixture(format, "ledger.backup")));
        server.resume();
        assert_whole(&server, format);
    }
}
