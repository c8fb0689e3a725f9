//! A policy binds a host and a server that know nothing of it.

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::bridges::{DENY_ALL, Office, POLICY, amount};

const UNJUDGED: &str = "could not check it against the policy";

fn start(office: &Office, flags: &[&str]) -> (Bridge, Peer) {
    let mut command = Bridge::command(&office.ledger, flags);
    command.env("INTERLOG_TOKEN", &office.tokens["bot"]).arg("--no-meta-tools");
    Bridge::proxy_of(&office.ledger, "server", command)
}

fn tools() -> Value {
    let (input, output) = (json!({"properties": {"amount": {"type": "integer"}}}), json!({"type": "object"}));
    json!({"tools": [{"name": "refund", "inputSchema": input, "outputSchema": output}, {"name": "pay"}]})
}

/// A proxy whose host has listed the tools, and that list.
fn listed(office: &Office, flags: &[&str]) -> (Bridge, Peer, Value) {
    let (mut bridge, mut server) = start(office, flags);
    bridge.host.request(0, "tools/list", json!({}));
    server.respond(&server.read(), tools());
    let list = bridge.host.result(0);
    (bridge, server, list)
}

fn proxy(office: &Office, flags: &[&str]) -> (Bridge, Peer) {
    let (bridge, server, _) = listed(office, flags);
    (bridge, server)
}

fn runs(bridge: &Bridge, server: &mut Peer, id: u64) {
    server.respond(&server.read(), text("done"));
    assert_eq!(bridge.host.result(id), text("done"));
}

fn is_refused(bridge: &mut Bridge, server: &Peer, id: u64, words: &str) {
    let result = bridge.host.result(id);
    assert!(result["isError"] == true && text_of(&result, 0).contains(words), "{result}");
    bridge.sync(server);
}

fn oversized() -> Value {
    json!({"text": "x".repeat(100_000)})
}

fn signal(office: &Office, signal: Signal) {
    kill_process(Pid::from_raw(office.ledger.pid() as i32).unwrap(), signal).unwrap();
}

#[test]
fn rules_allow_deny_and_hold_calls_that_no_flag_gates() {
    let office = Office::new();
    let (mut bridge, mut server) = start(&office, &[]);
    bridge.host.call(1, "drop_table", &json!({}));
    server.respond(&server.read(), tools());
    is_refused(&mut bridge, &server, 1, "Open a ticket instead.");
    bridge.host.call(2, "refund", &json!({"amount": "5"}));
    is_refused(&mut bridge, &server, 2, "could not be checked");
    for (id, tool) in [(3, "refund"), (4, "refund"), (5, "add")] {
        bridge.host.call(id, tool, &amount(5));
        runs(&bridge, &mut server, id);
    }

    let params = json!({"name": "refund", "arguments": amount(5000), "_meta": {"progressToken": "p"}});
    bridge.host.request(6, "tools/call", params);
    assert!(bridge.host.read()["params"]["message"].as_str().unwrap().contains("approve the call"));
    office.accept(&["ann"]);
    bridge.sync(&server);
    office.accept(&["bob"]);
    assert_eq!(server.read()["params"]["arguments"], amount(5000));
    let calls =
        office.await_states(&["declined", "declined", "succeeded", "succeeded", "succeeded", "running"]);
    assert!(calls[5]["claimed_at"].is_string());
}

#[test]
fn a_gated_call_that_a_rule_allows_is_claimed_and_run() {
    let office = Office::new();
    let (mut bridge, mut server) = proxy(&office, &["--confirm", "pay"]);
    for id in [1, 2] {
        bridge.host.call(id, "pay", &amount(5));
        runs(&bridge, &mut server, id);
    }
    let call = &office.await_states(&["succeeded", "succeeded"])[0];
    assert!(call["approved_by"] == "ledger" && call["claimed_at"].is_string(), "{call}");
    office.apply(DENY_ALL);
    bridge.host.call(3, "pay", &amount(5));
    is_refused(&mut bridge, &server, 3, "denies");
    office.apply(POLICY);
    bridge.host.call(4, "pay", &amount(5));
    runs(&bridge, &mut server, 4);
}

