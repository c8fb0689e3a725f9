//! The port's lines, in and out.

use std::time::Duration;

use interlog_core::json::Node;
use interlog_core::model::read_object;
use interlog_core::model::{Elicitation, ElicitationKind, Json, Part, PartState, Reason};
use serde::{Deserialize, Serialize};

use crate::lines;

pub(super) const TIMEOUT: &str = "timeout";

/// Values stay as the run wrote them: the id is echoed, and the ledger judges the rest.
#[derive(Deserialize)]
pub(super) struct Question {
    r#type: Option<Json>,
    id: Option<Json>,
    agent: Option<Json>,
    model: Option<Json>,
    run_id: Option<Json>,
    timeout_ms: Option<Json>,
    question: Option<Json>,
    context: Option<Json>,
    choices: Option<Json>,
}

#[derive(Serialize)]
struct Payload<'a> {
    question: &'a Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: &'a Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    choices: &'a Option<Json>,
}

impl Question {
    /// The fault reads on from "a line that", and quotes nothing.
    pub fn read(line: &str) -> Result<Self, String> {
        let read: Self = read_object(line, Reason::InvalidRequest).map_err(|_| {
            let cause = line.parse::<Json>().err().map(|error| format!(" ({error})"));
            format!("is not a JSON object{}", cause.unwrap_or_default())
        })?;
        let id = read.id.as_ref().and_then(|id| id.node().ok());
        let fault = if read.r#type.as_ref().is_some_and(|kind| kind.to_plain_text() != "question") {
            "has another `type` than \"question\""
        } else if !matches!(id, Some(Node::Number(_) | Node::String(_))) {
            "has no number or string as its `id`"
        } else if read.question.is_none() {
            "has no `question`"
        } else {
            return Ok(read);
        };
        Err(fault.into())
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout_ms().map(Duration::from_millis)
    }

    fn timeout_ms(&self) -> Option<u64> {
        let millis: f64 = self.timeout_ms.as_ref()?.to_plain_text().parse().ok()?;
        (millis > 0.0).then_some(millis.ceil() as u64)
    }

    pub fn to_elicitation(&self) -> Elicitation {
        let Self { question, context, choices, .. } = self;
        let name = |value: &Option<Json>| {
            value.as_ref().map(|value| lines::name(&value.to_plain_text())).filter(|name| !name.is_empty())
        };
        let id = self.id.as_ref().map(|id| lines::id(&id.to_plain_text()));
        let attributes = [("model", &self.model), ("run_id", &self.run_id)];
        Elicitation {
            call_id: id.filter(|id| !id.is_empty()).unwrap_or_else(|| "question".into()),
            kind: ElicitationKind::Prompt,
            payload: Json::of(&Payload { question, context, choices }).ok(),
            agent: name(&self.agent),
            expires_in_ms: self.timeout_ms(),
            attributes: attributes
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), name(value)?)))
                .collect(),
            ..Elicitation::default()
        }
    }

    /// The line that tells the run how the question's part was settled.
    pub fn reply(&self, part: &Part) -> String {
        let output = part.output.as_ref().and_then(|output| output.node().ok());
        if let Some(answer) = output.as_ref().and_then(|output| output.get("answer")) {
            return format!(r#"{{"id":{},"answer":{answer}}}"#, self.id());
        }
        self.declined(match part.state.unwrap_or(PartState::Withdrawn) {
            PartState::Declined => {
                part.reason.as_deref().filter(|why| !why.trim().is_empty()).unwrap_or("declined")
            }
            PartState::Cancelled => "dismissed",
            PartState::Expired => TIMEOUT,
            PartState::Degraded => part.error.as_deref().unwrap_or("degraded"),
            state => state.as_str(),
        })
    }

    pub fn declined(&self, reason: &str) -> String {
        format!(r#"{{"id":{},"declined":true,"reason":{}}}"#, self.id(), Json::string(reason))
    }

    fn id(&self) -> &str {
        self.id.as_ref().map_or("null", Json::as_str)
    }
}
