//! The decisions that each kind of part offers.

use interlog_core::model::{Action, Part, PartKind, PartState};

pub struct Item {
    pub label: String,
    pub decision: Decision,
}

#[derive(Clone)]
pub enum Decision {
    /// With the id of an approval's option.
    Answer(Action, Option<String>),
    Edit,
    Skip,
}

pub fn menu(part: &Part) -> Vec<Item> {
    let item = |label: &str, decision| Item { label: label.into(), decision };
    let plain = |label, action| item(label, Decision::Answer(action, None));
    let (yes, no) = match part.kind {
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
        items.push(item(&label, Decision::Answer(action, Some(option.id.clone()))));
    }
    if part.options.is_empty() && part.state != Some(PartState::Parked) {
        items.push(plain(yes, Action::Accept));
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
