//! A server's questions, under both revisions.

use super::*;

#[test]
fn a_question_goes_to_the_ledger_and_progress_keeps_rising() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "initialize", json!({"capabilities": {"roots": {}}}));
    assert_eq!(
        server.read()["params"]["capabilities"],
        json!({"roots": {}, "elicitation": {"form": {}, "url": {}}})
    );
    bridge.host.request(2, "tools/call", json!({"name": "book", "_meta": {"progressToken": 9}}));
    let call = server.read();
    // Each side numbers its own requests.
    server.request(2, "elicitation/create", form("Where?"));
    let part = pending(&ledger);
    assert_eq!((&part["tool"], &part["message"]), (&json!("book"), &json!("Where?")));
    let mut progress = vec![bridge.host.read()["params"]["progress"].as_f64().unwrap()];
    bridge.host.respond(&call, city("Forged"));
    bridge.sync(&server);
    answer(&ledger, &part, json!({"action": "accept", "content": {"city": "Oslo"}, "message": "Thanks"}));
    assert_eq!(server.result(2), city("Oslo"));

    for step in [0, 1] {
        server.send(
            json!({"method": "notifications/progress", "params": {"progressToken": 9, "progress": step}}),
        );
    }
    server.respond(&call, text("booked"));
    progress.extend(std::iter::from_fn(|| bridge.host.read()["params"]["progress"].as_f64()));
    assert!(progress.is_sorted_by(|a, b| a < b) && progress.ends_with(&[1.0]), "{progress:?}");
    assert_eq!(states(&ledger), ["succeeded", "submitted"]);
}

#[test]
fn a_question_names_its_server() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let asker = |server: &mut Peer| {
        server.request(1, "elicitation/create", form("Where?"));
        let part = pending(&ledger);
        answer(&ledger, &part, city("Oslo"));
        server.result(1);
        part["agent"].clone()
    };
    assert_eq!(asker(&mut server), "sh");
    bridge.host.request(1, "initialize", json!({}));
    server.respond(&server.read(), json!({"serverInfo": {"name": "é".repeat(200)}}));
    assert_eq!(asker(&mut server), "é".repeat(128));
    drop((bridge, server));

    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "tools/call", book());
    let mut round = input_required(json!({"to": elicit("Where?")}));
    round["_meta"]["io.modelcontextprotocol/serverInfo"] = json!({"name": "travel"});
    server.respond(&server.read(), round);
    assert_eq!(pending(&ledger)["agent"], "travel");
}

#[test]
fn an_empty_schema_is_a_confirmation_and_ids_may_be_long() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let id = "i".repeat(4096);
    bridge.host.send(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": book()}));
    let sure = json!({"method": "elicitation/create", "params": {"message": "Sure?", "requestedSchema": {}}});
    server.respond(&server.read(), input_required(json!({&id: sure})));
    approve(&ledger);
    let request = server.read();
    assert_eq!(request["params"]["inputResponses"][&id], json!({"action": "accept", "content": {}}));
    server.respond(&request, text("booked"));
    assert_eq!(bridge.host.read()["id"], id);
    assert_eq!(states(&ledger), ["succeeded", "submitted"]);
}

#[test]
fn other_endings_are_cancel_and_a_retracted_question_is_withdrawn() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.sync(&server);
    let url =
        json!({"mode": "url", "message": "Sign in", "url": "https://example.com/", "elicitationId": "e"});
    server.request(1, "elicitation/create", url);
    assert_eq!(pending(&ledger)["kind"], "url");
    answer(&ledger, &pending(&ledger), json!({"action": "decline"}));
    assert_eq!(server.result(1), json!({"action": "decline"}));
    server.request(2, "elicitation/create", json!({"message": "No schema"}));
    assert_eq!(server.result(2), json!({"action": "cancel"}));
    server.request(3, "elicitation/create", form("Where?"));
    pending(&ledger);
    server.cancel(3);
    await_states(&ledger, &["declined", "degraded", "withdrawn"]);
}

