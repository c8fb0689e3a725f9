//! Attributes by which a bridge says that a call had no person's approval, although one was asked for.

use crate::model::{Part, TextMap};

/// On a call that a policy decided: `allow` or `reject`. Such a call has no `answer` and no approver.
pub const PERMISSION_POLICY: &str = "interlog.permission_policy";

/// On a call that the agent says it completed although it was not allowed.
pub const UNAPPROVED: &str = "interlog.unapproved";

/// On a call that holds input which the agent gave once it was running. The value is the part that was allowed.
pub const LATE_INPUT: &str = "interlog.late_input";

impl Part {
    /// What a reader must be told so as not to take this for an ordinary call.
    pub fn oversight_note(&self) -> Option<&'static str> {
        note(&self.attributes)
    }
}

pub(crate) fn note(attributes: &TextMap) -> Option<&'static str> {
    match attributes.get(PERMISSION_POLICY) {
        _ if attributes.contains_key(UNAPPROVED) => Some("ran without approval"),
        _ if attributes.contains_key(LATE_INPUT) => Some("this input came after the call was allowed"),
        Some(_) => Some("decided by policy, not by a person"),
        None => None,
    }
}
