//! One bad client, bit, clock, restore or proxy does not take the ledger with it.

mod clock;
mod damage;
pub mod fairness;
mod libpq;
mod proxy;
pub mod restore;

use interlog_tests::Http;
use serde_json::{Value, json};

pub fn pay(amount: u64) -> Value {
    json!({"type": "tool_started", "data": {"call_id": "c", "tool": "pay", "args": {"amount": amount}, "require_confirmation": true}})
}

pub fn accept(part: u64) -> Value {
    json!({"type": "answer", "data": {"part": part, "action": "accept"}})
}

fn claim(part: u64, worker: &str) -> Value {
    json!({"type": "tool_claimed", "data": {"part": part, "worker": worker}})
}

fn refusal(http: &Http, session: &str, event: Value) -> Value {
    http.try_append(session, json!([event])).1["error"]["reason"].clone()
}

fn part(http: &Http, session: &str, part: u64) -> Value {
    http.get(&format!("/v1/sessions/{session}/parts/{part}"))
}
