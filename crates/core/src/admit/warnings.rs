//! What a person should know about a call's arguments before they decide.

use crate::digest::is_nothing;
use crate::input_schema;
use crate::model::json::Node;
use crate::model::{Json, ToolStarted};

pub(super) fn of(call: &ToolStarted) -> Vec<String> {
    let sent = call.args.as_ref().and_then(|args| args.node().ok()).filter(|args| !is_nothing(args));
    let sent = sent.unwrap_or(Node::Object(Vec::new()));
    // Many providers hand arguments over as JSON text.
    let decoded = sent.decoded();
    let broken = sent.as_str().filter(|text| decoded.is_none() && text.trim_start().starts_with(['{', '[']));
    let unreadable = broken.and_then(|text| text.parse::<Json>().err()).map(|error| {
        let what = if error.is_eof() { "JSON text that is cut off" } else { "not valid JSON" };
        format!("the arguments are {what} ({error})")
    });
    let args = decoded.as_ref().unwrap_or(&sent);
    unreadable
        .into_iter()
        .chain(call.input_schema.iter().flat_map(|schema| input_schema::warnings(schema, args)))
        .collect()
}
