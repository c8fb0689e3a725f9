//! The bridge as a server of its own.

use super::*;

fn names(result: &Value) -> Vec<&str> {
    result["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn it_speaks_both_eras_and_lists_the_sessions_tools() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    for (wanted, agreed) in
        [("2025-03-26", "2025-03-26"), ("2026-07-28", "2025-11-25"), ("1999", "2025-11-25")]
    {
        host.request(1, "initialize", json!({"protocolVersion": wanted, "capabilities": {}}));
        assert_eq!(host.result(1)["protocolVersion"], agreed);
    }
    host.request(2, "server/discover", modern(json!({})));
    assert_eq!(host.result(2)["supportedVersions"][0], "2026-07-28");
    let mut future = modern(json!({}));
    future["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2099-01-01");
    host.request(3, "tools/list", future);
    assert_eq!(host.read()["error"]["code"], -32022);
    host.request(4, "prompts/list", json!({}));
    assert_eq!(host.read()["error"]["code"], -32601);
    host.call(5, "nonesuch", &json!({}));
    assert_eq!(host.read()["error"]["code"], -32602);

    host.request(6, "tools/list", json!({}));
    assert_eq!(
        names(&host.result(6)),
        ["request_input", "AskUserQuestion", "request_tool", "agent_feedback"]
    );
    configure(&ledger, json!({"mode": "build"}));
    host.request(7, "tools/list", modern(json!({})));
    let listed = host.result(7);
    assert_eq!(names(&listed), ["request_input", "request_tool", "agent_feedback"]);
    assert_eq!((&listed["resultType"], &listed["ttlMs"]), (&json!("complete"), &json!(0)));
    host.call(8, "AskUserQuestion", &json!({}));
    assert!(text_of(&host.result(8), 0).contains("TOOL_NOT_IN_MODE"));
}

#[test]
fn no_tool_passes_for_destructive_and_only_questions_for_read_only() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    host.request(1, "tools/list", json!({}));
    let listed = host.result(1);
    for (index, is_read_only) in [true, true, false, false].into_iter().enumerate() {
        assert_eq!(
            listed["tools"][index]["annotations"],
            json!({"readOnlyHint": is_read_only, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false})
        );
    }
}

#[test]
fn with_no_meta_tools_it_only_asks() {
    let ledger = Server::start();
    configure(&ledger, json!({"meta_tools": ["request_tool", "agent_feedback"]}));
    let host = &mut Bridge::spawn(Bridge::command(&ledger, &["--no-meta-tools"])).host;
    host.request(1, "tools/list", json!({}));
    assert_eq!(names(&host.result(1)), ["request_input", "AskUserQuestion"]);
    host.call(2, "agent_feedback", &json!({"rating": "worked"}));
    assert_eq!(host.read()["error"]["code"], -32602);
}

#[test]
fn a_trailing_comma_is_called_one_at_any_depth() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    for line in
        [r#"{"id":1,}"#, r#"{"id":1,"params":{"a":1,}}"#, r#"{"id":1,"params":[1,]}"#, r#"[{"id":1},]"#]
    {
        host.send(line);
        let response = host.line();
        assert!(response.contains("trailing comma"), "{line}: {response}");
    }
}

#[test]
fn progress_rises_and_links_to_the_question() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    let params =
        json!({"name": "request_input", "arguments": form("Where?"), "_meta": {"progressToken": "t"}});
    host.request(1, "tools/call", params);
    let [first, second] = [host.read()["params"].clone(), host.read()["params"].clone()];
    assert_eq!(first["progressToken"], "t");
    assert!(first["progress"].as_f64() < second["progress"].as_f64());
    let link = format!("{}/sessions/s/parts/{}", ledger.url(), pending(&ledger)["part"]);
    assert!(first["message"].as_str().unwrap().ends_with(&link), "{first}");
}

#[test]
fn an_answer_given_after_a_cancellation_is_delivered_once() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    host.call(1, "request_input", &form("Where?"));
    let part = pending(&ledger);
    host.cancel(1);
    host.request(2, "ping", json!({}));
    host.result(2);
    answer(&ledger, &part, city("Oslo"));
    host.call(3, "request_input", &form("Where?"));
    assert_eq!(host.result(3)["structuredContent"], city("Oslo"));
    assert_eq!(parts(&ledger)[0]["render_kind"], "elicitation");

    host.call(4, "request_input", &form("Where?"));
    answer(&ledger, &pending(&ledger), json!({"action": "decline"}));
    let declined = host.result(4);
    assert_eq!((text_of(&declined, 0), &declined["isError"]), (r#"{"action":"decline"}"#, &json!(false)));
    assert_eq!(states(&ledger), ["submitted", "declined"]);
}

#[test]
fn a_call_repeated_with_no_cancellation_shares_the_question() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    host.call(1, "request_input", &form("Where?"));
    host.call(2, "request_input", &form("Where?"));
    host.request(3, "ping", json!({}));
    host.result(3);
    answer(&ledger, &pending(&ledger), city("Oslo"));
    for id in [2, 1] {
        assert_eq!(host.result(id)["structuredContent"], city("Oslo"));
    }
    assert_eq!(states(&ledger), ["submitted"]);
}

