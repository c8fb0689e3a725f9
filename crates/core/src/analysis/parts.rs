//! Which calls and questions a search finds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::extract::{PartRow, SessionRows};
use super::terms::{check_kind, given, is_named};
use super::{Analysis, Degradation, Period, Response};
use crate::access::People;
use crate::model::{Action, ListPartsRequest, PartKind, PartState, Result, TextMap, Time};
use crate::policy::Policy;

/// When a part was opened, its number and its session. The greatest comes first in a list.
pub type PartPlace = (Time, u64, String);

/// What a part must be.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct PartPattern {
    pub tool: Option<String>,
    pub state: Option<PartState>,
    pub kind: Option<PartKind>,
    pub require_confirmation: bool,
    pub degradation: Option<Degradation>,
    pub actor: Option<String>,
    pub agent: Option<String>,
    pub rule: Option<String>,
}

impl PartPattern {
    pub fn fits(&self, row: &PartRow) -> bool {
        self.state.is_none_or(|state| state == row.state)
            && self.kind.is_none_or(|kind| kind == row.kind)
            && (row.require_confirmation || !self.require_confirmation)
            && (self.degradation.is_none() || self.degradation == row.degradation)
            && is_named(&self.tool, Some(row.tool))
            && is_named(&self.actor, Some(row.actor))
            && is_named(&self.agent, Some(row.agent()))
            && is_named(&self.rule, row.rule.as_ref().map(|rule| rule.name))
    }
}

/// Collects the places of one page of parts.
pub struct PartSearch {
    pattern: PartPattern,
    period: Period,
    decided_by: Option<String>,
    action: Option<Action>,
    policy: Option<Arc<Policy>>,
    after: Option<PartPlace>,
    most: usize,
    found: BinaryHeap<Reverse<PartPlace>>,
}

impl PartSearch {
    /// For at most so many parts after a place, with the request's conditions beside its prefix and its labels.
    pub fn of(
        request: &ListPartsRequest,
        policy: Option<Arc<Policy>>,
        after: Option<PartPlace>,
        most: usize,
    ) -> Result<Self> {
        let ListPartsRequest { state, kind, action, since, until, .. } = *request;
        check_kind(kind)?;
        let [tool, actor, agent, rule, decided_by] =
            [&request.tool, &request.actor, &request.agent, &request.rule, &request.decided_by]
                .map(|name| given(name.as_ref()));
        let pattern = PartPattern { tool, state, kind, actor, agent, rule, ..PartPattern::default() };
        let period = Period::new(since, until)?;
        Ok(Self { pattern, period, decided_by, action, policy, after, most, found: BinaryHeap::new() })
    }

    /// In the order of the list.
    pub fn finish(self) -> Vec<PartPlace> {
        self.found.into_sorted_vec().into_iter().map(|Reverse(place)| place).collect()
    }

    /// Whoever asks what a person approved last week means the week of the approval.
    fn is_timely(&self, row: &PartRow) -> bool {
        if self.decided_by.is_none() && self.action.is_none() {
            return self.period.holds(row.opened_at);
        }
        let people = People::of(self.policy.as_deref());
        row.responses.iter().any(|&Response { person, action, time, .. }| {
            self.period.holds(time)
                && self.action.is_none_or(|wanted| wanted == action)
                && self.decided_by.as_ref().is_none_or(|wanted| people.are_one(wanted, person))
        })
    }

    /// The place that a part must beat, once the page is full.
    fn last(&self) -> Option<&PartPlace> {
        self.found.peek().filter(|_| self.found.len() >= self.most).map(|Reverse(last)| last)
    }
}

impl Analysis for PartSearch {
    type Memo = ();

    fn horizon(&self) -> Time {
        self.last().map(|last| last.0).unwrap_or_default().max(self.period.start())
    }

    fn take(&mut self, rows: &SessionRows, _: &TextMap, (): &mut ()) -> Result<()> {
        for row in &rows.parts {
            let against = |(time, part, session): &PartPlace| {
                (row.opened_at, row.part, rows.name).cmp(&(*time, *part, session))
            };
            if self.after.as_ref().is_none_or(|after| against(after).is_lt())
                && self.last().is_none_or(|last| against(last).is_gt())
                && self.pattern.fits(row)
                && self.is_timely(row)
            {
                self.found.push(Reverse((row.opened_at, row.part, rows.name.to_owned())));
                if self.found.len() > self.most {
                    self.found.pop();
                }
            }
        }
        Ok(())
    }
}
