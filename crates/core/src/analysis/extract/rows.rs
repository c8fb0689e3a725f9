//! The rows of an extract. They borrow their names from the bytes, so that reading them copies little.

use serde::{Deserialize, Serialize};

use super::draft::Finished;
use crate::analysis::{Degradation, Fact, Response, Row};
use crate::model::{Action, PartKind, PartState, PolicyOutcome, Quantity, Rating, Time, Usage};
use crate::time::millis;

/// What one session did in a stretch of the feed.
#[derive(Debug, Serialize, Deserialize)]
pub struct SessionRows<'a> {
    pub name: &'a str,
    /// A part with a lower number is restated. If it is 1, no earlier extract has the session.
    pub first_seq: u64,
    pub labels: Vec<(&'a str, &'a str)>,
    pub parts: Vec<PartRow<'a>>,
    pub notes: Vec<Note<'a>>,
}

/// A call or question as it stood at the end of the stretch.
#[derive(Debug, Serialize, Deserialize)]
pub struct PartRow<'a> {
    pub part: u64,
    #[serde(with = "millis")]
    pub opened_at: Time,
    pub kind: PartKind,
    pub state: PartState,
    pub tool: &'a str,
    pub actor: &'a str,
    named_agent: Option<&'a str>,
    /// How long it ran, if it succeeded or failed.
    pub run_ms: Option<u64>,
    /// What a person decided, and how long it had waited then.
    pub answer: Option<Action>,
    pub wait_ms: Option<u64>,
    pub require_confirmation: bool,
    /// It needed a confirmation, and the policy did not decide it alone.
    pub is_asked: bool,
    pub edited: bool,
    pub reused: bool,
    pub degradation: Option<Degradation>,
    pub rule: Option<RuleRow<'a>>,
    pub responses: Vec<Response<&'a str>>,
    pub usage: Vec<(&'a str, Quantity)>,
}

/// The rule that a call is under.
#[derive(Debug, Serialize, Deserialize)]
pub struct RuleRow<'a> {
    pub name: &'a str,
    pub outcome: PolicyOutcome,
    pub failed: bool,
    pub breach: bool,
    pub asks: bool,
    pub votes: u64,
    pub votes_needed: u64,
}

/// Something other than a part that is counted, at its own time.
#[derive(Debug, Serialize, Deserialize)]
pub struct Note<'a> {
    #[serde(with = "millis")]
    pub time: Time,
    #[serde(borrow)]
    pub kind: NoteKind<'a>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum NoteKind<'a> {
    Feedback { tool: &'a str, rating: Rating },
    Request { name: &'a str, description: &'a str },
    TurnUsage { actor: &'a str, usage: Vec<(&'a str, Quantity)> },
}

impl<'a> SessionRows<'a> {
    pub(super) fn of(session: &'a Finished) -> Self {
        let (mut parts, mut notes) = (Vec::new(), Vec::new());
        let mut note = |time: &Time, kind| notes.push(Note { time: *time, kind });
        for fact in &session.facts {
            match fact {
                Fact::Part(row) => parts.extend(PartRow::of(row)),
                Fact::Feedback { tool, rating, time } => {
                    note(time, NoteKind::Feedback { tool, rating: *rating })
                }
                Fact::Request { time, name, description } => {
                    note(time, NoteKind::Request { name, description })
                }
            }
        }
        for (time, actor, usage) in &session.turns {
            note(time, NoteKind::TurnUsage { actor, usage: borrowed(usage) });
        }
        let labels = session.labels.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        Self { name: &session.name, first_seq: session.first_seq, labels, parts, notes }
    }
}

impl<'a> PartRow<'a> {
    fn of(Row { part, answer, degradation, responses, .. }: &'a Row) -> Option<Self> {
        let state = part.state?;
        let rule = part.policy.as_deref().map(|rule| RuleRow {
            name: &rule.rule,
            outcome: rule.outcome,
            failed: rule.failed,
            breach: rule.breach,
            asks: rule.asks(),
            votes: part.standing_votes().count() as u64,
            votes_needed: part.votes_needed(),
        });
        let response = |&Response { ref person, action, time, edited }: &'a Response| Response {
            person: &**person,
            action,
            time,
            edited,
        };
        Some(Self {
            part: part.part,
            opened_at: part.opened_at,
            kind: part.kind,
            state,
            tool: part.tool.as_deref()?,
            actor: &part.opened_by,
            named_agent: part.agent.as_deref(),
            run_ms: part.duration_ms.filter(|_| matches!(state, PartState::Succeeded | PartState::Failed)),
            answer: *answer,
            wait_ms: answer.and(part.wait_ms),
            require_confirmation: part.require_confirmation,
            is_asked: part.require_confirmation && !part.is_decided_by_policy(),
            edited: part.edited,
            reused: part.reused_from.is_some(),
            degradation: *degradation,
            rule,
            responses: responses.iter().map(response).collect(),
            usage: borrowed(&part.usage),
        })
    }

    /// The agent that it names, or else its actor.
    pub fn agent(&self) -> &'a str {
        self.named_agent.unwrap_or(self.actor)
    }
}

fn borrowed(usage: &Usage) -> Vec<(&str, Quantity)> {
    usage.iter().map(|(name, quantity)| (name.as_str(), *quantity)).collect()
}
