//! What each event puts on a span. Values appear only if the feed carries them.

use interlog_core::LEDGER_ACTOR;
use interlog_core::model::{Data, Event, Json, PartState, Rating, TextMap, Time, Usage};
use interlog_core::oversight::{LATE_INPUT, PERMISSION_POLICY, UNAPPROVED};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::span::{self, SpanKind};
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{Span, Status};

use super::attributes::{Attributes, cut};
use super::ids::{self, Place, SpanId};
use super::policy;

pub(super) const SESSION: &str = "gen_ai.conversation.id";
const ARGUMENTS: &str = "gen_ai.tool.call.arguments";
const TOOL: &str = "gen_ai.tool.name";
/// The names of usage that OpenTelemetry's conventions have an attribute for.
const TOKENS: [(&str, &str); 5] = [
    ("input_tokens", "gen_ai.usage.input_tokens"),
    ("output_tokens", "gen_ai.usage.output_tokens"),
    ("cache_read_tokens", "gen_ai.usage.cache_read.input_tokens"),
    ("cache_write_tokens", "gen_ai.usage.cache_creation.input_tokens"),
    ("reasoning_tokens", "gen_ai.usage.reasoning.output_tokens"),
];
const RUNTIME_ATTRIBUTES: usize = 64;
const TRACESTATE_BYTES: usize = 512;
const SAMPLED: u32 = 1;
const NANOS_PER_MILLI: u64 = 1_000_000;

pub(super) fn nanos(time: Time) -> u64 {
    time.as_millis().saturating_mul(NANOS_PER_MILLI)
}

/// A span of no length, named after the event's type.
fn instant(event: &Event, id: SpanId, place: Place, runtime: &TextMap) -> Span {
    let mut span = Span {
        trace_id: place.trace.into(),
        span_id: id.into(),
        parent_span_id: place.parent.map(Vec::from).unwrap_or_default(),
        flags: SAMPLED,
        name: event.data.event_type().to_string(),
        kind: SpanKind::Internal.into(),
        start_time_unix_nano: nanos(event.time),
        end_time_unix_nano: nanos(event.time),
        ..Span::default()
    };
    copy_attributes(&mut span, runtime);
    (span.attributes.text(SESSION, event.session.as_str()))
        .number("interlog.turn", event.turn)
        .number("interlog.part", event.part)
        .text("interlog.actor", event.actor.as_str());
    span
}

/// A runtime cannot speak for the ledger, as by claiming an `interlog.answered_by`. It may own up to a
/// lack of approval.
fn copy_attributes(span: &mut Span, runtime: &TextMap) {
    let is_own = |key: &str| key.starts_with("interlog.") || matches!(key, "traceparent" | "tracestate");
    let mut attributes = runtime.iter().filter(|(key, _)| {
        !is_own(key) || [PERMISSION_POLICY, UNAPPROVED, LATE_INPUT].contains(&key.as_str())
    });
    for (key, value) in attributes.by_ref().take(RUNTIME_ATTRIBUTES) {
        span.attributes.text(key, value.as_str());
    }
    span.dropped_attributes_count = attributes.count().try_into().unwrap_or(u32::MAX);
    if let Some(state) = runtime.get("tracestate")
        && state.len() <= TRACESTATE_BYTES
        && ids::traceparent(runtime).is_some()
    {
        span.trace_state.clone_from(state);
    }
}

pub(super) fn turn(event: &Event, attributes: &TextMap, text: Option<&str>, place: Place) -> Span {
    let mut span = instant(event, ids::turn(&event.session, event.turn), place, attributes);
    span.name = "turn".into();
    span.attributes.text("interlog.turn.text", text);
    span
}

/// The span of the call or question that this event opens.
pub(super) fn part(event: &Event, attributes: &TextMap, place: Place) -> Span {
    let mut span = instant(event, ids::part(&event.session, event.seq), place, attributes);
    let (call_id, tool) = event.data.call().unwrap_or_default();
    span.attributes.text(TOOL, tool).text("gen_ai.tool.call.id", call_id);
    match &event.data {
        Data::ToolStarted(call) => {
            span.name = format!("execute_tool {tool}");
            (span.attributes.text("gen_ai.operation.name", "execute_tool"))
                .text("gen_ai.agent.name", call.agent.as_deref())
                .text(ARGUMENTS, call.args.as_ref().map(Json::as_str))
                .text("interlog.kind", "tool")
                .text("interlog.via", call.via.as_deref())
                .list("interlog.arg_keys", &call.arg_keys)
                .flag("interlog.client", call.client)
                .flag("interlog.require_confirmation", call.require_confirmation)
                .number("interlog.reused_from", event.ruling().reused_from)
                .text(
                    "interlog.approved_by",
                    event.ruling().approved_by.as_deref().filter(|by| *by != LEDGER_ACTOR),
                );
        }
        Data::Elicitation(question) => {
            span.name = format!("ask {tool}");
            (span.attributes.text("gen_ai.agent.name", question.agent.as_deref()))
                .text(ARGUMENTS, question.payload.as_ref().map(Json::as_str))
                .text("interlog.kind", question.kind.as_str());
        }
        _ => {}
    }
    describe_step(&mut span, event);
    span
}

/// Moves a part's span on by an event that changes its state, or by a vote.
pub(super) fn advance(span: &mut Span, event: &Event, was: PartState) {
    span.end_time_unix_nano = nanos(event.time);
    // A vote that is not the last leaves the part as it was.
    let new_state = event.state.filter(|state| !(state.is_waiting() && *state == was));
    if was.is_waiting() && new_state.is_some() {
        let waited = span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano);
        span.attributes.number("interlog.wait_ms", waited / NANOS_PER_MILLI);
    }
    describe_step(span, event);
    if let Some(state) = new_state.filter(|state| state.is_open()) {
        span.events.push(span_event(event, &format!("interlog.{state}")));
    }
}

