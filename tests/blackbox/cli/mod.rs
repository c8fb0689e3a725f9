//! The client commands, run as a person or a script would run them.

mod admin;
mod answer;
mod append;
mod ask;
mod completions;
mod demo;
pub mod doctor;
pub mod job;
mod read;
mod reference;

use serde_json::Value;

use self::job::{Job, Ran, Shell};

pub const APPROVAL: &str = r#"{"type":"tool_started","data":{"call_id":"c","tool":"refund","require_confirmation":true,
    "args":{"order":"1042","account":9007199254740993,"amount":40},
    "input_schema":{"properties":{"amount":{"type":"integer","maximum":100}}}}}"#;

pub const FORM: &str = r#"{"type":"elicitation","data":{"call_id":"f","kind":"form","payload":{"message":"Ship it?",
    "requestedSchema":{"required":["code","count"],"properties":{
        "code":{"type":"string"},"count":{"type":"integer","maximum":5},"gift":{"type":"boolean"},
        "extras":{"type":"array","items":{"type":"string","enum":["beans","cups","milk"]}}}}}}}"#;

pub const OPTIONS: &str = r#"{"type":"tool_started","data":{"call_id":"o","tool":"write","require_confirmation":true,
    "options":[{"id":"yes","name":"Fine","kind":"allow_once"},{"id":"no","name":"Never","kind":"reject_always"}]}}"#;

pub fn text(delta: &str) -> String {
    serde_json::json!({"type": "text", "data": {"message_id": "m", "delta": delta}}).to_string()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}
