//! The decisions that each kind of part offers.

use interlog_core::model::{Action, Answer, Part, PartKind, PartState};
use interlog_core::render::{Rendering, Widget};

pub struct Item {
    pub label: String,
    pub decision: Decision,
}

#[derive(Clone)]
pub enum Decision {
    /// With no content or message yet.
    Answer(Answer),
    Edit,
    Skip,
}

pub fn menu(part: &Part) -> Vec<Item> {
    let item = |label: &str, decision| Item { label: label.into(), decision };
    let plain = |label, action| item(label, Decision::Answer(part.answer(action, None)));
    let (yes, no) = match part.kind {
        _ if part.require_confirmation && matches!(Rendering::of(part).call, Some(Widget::Config(_))) => {
            ("Apply", "Reject")
        }
        _ if part.require_confirmation => ("Approve", "Reject"),
        PartKind::Tool => ("Send the result", "Decline"),
        PartKind::Url => ("I will open this link", "Decline"),
        _ if part.fields.is_empty() && part.state != Some(PartState::Parked) => ("Yes", "No"),
        _ => ("Submit", "Decline"),
    };
    let mut items = Vec::new();
    for option in &part.options {
        let action = if option.kind.allows() { Action::Accept } else { Action::Decline };
        // The name is the agent's wording; the kind is what choosing it does.
        let label = format!("[{}] {}", option.kind.as_str().replace('_', " "), option.name);
        items.push(item(&label, Decision::Answer(part.answer(action, Some(option)))));
    }
    if part.options.is_empty() && part.state != Some(PartState::Parked) {
        items.push(plain(yes, Action::Accept));
    }
    if part.offers_standing() {
        let once = Answer { once: true, ..part.answer(Action::Accept, None) };
        items.push(item("Approve only this once", Decision::Answer(once)));
    }
    if part.require_confirmation {
        items.push(item("Edit the arguments", Decision::Edit));
    } else if part.client || !part.fields.is_empty() {
        items.push(item("Go back", Decision::Edit));
    }
    if part.options.iter().all(|option| option.kind.allows()) {
        items.push(plain(no, Action::Decline));
    }
    items.push(item("Skip for now", Decision::Skip));
    items
}
