//! What a proxy leaves alone, and the little that it adds.

use super::*;

#[test]
fn other_messages_pass_byte_for_byte_in_both_directions() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    for line in [
        r#"{ "z": 1.10, "jsonrpc": "2.0", "id": 18446744073709551617, "method": "x/y", "params": {"b": "\u00e9", "a": 1e400} }"#,
        r#"{"result":{"n":9007199254740993},"id":"a","jsonrpc":"2.0","extra":[]}"#,
        r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":77,"reason":"no"}}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":0}}"#,
    ] {
        bridge.host.send(line);
        assert_eq!(server.line(), line);
        server.send(line);
        assert_eq!(bridge.host.line(), line);
    }
}

#[test]
fn a_call_is_recorded_and_forwarded_exactly_and_in_order() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let arguments = r#"{"z":9007199254740993,"a":1.10}"#;
    let call = format!(
        r#"{{"id": "c", "method": "tools/call", "params": {{"arguments": {arguments}, "name": "add", "x": 1}}}}"#
    );
    bridge.host.send(&call);
    bridge.host.send(r#"{"method":"after"}"#);
    assert_eq!([server.line(), server.line()], [call.as_str(), r#"{"method":"after"}"#]);
    let result = r#"{"structuredContent":{"n":9007199254740995},"content":[]}"#;
    let response = format!(r#"{{"result": {result}, "id": "c"}}"#);
    server.send(&response);
    assert_eq!(bridge.host.line(), response);
    let (_, view) = ledger.http().text("GET", "/v1/sessions/s", "");
    assert!(view.contains(arguments) && view.contains(result), "{view}");
    assert_eq!(states(&ledger), ["succeeded"]);
}

#[test]
fn two_equal_calls_are_two_calls_and_a_cancellation_reaches_the_server() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "roll", &json!({}));
    bridge.host.call(2, "roll", &json!({}));
    let (_, second) = (server.read(), server.read());
    let cancellation = r#"{"method":"notifications/cancelled", "params":{"requestId":1,"reason":"bored"}}"#;
    bridge.host.send(cancellation);
    assert_eq!(server.line(), cancellation);
    server.respond(&second, text("6"));
    assert_eq!(bridge.host.result(2), text("6"));
    await_states(&ledger, &["cancelled", "succeeded"]);
}

#[test]
fn a_failure_carries_the_breadcrumb_and_a_protocol_error_stays_as_it_is() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.call(1, "read", &json!({}));
    server.respond(
        &server.read(),
        json!({"content": [{"type": "text", "text": "no such file"}], "isError": true}),
    );
    let result = bridge.host.result(1);
    let part = &parts(&ledger)[0];
    assert_eq!((text_of(&result, 0), &part["error"]), ("no such file", &json!("no such file")));
    assert_eq!(
        serde_json::from_str::<Value>(text_of(&result, 1)).unwrap(),
        json!({"guidance": part["guidance"]})
    );

    bridge.host.call(2, "read", &json!({}));
    server.read();
    let error = r#"{"jsonrpc":"2.0","id":2,"error":{"code":-32602,"message":"bad"}}"#;
    server.send(error);
    assert_eq!(bridge.host.line(), error);
    assert_eq!(states(&ledger), ["failed", "failed"]);
}

