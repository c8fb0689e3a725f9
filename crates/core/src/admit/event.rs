//! What each type of event must look like, and the defaults and trimming done once on entry.

use std::collections::BTreeSet;

use crate::digest::ArgsPrint;
use crate::limits::{within, within_depth};
use crate::model::json::{Flaw, Node};
use crate::model::{
    Data, Elicitation, ElicitationKind, Error, Json, KEY_ATTRIBUTE, PartState, Quantity, Reason, Result,
    SessionConfigured, TextMap, ToolProgress, ToolStarted, Usage,
};
use crate::tools::{ASK_USER_QUESTION, META_TOOLS, REQUEST_INPUT};
use crate::{Limits, access};

const META_NAME_CHARS: usize = 64;
const META_TEXT_CHARS: usize = 500;
const META_EXAMPLE_CHARS: usize = 200;
const USAGE_NAMES: usize = 32;

/// Returns the print of the arguments, the content or the render, if it had to parse any.
pub(crate) fn normalise(data: &mut Data, limits: &Limits) -> Result<Option<ArgsPrint>> {
    let checked = match data {
        Data::SessionConfigured(change) => check_settings(change, limits),
        Data::TurnStarted(turn) => check_keys("attributes", &turn.attributes, limits),
        Data::TurnEnded(end) => check_usage(&end.usage, limits),
        Data::SessionClosed(_) | Data::ApprovalRevoked(_) => Ok(()),
        Data::Text(text) => {
            check_id("message_id", &text.message_id, limits)?;
            text.check_halves()?;
            check_length("agent", &text.agent, limits)
        }
        Data::RenderHint(hint) => {
            check_reference(&hint.call_id, hint.part, limits)?;
            return normalise_render(&mut hint.render, limits)
                .map(|render| Some(ArgsPrint::of_node(&render)));
        }
        Data::ToolStarted(call) => return normalise_call(call, limits),
        Data::ToolClaimed(claim) => {
            check_reference(&claim.call_id, claim.part, limits)?;
            check_length("worker", &claim.worker, limits)?;
            return normalise_args("args", &mut claim.args, Reason::InvalidEvent, limits);
        }
        Data::ToolProgress(report) => normalise_report(report, limits),
        Data::ToolEnded(end) => {
            check_reference(&end.call_id, end.part, limits)?;
            check_length("worker", &end.worker, limits)?;
            check_usage(&end.usage, limits)?;
            if end.result_lost && (!end.ok || end.skipped || end.cancelled || end.output.is_some()) {
                return Err(invalid("result_lost", "is only for a success that has no output"));
            }
            end.output.iter_mut().try_for_each(|output| normalise_value("output", output, limits))
        }
        Data::Elicitation(question) => normalise_question(question, limits),
        Data::Answer(answer) => {
            let named =
                answer.on_behalf_of.iter().try_for_each(|name| access::check_name("on_behalf_of", name));
            named.map_err(|error| Error { reason: Reason::InvalidEvent, ..error })?;
            within("option", answer.option.as_ref().map_or(0, String::len), limits.id_bytes(), "bytes")?;
            return normalise_args("content", &mut answer.content, Reason::InvalidAnswer, limits);
        }
        Data::PartClosed(closed) => match closed.state {
            PartState::Withdrawn | PartState::Degraded | PartState::NotHandled => Ok(()),
            other => {
                Err(invalid("state", format!("must be withdrawn, degraded or not_handled, not {other}")))
            }
        },
        Data::Feedback(feedback) => {
            feedback.tool.iter_mut().for_each(|tool| trim_and_cut(tool, META_NAME_CHARS));
            feedback.note.iter_mut().for_each(|note| trim_and_cut(note, META_TEXT_CHARS));
            Ok(())
        }
        Data::ToolRequested(request) => {
            trim_and_cut(&mut request.name, META_NAME_CHARS);
            trim_and_cut(&mut request.description, META_TEXT_CHARS);
            request.example_call.iter_mut().for_each(|call| trim_and_cut(call, META_EXAMPLE_CHARS));
            check_present("name", &request.name)?;
            check_present("description", &request.description)
        }
        Data::Unrecognized(later) => {
            Err(invalid("type", format!("is {:?}, which this server does not know", later.type_name)))
        }
    };
    checked.map(|()| None)
}

fn check_usage(usage: &Usage, limits: &Limits) -> Result<()> {
    within("usage", usage.len(), USAGE_NAMES, "names")?;
    usage.iter().try_for_each(|(name, quantity)| {
        check_name("usage", name, limits)?;
        let too_large = || invalid("usage", format!("has {name:?} past the limit of {}", Quantity::MOST));
        (*quantity <= Quantity::MOST).then_some(()).ok_or_else(too_large)
    })
}