/// A change to a part whose own span is not in hand: it has been sent, or it opened before the exporter began.
pub(super) fn follow_up(event: &Event, place: Place) -> Span {
    let mut span = instant(event, ids::event(event), place, &TextMap::new());
    describe_step(&mut span, event);
    span
}

fn describe_step(span: &mut Span, event: &Event) {
    let Some(state) = event.state else { return };
    policy::describe(span, event, state);
    let ruling = event.ruling();
    let (mut output, mut error) = (ruling.output.as_ref(), ruling.error.as_deref());
    let attributes = span.attributes.text("interlog.state", state.as_str());
    match &event.data {
        Data::Answer(answer) => {
            let settles = !state.is_waiting();
            (attributes.text("interlog.answered_by", settles.then_some(event.voter().name)))
                .text(
                    "interlog.answered_via",
                    (settles && event.voter().name != event.actor).then_some(event.actor.as_str()),
                )
                .text("interlog.approved_by", (state == PartState::Approved).then_some(event.voter().name))
                .text("interlog.option", answer.option.as_deref().filter(|_| settles))
                .flag("interlog.edited", ruling.edited)
                .text(ARGUMENTS, answer.content.as_ref().filter(|_| ruling.edited).map(Json::as_str));
        }
        Data::ToolClaimed(claim) => {
            attributes.text("interlog.worker", claim.worker.as_deref());
        }
        Data::ToolEnded(end) => {
            (output, error) = (end.output.as_ref().or(output), end.error.as_deref().or(error));
            attributes.number("interlog.duration_ms", end.duration_ms.or(ruling.duration_ms));
            describe_usage(attributes, &end.usage);
        }
        Data::SessionConfigured(_)
        | Data::TurnStarted(_)
        | Data::TurnEnded(_)
        | Data::Text(_)
        | Data::RenderHint(_)
        | Data::ToolStarted(_)
        | Data::Elicitation(_)
        | Data::PartClosed(_)
        | Data::Feedback(_)
        | Data::ToolRequested(_)
        | Data::SessionClosed(_)
        | Data::ToolProgress(_)
        | Data::ApprovalRevoked(_)
        | Data::Unrecognized(_) => {}
    }
    attributes.text("gen_ai.tool.call.result", output.map(Json::as_str));
    // A person's "no", a deadline and an unknown outcome are not faults.
    if matches!(state, PartState::Failed | PartState::Degraded) {
        attributes.text("error.type", state.as_str());
        span.status =
            Some(Status { code: StatusCode::Error.into(), message: cut(error.unwrap_or_default()) });
    }
}

/// OTLP has no decimals, so an amount that is no 64-bit integer becomes the nearest double.
pub(super) fn describe_usage(attributes: &mut impl Attributes, usage: &Usage) {
    for (name, amount) in usage {
        let amount = amount.to_string();
        let value = amount.parse().map(Value::IntValue).or_else(|_| amount.parse().map(Value::DoubleValue));
        match TOKENS.iter().find(|(known, _)| known == name) {
            Some((_, key)) => attributes.set(key, value.ok()),
            None => attributes.set(&format!("interlog.usage.{name}"), value.ok()),
        };
    }
}

/// The end of a turn whose own span is not in hand.
pub(super) fn late_usage(event: &Event, usage: &Usage, place: Place) -> Span {
    let mut span = instant(event, ids::event(event), place, &TextMap::new());
    describe_usage(&mut span.attributes, usage);
    span
}

/// Feedback, or a request for a tool. The span that it is about has mostly been sent, so it has its own.
pub(super) fn remark(event: &Event, place: Place) -> Span {
    let mut span = instant(event, ids::event(event), place, &TextMap::new());
    match &event.data {
        Data::Feedback(feedback) => {
            let score = match feedback.rating {
                Rating::Worked => 1.0,
                Rating::Partly => 0.5,
                Rating::Failed => 0.0,
            };
            let mut result = span_event(event, "gen_ai.evaluation.result");
            (result.attributes.text("gen_ai.evaluation.name", "feedback"))
                .text("gen_ai.evaluation.score.label", feedback.rating.as_str())
                .set("gen_ai.evaluation.score.value", Some(Value::DoubleValue(score)))
                .text("gen_ai.evaluation.explanation", feedback.note.as_deref());
            span.events.push(result);
            span.attributes.text(TOOL, feedback.tool.as_deref());
        }
        Data::ToolRequested(wish) => {
            span.attributes
                .text(TOOL, wish.name.as_str())
                .text("gen_ai.tool.description", wish.description.as_str());
        }
        Data::SessionConfigured(_)
        | Data::TurnStarted(_)
        | Data::TurnEnded(_)
        | Data::Text(_)
        | Data::RenderHint(_)
        | Data::ToolStarted(_)
        | Data::ToolClaimed(_)
        | Data::ToolEnded(_)
        | Data::Elicitation(_)
        | Data::Answer(_)
        | Data::PartClosed(_)
        | Data::SessionClosed(_)
        | Data::ToolProgress(_)
        | Data::ApprovalRevoked(_)
        | Data::Unrecognized(_) => {}
    }
    span
}

pub(super) fn span_event(event: &Event, name: &str) -> span::Event {
    span::Event { time_unix_nano: nanos(event.time), name: name.to_owned(), ..span::Event::default() }
}

pub(super) fn link(span: &mut Span, to: Place) {
    if let Some(id) = to.parent {
        span.links.push(span::Link {
            trace_id: to.trace.into(),
            span_id: id.into(),
            ..span::Link::default()
        });
    }
}
