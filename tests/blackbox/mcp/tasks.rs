//! Gated calls that run as MCP tasks, and those that asked for one and never ran.

use super::*;

fn pay_as_task() -> Value {
    json!({"name": "pay", "arguments": {"amount": 500}, "task": {"ttl": 60000}})
}

#[test]
fn a_call_that_never_ran_is_a_completed_task_with_the_reason() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "tools/call", pay_as_task());
    list_pay(&mut server);
    answer(&ledger, &pending(&ledger), json!({"action": "decline", "message": "Too much"}));
    let declined = bridge.host.result(1)["task"].clone();
    ledger.http().append("s", json!([{"type": "session_closed"}]));
    bridge.host.request(2, "tools/call", pay_as_task());
    let refused = bridge.host.result(2)["task"].clone();

    for (task, reason) in [(declined, "Too much"), (refused, "SESSION_CLOSED")] {
        assert_eq!(task["status"], "completed");
        let named = json!({"taskId": task["taskId"]});
        bridge.host.request(3, "tasks/get", named.clone());
        assert_eq!(bridge.host.result(3), task);
        bridge.host.request(4, "tasks/result", named.clone());
        let result = bridge.host.result(4);
        assert!(result["isError"] == true && text_of(&result, 0).contains(reason), "{result}");
        assert_eq!(result["_meta"]["io.modelcontextprotocol/related-task"], named);
        bridge.host.request(5, "tasks/cancel", named);
        assert_eq!(bridge.host.read()["error"]["code"], -32602);
    }
    bridge.sync(&server);
}

#[test]
fn a_tasks_result_tells_of_the_edit_even_after_a_restart() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    let handle = json!({"task": {"taskId": "t", "status": "working"}});
    let fetch = |bridge: &mut Bridge, server: &mut Peer| {
        bridge.host.request(2, "tasks/result", json!({"taskId": "t"}));
        server.respond(&server.read(), json!({"content": [], "structuredContent": {}}));
        bridge.host.result(2)["structuredContent"].clone()
    };
    bridge.host.request(1, "tools/call", pay_as_task());
    list_pay(&mut server);
    approve_five(&ledger);
    server.respond(&server.read(), handle.clone());
    assert_eq!(bridge.host.result(1), handle);
    assert_eq!(fetch(&mut bridge, &mut server), json!({"interlog_note": EDITED}));
    drop((bridge, server));

    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    assert_eq!(fetch(&mut bridge, &mut server), json!({"interlog_note": EDITED}));
    // The server uses the id again.
    bridge.host.request(3, "tools/call", json!({"name": "add", "task": {}}));
    server.respond(&server.read(), handle);
    bridge.host.result(3);
    assert_eq!(fetch(&mut bridge, &mut server), json!({}));
}

#[test]
fn the_extensions_status_tells_of_the_edit_once_the_task_has_ended() {
    let ledger = Server::start();
    let (mut bridge, mut server) = Bridge::proxy(&ledger);
    bridge.host.request(1, "tools/call", modern(json!({"name": "pay", "arguments": {"amount": 500}})));
    list_pay(&mut server);
    approve_five(&ledger);
    let working = json!({"resultType": "task", "taskId": "t", "status": "working"});
    server.respond(&server.read(), working.clone());
    assert_eq!(bridge.host.result(1), working);

    let mut get = |status: &Value| {
        bridge.host.request(2, "tasks/get", modern(json!({"taskId": "t"})));
        server.respond(&server.read(), status.clone());
        bridge.host.result(2)
    };
    let completed = json!({"taskId": "t", "status": "completed", "result": {"structuredContent": {}}});
    assert_eq!(get(&working), working);
    assert_eq!(get(&completed)["result"]["structuredContent"]["interlog_note"], EDITED);
    assert_eq!(get(&json!({"taskId": "t", "status": "failed"}))["statusMessage"], EDITED);
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/tasks", "params": completed}));
    assert_eq!(text_of(&bridge.host.read()["params"]["result"], 0), EDITED);
}