#[test]
fn a_held_call_is_found_again_and_runs_once() {
    for capture in ["full", "keys_only"] {
        let office = Office::new();
        office.append("bot", "session_configured", json!({"capture": capture}));
        let (mut bridge, mut server) = proxy(&office, &[]);
        bridge.host.call(1, "refund", &amount(5));
        runs(&bridge, &mut server, 1);
        bridge.host.call(2, "refund", &amount(5000));
        office.accept(&["ann"]);
        bridge.host.cancel(2);
        bridge.host.call(3, "refund", &amount(5000));
        bridge.sync(&server);
        drop((bridge, server));
        office.accept(&["bob"]);
        office.await_states(&["succeeded", "approved"]);

        let (mut bridge, mut server) = proxy(&office, &[]);
        bridge.host.call(1, "refund", &amount(5000));
        let request = server.read();
        bridge.host.call(2, "refund", &amount(5000));
        bridge.sync(&server);
        server.respond(&request, text("done"));
        assert_eq!(bridge.host.result(2), text("done"));
        assert!(text_of(&bridge.host.result(1), 1).contains("one call"));
        bridge.host.call(3, "refund", &amount(5000));
        office.await_states(&["succeeded", "succeeded", "pending"]);
    }
}

#[test]
fn an_edit_fits_the_schema_and_the_model_is_told_of_it_in_a_task() {
    let office = Office::new();
    let (mut bridge, mut server, list) = listed(&office, &[]);
    assert!(list["tools"][0]["outputSchema"]["properties"]["interlog_note"].is_object(), "{list}");
    bridge.host.request(1, "tools/call", json!({"name": "refund", "arguments": amount(5000), "task": {}}));
    let unfit = json!({"part": office.pending()["part"], "action": "accept", "content": {"amount": 0.5}});
    let refusal = office.http("ann").try_append("s", json!([{"type": "answer", "data": unfit}])).1;
    assert_eq!(refusal["error"]["reason"], "INVALID_ANSWER");
    office.edit("ann", amount(5));
    let request = server.read();
    assert_eq!(request["params"]["arguments"], amount(5));
    server.respond(&request, json!({"task": {"taskId": "t", "status": "working"}}));
    bridge.host.result(1);
    bridge.host.request(2, "tasks/result", json!({"taskId": "t"}));
    server.respond(&server.read(), json!({"content": [], "structuredContent": {}}));
    assert_eq!(bridge.host.result(2)["structuredContent"], json!({"interlog_note": EDITED}));
}

#[test]
fn a_policy_that_comes_later_holds_calls_and_keeps_to_the_listed_schema() {
    let office = Office::with_no_policy();
    let (mut bridge, mut server, list) = listed(&office, &[]);
    assert_eq!(list, tools());
    office.apply(POLICY);
    office.append("bot", "turn_ended", json!({}));
    bridge.host.call(1, "refund", &amount(5000));
    office.edit("ann", amount(5));
    server.respond(&server.read(), json!({"content": [], "structuredContent": {}}));
    let result = bridge.host.result(1);
    assert!(text_of(&result, 0) == EDITED && result["structuredContent"] == json!({}), "{result}");
}

#[test]
fn an_approval_that_a_new_policy_overrules_runs_nothing() {
    let office = Office::new();
    let (mut bridge, server) = proxy(&office, &[]);
    bridge.host.call(1, "refund", &amount(5000));
    office.accept(&["ann"]);
    office.apply(&format!("[groups]\nfinance = ['ann', 'bob']\n{DENY_ALL}"));
    office.accept(&["bob"]);
    is_refused(&mut bridge, &server, 1, "the policy has changed");
    office.await_states(&["withdrawn"]);
}

