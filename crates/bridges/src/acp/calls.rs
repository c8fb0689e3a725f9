//! Which messages are about the same tool call, and when a call is recorded.
//!
//! A part is gated or not from its first event, and an agent may ask for permission at any point before
//! it ends a call. So a call is held back until it is asked about, ends, or has plainly been at work.

use std::time::Duration;

use agent_client_protocol_schema::v1::ToolCallStatus;
use interlog_core::model::{Json, ToolStarted};
use tokio::time::Instant;

use super::facts::{Facts, is_among};
use super::progress::Progress;

/// Agents ask before they work. A call in progress for this long is taken to need no permission.
const AT_WORK: Duration = Duration::from_secs(10);

pub(super) struct Call {
    pub facts: Facts,
    /// Its parts that wait for a person.
    pub waiting: Vec<u64>,
    /// Its parts that end when it does. There are several if the agent asked about it more than once.
    pub running: Vec<u64>,
    pub stage: Stage,
    /// When it was first mentioned, or first in progress.
    pub since: Instant,
    /// A person or a rule allowed it.
    pub approved: bool,
    /// It is recorded as never begun, so it is recorded again if it does begin.
    pub skipped: bool,
    pub progress: Progress,
    announced: bool,
    /// The input that its updates last gave. A request may give another.
    reported: Option<Json>,
    /// The inputs that its newest part shows.
    recorded: Vec<Json>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Not in the ledger yet.
    Held,
    Recorded,
    /// The agent was told not to run it.
    Refused,
    Ended,
    /// Left running by an earlier turn, so only its end can still come.
    Left,
}

/// How a message mentions a call.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mention {
    Announcement,
    Progress,
    Permission,
}

/// The calls of one of the agent's sessions, oldest first.
#[derive(Default)]
pub(super) struct Calls(Vec<Call>);

impl Calls {
    /// Adds what a message says to its call. Agents reuse ids, so that may be a new one.
    pub fn note(&mut self, facts: Facts, mention: Mention, now: Instant) -> Option<&mut Call> {
        let known = self.0.iter().rposition(|call| call.facts.tool_call_id == facts.tool_call_id);
        let index =
            known.filter(|&index| self.0.get(index).is_some_and(|call| call.goes_on(&facts, mention)));
        let index = index.unwrap_or_else(|| {
            self.0.push(Call::new(now));
            self.0.len() - 1
        });
        let call = self.0.get_mut(index)?;
        let was_at_work = call.is_in_progress();
        if mention == Mention::Permission && !call.running.is_empty() {
            call.facts.forget_input_if_retitled(&facts);
        }
        if mention != Mention::Permission && facts.input().is_some() {
            call.reported = facts.input().cloned();
        }
        let is_at_work = facts
            .status
            .map_or(was_at_work || !call.running.is_empty(), |it| it == ToolCallStatus::InProgress);
        if mention == Mention::Progress && is_at_work && call.stage != Stage::Ended {
            call.progress.note(&facts, &call.facts);
        }
        call.facts.merge(facts);
        call.announced |= mention == Mention::Announcement;
        if call.is_in_progress() && !was_at_work {
            call.since = now;
        }
        if call.skipped && (mention == Mention::Permission || !call.facts.is_pending()) {
            (call.skipped, call.stage) = (false, Stage::Held);
        }
        Some(call)
    }

    /// The call that this part asks about.
    pub fn waiting_on(&self, part: u64) -> Option<&Call> {
        self.0.iter().find(|call| call.waiting.contains(&part))
    }

    /// As [`Calls::waiting_on`], for a part that another is about to replace.
    pub fn release(&mut self, part: u64) -> Option<&mut Call> {
        let call = self.0.iter_mut().find(|call| call.waiting.contains(&part))?;
        call.waiting.retain(|&waiting| waiting != part);
        Some(call)
    }

    /// Notes the outcome of a request, whose part then waits no longer.
    pub fn decided(&mut self, part: u64, allowed: bool, now: Instant) {
        for call in &mut self.0 {
            if call.waiting.extract_if(.., |waiting| *waiting == part).count() > 0 {
                call.decided(allowed.then_some(part));
                call.approved |= allowed;
            } else if call.stage == Stage::Held && call.is_in_progress() {
                // It may have been queued behind this request.
                call.since = now;
            }
        }
    }

    /// When the next held call will count as being at work. Never while a person is being asked.
    pub fn next_due(&self) -> Option<Instant> {
        let due = self.0.iter().filter_map(Call::due).min();
        due.filter(|_| self.0.iter().all(|call| call.waiting.is_empty()))
    }

    /// The held calls that are due at this time, or with no time all of them.
    pub fn held(&mut self, now: Option<Instant>) -> impl Iterator<Item = &mut Call> {
        let is_due = move |call: &Call| now.is_none_or(|now| call.due().is_some_and(|due| due <= now));
        self.0.iter_mut().filter(move |call| call.stage == Stage::Held && is_due(call))
    }

