//! The released SDKs, in a session that uses all that is new. `cargo xtask test released` builds and names them.

use std::process::Command;

use interlog_tests::succeeds;
use serde_json::json;

use super::Fleet;

/// Each reader replays the turn, and prints what it found and how many events each kind of read gave it.
#[test]
#[ignore = "needs PostgreSQL, and the released SDKs"]
fn released_sdks_replay_and_follow_a_session_with_new_fields_and_types() {
    let readers = std::env::var("INTERLOG_RELEASED_READERS").expect("run `cargo xtask test released`");
    let fleet = Fleet::start();
    let call = |tool: &str, key: &str| json!({"type": "tool_started", "data": {"call_id": tool, "tool": tool, "args": {}, key: "k"}});
    let events = json!([
        {"id": "turn:m1", "type": "turn_started"},
        call("pay", "effect_key"),
        {"type": "tool_ended", "data": {"call_id": "pay", "ok": true, "output": "paid"}},
        call("dump", "effect_key"),
        {"type": "tool_ended", "data": {"call_id": "dump", "ok": true, "result_lost": true}},
        call("roll", "key"),
        {"type": "tool_started", "data": {"call_id": "send", "tool": "send", "require_confirmation": true}},
        {"type": "answer", "data": {"part": 7, "action": "accept", "once": true, "seen_seq": 7}},
        {"type": "approval_revoked", "data": {"part": 7}},
    ]);
    fleet.b.http().append("s", events);
    let run = |step: &str| -> Vec<_> {
        let reader = |line: &str| {
            let mut words = line.split('\t');
            succeeds(
                Command::new(words.next().unwrap())
                    .args(words)
                    .arg(step)
                    .env("INTERLOG_SERVER", fleet.a.url()),
            )
        };
        readers.lines().map(reader).collect()
    };
    assert_eq!(run("replay"), ["paid, result lost\n"; 3]);
    fleet.b.http().append("s", json!([{"type": "turn_ended"}]));
    fleet.store_as_a_later_release("s");
    assert_eq!(run("read"), ["view 14, events 14, watch 14, feed 14\n"; 3]);
}