#[test]
fn under_a_policy_a_call_that_cannot_be_judged_whole_does_not_run() {
    let mut office = Office::with_no_policy();
    let (mut bridge, mut server) = proxy(&office, &[]);
    bridge.host.call(1, "add", &oversized());
    runs(&bridge, &mut server, 1);
    office.apply(POLICY);
    bridge.host.call(2, "add", &oversized());
    is_refused(&mut bridge, &server, 2, UNJUDGED);
    bridge.host.send(r#"{"id":3,"method":"tools/call","params":{"name":"add","arguments":{"a":1,"a":2}}}"#);
    is_refused(&mut bridge, &server, 3, "twice");
    drop((bridge, server));

    // This bridge has nothing to record at its start, and no call before the ledger goes.
    let (mut bridge, mut server) = proxy(&office, &[]);
    office.ledger.kill();
    bridge.host.call(1, "add", &json!({}));
    is_refused(&mut bridge, &server, 1, UNJUDGED);
    office.ledger.resume();
    bridge.host.call(2, "add", &json!({}));
    runs(&bridge, &mut server, 2);
    office.await_states(&["succeeded", "succeeded"]);
}

#[test]
fn require_policy_needs_the_ledger_and_no_rules() {
    let mut office = Office::with_no_policy();
    office.ledger.kill();
    let (mut bridge, mut server) = start(&office, &["--require-policy"]);
    bridge.host.call(1, "add", &json!({}));
    is_refused(&mut bridge, &server, 1, UNJUDGED);
    office.ledger.resume();
    bridge.host.call(2, "add", &oversized());
    server.respond(&server.read(), tools());
    is_refused(&mut bridge, &server, 2, UNJUDGED);
    bridge.host.call(3, "add", &json!({}));
    runs(&bridge, &mut server, 3);
}

#[test]
fn a_call_that_ran_unjudged_is_stored_as_a_breach() {
    let mut office = Office::new();
    office.ledger.kill();
    let (mut bridge, mut server) = start(&office, &[]);
    for (id, tool, args) in
        [(1, "drop_table", json!({})), (2, "refund", amount(5000)), (3, "drop_all", oversized())]
    {
        bridge.host.call(id, tool, &args);
        runs(&bridge, &mut server, id);
    }
    office.ledger.resume();
    for call in office.await_states(&["succeeded"; 3]) {
        assert_eq!(call["policy"]["breach"], true, "{call}");
    }
}

#[test]
fn so_is_one_whose_first_record_was_on_its_way() {
    for (tool, first_try) in [("refund", "withdrawn"), ("drop_table", "declined")] {
        let office = Office::with_no_policy();
        let (mut bridge, mut server) = proxy(&office, &[]);
        office.apply(POLICY);
        signal(&office, Signal::STOP);
        bridge.host.call(1, tool, &amount(5000));
        runs(&bridge, &mut server, 1);
        signal(&office, Signal::CONT);
        let is_stored = |call: &Value| call["state"] == "succeeded" && call["policy"]["breach"] == true;
        let calls =
            eventually("it is stored", || Some(office.calls()).filter(|all| all.iter().any(is_stored)));
        assert!(calls.iter().all(|call| is_stored(call) || call["state"] == first_try), "{calls:?}");
    }
}

#[test]
fn the_requester_is_named_once_and_for_good() {
    let office = Office::new();
    for _ in 0..2 {
        let (mut bridge, mut server) = proxy(&office, &["--requester", "eve"]);
        bridge.host.call(1, "mail", &json!({}));
        office.accept(&["eve"]);
        runs(&bridge, &mut server, 1);
    }
    let (mut bridge, server) = proxy(&office, &["--requester", "ann"]);
    bridge.host.call(1, "add", &json!({}));
    is_refused(&mut bridge, &server, 1, "requester");
}
