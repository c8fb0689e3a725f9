//! Statistics as a fold of rows.

mod figures;
mod lists;
mod spread;
mod trend;

use std::collections::{BTreeMap, BTreeSet};

use self::figures::{Approvals, Decider, Group, Item, Judged, Outcomes, sum};
use self::lists::{Breakdown, Named, Ranking};
pub use self::trend::Trend;
use super::extract::{Note, NoteKind, PartRow, SessionRows};
use super::{Analysis, Degradation, Period};
use crate::model::{
    DegradationStats, Error, FeedbackStats, GetStatsResponse, GroupStats, MissingTool, PartKind, Rating,
    Reason, Result, TextMap, Time, ToolUsage, Usage,
};

const MOST_BYTES: usize = 128 << 20;
/// Roughly what a name and a distinct duration take.
const GROUP_BYTES: usize = 1_024;
const ENTRY_BYTES: usize = 32;

const DAY_MS: u64 = 86_400_000;

/// Counts the rows of a period.
#[derive(Debug, Default)]
pub struct Tally {
    period: Period,
    sessions: u64,
    tools: Named<Outcomes>,
    questions: BTreeMap<PartKind, Outcomes>,
    approvals: Approvals,
    approvals_by_tool: Named<Approvals>,
    degradations: BTreeMap<Degradation, u64>,
    feedback: Named<FeedbackStats>,
    rules: Named<Judged>,
    requests: Named<Requests>,
    people: Breakdown<Decider>,
    agents: Breakdown<Group>,
    labels: Breakdown<Breakdown<Group>>,
    days: BTreeMap<u64, Group>,
    usage: Usage,
    usage_by_tool: Named<Usage>,
    trend: Option<Trend>,
    /// In all spreads and sums.
    entries: usize,
}

/// What one session has been counted for.
#[derive(Debug, Default)]
pub struct Counted {
    itself: bool,
    requests: BTreeSet<String>,
}

#[derive(Debug, Default)]
struct Requests {
    count: u64,
    sessions: u64,
    /// Its time, its session and its description.
    newest: (Time, String, String),
}

impl Analysis for Tally {
    type Memo = Counted;

    fn horizon(&self) -> Time {
        self.period.start()
    }

    fn take(&mut self, rows: &SessionRows, labels: &TextMap, counted: &mut Counted) -> Result<()> {
        let (period, mut items, mut counts) = (self.period, Vec::with_capacity(rows.parts.len()), false);
        for row in rows.parts.iter().filter(|row| period.holds(row.opened_at)) {
            self.add_part(row);
            items.push(Item { time: row.opened_at, agent: row.agent(), part: Some(row), usage: &row.usage });
            counts = true;
        }
        // The newest first, as extracts come.
        for Note { time, kind } in rows.notes.iter().rev().filter(|note| period.holds(note.time)) {
            match kind {
                NoteKind::Feedback { tool, rating } => self.add_feedback(tool, *rating),
                NoteKind::Request { name, description } => self.requests.update(name, |requests| {
                    requests
                        .add((*time, rows.name, description), counted.requests.insert((*name).to_owned()));
                }),
                NoteKind::TurnUsage { actor, usage } => {
                    items.push(Item { time: *time, agent: actor, part: None, usage });
                    continue;
                }
            }
            counts = true;
        }
        self.sessions += u64::from(counts && !std::mem::replace(&mut counted.itself, true));
        items.iter().for_each(|item| self.add_to_groups(item));
        if !items.is_empty() {
            labels.iter().for_each(|(name, value)| self.add_to_label(name, value, &items));
        }
        self.check_size()
    }
}

impl Tally {
    /// It fills in the trend too, if there is one.
    pub fn new(period: Period, trend: Option<Trend>) -> Self {
        Self { period, trend, ..Self::default() }
    }

