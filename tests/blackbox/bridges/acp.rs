//! `interlog acp --proxy`. Each test plays the editor, the agent and the people.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use interlog_tests::{fails, succeeds};

use super::*;
use crate::mcp::{PIPES, Peer};

/// A bridge in the midst of a prompt. Killed when dropped.
struct Bridge {
    process: Child,
    editor: Peer,
    agent: Peer,
}

fn command(office: &Office, flags: &[&str]) -> Command {
    let ledger = &office.ledger;
    let [script, pipe, out] = ["agent.sh", "agent", "agent.out"].map(|name| ledger.path(name));
    std::fs::write(&script, format!("exec sh -c '{PIPES}' {pipe:?} {out:?}")).unwrap();
    std::fs::create_dir_all(ledger.path("interlog")).unwrap();
    let connectors = format!("[connectors.pipes]\ncommand = 'sh {script:?}'");
    std::fs::write(ledger.path("interlog/connectors.toml"), connectors).unwrap();
    let mut command =
        ledger.command(&["acp", "--proxy", "--no-workspace", "--connector", "pipes", "--session", "s"]);
    command.args(flags).env("XDG_CONFIG_HOME", ledger.path("")).env("INTERLOG_TOKEN", &office.tokens["bot"]);
    command
}

impl Bridge {
    /// With this person at the editor.
    fn start(office: &Office, person: &str, flags: &[&str]) -> Self {
        let pipes = ["agent", "agent.out"].map(|name| office.ledger.path(name));
        succeeds(Command::new("mkfifo").args(&pipes));
        let mut command = command(office, flags);
        command.env("INTERLOG_RESPONDER_TOKEN", &office.tokens[person]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let editor = Peer::new(process.stdout.take().unwrap(), process.stdin.take().unwrap());
        let reader = File::open(&pipes[0]).unwrap();
        let agent = Peer::new(reader, File::options().write(true).open(&pipes[1]).unwrap());
        let mut bridge = Self { process, editor, agent };
        bridge.prompt("a");
        bridge
    }

    fn prompt(&mut self, session: &str) {
        self.editor.request(100, "session/prompt", json!({"sessionId": session, "prompt": []}));
        assert_eq!(self.agent.read()["method"], "session/prompt");
    }

    fn end_turn(&mut self) {
        self.agent.respond(&json!({"id": 100}), json!({"stopReason": "end_turn"}));
        assert_eq!(self.editor.result(100)["stopReason"], "end_turn");
    }

    fn report(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        let params = json!({"sessionId": "a", "update": update});
        self.agent.send(json!({"jsonrpc": "2.0", "method": "session/update", "params": params}));
        assert_eq!(self.editor.read()["params"], params);
    }

    fn ask(&mut self, id: u64, call: Value) {
        let option = |kind| json!({"optionId": kind, "name": kind, "kind": kind});
        let options = ["allow_always", "allow_once", "reject_once"].map(option);
        let params = json!({"sessionId": "a", "toolCall": call, "options": options});
        self.agent.request(id, "session/request_permission", params);
    }

    fn hears(&self, id: u64, option: &str) {
        assert_eq!(self.agent.result(id)["outcome"], json!({"outcome": "selected", "optionId": option}));
    }

    /// Answers the editor's next request, and returns the options that it had.
    fn choose(&mut self, option: &str) -> Vec<Value> {
        let request = self.editor.read();
        self.editor.respond(&request, json!({"outcome": {"outcome": "selected", "optionId": option}}));
        request["params"]["options"].as_array().unwrap().iter().map(|option| option["kind"].clone()).collect()
    }

    fn is_told(&self, words: &str) {
        let message = self.editor.read();
        let text = message["params"]["update"]["content"]["text"].as_str();
        assert!(text.is_some_and(|text| text.contains(words)), "{message}");
    }

    /// Shows that the agent has been sent nothing.
    fn still_waits(&mut self) {
        self.editor.send(json!({"jsonrpc": "2.0", "method": "test/mark"}));
        assert_eq!(self.agent.read()["method"], "test/mark");
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn call(id: &str, tool: &str, input: Value) -> Value {
    json!({"toolCallId": id, "name": tool, "title": tool, "rawInput": input})
}

fn in_state(status: &str, mut call: Value) -> Value {
    call["status"] = status.into();
    call
}

#[test]
fn the_rules_decide_a_request_whether_the_bridge_would_ask_or_allow() {
    for permissions in ["ask", "allow"] {
        let office = Office::new();
        let mut bridge = Bridge::start(&office, "ann", &["--permissions", permissions]);
        bridge.ask(1, call("1", "drop_table", amount(1)));
        bridge.hears(1, "reject_once");
        bridge.is_told("Open a ticket instead.");
        bridge.ask(2, call("2", "refund", amount(5)));
        bridge.hears(2, "allow_once");

        bridge.ask(3, call("3", "refund", amount(5000)));
        assert_eq!(bridge.choose("allow_once"), ["allow_once", "reject_once"]);
        bridge.is_told("Still needed: bob.");
        bridge.still_waits();
        office.accept(&["bob"]);
        bridge.hears(3, "allow_once");
        let calls = office.await_states(&["declined", "running", "running"]);
        assert!(calls[2]["claimed_at"].is_string() && calls[2]["votes"][0]["actor"] == "ann", "{}", calls[2]);
    }
}

#[test]
fn an_editor_that_is_no_approver_decides_nothing() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "eve", &[]);
    for (id, option) in [(1, "allow_once"), (2, "reject_once"), (3, "allow_always")] {
        bridge.ask(id, call(option, "refund", amount(5000)));
        bridge.choose(option);
        bridge.is_told(if id == 3 { "no decision" } else { "NOT_AN_APPROVER" });
        bridge.still_waits();
        office.answer("bob", json!({"action": "decline"}));
        bridge.hears(id, "reject_once");
    }
}

#[test]
fn under_a_policy_the_agent_is_never_allowed_always() {
    let office = Office::with_no_policy();
    let mut bridge = Bridge::start(&office, "ann", &[]);
    bridge.ask(1, call("1", "add", amount(1)));
    bridge.choose("allow_always");
    bridge.hears(1, "allow_always");
    bridge.ask(2, call("2", "add", amount(2)));
    office.pending();
    office.apply(POLICY);
    bridge.choose("allow_always");
    bridge.hears(2, "allow_once");
    bridge.ask(3, call("3", "add", amount(3)));
    assert_eq!(bridge.choose("allow_once"), ["allow_once", "reject_once"]);
    bridge.hears(3, "allow_once");
}

#[test]
fn a_claim_that_a_new_policy_refuses_allows_nothing() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "eve", &["--requester", "eve"]);
    bridge.ask(1, call("1", "mail", amount(1)));
    office.pending();
    office.apply(DENY_ALL);
    bridge.choose("allow_once");
    assert_eq!(bridge.agent.result(1)["outcome"]["outcome"], "cancelled");
    office.await_states(&["withdrawn"]);
}

