//! What the pages call things. Lists, filters and parts all take their words from here.

use interlog_core::json::Node;
use interlog_core::model::{Json, Part, PartKind, PartState};

use crate::text::gist;

/// A word for a part's state, and its colour.
pub fn outcome(part: &Part) -> (&'static str, &'static str) {
    use PartState::*;
    let state = part.state.unwrap_or(Unknown);
    match state {
        _ if part.never_ran() => ("Approved, never ran", "warning"),
        Submitted if part.kind == PartKind::Url => ("Accepted", "good"),
        Declined if part.is_decided_by_policy() => ("Denied by the policy", "bad"),
        Declined if part.kind == PartKind::Tool => ("Rejected", "bad"),
        Declined => ("Declined", "plain"),
        Cancelled if part.ended_at.is_some() => ("Cancelled", "plain"),
        Cancelled => ("Dismissed", "plain"),
        Pending | Parked => ("Waiting", "busy"),
        Running => (self::state(state), "busy"),
        Approved | Submitted | Succeeded => (self::state(state), "good"),
        Failed => (self::state(state), "bad"),
        Degraded | NotHandled | Unknown => (self::state(state), "warning"),
        Skipped | Expired | Superseded | Withdrawn | Unavailable => (self::state(state), "plain"),
    }
}

/// All that a part in this state may be called.
pub const fn state(state: PartState) -> &'static str {
    match state {
        PartState::Pending => "Waiting",
        PartState::Parked => "Parked",
        PartState::Approved => "Approved",
        PartState::Running => "Running",
        PartState::Submitted => "Answered",
        PartState::Declined => "Rejected or declined",
        PartState::Cancelled => "Dismissed or cancelled",
        PartState::Succeeded => "Succeeded",
        PartState::Failed => "Failed",
        PartState::Skipped => "Skipped",
        PartState::Expired => "Expired",
        PartState::Superseded => "Superseded by a new message",
        PartState::Withdrawn => "Withdrawn",
        PartState::Unavailable => "Not asked: the session is headless",
        PartState::Degraded => "Could not be shown",
        PartState::NotHandled => "Not handled",
        PartState::Unknown => "Outcome unknown",
    }
}

/// The state with this name in the API or on the pages.
pub fn state_named(name: &str) -> Option<PartState> {
    let is_called = |it: &PartState| state(*it).split(" or ").any(|word| word.eq_ignore_ascii_case(name));
    name.parse().ok().or_else(|| PartState::ALL.iter().copied().find(is_called))
}

/// Something went wrong with it that a reader should look at.
pub fn is_failure(part: &Part) -> bool {
    matches!(
        part.state,
        Some(PartState::Failed | PartState::Unknown | PartState::Degraded | PartState::NotHandled)
    )
}

pub fn kind(part: &Part) -> &'static str {
    match part.kind {
        _ if part.state == Some(PartState::Parked) => "Parked",
        PartKind::Tool if part.client => "Client tool",
        PartKind::Tool => "Approval",
        PartKind::Form => "Form",
        PartKind::Url => "Link",
        PartKind::Questions if part.fields.len() > 1 => "Questions",
        PartKind::Questions | PartKind::Prompt | PartKind::Text => "Question",
    }
}

/// The kinds that can wait, for a filter.
pub const KINDS: [(PartKind, &str); 5] = [
    (PartKind::Tool, "Approval or client tool"),
    (PartKind::Form, "Form"),
    (PartKind::Prompt, "Question"),
    (PartKind::Questions, "Multiple choice"),
    (PartKind::Url, "Link"),
];

/// The pages' words for kinds, each with the API's.
pub const KIND_ALIASES: [(&str, &str); 5] = [
    ("approval", "tool"),
    ("client tool", "tool"),
    ("question", "prompt"),
    ("multiple choice", "questions"),
    ("link", "url"),
];

/// What a person can decide, for a filter.
pub const ACTIONS: [(&str, &str); 4] = [
    ("", "Any decision"),
    ("accept", "Approved or answered"),
    ("decline", "Rejected or declined"),
    ("cancel", "Dismissed"),
];

/// The pages' words for those, each with the API's.
pub const ACTION_ALIASES: [(&str, &str); 5] = [
    ("approved", "accept"),
    ("answered", "accept"),
    ("rejected", "decline"),
    ("declined", "decline"),
    ("dismissed", "cancel"),
];

/// The question or the tool, on one line.
pub fn subject(part: &Part) -> String {
    gist(
        part.message
            .as_ref()
            .or(part.tool.as_ref())
            .map_or("A question that cannot be shown", String::as_str),
    )
}

/// The start of a call's arguments, by which to tell it from others in a list. Nothing is decided on this.
pub fn arguments(part: &Part) -> Option<String> {
    const ENOUGH: usize = 8;
    let args = part.approved_args.as_ref().or(part.current_args()).filter(|_| part.kind == PartKind::Tool)?;
    let Ok(Node::Object(entries)) = args.node() else { return Some(gist(args.as_str())) };
    let pair = |(name, value): &(_, Node)| format!("{name}: {}", gist(&Json::from(value).to_plain_text()));
    Some(gist(&Vec::from_iter(entries.iter().take(ENOUGH).map(pair)).join(", "))).filter(|it| !it.is_empty())
}
