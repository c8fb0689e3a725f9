//! From parts to tool results, and from tool results to the ends of parts.

use interlog_core::model::{Guidance, Json, Outcome, Part, PartKind, ToolEnded};
use rmcp::model::{ContentBlock, ErrorData};

use super::job::Halt;
use super::wire::{Message, Object, json, method};

const BEGUN_ELSEWHERE: &str = "This call was approved and started before, and no end of it is recorded. \
                               It may or may not have taken effect. It was not run again.";
const REPEATED: &str = "This call was sent again while it waited. Both are one call, with this one result.";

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
    let response = if part.claimed_at.is_some() { with_edit(&response, part) } else { response };
    with_guidance(&response, &part.guidance)
}

/// The model would otherwise believe that its own arguments were used.
pub fn with_edit(response: &Message, part: &Part) -> Message {
    match part.approved_args.as_ref().filter(|_| part.edited) {
        Some(args) => with_text(response, &format!("A person changed the arguments of this call to: {args}")),
        None => response.clone(),
    }
}

/// Adds the failure breadcrumb.
pub fn with_guidance(response: &Message, guidance: &[Guidance]) -> Message {
    if guidance.is_empty() {
        return response.clone();
    }
    with_text(response, json(&Object::new().with("guidance", guidance)).as_str())
}

/// The response to a request that a later one has repeated.
pub fn repeated(response: &Message) -> Message {
    with_text(response, REPEATED)
}

/// Adds a block to a tool's result. Any other response stays as it is.
fn with_text(response: &Message, text: &str) -> Message {
    let Some(mut content) = response.result().read::<Vec<Json>>("content") else { return response.clone() };
    content.push(json(&ContentBlock::text(text)));
    response.edit_result(|result| result.with("content", &content))
}

/// What the ledger is told of the server's response to a call.
pub fn ending(response: &Message) -> ToolEnded {
    if let Some(error) = response.fields.get("error") {
        let message = response.fields.object("error").text("message");
        return ToolEnded { error: message.or_else(|| Some(error.to_string())), ..ToolEnded::default() };
    }
    let result = response.result();
    let ok = result.read("isError") != Some(true);
    let error = || {
        let blocks = result.read::<Vec<Object>>("content").unwrap_or_default();
        let texts: Vec<_> = blocks.iter().filter_map(|block| block.text("text")).collect();
        Some(texts.join("\n")).filter(|text| !text.is_empty())
    };
    let output = response.fields.get("result").cloned();
    ToolEnded { ok, output, error: if ok { None } else { error() }, ..ToolEnded::default() }
}