#[test]
fn the_meta_tools_follow_the_last_page_unless_the_server_has_their_names() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "tools/list", json!({}));
    let first = json!({"tools": [{"name": "request_tool"}], "nextCursor": "2"});
    server.respond(&server.read(), first.clone());
    assert_eq!(bridge.host.result(1), first);
    bridge.host.request(2, "tools/list", json!({"cursor": "2"}));
    server.respond(&server.read(), json!({"tools": []}));
    let last = &bridge.host.result(2)["tools"];
    assert_eq!((last.as_array().unwrap().len(), &last[0]["name"]), (1, &json!("agent_feedback")));
    assert!(log(&ledger).contains(r#"--confirm "pay*" matches none"#));

    bridge.host.call(3, "agent_feedback", &json!({"rating": "worked"}));
    assert_eq!(bridge.host.result(3)["isError"], false);
    bridge.host.call(4, "request_tool", &json!({}));
    server.respond(&server.read(), text("mine"));
    assert_eq!(bridge.host.result(4), text("mine"));
    assert_eq!(parts(&ledger)[0]["tool"], "mcp/request_tool");
}

#[test]
fn with_no_meta_tools_the_proxy_adds_no_tool_and_points_to_none() {
    let ledger = Server::start();
    let (mut bridge, mut server) =
        Bridge::proxy_of(&ledger, "server", Bridge::command(&ledger, &["--no-meta-tools"]));
    let mut failed = text("no such tool");
    failed["isError"] = json!(true);
    for id in [1, 2] {
        bridge.host.request(id, "tools/list", json!({}));
        server.respond(&server.read(), json!({"tools": []}));
        assert_eq!(bridge.host.result(id), json!({"tools": []}));
        bridge.host.call(id + 2, "agent_feedback", &json!({"rating": "worked"}));
        server.respond(&server.read(), failed.clone());
        assert_eq!(bridge.host.result(id + 2), failed);
        configure(&ledger, json!({"meta_tools": ["request_tool", "agent_feedback"]}));
    }
    assert_eq!(states(&ledger), ["failed", "failed"]);
}

#[test]
fn values_that_the_ledger_cannot_take_still_pass() {
    let ledger = Server::start_with(&["--max-event-bytes", "4096"]);
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let large = "x".repeat(5000);
    bridge.host.call(1, "echo", &json!({"text": large}));
    let request = server.read();
    server.respond(&request, text(request["params"]["arguments"]["text"].as_str().unwrap()));
    assert_eq!(bridge.host.result(1), text(&large));
    let part = &parts(&ledger)[0];
    assert_eq!(
        (&part["state"], &part["attributes"]["mcp.args_refused"]),
        (&json!("succeeded"), &json!("TOO_LARGE"))
    );
}

#[test]
fn the_server_gets_no_token_and_a_refused_token_runs_nothing() {
    let ledger = Server::start();
    let [agent, reader] = ["agent", "reader"].map(|role| ledger.token(role, role));
    let start = |name, token: &str| {
        let mut command = Bridge::command(&ledger, &[]);
        command.env("INTERLOG_TOKEN", token).env("INTERLOG_RESPONDER_TOKEN", token).env("OTHER", "kept");
        Bridge::proxy_of(&ledger, name, command)
    };
    let (mut bridge, server) = start("a", &agent);
    bridge.host.call(1, "add", &json!({}));
    assert_eq!(server.read()["id"], 1);
    let environment = std::fs::read_to_string(ledger.path("a.env")).unwrap();
    assert!(environment.contains("OTHER=kept") && !environment.contains(&agent));

    let (mut bridge, server) = start("b", &reader);
    bridge.host.call(1, "add", &json!({}));
    assert!(text_of(&bridge.host.result(1), 0).contains("PERMISSION_DENIED"));
    bridge.sync(&server);
}

#[test]
fn a_servers_progress_goes_to_the_host_and_into_the_ledger() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    for (id, tool) in [(1, "build"), (2, "pay")] {
        bridge.host.request(id, "tools/call", json!({"name": tool, "_meta": {"progressToken": tool}}));
        if tool == "pay" {
            list_pay(&mut server);
            approve(&ledger);
        }
        let (request, index) = (server.read(), id as usize - 1);
        let params = json!({"progressToken": tool, "progress": 2.5, "total": 10, "message": "Copying"});
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}));
        while bridge.host.read()["params"] != params {}
        let progress = eventually("it is recorded", || parts(&ledger).get(index)?.get("progress").cloned());
        assert_eq!(
            json!([progress["done"], progress["total"], progress["message"]]),
            json!([2.5, 10, "Copying"])
        );
        server.respond(&request, text("done"));
        bridge.host.result(id);
    }
    await_states(&ledger, &["succeeded", "succeeded"]);
}