#[test]
fn the_answer_to_a_cancelled_call_goes_to_its_repeat_and_to_no_other_call() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let ask = |bridge: &mut Bridge, server: &mut Peer, id, file| {
        bridge.host.call(id, "delete", &json!({"file": file}));
        let call = server.read();
        server.request(id, "elicitation/create", form("Sure?"));
        call
    };
    ask(&mut bridge, &mut server, 1, "a");
    let part = pending(&ledger);
    bridge.host.cancel(1);
    let told = [server.line(), server.line()].concat();
    assert!(told.contains("notifications/cancelled") && told.contains(r#"{"action":"cancel"}"#), "{told}");
    answer(&ledger, &part, city("Oslo"));

    let other = ask(&mut bridge, &mut server, 2, "b");
    answer(&ledger, &pending(&ledger), city("Rome"));
    assert_eq!(server.result(2), city("Rome"));
    server.respond(&other, text("deleted"));
    bridge.host.result(2);
    ask(&mut bridge, &mut server, 3, "a");
    assert_eq!(server.result(3), city("Oslo"));
}

#[test]
fn rounds_are_one_call_that_a_repeat_takes_up() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "tools/call", book());
    let first = server.read();
    assert!(
        first["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["elicitation"].is_object()
    );
    server.respond(&first, input_required(json!({"from": elicit("Where?"), "to": elicit("Where?")})));
    await_states(&ledger, &["running", "pending", "pending"]);
    bridge.host.cancel(1);
    bridge.sync(&server);
    for name in ["Oslo", "Rome"] {
        answer(&ledger, &pending(&ledger), city(name));
    }
    bridge.sync(&server);

    bridge.host.request(2, "tools/call", book());
    let second = server.read();
    assert_ne!(second["id"], first["id"]);
    assert_eq!(second["params"]["requestState"], "opaque");
    assert_eq!(second["params"]["inputResponses"], json!({"from": city("Oslo"), "to": city("Rome")}));
    server
        .respond(&second, json!({"resultType": "input_required", "inputRequests": {"to": elicit("Where?")}}));
    answer(&ledger, &pending(&ledger), city("Bern"));
    let third = server.read();
    assert_eq!(third["params"]["inputResponses"], json!({"to": city("Bern")}));
    assert!(third["params"].get("requestState").is_none());
    server.respond(&third, text("booked"));
    assert_eq!(bridge.host.result(2), text("booked"));
    assert_eq!(states(&ledger), ["succeeded", "submitted", "submitted", "submitted"]);
}

#[test]
fn a_rounds_answer_survives_a_restart_of_the_bridge() {
    let ledger = Server::start();
    let start = || {
        let (mut bridge, mut server) = Bridge::proxy(&ledger);
        bridge.host.request(1, "tools/call", book());
        server.respond(&server.read(), input_required(json!({"to": elicit("Where?")})));
        (bridge, server)
    };
    let first = start();
    let part = pending(&ledger);
    drop(first);
    answer(&ledger, &part, city("Oslo"));
    assert_eq!(start().1.read()["params"]["inputResponses"]["to"], city("Oslo"));
}

#[test]
fn the_host_answers_the_rest_of_a_round_under_the_same_approval() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let mut params = modern(json!({"name": "pay", "arguments": {"amount": 5}}));
    bridge.host.request(1, "tools/call", params.clone());
    list_pay(&mut server);
    answer(&ledger, &pending(&ledger), json!({"action": "accept", "content": {"amount": 4}}));
    let roots = json!({"method": "roots/list"});
    server.respond(&server.read(), input_required(json!({"to": elicit("Where?"), "roots": roots})));
    answer(&ledger, &pending(&ledger), city("Oslo"));
    assert_eq!(bridge.host.result(1), input_required(json!({"roots": roots})));

    params["requestState"] = json!("opaque");
    params["inputResponses"] = json!({"roots": {"roots": []}, "to": city("Forged")});
    bridge.host.request(2, "tools/call", params);
    let request = server.read();
    assert_eq!(request["params"]["arguments"], json!({"amount": 4}));
    assert_eq!(request["params"]["inputResponses"], json!({"roots": {"roots": []}, "to": city("Oslo")}));
    server.respond(&request, text("paid"));
    assert_eq!(text_of(&bridge.host.result(2), 0), "paid");
    assert_eq!(states(&ledger), ["succeeded", "submitted"]);
}

#[test]
fn a_server_that_asks_nobody_for_ever_is_stopped() {
    let ledger = Server::start();
    configure(&ledger, json!({"headless": true}));
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "prompts/get", modern(json!({"name": "trip"})));
    for _ in 0..10 {
        server.respond(&server.read(), input_required(json!({"to": elicit("Where?")})));
    }
    assert!(bridge.host.read()["error"]["message"].as_str().unwrap().contains("keeps asking"));
}
