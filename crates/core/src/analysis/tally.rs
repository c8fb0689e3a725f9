//! Statistics as a fold of facts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::spread::Spread;
use super::{Degradation, Fact, Row, Trend};
use crate::model::{
    Action, ApprovalStats, DegradationStats, Error, FeedbackStats, GetStatsResponse, Judgement, MissingTool,
    PartKind, PartState, PolicyOutcome, QuestionStats, Rating, Reason, Result, RuleStats, StateCount, Time,
    ToolStats,
};

const MOST_BYTES: usize = 128 << 20;
/// Roughly what a name and a distinct duration take.
const GROUP_BYTES: usize = 1_024;
const VALUE_BYTES: usize = 32;

/// Counts facts, one session after another.
#[derive(Debug, Default)]
pub struct Tally {
    /// Sessions with a fact, not counting the one at hand.
    sessions: u64,
    session_has_fact: bool,
    tools: BTreeMap<String, Outcomes>,
    questions: BTreeMap<PartKind, Outcomes>,
    approvals: Approvals,
    approvals_by_tool: BTreeMap<String, Approvals>,
    degradations: BTreeMap<Degradation, u64>,
    feedback: BTreeMap<String, FeedbackStats>,
    rules: BTreeMap<String, RuleStats>,
    requests: BTreeMap<String, Requests>,
    trend: Option<Trend>,
    /// Entries in all spreads.
    values: usize,
}

/// Parts by state, and the time that they took.
#[derive(Debug, Default)]
struct Outcomes {
    states: BTreeMap<PartState, u64>,
    times: Spread,
}

#[derive(Debug, Default)]
struct Approvals {
    counts: ApprovalStats,
    waits: Spread,
}

#[derive(Debug, Default)]
struct Requests {
    count: u64,
    sessions: u64,
    last_session: Option<u64>,
    newest: (Time, String),
}

impl Tally {
    /// One that fills in a trend too.
    pub fn with_trend(trend: Option<Trend>) -> Self {
        Self { trend, ..Self::default() }
    }

    /// Counts a fact of the session at hand.
    pub fn add(&mut self, fact: Fact) {
        self.session_has_fact = true;
        match fact {
            Fact::Part(row) => self.add_part(&row),
            Fact::Feedback { tool, rating } => {
                let feedback = self.feedback.entry(tool).or_default();
                *match rating {
                    Rating::Worked => &mut feedback.worked,
                    Rating::Partly => &mut feedback.partly,
                    Rating::Failed => &mut feedback.failed,
                } += 1;
            }
            Fact::Request { time, name, description } => {
                let requests = self.requests.entry(name).or_default();
                requests.count += 1;
                requests.sessions +=
                    u64::from(requests.last_session.replace(self.sessions) != Some(self.sessions));
                if time >= requests.newest.0 {
                    requests.newest = (time, description);
                }
            }
        }
    }

    /// The next fact will be another session's.
    pub fn end_session(&mut self) {
        self.sessions += u64::from(std::mem::take(&mut self.session_has_fact));
    }

    /// Fails once it takes too much memory. Exact figures cannot be had in less.
    pub fn check_size(&self) -> Result<()> {
        self.trend.iter().try_for_each(Trend::check_size)?;
        let groups = self.tools.len()
            + self.approvals_by_tool.len()
            + self.feedback.len()
            + self.requests.len()
            + self.rules.len();
        if groups * GROUP_BYTES + self.values * VALUE_BYTES <= MOST_BYTES {
            return Ok(());
        }
        let message = "there are too many distinct tools and durations to count at once; \
                       give a shorter range or a session prefix, or query an export";
        Err(Error::new(Reason::TooLarge, message))
    }

    /// The figures, with at most so many items in each list.
    pub fn finish(mut self, most_items: usize) -> GetStatsResponse {
        self.end_session();
        let mut ranking = Ranking { most_items, truncated: false };
        let degradation =
            |(kind, count): (Degradation, _)| DegradationStats { reason: kind.to_string(), count };
        GetStatsResponse {
            sessions: self.sessions,
            calls: self.tools.values().map(Outcomes::total).sum(),
            tools: ranking.top(self.tools.into_iter().map(tool_stats), |tool| (tool.calls, &tool.tool)),
            questions: ranking.top(self.questions.into_iter().map(question_stats), |questions| {
                (questions.asked, questions.kind.as_str())
            }),
            approvals: self.approvals.finish(None),
            approvals_by_tool: ranking.top(
                self.approvals_by_tool.into_iter().map(|(tool, approvals)| approvals.finish(Some(tool))),
                |approvals| (approvals.asked, approvals.tool.as_deref().unwrap_or_default()),
            ),
            degradations: ranking
                .top(self.degradations.into_iter().map(degradation), |kind| (kind.count, &kind.reason)),
            feedback: ranking.top(
                self.feedback.into_iter().map(|(tool, ratings)| FeedbackStats { tool, ..ratings }),
                |feedback| (feedback.total(), &feedback.tool),
            ),
            missing_tools: ranking
                .top(self.requests.into_iter().map(missing_tool), |tool| (tool.requests, &tool.name)),
            rules: ranking
                .top(self.rules.into_iter().map(|(rule, counts)| RuleStats { rule, ..counts }), |rule| {
                    (rule.calls, &rule.rule)
                }),
            trend: self.trend.map(Trend::finish).unwrap_or_default(),
            truncated: ranking.truncated,
            ..GetStatsResponse::default()
        }
    }

