//! Which of people's answers a search finds.

use std::sync::Arc;

use super::Period;
use super::terms::{LabelFilter, given, is_named};
use crate::access::People;
use crate::model::{Action, Data, Decision, Event, ListDecisionsRequest, Part, Result, TextMap};
use crate::policy::Policy;
use crate::{Principal, project};

/// The conditions of a list of decisions, from the cheapest to test to the dearest.
pub struct DecisionSearch {
    action: Option<Action>,
    /// Names that the person must all go by.
    names: Vec<String>,
    policy: Option<Arc<Policy>>,
    labels: LabelFilter,
    tool: Option<String>,
}

impl DecisionSearch {
    /// The request's conditions beside its prefix and its range, which it only checks.
    pub fn of(
        request: &ListDecisionsRequest,
        reader: &Principal,
        policy: Option<Arc<Policy>>,
    ) -> Result<Self> {
        Period::new(request.since, request.until)?;
        let own = request.mine.then(|| reader.person(policy.as_deref())).transpose()?;
        let names = given(request.person.as_ref()).into_iter().chain(own.map(|person| person.name)).collect();
        let (labels, tool) = (LabelFilter::new(&request.labels), given(request.tool.as_ref()));
        Ok(Self { action: request.action, names, policy, labels, tool })
    }

    /// The part that this event answers, unless the event alone rules it out.
    pub fn part_of(&self, event: &Event) -> Option<u64> {
        let Data::Answer(answer) = &event.data else { return None };
        let is_theirs = |name: &String| People::of(self.policy.as_deref()).are_one(name, event.voter().name);
        (self.action.is_none_or(|action| action == answer.action) && self.names.iter().all(is_theirs))
            .then_some(answer.part)
    }

    /// Whether it asks about the part that this event opened.
    pub fn is_about(&self, opening: &Event) -> bool {
        is_named(&self.tool, opening.data.call().map(|(_, tool)| tool))
    }

    /// Whether these labels hold all that are asked for.
    pub fn has_labels(&self, labels: &TextMap) -> bool {
        self.labels.passes(labels)
    }
}

impl Decision {
    /// `None` unless the event is an answer.
    pub fn of(event: &Event, part: Part, title: Option<String>) -> Option<Self> {
        let Data::Answer(answer) = &event.data else { return None };
        Some(Self {
            seq: event.seq,
            time: event.time,
            person: event.voter().name.to_owned(),
            via: project::via(event),
            action: answer.action,
            message: answer.message.clone(),
            edited: event.ruling().edited,
            title,
            part,
            _non_exhaustive: (),
        })
    }
}