#[test]
fn a_bridge_that_rejects_leaves_nothing_waiting() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "ann", &["--permissions", "reject"]);
    for (id, tool, sum) in [(1, "refund", 5), (2, "refund", 5000), (3, "drop_table", 1)] {
        bridge.ask(id, call(&id.to_string(), tool, amount(sum)));
        bridge.hears(id, "reject_once");
    }
    office.await_states(&["skipped", "withdrawn", "declined"]);
}

#[test]
fn a_reported_call_is_a_breach_only_if_it_began_unasked() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "ann", &[]);
    bridge.report("tool_call", in_state("pending", call("1", "refund", json!({}))));
    bridge.report("tool_call_update", json!({"toolCallId": "1", "rawInput": amount(5)}));
    bridge.ask(1, json!({"toolCallId": "1"}));
    bridge.hears(1, "allow_once");
    bridge.report("tool_call_update", json!({"toolCallId": "1", "status": "completed"}));
    bridge.report("tool_call", in_state("completed", call("2", "drop_table", amount(1))));
    bridge.report("tool_call", in_state("pending", call("3", "refund", amount(5000))));
    bridge.end_turn();
    bridge.prompt("a");
    bridge.report("tool_call_update", json!({"toolCallId": "3", "status": "completed"}));
    let calls = office.await_states(&["succeeded", "succeeded", "skipped", "succeeded"]);
    let breaches: Vec<_> = calls.iter().map(|call| call["policy"]["breach"] == true).collect();
    assert_eq!(breaches, [false, true, false, true]);
    assert_eq!(calls[3]["args"], amount(5000));
}

#[test]
fn a_request_with_no_input_is_not_allowed_by_the_bridge_alone() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "ann", &["--permissions", "allow"]);
    bridge.ask(1, call("1", "add", amount(1)));
    bridge.hears(1, "allow_once");
    bridge.ask(2, call("2", "add", json!({})));
    bridge.choose("reject_once");
    bridge.hears(2, "reject_once");
}

#[test]
fn require_policy_rejects_what_cannot_be_judged_whole() {
    let office = Office::with_no_policy();
    let mut bridge = Bridge::start(&office, "ann", &["--permissions", "allow", "--require-policy"]);
    bridge.ask(1, call("1", "add", json!(null)));
    bridge.hears(1, "reject_once");
    bridge.report("tool_call", call("2", "add", amount(1)));
    bridge.ask(2, call("2", "add", amount(2)));
    bridge.hears(2, "reject_once");
    bridge.ask(3, call("3", "add", json!({"text": "x".repeat(100_000)})));
    assert_eq!(bridge.agent.result(3)["outcome"]["outcome"], "cancelled");
    bridge.ask(4, call("4", "add", amount(1)));
    bridge.hears(4, "allow_once");
    office.await_states(&["skipped", "skipped", "running"]);
}

#[test]
fn every_conversation_has_the_requester() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "ann", &["--requester", "eve"]);
    bridge.end_turn();
    bridge.prompt("b");
    for session in ["s", "s%2Fb"] {
        assert_eq!(
            office.http("root").get(&format!("/v1/sessions/{session}"))["settings"]["requester"],
            "eve"
        );
    }
    assert!(fails(&mut command(&office, &["--requester", "ann"])).contains("requester"));
}

#[test]
fn the_updates_of_a_running_call_are_its_progress() {
    let office = Office::new();
    let mut bridge = Bridge::start(&office, "ann", &[]);
    bridge.ask(1, call("1", "refund", amount(5)));
    bridge.hears(1, "allow_once");
    let printed = |text: &str| json!({"toolCallId": "1", "content": [{"type": "content", "content": {"type": "text", "text": text}}]});
    bridge.report("tool_call_update", in_state("in_progress", printed("one\n")));
    bridge.report("tool_call_update", printed("one\ntwo\n"));
    bridge.report("tool_call_update", json!({"toolCallId": "1", "title": "Telling the bank"}));
    bridge.report("tool_call_update", in_state("failed", printed("refused")));
    let progress = office.await_states(&["failed"])[0]["progress"].clone();
    assert_eq!(json!([progress["output"], progress["message"]]), json!(["one\ntwo\n", "Telling the bank"]));
}
