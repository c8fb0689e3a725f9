//! What a person should know about a call's arguments before they decide.

use crate::digest::is_nothing;
use crate::input_schema::Checker;
use crate::model::json::Node;
use crate::model::{Json, ToolStarted};

pub(super) fn of(call: &ToolStarted, checker: &mut Option<Checker>) -> Vec<String> {
    let sent = call.args.as_ref().and_then(|args| args.node().ok()).unwrap_or(Node::Null);
    // Many providers hand arguments over as JSON text.
    let decoded = sent.decoded();
    let broken = sent.as_str().filter(|text| decoded.is_none() && text.trim_start().starts_with(['{', '[']));
    let unreadable = broken.and_then(|text| text.parse::<Json>().err()).map(|error| {
        let what = if error.is_eof() { "JSON text that is cut off" } else { "not valid JSON" };
        format!("the arguments are {what} ({error})")
    });
    let none = Node::Object(Vec::new());
    let args = Some(decoded.as_ref().unwrap_or(&sent)).filter(|args| !is_nothing(args)).unwrap_or(&none);
    unreadable
        .into_iter()
        .chain(
            call.input_schema
                .iter()
                .flat_map(|schema| checker.get_or_insert_default().warnings(schema, args)),
        )
        .collect()
}