#[test]
fn a_restarted_bridge_knows_which_answers_were_delivered() {
    let ledger = Server::start();
    let ask = || {
        let mut bridge = Bridge::serve(&ledger);
        bridge.host.call(1, "request_input", &form("Where?"));
        bridge
    };
    let mut left = ask();
    let part = pending(&ledger);
    left.host.writer = None;
    assert!(left.exit().success());

    let killed = ask();
    let waits = format!("/parts/{}\n", part["part"]);
    eventually("both bridges have waited", || (log(&ledger).matches(&waits).count() == 2).then_some(()));
    drop(killed);
    answer(&ledger, &part, city("Oslo"));
    assert_eq!(ask().host.result(1)["structuredContent"], city("Oslo"));

    let fresh = ask();
    answer(&ledger, &pending(&ledger), city("Rome"));
    assert_eq!(fresh.host.result(1)["structuredContent"], city("Rome"));
}

#[test]
fn endings_without_a_person_reach_the_model() {
    let ledger = Server::start();
    let host = &mut Bridge::spawn(Bridge::command(&ledger, &["--expires-in", "50ms"])).host;
    for id in [1, 2] {
        host.call(id, "request_input", &form("Where?"));
        assert!(text_of(&host.result(id), 0).contains("deadline passed"));
    }
    host.call(3, "request_input", &json!({"message": "No schema"}));
    let degraded = host.result(3);
    assert!(
        degraded["isError"] == true && text_of(&degraded, 0).starts_with("elicitation: unsupported payload")
    );
    configure(&ledger, json!({"headless": true}));
    host.call(4, "request_input", &form("Where?"));
    assert_eq!(host.result(4)["structuredContent"]["available"], false);
    assert_eq!(states(&ledger), ["expired", "expired", "degraded", "unavailable"]);
}

#[test]
fn meta_tools_become_meta_events() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    host.call(1, "request_tool", &json!({"name": "fax", "description": "Sends a fax"}));
    assert_eq!(host.result(1)["isError"], false);
    host.call(2, "agent_feedback", &json!({"rating": "splendid"}));
    assert!(text_of(&host.result(2), 0).contains("rating"));
    host.call(3, "agent_feedback", &json!({"rating": "partly"}));
    host.result(3);
    let events = &ledger.http().get("/v1/sessions/s")["meta_events"];
    assert_eq!((&events[0]["data"]["name"], &events[1]["data"]["rating"]), (&json!("fax"), &json!("partly")));
}

#[test]
fn a_turn_that_someone_else_ended_is_followed_by_a_new_one() {
    let ledger = Server::start();
    let host = &mut Bridge::serve(&ledger).host;
    host.call(1, "request_input", &form("Where?"));
    pending(&ledger);
    ledger.http().append("s", json!([{"type": "turn_ended"}]));
    assert!(text_of(&host.result(1), 0).contains("withdrawn"));
    host.call(2, "request_input", &form("Where?"));
    assert_eq!(pending(&ledger)["turn"], 2);
}

#[test]
fn the_display_tool_is_offered_only_when_it_is_turned_on() {
    let ledger = Server::start();
    let mut bridge = Bridge::serve(&ledger);
    bridge.host.call(1, "display", &json!({"text": "Hello"}));
    assert_eq!(bridge.host.read()["error"]["code"], -32602);

    let mut bridge = Bridge::spawn(Bridge::command(&ledger, &["--display"]));
    bridge.host.request(1, "tools/list", json!({}));
    let listed = bridge.host.result(1).to_string();
    assert!(
        listed.contains(r#""name":"display""#) && listed.contains(r#""name":"request_tool""#),
        "{listed}"
    );
    bridge.host.call(2, "display", &json!({"text": "Hello"}));
    assert_eq!(text_of(&bridge.host.result(2), 0), r#"{"displayed":true}"#);
    bridge.host.call(3, "display", &json!({"rows": 7}));
    assert!(text_of(&bridge.host.result(3), 0).starts_with("Nothing was shown"));
    assert_eq!(states(&ledger), ["succeeded", "failed"]);
}
