//! A policy, as operators, people and runtimes meet it.

mod commands;
pub mod property;

use interlog_client::{Call, RunError};
use interlog_core::model::Json;
use interlog_tests::{Http, Server, eventually, succeeds};
use serde_json::{Value, json};

/// The example in the manual, which is thus known to work.
pub fn example() -> &'static str {
    include_str!("../../../docs/guides/policy.md").split("```").nth(1).unwrap().trim_start_matches("toml\n")
}

pub fn refund(amount: u64) -> Value {
    json!({"type": "tool_started", "data": {"call_id": "c", "tool": "refund", "args": {"amount": amount}, "obey_policy": true}})
}

fn configured(data: Value) -> Value {
    json!({"type": "session_configured", "data": data})
}

fn accept(part: u64) -> Value {
    json!({"type": "answer", "data": {"part": part, "action": "accept"}})
}

/// The state of the last event's part, or else the status and the reason.
pub fn outcome(http: &Http, session: &str, events: Value) -> String {
    match http.try_append(session, events) {
        (200, reply) => {
            reply["results"].as_array().unwrap().last().unwrap()["state"].as_str().unwrap().to_owned()
        }
        (status, refusal) => format!("{status} {}", refusal["error"]["reason"].as_str().unwrap()),
    }
}

fn person(server: &Server, name: &str, role: &str) -> Http {
    server.http().with_token(&server.token(name, role))
}

#[test]
fn only_an_admin_changes_the_policy_and_every_version_outlasts_a_restart_and_a_restore() {
    let mut server = Server::start();
    let root = server.token("root", "admin");
    let (admin, agent) = (server.http().with_token(&root), person(&server, "bot", "agent"));
    assert_eq!(agent.get("/v1/policy")["version"], 0);
    assert_eq!(agent.json("PUT", "/v1/policy", example()).0, 403);
    assert_eq!(agent.json("POST", "/v1/policy/try", "{}").0, 403);
    let as_json = admin.clone().with("content-type", "application/json");
    let as_file = admin.clone().with("content-type", "application/toml");
    for (http, body) in [(&as_file, ""), (&as_json, "{}"), (&as_file, "[[rule]]\nname = 1")] {
        assert_eq!(http.json("PUT", "/v1/policy", body).0, 400);
    }
    let put = |text: &str, expected: u64| {
        as_json.json("PUT", "/v1/policy", &json!({"text": text, "expected_version": expected}).to_string())
    };
    assert_eq!(put("# nothing yet", 0).1["version"], 1);
    assert_eq!(put(example(), 0).1["error"]["reason"], "SEQ_CONFLICT");
    for _ in 0..2 {
        assert_eq!(as_file.json("PUT", "/v1/policy", example()).1["version"], 2);
    }

    let (policy, history) = (admin.get("/v1/policy"), admin.get("/v1/policy/history"));
    assert_eq!((&policy["text"], &policy["applied_by"]), (&json!(example()), &json!("root")));
    assert_eq!(admin.get("/v1/policy?version=1")["text"], "# nothing yet");
    assert_eq!(
        (admin.json("GET", "/v1/policy?version=3", "").0, history["versions"][1]["version"].clone()),
        (404, json!(1))
    );
    succeeds(server.command(&["backup", "--token", &root]).arg(server.path("backup")));
    server.kill();
    std::fs::remove_dir_all(server.data()).unwrap();
    succeeds(server.command(&["restore"]).arg(server.path("backup")));
    server.resume();
    let admin = server.http().with_token(&root);
    assert_eq!((admin.get("/v1/policy"), admin.get("/v1/policy/history")), (policy, history));
    assert_eq!(admin.append("s", json!([refund(500)]))["policy_version"], 2);
    assert_eq!(admin.metric("policy_version"), Some(2.0));
}

#[test]
fn each_refusal_has_its_status_and_votes_outlast_a_restart() {
    let mut server = Server::start();
    server.http().text("PUT", "/v1/policy", example());
    let [agent, admin] = [("bot", "agent"), ("root", "admin")].map(|(name, role)| server.token(name, role));
    let [first, second] = ["finance-1", "finance-2"].map(|name| server.token(name, "responder"));
    let send = |server: &Server, token: &str, events| outcome(&server.http().with_token(token), "s", events);

    assert_eq!(
        send(&server, &agent, json!([configured(json!({"requester": "finance-3"})), refund(5_000)])),
        "pending"
    );
    let heedless = |tool| json!([{"type": "tool_started", "data": {"call_id": "d", "tool": tool, "args": {"amount": 500}}}]);
    assert_eq!(send(&server, &agent, heedless("refund")), "409 APPROVAL_REQUIRED");
    assert_eq!(send(&server, &agent, heedless("drop_table")), "403 POLICY_DENIED");
    assert_eq!(send(&server, &admin, json!([accept(2)])), "403 NOT_AN_APPROVER");
    assert_eq!(send(&server, &first, json!([accept(2)])), "pending");
    server.restart();
    assert_eq!(send(&server, &first, json!([accept(2)])), "409 ALREADY_VOTED");
    assert_eq!(
        server.http().with_token(&first).get("/v1/pending")["parts"][0]["votes"][0]["actor"],
        "finance-1"
    );
    assert_eq!(send(&server, &second, json!([accept(2)])), "approved");
}