    fn add_part(&mut self, row: &Row) {
        let Row { part, answer, degradation, .. } = row;
        let (Some(state), Some(tool)) = (part.state, &part.tool) else { return };
        self.values += if part.kind == PartKind::Tool {
            let ran = matches!(state, PartState::Succeeded | PartState::Failed);
            self.tools.entry(tool.clone()).or_default().add(state, part.duration_ms.filter(|_| ran))
        } else {
            self.questions.entry(part.kind).or_default().add(state, answer.and(part.wait_ms))
        };
        self.values += self.trend.as_mut().map_or(0, |trend| trend.add(row));
        if let Some(rule) = part.policy.as_deref() {
            add_judged(self.rules.entry(rule.rule.clone()).or_default(), rule, row);
        }
        if part.require_confirmation && !part.is_decided_by_policy() {
            self.values +=
                self.approvals.add(row) + self.approvals_by_tool.entry(tool.clone()).or_default().add(row);
        }
        if let Some(kind) = degradation {
            *self.degradations.entry(*kind).or_default() += 1;
        }
    }
}

impl Outcomes {
    fn add(&mut self, state: PartState, millis: Option<u64>) -> usize {
        *self.states.entry(state).or_default() += 1;
        self.times.add(millis)
    }

    fn total(&self) -> u64 {
        self.states.values().sum()
    }

    fn count(&self, state: PartState) -> u64 {
        self.states.get(&state).copied().unwrap_or_default()
    }
}

impl Approvals {
    fn add(&mut self, Row { part, answer, .. }: &Row) -> usize {
        let counts = &mut self.counts;
        counts.asked += 1;
        counts.edited += u64::from(part.edited);
        match answer {
            Some(Action::Accept) => counts.approved += 1,
            Some(Action::Decline) => counts.declined += 1,
            Some(Action::Cancel) => counts.cancelled += 1,
            None => counts.reused += u64::from(part.reused_from.is_some()),
        }
        self.waits.add(answer.and(part.wait_ms))
    }

    fn finish(self, tool: Option<String>) -> ApprovalStats {
        let Self { counts, waits } = self;
        ApprovalStats {
            tool,
            approval_rate: rate(counts.approved, counts.approved + counts.declined + counts.cancelled),
            edit_rate: rate(counts.edited, counts.approved),
            wait_p50_ms: waits.percentile(50),
            wait_p95_ms: waits.percentile(95),
            ..counts
        }
    }
}

fn add_judged(counts: &mut RuleStats, rule: &Judgement, Row { part, answer, .. }: &Row) {
    counts.calls += 1;
    *match rule.outcome {
        _ if rule.breach => &mut counts.breaches,
        PolicyOutcome::Allow => &mut counts.allowed,
        PolicyOutcome::Ask => &mut counts.asked,
        PolicyOutcome::Deny => &mut counts.denied,
    } += 1;
    counts.errors += u64::from(rule.failed && !rule.breach);
    if rule.asks() {
        counts.approved += u64::from(*answer == Some(Action::Accept));
        counts.declined += u64::from(matches!(answer, Some(Action::Decline | Action::Cancel)));
        counts.waiting += u64::from(part.is_waiting());
        counts.votes += part.standing_votes().count() as u64;
        counts.votes_needed += part.votes_needed();
    }
}

fn tool_stats((tool, calls): (String, Outcomes)) -> ToolStats {
    let [succeeded, failed, skipped] =
        [PartState::Succeeded, PartState::Failed, PartState::Skipped].map(|state| calls.count(state));
    ToolStats {
        tool,
        calls: calls.total(),
        succeeded,
        failed,
        skipped,
        failure_rate: rate(failed, succeeded + failed + skipped),
        skip_rate: rate(skipped, succeeded + failed + skipped),
        duration_p50_ms: calls.times.percentile(50),
        duration_p95_ms: calls.times.percentile(95),
    }
}

fn question_stats((kind, questions): (PartKind, Outcomes)) -> QuestionStats {
    let mut outcomes: Vec<_> =
        questions.states.iter().map(|(&state, &count)| StateCount { state, count }).collect();
    outcomes.sort_by_key(|outcome| (Reverse(outcome.count), outcome.state.as_str()));
    let by_a_person = [PartState::Submitted, PartState::Declined, PartState::Cancelled];
    QuestionStats {
        kind,
        asked: questions.total(),
        answered: by_a_person.into_iter().map(|state| questions.count(state)).sum(),
        outcomes,
        wait_p50_ms: questions.times.percentile(50),
        wait_p95_ms: questions.times.percentile(95),
    }
}

fn missing_tool((name, requests): (String, Requests)) -> MissingTool {
    MissingTool {
        name,
        requests: requests.count,
        sessions: requests.sessions,
        description: requests.newest.1,
    }
}

fn rate(some: u64, all: u64) -> Option<f64> {
    (all > 0).then(|| some as f64 / all as f64)
}

struct Ranking {
    most_items: usize,
    truncated: bool,
}

impl Ranking {
    /// The largest counts first, and equal ones by name.
    fn top<T>(&mut self, items: impl Iterator<Item = T>, key: fn(&T) -> (u64, &str)) -> Vec<T> {
        let mut items: Vec<_> = items.collect();
        items.sort_by(|one, other| {
            let ((count, name), (other_count, other_name)) = (key(one), key(other));
            other_count.cmp(&count).then(name.cmp(other_name))
        });
        self.truncated |= items.len() > self.most_items;
        items.truncate(self.most_items);
        items
    }
}
