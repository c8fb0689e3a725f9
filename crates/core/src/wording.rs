//! What a model reads when a part ends without a result of its own.

use crate::form::DEGRADED_PREFIX;
use crate::model::json::Node;
use crate::model::{Action, Answer, Guidance, Json, Judgement, PartState, Ruling, ToolEnded};
use crate::tools::AGENT_FEEDBACK;

/// Starts the error of a success whose result is lost. Released SDKs write it themselves, and know that by it.
pub(crate) const RESULT_LOST: &str = "The call ran to its end, but its result could not be recorded";

/// The result of a part that ends in this state with no person's decision.
pub(crate) fn closure(state: PartState, reason: Option<&str>) -> Ruling {
    let text = match state {
        PartState::Unavailable => return Ruling { output: Some(nobody_there()), ..Ruling::NONE },
        PartState::Degraded => {
            let reason = reason.unwrap_or("the client could not show it");
            return Ruling { error: Some(format!("{DEGRADED_PREFIX}{reason}")), ..Ruling::NONE };
        }
        PartState::Expired => "The deadline passed before this was settled, and nothing was done.",
        PartState::Superseded => "A new message arrived before this was settled, and nothing was done.",
        PartState::NotHandled => "The client cannot show this request, so no person saw it.",
        PartState::Unknown if reason.is_some() => {
            "This call may or may not have run. Check before making it again."
        }
        PartState::Unknown => {
            "The turn ended while this call was running. It may or may not have taken effect."
        }
        _ => "This request was withdrawn, and nothing was done.",
    };
    Ruling { error: Some(with_reason(text, "Reason", reason)), ..Ruling::NONE }
}

fn nobody_there() -> Json {
    let message = "No person is available in this session, and nothing was answered or approved. \
                   Do not ask again: go on without it, and state your assumptions.";
    Json::from(&Node::object([("available", Node::Bool(false)), ("message", message.into())]))
}

/// The result of the `display` tool.
pub(crate) fn displayed() -> Json {
    Json::from(&Node::object([("displayed", Node::Bool(true))]))
}

/// The error of a call that a person declined or dismissed.
pub(crate) fn refused_call(answer: &Answer) -> String {
    let text = match answer.action {
        Action::Decline => "The person declined this call, so it was not run.",
        _ => "The person dismissed this call without approving it, so it was not run.",
    };
    with_reason(text, "They said", answer.message.as_deref())
}

/// Why the policy does not let a call run. `fault` is why its rule could not be evaluated.
pub(crate) fn denial(judgement: &Judgement, fault: Option<&str>) -> String {
    let rule = &judgement.rule;
    match (fault, &judgement.message) {
        (Some(fault), _) => format!(
            "This call could not be checked against the policy's rule {rule:?}, so it was not run: {fault}. \
             Put that right before you call again."
        ),
        (None, Some(message)) => {
            format!("The policy's rule {rule:?} denies this call, so it was not run. {message}")
        }
        (None, None) => {
            format!("The policy's rule {rule:?} denies this call, so it was not run. Do not try it again.")
        }
    }
}

/// The same for a person whose edit is refused.
pub(crate) fn denied_edit(judgement: &Judgement, fault: Option<&str>) -> String {
    let cause = fault.or(judgement.message.as_deref()).map(|cause| format!(": {cause}")).unwrap_or_default();
    let verb = if fault.is_some() { "cannot be checked against" } else { "are denied by" };
    format!("the edited arguments {verb} the policy's rule {:?}{cause}", judgement.rule)
}

/// The result of a call that ran, where its end leaves the model with none or with a misleading one.
pub(crate) fn run_result(end: &ToolEnded, state: PartState) -> Ruling {
    let error = |text: String| Ruling { error: Some(text), ..Ruling::NONE };
    let flag =
        |name| Ruling { output: Some(Json::from(&Node::object([(name, Node::Bool(true))]))), ..Ruling::NONE };
    match (&end.error, &end.output, state) {
        _ if end.result_lost => error(result_lost(end.error.as_deref())),
        // The prefix is reserved for a question that could not be shown.
        (Some(text), ..) if text.starts_with(DEGRADED_PREFIX.trim_end()) => {
            error(format!("The tool failed: {text}"))
        }
        (Some(_), ..) | (_, Some(_), _) => Ruling::NONE,
        (.., PartState::Succeeded) => flag("ok"),
        (.., PartState::Skipped) => flag("skipped"),
        (.., PartState::Cancelled) => error("The call was cancelled before it finished.".to_owned()),
        _ => error("The tool failed and gave no reason.".to_owned()),
    }
}

pub(crate) fn result_lost(cause: Option<&str>) -> String {
    format!("{RESULT_LOST}: {}", cause.unwrap_or("no reason was given"))
}

/// The breadcrumb on a failed call.
pub(crate) fn failure_guidance() -> Vec<Guidance> {
    let reason = "This tool call failed. Say what you expected, so that the tool can be improved.";
    vec![Guidance { tool: AGENT_FEEDBACK.to_owned(), reason: reason.to_owned(), when: "now".to_owned() }]
}

fn with_reason(text: &str, lead: &str, reason: Option<&str>) -> String {
    match reason.filter(|reason| !reason.trim().is_empty()) {
        Some(reason) => format!("{text} {lead}: {reason}"),
        None => text.to_owned(),
    }
}
