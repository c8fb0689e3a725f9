//! Who settles a part.

use crate::model::{Data, ElicitationKind, Event, Subject};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Gating {
    Text,
    Plain,
    Confirmed,
    Client,
    Question(ElicitationKind),
}

impl Gating {
    /// Of the part that this event would open.
    pub fn of(data: &Data) -> Self {
        match data.subject() {
            Subject::NewCall(call) if call.require_confirmation => Self::Confirmed,
            Subject::NewCall(call) if call.client => Self::Client,
            Subject::NewCall(_) => Self::Plain,
            Subject::NewQuestion(question) => Self::Question(question.kind),
            Subject::Session | Subject::Text(_) | Subject::Part { .. } => Self::Text,
        }
    }

    /// Of the part that this event has opened, once the policy has had its say.
    pub fn of_stored(event: &Event) -> Self {
        if event.ruling().policy.as_ref().is_some_and(|rule| rule.asks()) {
            Self::Confirmed
        } else {
            Self::of(&event.data)
        }
    }

    pub const fn needs_a_person(self) -> bool {
        !matches!(self, Self::Text | Self::Plain)
    }
}
