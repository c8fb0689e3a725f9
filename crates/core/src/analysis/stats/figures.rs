//! What is counted for each tool, kind of question, rule, person or other group.
//!
//! Each `add` returns how many entries it has grown by, so that their memory can be bounded.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::spread::Spread;
use crate::analysis::Response;
use crate::analysis::extract::{PartRow, RuleRow};
use crate::model::{
    Action, ApprovalStats, GroupStats, PartKind, PartState, PersonStats, PolicyOutcome, Quantity,
    QuestionStats, RuleStats, StateCount, Time, ToolStats, Usage,
};

/// What a new name in a sum takes, counted in entries of a spread.
const NAME_ENTRIES: usize = 8;

/// Parts by state, and the time that they took.
#[derive(Debug, Default)]
pub(super) struct Outcomes {
    states: BTreeMap<PartState, u64>,
    times: Spread,
}

#[derive(Debug, Default)]
pub(super) struct Approvals(ApprovalStats, Spread);

#[derive(Debug, Default)]
pub(super) struct Judged(RuleStats, Spread);

#[derive(Debug, Default)]
pub(super) struct Decider(PersonStats, Spread);

/// An agent, a label or a step of time.
#[derive(Debug, Default)]
pub(super) struct Group(GroupStats, Spread);

impl Outcomes {
    pub fn add(&mut self, state: PartState, millis: Option<u64>) -> usize {
        *self.states.entry(state).or_default() += 1;
        self.times.add(millis)
    }

    pub fn total(&self) -> u64 {
        self.states.values().sum()
    }

    pub fn of_tool(self, tool: String) -> ToolStats {
        let [succeeded, failed, skipped] =
            self.counts([PartState::Succeeded, PartState::Failed, PartState::Skipped]);
        let (calls, [duration_p50_ms, duration_p95_ms]) = (self.total(), self.times.percentiles());
        let [failure_rate, skip_rate] =
            [failed, skipped].map(|some| rate(some, succeeded + failed + skipped));
        ToolStats {
            tool,
            calls,
            succeeded,
            failed,
            skipped,
            failure_rate,
            skip_rate,
            duration_p50_ms,
            duration_p95_ms,
        }
    }

    pub fn of_questions(self, kind: PartKind) -> QuestionStats {
        let mut outcomes =
            Vec::from_iter(self.states.iter().map(|(&state, &count)| StateCount { state, count }));
        outcomes.sort_by_key(|outcome| (Reverse(outcome.count), outcome.state.as_str()));
        let answered =
            self.counts([PartState::Submitted, PartState::Declined, PartState::Cancelled]).iter().sum();
        let (asked, [wait_p50_ms, wait_p95_ms]) = (self.total(), self.times.percentiles());
        QuestionStats { kind, asked, answered, outcomes, wait_p50_ms, wait_p95_ms }
    }

    fn counts(&self, states: [PartState; 3]) -> [u64; 3] {
        states.map(|state| self.states.get(&state).copied().unwrap_or_default())
    }
}

impl Approvals {
    pub fn add(&mut self, row: &PartRow) -> usize {
        let Self(counts, waits) = self;
        counts.asked += 1;
        counts.edited += u64::from(row.edited);
        match row.answer {
            Some(Action::Accept) => counts.approved += 1,
            Some(Action::Decline) => counts.declined += 1,
            Some(Action::Cancel) => counts.cancelled += 1,
            None => counts.reused += u64::from(row.reused),
        }
        waits.add(row.wait_ms)
    }

    pub fn finish(self, tool: Option<String>) -> ApprovalStats {
        let (counts, [wait_p50_ms, wait_p95_ms]) = (self.0, self.1.percentiles());
        let approval_rate = rate(counts.approved, counts.approved + counts.declined + counts.cancelled);
        let edit_rate = rate(counts.edited, counts.approved);
        ApprovalStats { tool, approval_rate, edit_rate, wait_p50_ms, wait_p95_ms, ..counts }
    }
}

impl Judged {
    pub fn add(&mut self, rule: &RuleRow, row: &PartRow) -> usize {
        let Self(counts, waits) = self;
        counts.calls += 1;
        *match rule.outcome {
            _ if rule.breach => &mut counts.breaches,
            PolicyOutcome::Allow => &mut counts.allowed,
            PolicyOutcome::Ask => &mut counts.asked,
            PolicyOutcome::Deny => &mut counts.denied,
        } += 1;
        counts.errors += u64::from(rule.failed && !rule.breach);
        if rule.asks {
            counts.approved += u64::from(row.answer == Some(Action::Accept));
            counts.declined += u64::from(matches!(row.answer, Some(Action::Decline | Action::Cancel)));
            counts.waiting += u64::from(row.state.is_waiting());
            counts.votes += rule.votes;
            counts.votes_needed += rule.votes_needed;
        }
        waits.add(row.wait_ms.filter(|_| rule.asks)) + sum(&mut counts.usage, &row.usage)
    }

    pub fn finish(self, rule: String) -> RuleStats {
        let [wait_p50_ms, _] = self.1.percentiles();
        RuleStats { rule, wait_p50_ms, ..self.0 }
    }
}

impl Decider {
    pub fn add(&mut self, response: &Response<&str>, opened_at: Time) -> usize {
        let Self(counts, waits) = self;
        counts.decisions += 1;
        counts.edited += u64::from(response.edited);
        *match response.action {
            Action::Accept => &mut counts.accepted,
            Action::Decline => &mut counts.declined,
            Action::Cancel => &mut counts.cancelled,
        } += 1;
        waits.add(Some(response.time.millis_since(opened_at)))
    }

    pub fn finish(self, person: String) -> PersonStats {
        let [wait_p50_ms, wait_p95_ms] = self.1.percentiles();
        PersonStats { person, wait_p50_ms, wait_p95_ms, ..self.0 }
    }
}

/// What a group counts: a part, or else a turn with only its usage.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub time: Time,
    pub agent: &'a str,
    pub part: Option<&'a PartRow<'a>>,
    pub usage: &'a [(&'a str, Quantity)],
}

impl Group {
    pub fn add(&mut self, item: &Item) -> usize {
        let Self(counts, waits) = self;
        let grown = sum(&mut counts.usage, item.usage);
        let Some(row) = item.part else { return grown };
        *(if row.kind == PartKind::Tool { &mut counts.calls } else { &mut counts.questions }) += 1;
        counts.failed += u64::from(row.state == PartState::Failed);
        if !row.is_asked {
            return grown;
        }
        counts.asked += 1;
        counts.approved += u64::from(row.answer == Some(Action::Accept));
        counts.declined += u64::from(row.answer == Some(Action::Decline));
        grown + waits.add(row.wait_ms)
    }

    pub fn finish(self, name: String) -> GroupStats {
        let [wait_p50_ms, _] = self.1.percentiles();
        GroupStats { name, wait_p50_ms, ..self.0 }
    }
}

pub(super) fn sum(sums: &mut Usage, more: &[(&str, Quantity)]) -> usize {
    let before = sums.len();
    for &(name, quantity) in more {
        match sums.get_mut(name) {
            Some(sum) => *sum += quantity,
            None => drop(sums.insert(name.to_owned(), quantity)),
        }
    }
    (sums.len() - before) * NAME_ENTRIES
}

fn rate(some: u64, all: u64) -> Option<f64> {
    (all > 0).then(|| some as f64 / all as f64)
}
