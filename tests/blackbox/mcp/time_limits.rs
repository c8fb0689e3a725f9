//! A server that stops waiting does not lose the person's answer.

use super::*;

fn time_out(server: &mut Peer, id: u64) {
    let params = json!({"requestId": id, "reason": "McpError: MCP error -32001: Request timed out"});
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
}

fn fail(server: &mut Peer, call: &Value) {
    server.respond(call, json!({"content": [], "isError": true}));
}

/// Calls `book`, during which the server asks. Returns the server's request.
fn ask(bridge: &mut Bridge, server: &mut Peer, id: u64) -> Value {
    bridge.host.call(id, "book", &json!({}));
    let call = server.read();
    server.request(id, "elicitation/create", form("Where?"));
    call
}

/// Reads a round that brings Oslo, and turns it away.
fn refuse_state(server: &mut Peer) {
    let request = server.read();
    assert_eq!(request["params"]["inputResponses"], json!({"to": city("Oslo")}));
    let error = json!({"code": -32602, "message": "Invalid or expired requestState"});
    server.send(json!({"jsonrpc": "2.0", "id": request["id"], "error": error}));
}

/// Reads a first round, and asks.
fn begin(server: &mut Peer, message: &str) {
    let request = server.read();
    let params = &request["params"];
    assert!(params.get("requestState").is_none() && params.get("inputResponses").is_none(), "{request}");
    server.respond(&request, input_required(json!({"to": elicit(message)})));
}

#[test]
fn a_question_that_timed_out_stays_open_for_a_repeat() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    for (id, says_so) in [(1, true), (2, false)] {
        let call = ask(&mut bridge, &mut server, id);
        let waits = || log(&ledger).matches("Waiting for a person").count() as u64;
        eventually("the bridge waits", || (waits() == id).then_some(()));
        if says_so {
            time_out(&mut server, id);
        }
        fail(&mut server, &call);
        assert!(bridge.host.result(id).to_string().contains("make it again"));
    }
    assert_eq!(server.result(2), json!({"action": "cancel"}));
    answer(&ledger, &pending(&ledger), city("Oslo"));
    let call = ask(&mut bridge, &mut server, 3);
    assert_eq!(server.result(3), city("Oslo"));
    server.respond(&call, text("booked"));
    assert_eq!(bridge.host.result(3), text("booked"));
    assert_eq!(states(&ledger), ["failed", "submitted", "failed", "succeeded"]);
}

#[test]
fn an_answer_that_crosses_the_time_out_serves_one_repeat() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let call = ask(&mut bridge, &mut server, 1);
    answer(&ledger, &pending(&ledger), city("Oslo"));
    server.result(1);
    time_out(&mut server, 1);
    fail(&mut server, &call);
    bridge.host.result(1);
    eventually("the answer is back", || (parts(&ledger)[1]["render"]["returned"] == 1).then_some(()));

    let call = ask(&mut bridge, &mut server, 2);
    assert_eq!(server.result(2), city("Oslo"));
    fail(&mut server, &call);
    bridge.host.result(2);
    ask(&mut bridge, &mut server, 3);
    await_states(&ledger, &["failed", "submitted", "failed", "running", "pending"]);
}

#[test]
fn the_person_is_told_of_a_question_that_no_repeat_would_find() {
    let ledger = Server::start();
    let (_bridge, mut server) = Bridge::proxy(&ledger);
    server.request(1, "elicitation/create", form("Where?"));
    pending(&ledger);
    time_out(&mut server, 1);
    await_states(&ledger, &["withdrawn"]);
    assert!(parts(&ledger)[0]["reason"].as_str().unwrap().contains("own time limit"));
}

#[test]
fn an_expired_state_begins_the_call_again_with_the_same_answer_but_not_for_ever() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "tools/call", book());
    begin(&mut server, "Where?");
    answer(&ledger, &pending(&ledger), city("Oslo"));
    refuse_state(&mut server);
    begin(&mut server, "Where?");
    refuse_state(&mut server);
    assert!(bridge.host.line().contains("make it again"));
    assert_eq!(states(&ledger), ["failed", "submitted"]);
}

#[test]
fn an_answer_goes_to_no_other_question_and_the_person_is_told() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "prompts/get", modern(json!({"name": "trip"})));
    begin(&mut server, "Where, for 5?");
    answer(&ledger, &pending(&ledger), city("Oslo"));
    refuse_state(&mut server);
    begin(&mut server, "Where, for 500?");
    answer(&ledger, &pending(&ledger), city("Rome"));
    let request = server.read();
    assert_eq!(request["params"]["inputResponses"], json!({"to": city("Rome")}));
    server.respond(&request, json!({"messages": []}));
    bridge.host.result(1);
    let parts = parts(&ledger);
    let told = parts[2]["text"].as_str().unwrap();
    assert!(told.contains(&format!("part {} ", parts[0]["part"])) && told.contains("not used"), "{told}");
}

#[test]
fn a_gated_call_begins_again_only_under_a_new_approval_and_keeps_its_answer() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let pay = modern(json!({"name": "pay", "arguments": {"amount": 5}}));
    bridge.host.request(1, "tools/call", pay.clone());
    list_pay(&mut server);
    approve(&ledger);
    begin(&mut server, "Where?");
    answer(&ledger, &pending(&ledger), city("Oslo"));
    refuse_state(&mut server);
    assert!(bridge.host.line().contains("make it again"));

    bridge.host.request(2, "tools/call", pay);
    await_states(&ledger, &["failed", "submitted", "pending"]);
    bridge.sync(&server);
    approve(&ledger);
    begin(&mut server, "Where?");
    assert_eq!(server.read()["params"]["inputResponses"], json!({"to": city("Oslo")}));
}