#[test]
fn a_subagent_inherits_its_requester_even_one_that_is_named_later() {
    let server = Server::start();
    let http = server.http();
    http.text("PUT", "/v1/policy", example());
    http.append("early", json!([configured(json!({"parent": "root"}))]));
    assert_eq!(outcome(&http, "early", json!([refund(5_000)])), "declined");
    http.append("root", json!([configured(json!({"requester": "finance-1"}))]));
    assert_eq!(outcome(&http, "early", json!([refund(5_000)])), "pending");
    assert_eq!(
        outcome(&http, "deep", json!([configured(json!({"parent": "early"})), refund(5_000)])),
        "pending"
    );
    assert_eq!(http.get("/v1/sessions/deep")["settings"]["requester"], "finance-1");
    let allowing = "[[rule]]\nname = 'r'\nwhen = \"requester == 'finance-1'\"\nthen = 'allow'";
    let mut gated = refund(1);
    gated["data"]["require_confirmation"] = true.into();
    http.text("PUT", "/v1/policy", allowing);
    assert_eq!(outcome(&http, "early", json!([gated])), "approved");
    http.text("PUT", "/v1/policy", &format!("{allowing} # again"));
    assert_eq!(outcome(&http, "early", json!([{"type": "tool_claimed", "data": {"part": 4}}])), "running");
    let other = json!([configured(json!({"parent": "deep", "requester": "someone"}))]);
    assert_eq!(outcome(&http, "impostor", other), "400 INVALID_EVENT");
    assert_eq!(
        outcome(&person(&server, "finance-1", "responder"), "early", json!([accept(3)])),
        "403 NOT_AN_APPROVER"
    );
}

#[tokio::test]
async fn rust_code_that_gates_nothing_obeys_the_policy() {
    let server = Server::start();
    let http = server.http();
    http.text("PUT", "/v1/policy", &example().replace("lead-1", "local"));
    let turn = server.client().session("s").start_turn("t", Default::default()).await.unwrap();
    let call = |tool, amount| Call::new(tool, &json!({"amount": amount})).unwrap();
    let echo = |args: Json, _| async { Ok::<_, String>(args) };
    assert_eq!(turn.run(call("refund", 10), echo).await.unwrap().as_str(), r#"{"amount":10}"#);
    let denied = turn.run(call("drop_table", 0), echo).await.unwrap_err();
    assert!(
        matches!(denied, RunError::Declined(_)) && denied.to_string().ends_with("Open a ticket instead.")
    );

    let [edited, stopped] =
        [turn.start(call("refund", 500)).await.unwrap(), turn.start(call("refund", 600)).await.unwrap()];
    let mut edit = accept(edited.details().part);
    edit["data"]["content"] = json!({"amount": 400});
    http.append("s", json!([edit, accept(stopped.details().part)]));
    assert_eq!(edited.run(echo).await.unwrap().as_str(), r#"{"amount":400}"#);
    http.text("PUT", "/v1/policy", "[[rule]]\nname = 'freeze'\nthen = 'deny'");
    assert!(
        matches!(stopped.run(echo).await, Err(RunError::Closed(part)) if part.error.as_ref().unwrap().contains("freeze"))
    );
}

#[test]
fn a_rules_deadline_is_kept_by_the_timer() {
    let server = Server::start();
    let http = server.http();
    http.text("PUT", "/v1/policy", "[[rule]]\nname = 'r'\nthen = 'ask'\nexpires_in = '50ms'");
    http.append("s", json!([refund(1)]));
    eventually("it expires", || (http.get("/v1/sessions/s/parts/1")["state"] == "expired").then_some(()));
}

#[test]
fn no_call_is_claimed_without_the_approvals_that_its_final_arguments_require() {
    let server = Server::start();
    property::check(&[&server], |name, role| server.token(name, role));
}
