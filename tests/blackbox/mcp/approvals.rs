//! A gated call reaches the server once, with what a person approved, or not at all.

use super::*;

fn five() -> Value {
    json!({"amount": 5})
}

/// A proxy whose host has called `pay` as request 1.
fn holding(ledger: &Server) -> (Bridge, Peer) {
    let (mut bridge, mut server) = Bridge::proxy(ledger);
    bridge.host.call(1, "pay", &five());
    list_pay(&mut server);
    (bridge, server)
}

#[test]
fn the_server_gets_the_edited_arguments_after_the_claim() {
    let ledger = Server::start();
    let (mut bridge, mut server) = holding(&ledger);
    let part = pending(&ledger)["part"].clone();
    bridge.sync(&server);
    let edit = |amount| json!([{"type": "answer", "data": {"part": part, "action": "accept", "content": {"amount": amount}}}]);
    assert_eq!(ledger.http().try_append("s", edit(json!("all"))).1["error"]["reason"], "INVALID_ANSWER");
    ledger.http().append("s", edit(json!(9007199254740993_u64)));
    let request = server.read();
    assert_eq!(request["params"], json!({"name": "pay", "arguments": {"amount": 9007199254740993_u64}}));
    assert!(parts(&ledger)[0]["claimed_at"].is_string());
    server.respond(&request, text("paid"));
    let result = bridge.host.result(1);
    assert!(text_of(&result, 0) == "paid" && text_of(&result, 1).contains("9007199254740993"), "{result}");

    bridge.host.call(2, "pay", &five());
    answer(&ledger, &pending(&ledger), json!({"action": "decline", "message": "Not twice"}));
    let result = bridge.host.result(2);
    assert!(result["isError"] == true && text_of(&result, 0).contains("Not twice"));
    bridge.sync(&server);
    assert_eq!(states(&ledger), ["succeeded", "declined"]);
}

#[test]
fn an_approval_of_a_cancelled_call_waits_for_its_repeat() {
    let ledger = Server::start();
    let (mut bridge, mut server) = holding(&ledger);
    pending(&ledger);
    bridge.host.cancel(1);
    bridge.sync(&server);
    approve(&ledger);
    bridge.sync(&server);
    assert_eq!(states(&ledger), ["approved"]);
    bridge.host.call(2, "pay", &five());
    server.respond(&server.read(), text("paid"));
    assert_eq!(bridge.host.result(2), text("paid"));
    assert_eq!(states(&ledger), ["succeeded"]);
}

#[test]
fn a_call_sent_twice_runs_once_and_says_so() {
    let ledger = Server::start();
    let (mut bridge, mut server) = holding(&ledger);
    bridge.host.call(2, "pay", &five());
    bridge.sync(&server);
    approve(&ledger);
    server.respond(&server.read(), text("paid"));
    assert_eq!(bridge.host.result(2), text("paid"));
    assert!(text_of(&bridge.host.result(1), 1).contains("one call"));
    bridge.sync(&server);
}

#[test]
fn a_bridge_that_dies_after_its_claim_is_not_followed_by_a_second_run() {
    let ledger = Server::start();
    let first = holding(&ledger);
    pending(&ledger);
    drop(first);
    approve(&ledger);
    let second = holding(&ledger);
    assert_eq!(second.1.read()["params"]["arguments"], five());
    drop(second);

    let (mut bridge, server) = holding(&ledger);
    assert!(text_of(&bridge.host.result(1), 0).contains("may or may not have taken effect"));
    bridge.host.call(2, "pay", &five());
    await_states(&ledger, &["running", "pending"]);
    bridge.sync(&server);
}

#[test]
fn a_result_that_came_after_the_host_left_is_kept_for_it() {
    let ledger = Server::start();
    let (mut bridge, mut server) = holding(&ledger);
    approve(&ledger);
    let request = server.read();
    bridge.host.call(2, "pay", &json!({"amount": 6}));
    pending(&ledger);
    bridge.host.writer = None;
    assert!(text_of(&bridge.host.result(2), 0).contains("stopping"));
    server.respond(&request, text("paid"));
    assert_eq!(server.next_line(), None);
    drop(server);
    assert!(bridge.exit().success());

    let (mut bridge, server) = holding(&ledger);
    assert_eq!(bridge.host.result(1), text("paid"));
    bridge.sync(&server);
    assert_eq!(states(&ledger), ["succeeded", "pending"]);
}

#[test]
fn one_servers_approval_does_not_serve_another() {
    let ledger = Server::start();
    let first = holding(&ledger);
    pending(&ledger);
    drop(first);
    approve(&ledger);
    let (mut other, mut server) =
        Bridge::proxy_of(&ledger, "other", Bridge::command(&ledger, &["--confirm", "*"]));
    other.host.call(1, "pay", &five());
    list_pay(&mut server);
    await_states(&ledger, &["approved", "pending"]);
}

