//! A server's form that the inbox cannot show goes to a host that can, and its answer stays out of the ledger.

use super::*;

fn login() -> Value {
    let field = json!({"type": "string", "_meta": {"codex": {"isSecret": true}}});
    json!({"message": "Sign in", "requestedSchema": {"type": "object", "properties": {"word": field}}})
}

fn secret() -> Value {
    json!({"action": "accept", "content": {"word": "hunter2"}})
}

fn assert_no_secret(ledger: &Server) {
    let (status, events) = ledger.http().text("GET", "/v1/sessions/s/events", "");
    assert!(status == 200 && events.contains("tool_ended") && !events.contains("hunter2"), "{events}");
    assert!(!log(ledger).contains("hunter2"));
}

fn greeted(ledger: &Server, elicitation: Value) -> (Bridge, Peer) {
    let (mut bridge, server) = Bridge::proxy(ledger);
    bridge.host.request(0, "initialize", json!({"capabilities": {"elicitation": elicitation}}));
    server.read();
    (bridge, server)
}

#[test]
fn each_such_form_reaches_the_host() {
    let ledger = Server::start();
    let (mut bridge, mut server) = greeted(&ledger, json!({}));
    let fields: serde_json::Map<_, _> =
        (0..2000).map(|n| (format!("f{n}"), json!({"type": "string"}))).collect();
    let huge = json!({"message": "Fill in", "requestedSchema": {"properties": fields}});
    for (id, form, is_error) in [(1, login(), false), (2, login(), true), (3, huge, false)] {
        bridge.host.call(id, "book", &json!({}));
        let call = server.read();
        server.request(id, "elicitation/create", form.clone());
        let request = bridge.host.read();
        assert_eq!(request["params"], form);
        bridge.host.respond(&request, secret());
        assert_eq!(server.result(id), secret());
        server.respond(&call, json!({"content": text("Is it hunter2?")["content"], "isError": is_error}));
        assert_eq!(text_of(&bridge.host.result(id), 0), "Is it hunter2?");
    }
    assert_eq!(states(&ledger), ["succeeded", "degraded", "failed", "withdrawn", "succeeded"]);
    assert_eq!(log(&ledger).matches("It goes to the host").count(), 3);
    assert_no_secret(&ledger);
}

#[test]
fn a_host_that_shows_no_forms_gets_none() {
    let ledger = Server::start();
    let (_bridge, mut server) = greeted(&ledger, json!({"url": {}}));
    server.request(1, "elicitation/create", login());
    assert_eq!(server.result(1), json!({"action": "cancel"}));
    assert!(log(&ledger).contains("asks for a secret"));
}

#[test]
fn in_a_round_only_that_form_goes_to_the_host() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let mut params = book();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {"form": {}}});
    bridge.host.request(1, "tools/call", params.clone());
    let login = json!({"method": "elicitation/create", "params": login()});
    server.respond(&server.read(), input_required(json!({"to": elicit("Where?"), "login": login})));
    answer(&ledger, &pending(&ledger), city("Oslo"));
    assert_eq!(bridge.host.result(1), input_required(json!({"login": login})));

    params["requestState"] = json!("opaque");
    params["inputResponses"] = json!({"login": secret()});
    bridge.host.request(2, "tools/call", params.clone());
    let request = server.read();
    assert_eq!(request["params"]["inputResponses"], json!({"login": secret(), "to": city("Oslo")}));
    server.respond(&request, text("hunter2"));
    assert_eq!(bridge.host.result(2), text("hunter2"));

    // To a bridge that has restarted between the rounds, this is a new call.
    bridge.host.request(3, "tools/call", params);
    server.respond(&server.read(), text("hunter2"));
    bridge.host.result(3);
    assert_no_secret(&ledger);
}
