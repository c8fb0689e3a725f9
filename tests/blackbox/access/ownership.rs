//! Sessions that belong to the token that created them.

use interlog_tests::Http;
use serde_json::{Value, json};

use super::team::*;

on_both_stores!(
    no_other_agent_writes_to_an_owned_session_or_to_its_subagents,
    an_owner_reads_nothing_of_other_sessions,
    of_two_owners_that_create_one_session_one_gets_it,
);

fn owner(team: &Team, name: &str) -> Http {
    team.bearer(&team.token(json!({"name": name, "role": "agent", "own_sessions": true})))
}

fn child_of(parent: &str) -> Value {
    event("session_configured", json!({"parent": parent}))
}

fn pay() -> Value {
    with(call("pay"), "require_confirmation", true)
}

fn no_other_agent_writes_to_an_owned_session_or_to_its_subagents(start: Start) {
    let mut team = start(&[]);
    let (ours, rival, plain) = (owner(&team, "ours"), owner(&team, "rival"), team.member("plain", "agent"));
    ours.append("s", json!([pay()]));
    team.admin().append("sub", json!([child_of("s")]));
    ours.append("sub", json!([pay()]));
    assert_eq!(send(&team.member("ana", "responder"), "s", accept(1)), "approved");
    team.servers.iter_mut().for_each(|server| server.restart());

    for other in [&rival, &plain] {
        for session in ["s", "sub"] {
            for deed in [
                event("part_closed", json!({"part": 1, "state": "withdrawn"})),
                event("tool_claimed", json!({"call_id": "pay"})),
                event("tool_ended", json!({"call_id": "pay", "ok": true})),
                event("turn_started", json!({})),
                event("feedback", json!({"rating": "worked"})),
            ] {
                assert_eq!(send(other, session, deed.clone()), DENIED, "{session} {deed}");
            }
            assert_eq!(send(other, "intruder", child_of(session)), DENIED);
        }
    }
    assert_eq!([&ours, &plain].map(|agent| send(agent, "early", child_of("not-yet"))), [DENIED; 2]);
    // The sessions are the name's, whatever becomes of its secrets.
    assert_eq!(team.admin().json("DELETE", "/v1/tokens/ours", "").0, 200);
    assert_eq!(send(&plain, "s", event("tool_claimed", json!({"part": 1}))), DENIED);
    let heir = team.member("ours", "agent");
    assert_eq!(send(&plain, "s", event("tool_claimed", json!({"part": 1}))), DENIED);
    assert_eq!(send(&heir, "s", event("tool_claimed", json!({"part": 1}))), "running");
}

fn an_owner_reads_nothing_of_other_sessions(start: Start) {
    let team = start(&[]);
    let ours = owner(&team, "ours");
    owner(&team, "rival").append("theirs-1", json!([with(pay(), "tool", "theirs")]));
    team.member("plain", "agent").append("theirs-2", json!([with(pay(), "tool", "theirs")]));
    ours.append("ours", json!([with(pay(), "tool", "ours")]));
    for session in ["theirs-1", "theirs-2"] {
        for path in ["", "/events", "/parts/1", "/tools", "/watch"] {
            assert_eq!(status(&ours, &format!("/v1/sessions/{session}{path}")), 403, "{path}");
        }
        assert_eq!(
            ours.json("POST", &format!("/v1/sessions/{session}/lookup"), r#"{"tool": "theirs"}"#).0,
            403
        );
        assert_eq!([send(&ours, session, pay()), send(&ours, "sub", child_of(session))], [DENIED; 2]);
    }
    for path in ["/v1/sessions", "/v1/pending", "/v1/pending?root=theirs-1", "/v1/stats", "/metrics"] {
        assert!(!ours.text("GET", path, "").1.contains("theirs"), "{path}");
    }
    assert_eq!(ours.get("/v1/pending")["parts"][0]["session"], "ours");
    assert_eq!(ours.get("/v1/sessions")["sessions"][0]["session"], "ours");
    let feed = ours.stream("/v1/tail?include_values=true").map(|(_, frame)| frame.to_string());
    let feed: String = feed.take_while(|frame| !frame.contains("caught_up")).collect();
    assert!(feed.contains("ours") && !feed.contains("theirs"), "{feed}");

    // A session that is watched before it exists may turn out to be another's.
    let watch = ours.stream("/v1/sessions/later/watch");
    team.admin().append("later", json!([with(pay(), "tool", "theirs")]));
    let frames: String = watch.map(|(_, frame)| frame.to_string()).collect();
    assert!(frames.contains("PERMISSION_DENIED") && !frames.contains("theirs"), "{frames}");
}

fn of_two_owners_that_create_one_session_one_gets_it(start: Start) {
    let team = start(&[]);
    let first = team.servers[0]
        .http()
        .with_token(&team.token(json!({"name": "a", "role": "agent", "own_sessions": true})));
    let second = owner(&team, "b");
    for session in (0..20).map(|number| format!("s{number}")) {
        let mut outcomes = std::thread::scope(|scope| {
            let racing = scope.spawn(|| send(&first, &session, pay()));
            [send(&second, &session, pay()), racing.join().unwrap()]
        });
        outcomes.sort();
        assert_eq!(outcomes, [DENIED, "pending"]);
    }
}
