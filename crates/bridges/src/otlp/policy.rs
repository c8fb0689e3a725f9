//! What the policy puts on a call's span: its rule, and the votes.

use interlog_core::model::{Action, Data, Event, Judgement, PartState, PolicyOutcome};
use interlog_core::oversight::PERMISSION_POLICY;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;

use super::attributes::Attributes;
use super::spans::span_event;

const PREFIX: &str = "interlog.policy.";
const OUTCOME: &str = "interlog.policy.outcome";
const BREACH: &str = "interlog.policy.breach";
const VOTES: &str = "interlog.votes";
/// Past this many events on a span, votes are only counted.
const MOST_EVENTS: usize = 128;

/// Adds what this event says, which leaves the part in this state.
pub(super) fn describe(span: &mut Span, event: &Event, state: PartState) {
    let (ruling, attributes) = (event.ruling(), &mut span.attributes);
    if ruling.edited || ruling.policy.is_some() {
        attributes.retain(|it| !(it.key.starts_with(PREFIX) || ruling.edited && it.key == VOTES));
    }
    if let Some(rule) = &ruling.policy {
        let is_decided = event.opens_part() && matches!(state, PartState::Approved | PartState::Declined);
        (attributes.number("interlog.policy.version", rule.version))
            .text("interlog.policy.rule", Some(rule.rule.as_str()).filter(|name| !name.is_empty()))
            .text(OUTCOME, rule.outcome.as_str())
            .list("interlog.policy.approvers", &rule.approvers)
            .number(
                "interlog.policy.approvals",
                (rule.outcome == PolicyOutcome::Ask).then_some(rule.approvals),
            )
            .flag("interlog.policy.failed", rule.failed)
            .flag("interlog.policy.decided", is_decided)
            .flag(BREACH, rule.breach)
            .flag("interlog.require_confirmation", rule.asks() && event.opens_part());
        // A bridge's own setting has not decided a call that a rule has stopped.
        attributes.retain(|it| it.key != PERMISSION_POLICY || rule.outcome == PolicyOutcome::Allow);
    }
    match &event.data {
        Data::Answer(answer) if answer.action == Action::Accept => vote(span, event, state),
        // It never ran.
        Data::ToolEnded(end) if end.skipped => attributes.retain(|it| it.key != BREACH),
        _ => {}
    }
}

fn vote(span: &mut Span, event: &Event, state: PartState) {
    // An editor need not be among the approvers of the new arguments.
    let counts = |rule: &Judgement| rule.asks() && rule.may_decide(event.voter(), event.time);
    let is_asked =
        matches!(value(span, OUTCOME), Some(Value::StringValue(it)) if it == PolicyOutcome::Ask.as_str());
    let is_vote = event.ruling().policy.as_deref().map_or(is_asked || state == PartState::Pending, counts);
    if event.ruling().edited && (is_vote || state == PartState::Pending) {
        add_event(span, event, "interlog.edited");
    }
    if is_vote {
        add_event(span, event, "interlog.vote");
        let mut people = voters(span);
        people.push(event.voter().name.to_owned());
        span.attributes.list(VOTES, &people);
    }
}

fn add_event(span: &mut Span, event: &Event, name: &str) {
    if span.events.len() >= MOST_EVENTS {
        span.dropped_events_count = span.dropped_events_count.saturating_add(1);
        return;
    }
    let mut added = span_event(event, name);
    added.attributes.text("interlog.actor", event.voter().name);
    span.events.push(added);
}

fn voters(span: &Span) -> Vec<String> {
    let Some(Value::ArrayValue(list)) = value(span, VOTES) else { return Vec::new() };
    let name = |item: &Option<Value>| match item {
        Some(Value::StringValue(name)) => Some(name.clone()),
        _ => None,
    };
    list.values.iter().filter_map(|item| name(&item.value)).collect()
}

fn value<'a>(span: &'a Span, key: &str) -> Option<&'a Value> {
    span.attributes.iter().find(|attribute| attribute.key == key)?.value.as_ref()?.value.as_ref()
}