    /// The figures, with at most so many items in each list.
    pub fn finish(self, most_items: usize) -> GetStatsResponse {
        let truncated = self.people.is_given_up
            || self.agents.is_given_up
            || self.labels.is_given_up
            || self.labels.named.0.values().any(|values| values.is_given_up);
        let mut ranking = Ranking { most_items, truncated: truncated || self.days.len() > most_items };
        let degradation =
            |(kind, count): (Degradation, _)| DegradationStats { reason: kind.to_string(), count };
        let labels = self.labels.named.0.into_iter().flat_map(|(name, values)| {
            values.named.finish(move |group, value| group.finish(format!("{name}={value}")))
        });
        let earlier_days = self.days.len().saturating_sub(most_items);
        GetStatsResponse {
            sessions: self.sessions,
            calls: self.tools.0.values().map(Outcomes::total).sum(),
            tools: ranking.top(self.tools.finish(Outcomes::of_tool), |it| (it.calls, &it.tool)),
            questions: ranking
                .top(self.questions.into_iter().map(|(kind, it)| it.of_questions(kind)), |it| {
                    (it.asked, it.kind.as_str())
                }),
            approvals: self.approvals.finish(None),
            approvals_by_tool: ranking
                .top(self.approvals_by_tool.finish(|it, tool| it.finish(Some(tool))), |it| {
                    (it.asked, it.tool.as_deref().unwrap_or_default())
                }),
            degradations: ranking
                .top(self.degradations.into_iter().map(degradation), |it| (it.count, &it.reason)),
            feedback: ranking.top(self.feedback.finish(|it, tool| FeedbackStats { tool, ..it }), |it| {
                (it.total(), &it.tool)
            }),
            missing_tools: ranking.top(self.requests.finish(Requests::finish), |it| (it.requests, &it.name)),
            rules: ranking.top(self.rules.finish(Judged::finish), |it| (it.calls, &it.rule)),
            people: ranking.top(self.people.named.finish(Decider::finish), |it| (it.decisions, &it.person)),
            agents: ranking.top(self.agents.named.finish(Group::finish), size_of_group),
            labels: ranking.top(labels, size_of_group),
            days: self.days.into_iter().skip(earlier_days).map(|(day, it)| it.finish(date(day))).collect(),
            usage: self.usage,
            usage_by_tool: ranking.top(
                self.usage_by_tool.finish(|usage, tool| ToolUsage { tool, usage, _non_exhaustive: () }),
                |it| (0, &it.tool),
            ),
            trend: self.trend.map(Trend::finish).unwrap_or_default(),
            truncated: ranking.truncated,
            damaged_sessions: Vec::new(),
            _non_exhaustive: (),
        }
    }

    fn add_part(&mut self, row: &PartRow) {
        self.entries += match row.kind {
            PartKind::Tool => self.tools.update(row.tool, |calls| calls.add(row.state, row.run_ms)),
            kind => self.questions.entry(kind).or_default().add(row.state, row.wait_ms),
        };
        if let Some(rule) = &row.rule {
            self.entries += self.rules.update(rule.name, |judged| judged.add(rule, row));
        }
        if row.is_asked {
            self.entries +=
                self.approvals.add(row) + self.approvals_by_tool.update(row.tool, |it| it.add(row));
        }
        if let Some(kind) = row.degradation {
            *self.degradations.entry(kind).or_default() += 1;
        }
        for response in &row.responses {
            self.entries += self.people.update(response.person, |person| person.add(response, row.opened_at));
        }
        if !row.usage.is_empty() {
            self.entries += self.usage_by_tool.update(row.tool, |sums| sum(sums, &row.usage));
        }
    }

    fn add_feedback(&mut self, tool: &str, rating: Rating) {
        self.feedback.update(tool, |feedback| match rating {
            Rating::Worked => feedback.worked += 1,
            Rating::Partly => feedback.partly += 1,
            Rating::Failed => feedback.failed += 1,
        });
    }

    fn add_to_groups(&mut self, item: &Item) {
        self.entries += sum(&mut self.usage, item.usage)
            + self.agents.update(item.agent, |agent| agent.add(item))
            + self.days.entry(item.time.as_millis() / DAY_MS).or_default().add(item)
            + self.trend.as_mut().map_or(0, |trend| trend.add(item));
    }

    fn add_to_label(&mut self, name: &str, value: &str, items: &[Item]) {
        let add = |group: &mut Group| items.iter().map(|item| group.add(item)).sum();
        self.entries += self.labels.update(name, |values| values.update(value, add));
    }

    /// Fails once it takes too much memory. Exact figures cannot be had in less.
    fn check_size(&self) -> Result<()> {
        self.trend.iter().try_for_each(Trend::check_size)?;
        let names = self.tools.0.len()
            + self.approvals_by_tool.0.len()
            + self.feedback.0.len()
            + self.requests.0.len()
            + self.rules.0.len();
        if names * GROUP_BYTES + self.entries * ENTRY_BYTES <= MOST_BYTES {
            return Ok(());
        }
        let message = "there are too many distinct tools and durations to count at once; \
                       give a shorter range or a session prefix, or query an export";
        Err(Error::new(Reason::TooLarge, message))
    }
}

impl Requests {
    fn add(&mut self, (time, session, description): (Time, &str, &str), is_sessions_first: bool) {
        self.count += 1;
        self.sessions += u64::from(is_sessions_first);
        if (time, session) > (self.newest.0, &self.newest.1) {
            self.newest = (time, session.to_owned(), description.to_owned());
        }
    }

    fn finish(self, name: String) -> MissingTool {
        MissingTool { name, requests: self.count, sessions: self.sessions, description: self.newest.2 }
    }
}

fn size_of_group(group: &GroupStats) -> (u64, &str) {
    (group.calls + group.questions, &group.name)
}

fn date(day: u64) -> String {
    Time::from_millis(day * DAY_MS).to_string().chars().take_while(|&it| it != 'T').collect()
}