fn check_settings(change: &SessionConfigured, limits: &Limits) -> Result<()> {
    check_length("mode", &change.mode, limits)?;
    change.requester.iter().try_for_each(|name| check_requester(name, limits))?;
    change.labels.iter().try_for_each(|labels| check_keys("labels", labels, limits))?;
    for (tool, modes) in change.tool_modes.iter().flatten() {
        std::iter::once(tool).chain(modes).try_for_each(|name| check_name("tool_modes", name, limits))?;
    }
    if change.meta_tools.iter().flatten().any(|name| !META_TOOLS.contains(&name.as_str())) {
        return Err(invalid("meta_tools", format!("may name only {}", META_TOOLS.join(", "))));
    }
    Ok(())
}

/// A name that only looks like a person's would let that person approve what they asked for.
fn check_requester(name: &str, limits: &Limits) -> Result<()> {
    check_name("requester", name, limits)?;
    if name.trim() == name { Ok(()) } else { Err(invalid("requester", "must not begin or end with a space")) }
}

fn normalise_call(call: &mut ToolStarted, limits: &Limits) -> Result<Option<ArgsPrint>> {
    check_id("call_id", &call.call_id, limits)?;
    check_name("tool", &call.tool, limits)?;
    check_length("via", &call.via, limits)?;
    check_length("agent", &call.agent, limits)?;
    check_keys("attributes", &call.attributes, limits)?;
    normalise_key(&call.key, call.occurrence, &mut call.attributes)?;
    call.effect_key.iter().try_for_each(|key| check_name("effect_key", key, limits))?;
    call.arg_keys
        .iter()
        .try_for_each(|key| within("arg_keys", key.len(), limits.name_bytes, "bytes in a name"))?;
    check_gating(call, limits)?;
    for value in [&mut call.args, &mut call.render, &mut call.input_schema] {
        value.take_if(|value| value.is_null());
    }
    call.render.iter_mut().try_for_each(|render| normalise_render(render, limits).map(drop))?;
    call.input_schema.iter_mut().try_for_each(|schema| normalise_value("input_schema", schema, limits))?;
    let Some(args) = &call.args else { return Ok(None) };
    let args = check_args("args", args, Reason::InvalidEvent, limits)?;
    if call.arg_keys.is_empty()
        && let Node::Object(entries) = args.decoded().as_ref().unwrap_or(&args)
    {
        // A key too long to be a name is a value, and the feed shows `arg_keys`.
        let names = entries.iter().map(|(key, _)| key.as_ref()).filter(|key| key.len() <= limits.name_bytes);
        call.arg_keys = names.map(str::to_owned).collect();
    }
    Ok(Some(ArgsPrint::of_node(&args)))
}

fn normalise_report(report: &mut ToolProgress, limits: &Limits) -> Result<()> {
    check_reference(&report.call_id, report.part, limits)?;
    check_length("worker", &report.worker, limits)?;
    report.message.iter_mut().for_each(|message| cut(message, META_TEXT_CHARS));
    for (field, amount) in [("done", report.done), ("total", report.total)] {
        if amount.is_some_and(|amount| !(amount.0.is_finite() && amount.0 >= 0.0)) {
            return Err(invalid(field, "must be a finite number, and not negative"));
        }
    }
    Ok(())
}

/// A released SDK looks for the key among the attributes, so it can take over a turn from a later one.
fn normalise_key(key: &Option<String>, occurrence: Option<u64>, attributes: &mut TextMap) -> Result<()> {
    let Some(key) = key else { return Ok(()) };
    if occurrence.is_some() {
        return Err(invalid("key", "cannot go with occurrence"));
    }
    attributes.insert(KEY_ATTRIBUTE.to_owned(), key.clone());
    Ok(())
}

/// Whoever sends the trappings of an approval expects a gate, and must not get a call that just runs.
fn check_gating(call: &ToolStarted, limits: &Limits) -> Result<()> {
    if call.client && call.require_confirmation {
        return Err(invalid("client", "cannot go with require_confirmation"));
    }
    if call.observed && call.obeys_policy() {
        return Err(invalid("observed", "cannot go with obey_policy or require_confirmation"));
    }
    for (field, given) in [("options", !call.options.is_empty()), ("reuse_approval", call.reuse_approval)] {
        if given && !call.require_confirmation {
            return Err(invalid(field, "needs require_confirmation"));
        }
    }
    within("options", call.options.len(), limits.field_choices, "options")?;
    let mut ids = BTreeSet::new();
    for option in &call.options {
        check_id("options.id", &option.id, limits)?;
        if !ids.insert(&option.id) {
            return Err(invalid("options", format!("has the id {:?} twice", option.id)));
        }
    }
    Ok(())
}

