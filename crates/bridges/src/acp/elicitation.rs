//! `elicitation/create`: a form or a link in the ledger.

use interlog_core::form::DEGRADED_PREFIX;
use interlog_core::model::{Action, Answer, Elicitation, ElicitationKind, Json, Part, PartState};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Read as the request, and written as the question's payload. The ledger judges the values.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    #[serde(default = "form", skip_serializing)]
    pub mode: ElicitationKind,
    message: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requested_schema: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<Json>,
}

const fn form() -> ElicitationKind {
    ElicitationKind::Form
}

impl Request {
    /// It gets an id of its own: under its tool call's, it would be that call's render hint.
    pub fn to_elicitation(&self, agent: &str) -> Elicitation {
        Elicitation {
            call_id: Uuid::now_v7().to_string(),
            kind: self.mode,
            payload: Json::of(self).ok(),
            agent: Some(agent.to_owned()),
            ..Elicitation::default()
        }
    }
}

/// Why a question cannot be shown.
pub(super) fn fault(part: &Part) -> &str {
    part.error
        .as_ref()
        .or(part.warnings.first())
        .map_or("", |fault| fault.trim_start_matches(DEGRADED_PREFIX))
}

/// The reply, from the editor or to the agent.
#[derive(Deserialize, Serialize)]
pub(super) struct Reply {
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Json>,
}

impl Reply {
    /// ACP has no word for an ending without a person.
    pub const CANCEL: Self = Self { action: Action::Cancel, content: None };

    pub fn of(part: &Part) -> Self {
        let answered = matches!(part.state, Some(PartState::Submitted | PartState::Declined));
        part.output
            .as_ref()
            .filter(|_| answered)
            .and_then(|output| output.read().ok())
            .unwrap_or(Self::CANCEL)
    }

    pub fn into_answer(self, part: u64) -> Answer {
        Answer { content: self.content, ..Answer::new(part, self.action) }
    }
}