    /// Forgets the earlier turn's calls, but for those that may yet end.
    pub fn start_turn(&mut self) {
        self.0.retain(|call| !call.running.is_empty() || call.skipped);
        self.0.iter_mut().for_each(|call| (call.stage, call.waiting) = (Stage::Left, Vec::new()));
    }
}

impl Call {
    fn new(since: Instant) -> Self {
        let (facts, waiting, running, approved, skipped, announced, reported, recorded) = Default::default();
        Self {
            facts,
            waiting,
            running,
            stage: Stage::Held,
            since,
            approved,
            skipped,
            progress: Progress::default(),
            announced,
            reported,
            recorded,
        }
    }

    /// The start of a part for the call as it is now known.
    pub fn start(&mut self, agent: &str) -> ToolStarted {
        self.recorded = self.facts.input().cloned().into_iter().collect();
        self.facts.to_start(agent)
    }

    /// The render of that part. A request and the updates may each give an input, such as a folder to enter and the
    /// command that enters it. The approval allows both, so the one that is not the arguments is shown here.
    pub fn render(&mut self, requested: Option<&Json>) -> Option<Json> {
        let among_args = self.recorded.len();
        for input in requested.into_iter().chain(&self.reported) {
            if !is_among(input, &self.recorded) {
                self.recorded.push(input.clone());
            }
        }
        self.facts.to_render(self.recorded.get(among_args..).unwrap_or_default())
    }

    /// Whether its arguments are all its input, so that a rule which reads them has seen what will run.
    pub fn is_whole(&self, requested: Option<&Json>) -> bool {
        let Some(args) = self.facts.input() else { return false };
        requested.into_iter().chain(&self.reported).all(|input| is_among(input, std::slice::from_ref(args)))
    }

    /// The part under which it runs, if it now has an input that no part shows and nobody will be asked about.
    pub fn outgrown_part(&self) -> Option<u64> {
        let is_new = |input| !is_among(input, &self.recorded);
        self.running
            .last()
            .copied()
            .filter(|_| self.waiting.is_empty() && self.facts.input().is_some_and(is_new))
    }

    /// Once it has ended only its id is needed, and the rest can be large.
    pub fn forget(&mut self) {
        let facts = Facts::of(std::mem::take(&mut self.facts.tool_call_id));
        (self.facts, self.reported, self.recorded) = (facts, None, Vec::new());
        self.progress = Progress::default();
    }

    /// With the part that waits for a person, or none if the ledger refused it.
    pub fn asked(&mut self, part: Option<u64>) {
        self.waiting.extend(part);
        self.stage = if part.is_some() { Stage::Recorded } else { Stage::Refused };
    }

    /// With the part under which it may run, or none if it may not.
    pub fn decided(&mut self, running: Option<u64>) {
        self.running.extend(running);
        self.stage = if running.is_some() { Stage::Recorded } else { Stage::Refused };
    }

    fn goes_on(&self, facts: &Facts, mention: Mention) -> bool {
        match (self.stage, mention) {
            // Whatever is said under its id, the person who is being asked must learn of it.
            _ if !self.waiting.is_empty() => true,
            (Stage::Recorded, Mention::Announcement) if self.announced => !self.facts.contradicts(facts),
            (Stage::Held | Stage::Recorded, _) | (_, Mention::Progress) => true,
            (Stage::Refused, Mention::Announcement) => !self.announced,
            (Stage::Refused | Stage::Left, Mention::Permission) => facts.is_bare(),
            (Stage::Ended | Stage::Left, _) => false,
        }
    }

    fn is_in_progress(&self) -> bool {
        self.facts.status == Some(ToolCallStatus::InProgress)
    }

    fn due(&self) -> Option<Instant> {
        (self.stage == Stage::Held && self.is_in_progress()).then(|| self.since + AT_WORK)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts(id: &str, status: &str) -> Facts {
        serde_json::from_str(&format!(r#"{{"toolCallId":"{id}","title":"t","status":"{status}"}}"#)).unwrap()
    }

    #[test]
    fn only_a_call_in_progress_falls_due_and_never_while_a_person_is_asked() {
        let (mut calls, start) = (Calls::default(), Instant::now());
        calls.note(facts("a", "pending"), Mention::Announcement, start);
        assert_eq!(calls.next_due(), None);
        calls.note(facts("b", "in_progress"), Mention::Announcement, start);
        assert_eq!(calls.next_due(), Some(start + AT_WORK));

        calls.note(facts("a", "pending"), Mention::Permission, start).unwrap().asked(Some(7));
        assert_eq!(calls.next_due(), None);
        let later = start + AT_WORK * 6;
        calls.decided(7, true, later);
        assert_eq!(calls.held(Some(later)).count(), 0);
        assert_eq!(calls.held(Some(later + AT_WORK)).count(), 1);
    }
}