fn normalise_question(question: &mut Elicitation, limits: &Limits) -> Result<()> {
    check_id("call_id", &question.call_id, limits)?;
    check_length("agent", &question.agent, limits)?;
    check_keys("attributes", &question.attributes, limits)?;
    normalise_key(&question.key, question.occurrence, &mut question.attributes)?;
    let usual = if question.kind == ElicitationKind::Questions { ASK_USER_QUESTION } else { REQUEST_INPUT };
    check_name("tool", question.tool.get_or_insert_with(|| usual.to_owned()), limits)?;
    let Some(payload) = &mut question.payload else { return Ok(()) };
    check_depth("payload", payload, limits)?;
    // Kept as the text that the model wrote, which any reader can parse and the form reader will explain.
    if payload.mended().is_some() {
        *payload = Json::string(payload.as_str());
    }
    Ok(())
}

fn normalise_render<'a>(render: &'a mut Json, limits: &Limits) -> Result<Node<'a>> {
    normalise_value("render", render, limits)?;
    let render = render.node().unwrap_or(Node::Null);
    let kind = render.get("kind").and_then(Node::as_str);
    let kind = kind.ok_or_else(|| invalid("render", "must be an object with a string `kind`"))?;
    check_name("render.kind", kind, limits).map(|()| render)
}

/// For a value that is only shown. Many JSON readers reject half a surrogate pair, and one cut emoji
/// must not make a session unreadable to them.
fn normalise_value(field: &str, value: &mut Json, limits: &Limits) -> Result<()> {
    check_depth(field, value, limits)?;
    if let Some(mended) = value.mended() {
        *value = mended;
    }
    Ok(())
}

fn normalise_args(
    field: &str,
    args: &mut Option<Json>,
    reason: Reason,
    limits: &Limits,
) -> Result<Option<ArgsPrint>> {
    args.take_if(|args| args.is_null());
    args.as_ref().map(|args| Ok(ArgsPrint::of_node(&check_args(field, args, reason, limits)?))).transpose()
}

/// For a value that is acted on. Readers disagree on what a repeated key or half a character means, so
/// a person could approve one thing and a tool get another.
pub(crate) fn check_args<'a>(
    field: &str,
    args: &'a Json,
    reason: Reason,
    limits: &Limits,
) -> Result<Node<'a>> {
    check_depth(field, args, limits)?;
    let node = args.node().map_err(|flaw| {
        Error::field(if flaw == Flaw::TooDeep { Reason::TooLarge } else { reason }, field, flaw.to_string())
    })?;
    if let Some(key) = node.decoded().as_ref().unwrap_or(&node).repeated_key() {
        let key: String = key.chars().take(META_NAME_CHARS).collect();
        return Err(Error::field(reason, field, format!("has the key {key:?} twice")));
    }
    Ok(node)
}

fn check_depth(field: &str, value: &Json, limits: &Limits) -> Result<()> {
    within_depth(field, value, limits, "levels of nesting")
}

fn check_reference(call_id: &Option<String>, part: Option<u64>, limits: &Limits) -> Result<()> {
    match (call_id, part) {
        (Some(call_id), _) => check_id("call_id", call_id, limits),
        (None, Some(_)) => Ok(()),
        (None, None) => Err(invalid("call_id", "is required, unless `part` is given")),
    }
}

fn check_keys(field: &str, map: &TextMap, limits: &Limits) -> Result<()> {
    map.keys().try_for_each(|key| within(field, key.len(), limits.name_bytes, "bytes in a name"))
}

pub(crate) fn check_name(field: &str, name: &str, limits: &Limits) -> Result<()> {
    check_present(field, name)?;
    within(field, name.len(), limits.name_bytes, "bytes")
}

fn check_id(field: &str, id: &str, limits: &Limits) -> Result<()> {
    check_present(field, id)?;
    within(field, id.len(), limits.id_bytes(), "bytes")
}

/// An event's id is often a call's or a message's with a name before it.
pub(crate) fn check_event_id(id: &str, limits: &Limits) -> Result<()> {
    check_present("id", id)?;
    within("id", id.len(), limits.id_bytes() + limits.name_bytes, "bytes")
}

fn check_length(field: &str, name: &Option<String>, limits: &Limits) -> Result<()> {
    within(field, name.as_ref().map_or(0, String::len), limits.name_bytes, "bytes")
}

fn check_present(field: &str, text: &str) -> Result<()> {
    if text.is_empty() { Err(invalid(field, "is required, and must not be empty")) } else { Ok(()) }
}

pub(super) fn invalid(field: &str, fault: impl Into<String>) -> Error {
    Error::field(Reason::InvalidEvent, field, fault)
}

fn trim_and_cut(text: &mut String, chars: usize) {
    *text = text.trim().to_owned();
    cut(text, chars);
}

pub(crate) fn cut(text: &mut String, chars: usize) {
    if let Some((end, _)) = text.char_indices().nth(chars) {
        text.truncate(end);
    }
}
