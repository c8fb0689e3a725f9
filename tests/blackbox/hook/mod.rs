//! `interlog hook`, on inputs of the shapes that each agent's docs give. `tests/peers/hooks` runs the real Codex and Gemini CLI.

mod events;
mod faults;
mod install;

use std::io::Write;
use std::process::{Child, Command, Stdio};

use interlog_tests::{Server, eventually};
use serde_json::{Value, json};

use crate::access::team::{accept, event, with};

/// A hook that has its input.
struct Hook(Child);

impl Hook {
    fn feed(command: &mut Command, input: &[u8]) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).ok();
        Self(child)
    }

    /// `words` are the agent and the flags.
    fn start(server: &Server, words: &str, input: &Value) -> Self {
        Self::feed(server.command(&["hook"]).args(words.split(' ')), input.to_string().as_bytes())
    }

    /// What it printed; null for nothing.
    fn verdict(self) -> Value {
        let output = self.0.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout.is_ascii(), "{output:?}");
        if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
    }

    /// Answers the part that it waits for.
    fn answered(self, server: &Server, answer: impl Fn(u64) -> Value) -> Value {
        let part = waiting(server);
        let session = part["session"].as_str().unwrap().replace('/', "%2F");
        server.http().append(&session, json!([answer(part["part"].as_u64().unwrap())]));
        self.verdict()
    }
}

fn waiting(server: &Server) -> Value {
    eventually("a part waits", || server.http().get("/v1/pending")["parts"].get(0).cloned())
}

fn input(name: &str, more: Value) -> Value {
    let mut input = json!({
        "session_id": "abc123",
        "transcript_path": "/home/me/transcript.jsonl",
        "cwd": "/home/me/shop",
        "permission_mode": "default",
        "hook_event_name": name,
    });
    input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    input
}

fn shell(name: &str, id: Option<&str>, command: &str) -> Value {
    let mut call = json!({"tool_name": "Bash", "tool_input": {"command": command, "description": "Tidy up"}});
    if let Some(id) = id {
        call["tool_use_id"] = id.into();
    }
    input(name, call)
}

fn and(mut input: Value, field: &str, value: impl Into<Value>) -> Value {
    input[field] = value.into();
    input
}

fn decline(part: u64) -> Value {
    event("answer", json!({"part": part, "action": "decline", "message": "Not on a Friday"}))
}

/// The reason of a deny, in any agent's format.
fn denial(verdict: &Value) -> &str {
    let specific = &verdict["hookSpecificOutput"];
    let places = [
        (&verdict["decision"], &verdict["reason"]),
        (&specific["permissionDecision"], &specific["permissionDecisionReason"]),
        (&specific["decision"]["behavior"], &specific["decision"]["message"]),
    ];
    let reason =
        places.iter().find(|(decision, _)| *decision == "deny").and_then(|(_, reason)| reason.as_str());
    reason.unwrap_or_else(|| panic!("this is no deny: {verdict}"))
}

/// Each part of an agent's session, as its state or its text.
fn parts(server: &Server, agent: &str) -> Vec<String> {
    let view = server.http().get(&format!("/v1/sessions/{agent}%2Fabc123"));
    let word = |part: &Value| part["state"].as_str().or(part["text"].as_str()).unwrap().to_owned();
    view["parts"].as_array().unwrap().iter().map(word).collect()
}

fn apply(server: &Server, policy: &str) {
    let (status, reply) = server.http().text("PUT", "/v1/policy", policy);
    assert_eq!(status, 200, "{reply}");
}
