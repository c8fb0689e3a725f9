//! From parts to tool results, and from tool results to the ends of parts.

use interlog_core::model::{Guidance, Json, Outcome, Part, PartKind, ToolEnded};
use rmcp::model::{ContentBlock, ErrorData};

use super::job::Halt;
use super::notes::with_text;
use super::wire::{Message, Object, json, method};

const BEGUN_ELSEWHERE: &str = "This call was approved and started before, and no end of it is recorded. \
                               It may or may not have taken effect. It was not run again.";
const PRIVATE: &str = "it may quote an answer that was given in the MCP host";

fn text_result(text: &str, is_error: bool) -> Object {
    Object::new().with("content", &[ContentBlock::text(text)]).with("isError", &is_error)
}

/// A result that holds a JSON object, both as text and as structure.
pub fn success(request: &Message, output: &Json) -> Message {
    request.respond(&text_result(output.as_str(), false).with("structuredContent", output))
}

/// A failure that the model gets to read.
pub fn failure(request: &Message, text: &str) -> Message {
    request.respond(&text_result(text, true))
}

pub fn halted(request: &Message, halt: &Halt) -> Message {
    if request.is(method::CALL_TOOL) && !matches!(halt, Halt::ServerGone) {
        return failure(request, &halt.to_string());
    }
    request.refuse(&ErrorData::internal_error(halt.to_string(), None))
}

/// The result that a part holds.
pub fn of_part(request: &Message, part: &Part) -> Message {
    let recorded = part.output.as_ref().and_then(Object::of).filter(|_| part.ended_at.is_some());
    let response = match (recorded, &part.error, &part.output) {
        (Some(result), ..) => request.respond(&result),
        _ if part.outcome.is_none() && part.claimed_at.is_some() => failure(request, BEGUN_ELSEWHERE),
        (_, Some(why), _) if part.outcome == Some(Outcome::ResultLost) => {
            request.respond(&text_result(why, false))
        }
        (_, Some(error), _) => failure(request, error),
        (.., Some(output)) if part.kind != PartKind::Tool => success(request, output),
        (.., output) => failure(request, output.as_ref().map_or("", Json::as_str)),
    };
    with_guidance(&response, &part.guidance)
}

/// Adds the failure breadcrumb.
pub fn with_guidance(response: &Message, guidance: &[Guidance]) -> Message {
    if guidance.is_empty() || !response.result().has("content") {
        return response.clone();
    }
    response.edit_result(|result| with_text(result, json(&Object::new().with("guidance", guidance)).as_str()))
}

/// Whether the server's response says that a call failed.
pub fn is_failure(response: &Message) -> bool {
    response.fields.get("error").is_some() || response.result().read("isError") == Some(true)
}

/// The end of a call whose result must stay out of the ledger.
pub fn private_ending(response: &Message) -> ToolEnded {
    let ok = !is_failure(response);
    let error = if ok {
        PRIVATE.to_owned()
    } else {
        format!("The call failed, and its error is not recorded: {PRIVATE}")
    };
    ToolEnded { ok, result_lost: ok, error: Some(error), ..ToolEnded::default() }
}

/// What the ledger is told of the server's response to a call.
pub fn ending(response: &Message) -> ToolEnded {
    if let Some(error) = response.fields.get("error") {
        let message = response.fields.object("error").text("message");
        return ToolEnded { error: message.or_else(|| Some(error.to_string())), ..ToolEnded::default() };
    }
    let result = response.result();
    let ok = !is_failure(response);
    let error = || {
        let blocks = result.read::<Vec<Object>>("content").unwrap_or_default();
        let texts: Vec<_> = blocks.iter().filter_map(|block| block.text("text")).collect();
        Some(texts.join("\n")).filter(|text| !text.is_empty())
    };
    let output = response.fields.get("result").cloned();
    ToolEnded { ok, output, error: if ok { None } else { error() }, ..ToolEnded::default() }
}
