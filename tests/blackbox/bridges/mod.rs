//! The bridges under a policy. The MCP proxy's tests are with its others.

mod acp;
mod otlp;

use std::collections::HashMap;

use interlog_tests::{Http, Server, eventually};
use serde_json::{Value, json};

pub const POLICY: &str = r#"
[groups]
finance = ["ann", "bob"]

[[rule]]
name = "small"
tool = ["refund", "pay"]
when = "args.amount < 50"
then = "allow"

[[rule]]
name = "large"
tool = "refund"
then = "ask"
approvers = ["group:finance"]
approvals = 2

[[rule]]
name = "own mail"
tool = "mail"
then = "ask"
approvers = ["requester"]

[[rule]]
name = "no drops"
tool = "drop_*"
then = "deny"
message = "Open a ticket instead."
"#;

pub const DENY_ALL: &str = "[[rule]]\nname = 'stop'\nthen = 'deny'";

/// A ledger with a token for each person, and the session `s`.
pub struct Office {
    pub ledger: Server,
    pub tokens: HashMap<&'static str, String>,
}

impl Office {
    pub fn with_no_policy() -> Self {
        let ledger = Server::start_with(&["--max-event-bytes", "64KiB"]);
        let roles = [
            ("root", "admin"),
            ("bot", "agent"),
            ("ann", "responder"),
            ("bob", "responder"),
            ("eve", "responder"),
        ];
        Self { tokens: roles.map(|(name, role)| (name, ledger.token(name, role))).into(), ledger }
    }

    pub fn new() -> Self {
        let office = Self::with_no_policy();
        office.apply(POLICY);
        office
    }

    pub fn http(&self, name: &str) -> Http {
        self.ledger.http().with_token(&self.tokens[name])
    }

    pub fn apply(&self, policy: &str) {
        let (status, reply) = self.http("root").text("PUT", "/v1/policy", policy);
        assert_eq!(status, 200, "{reply}");
    }

    pub fn append(&self, name: &str, kind: &str, data: Value) -> Value {
        self.http(name).append("s", json!([{"type": kind, "data": data}]))["results"][0].clone()
    }

    pub fn view(&self) -> Value {
        self.http("root").json("GET", "/v1/sessions/s", "").1
    }

    pub fn calls(&self) -> Vec<Value> {
        let parts = self.view()["parts"].as_array().cloned().unwrap_or_default();
        parts.into_iter().filter(|part| part["kind"] == "tool").collect()
    }

    /// The calls, once they are in these states.
    pub fn await_states(&self, states: &[&str]) -> Vec<Value> {
        let fits = |calls: &Vec<Value>| calls.iter().map(|call| &call["state"]).eq(states);
        eventually(&format!("the calls are {states:?}"), || Some(self.calls()).filter(fits))
    }

    pub fn pending(&self) -> Value {
        eventually("a call waits", || self.calls().into_iter().find(|call| call["state"] == "pending"))
    }

    /// Answers the first call that waits, as it now stands.
    pub fn answer(&self, name: &str, mut answer: Value) {
        answer["part"] = self.pending()["part"].clone();
        answer["seen_seq"] = self.view()["last_seq"].clone();
        self.append(name, "answer", answer);
    }

    pub fn accept(&self, names: &[&str]) {
        names.iter().for_each(|name| self.answer(name, json!({"action": "accept"})));
    }

    pub fn edit(&self, name: &str, args: Value) {
        self.answer(name, json!({"action": "accept", "content": args}));
    }
}

pub fn amount(amount: u64) -> Value {
    json!({"amount": amount})
}