#[test]
fn no_spelling_gets_a_gated_call_through() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    for line in [
        r#"{"id":1,"method":"tools/call","params":{"name":"pay","name":"add"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"add","Name":"pay"}}"#,
        r#"{"id":1,"method":"tools/call","method":"ping","params":{"name":"pay"}}"#,
        r#"{"id":null,"method":"tools/call","params":{"name":"pay"}}"#,
        r#"{"id":1,"method":"tools/call","params":{"name":"pay"},}"#,
    ] {
        bridge.host.send(line);
        assert!(bridge.host.read()["error"].is_object(), "{line}");
    }
    let call = r#"{"id":1,"method":"tools/call","params":{"name":"pay"}}"#;
    bridge.host.send(format!("[[{call}]]"));
    assert_eq!(bridge.host.read()[0]["error"]["code"], -32600);
    bridge.host.send(r#"{"method":"tools/call","params":{"name":"pay"}}"#);
    bridge.host.send(r#"[{"method":"tools/call","params":{"name":"pay"}}]"#);
    bridge.host.send(format!("{{\"method\":\"x\",\"params\":\r{call}\r}}"));
    assert_eq!(server.line(), format!(r#"{{"method":"x","params": {call} }}"#));

    bridge.host.send(r#"{"id":2,"method":"tools/call","params":{"name":"pay","arguments":{"a":1,"a":2}}}"#);
    list_pay(&mut server);
    assert!(text_of(&bridge.host.result(2), 0).contains("twice"));
    bridge
        .host
        .send(r#"{"id":3,"method":"tools\/call","params":{"name":"p\u0061y","requestState":"unseen"}}"#);
    pending(&ledger);
    bridge.sync(&server);
    approve(&ledger);
    assert_eq!(server.read()["params"], json!({"name": "pay", "arguments": {}}));
}

#[test]
fn a_batch_is_gated_call_by_call_and_answered_as_one() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.send(r#"[{"id":1,"method":"ping"},{"id":2,"method":"tools/call","params":{"name":"pay"}}]"#);
    server.respond(&server.read(), json!({}));
    list_pay(&mut server);
    answer(&ledger, &pending(&ledger), json!({"action": "decline"}));
    let responses = bridge.host.read();
    assert_eq!((&responses[0]["id"], &responses[1]["result"]["isError"]), (&json!(1), &json!(true)));
    bridge.sync(&server);
}

#[test]
fn each_spelling_of_no_arguments_is_the_same_call() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "pay", &json!([]));
    list_pay(&mut server);
    for (id, nothing) in [(2, json!("")), (3, json!(null)), (4, json!({}))] {
        bridge.host.call(id, "pay", &nothing);
    }
    bridge.host.request(5, "tools/call", json!({"name": "pay"}));
    bridge.sync(&server);
    approve(&ledger);
    let request = server.read();
    assert_eq!(request["params"]["arguments"], json!({}));
    server.respond(&request, text("paid"));
    for id in (1..=5).rev() {
        assert_eq!(text_of(&bridge.host.result(id), 0), "paid");
    }
    assert_eq!(states(&ledger), ["succeeded"]);
}

#[test]
fn the_person_is_warned_of_arguments_that_break_the_tools_schema() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "pay", &json!({"amount": "all"}));
    list_pay(&mut server);
    bridge.host.call(2, "pay", &json!(r#"{"amount": 5"#));
    await_states(&ledger, &["pending", "pending"]);
    let warnings: String = parts(&ledger).iter().map(|part| part["warnings"].to_string()).collect();
    assert!(warnings.contains(r#"\"amount\" does not fit"#) && warnings.contains("cut off"), "{warnings}");
}

#[test]
fn an_approval_is_never_reused_and_one_taken_back_runs_nothing() {
    let ledger = Server::start();
    let (mut bridge, mut server) = holding(&ledger);
    approve(&ledger);
    server.respond(&server.read(), text("paid"));
    bridge.host.result(1);
    bridge.host.call(2, "pay", &five());
    let part = pending(&ledger);
    bridge.host.cancel(2);
    bridge.sync(&server);
    approve(&ledger);
    ledger.http().append("s", json!([{"type": "approval_revoked", "data": {"part": part["part"]}}]));
    bridge.host.call(3, "pay", &five());
    await_states(&ledger, &["succeeded", "withdrawn", "pending"]);
    bridge.sync(&server);
}

#[test]
fn an_approved_call_that_a_crash_drops_is_named() {
    let ledger = Server::start();
    let (mut bridge, mut server) = holding(&ledger);
    let part = pending(&ledger)["part"].clone();
    bridge.host.cancel(1);
    bridge.sync(&server);
    approve(&ledger);
    server.writer = None;
    bridge.exit();
    await_log(&ledger, &format!("its turn ended before it ran: {}/sessions/s/parts/{part}", ledger.url()));
}

#[test]
fn a_headless_session_approves_nothing() {
    let ledger = Server::start();
    configure(&ledger, json!({"headless": true}));
    let (mut bridge, server) = holding(&ledger);
    let result = bridge.host.result(1);
    assert!(result["isError"] == true && text_of(&result, 0).contains("No person is available"));
    bridge.sync(&server);
}
