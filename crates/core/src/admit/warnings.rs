//! What a person should know about a call's arguments before they decide.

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
    let meant = Some(decoded.as_ref().unwrap_or(&sent)).filter(|args| !args.is_nothing()).unwrap_or(&none);
    let misfits = call.input_schema.iter().flat_map(|schema| {
        let checker = checker.get_or_insert_default();
        // A tool may take its arguments as the very text that was sent.
        let fits_as_sent =
            sent.as_str().is_some() && names_a_type(schema) && checker.warnings(schema, &sent).is_empty();
        if fits_as_sent { Vec::new() } else { checker.warnings(schema, meant) }
    });
    unreadable.into_iter().chain(misfits).collect()
}

/// A schema that only lists properties would pass any text.
fn names_a_type(schema: &Json) -> bool {
    schema
        .node()
        .is_ok_and(|schema| ["type", "const", "enum"].iter().any(|keyword| schema.get(keyword).is_some()))
}
