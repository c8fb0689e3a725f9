//! One of the agent's sessions, as turns, texts and calls in one session of the ledger.

use agent_client_protocol_schema::v1::ToolCallStatus;
use interlog_core::model::{
    AppendResult, Channel, Json, Reason, Result, SessionConfigured, Text, TextMap, ToolEnded, ToolProgress,
    ToolStarted, TurnEnded, TurnStarted,
};
use interlog_core::oversight::{LATE_INPUT, UNAPPROVED};
use tokio::time::Instant;
use uuid::Uuid;

use super::calls::{Call, Calls, Mention, Stage};
use super::facts::Facts;
use super::journal::Journal;
use super::update::Chunk;
use super::usage::Meter;
use crate::connectors::Connector;
use crate::lines;

/// Well within the ledger's limit on an event.
const DELTA_BYTES: usize = 1 << 20;
/// On a call whose arguments the ledger refused, with the reason.
const ARGS_OMITTED: &str = "interlog.args_omitted";

pub(super) struct Thread {
    pub journal: Journal,
    pub calls: Calls,
    pub meter: Meter,
    /// The name under which the agent speaks, and claims calls.
    pub agent: String,
    /// The open turn answers a prompt or is a subagent's work, and is not there only to hold a question.
    pub working: bool,
    /// The editor has cancelled the open turn.
    pub cancelled: bool,
    attributes: TextMap,
    title: Option<String>,
    /// The text that is being streamed: its channel, the agent's id for it, and the ledger's.
    message: Option<(Channel, Option<String>, String)>,
}

impl Thread {
    pub fn new(journal: Journal, connector: &Connector) -> Self {
        let Connector { name, model, mode, .. } = connector.clone();
        let agent = lines::name(&name);
        let attributes = [("acp.connector", Some(name)), ("acp.model", model), ("acp.mode", mode)];
        let attributes =
            attributes.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        let (calls, meter, title, message) = Default::default();
        Self { journal, calls, meter, agent, working: false, cancelled: false, attributes, title, message }
    }

    /// Opens a prompt's turn, and returns its number or the ledger's refusal. It supersedes whatever still
    /// waits, such as the questions of a bridge that was killed.
    pub async fn prompt(&mut self, text: String) -> Result<Result<u64>> {
        self.record_held(None).await?;
        let turn = self.start_turn(Some(text), true).await?;
        if turn.is_ok() {
            self.working = true;
            self.calls.start_turn();
        }
        Ok(turn)
    }

    /// A subagent is at work.
    pub async fn start_work(&mut self) -> Result<()> {
        self.working = true;
        self.ensure_turn().await
    }

    /// Opens a turn with no prompt, unless one is open. The calls that are known go on, since a request may name one.
    pub async fn ensure_turn(&mut self) -> Result<()> {
        if self.journal.turn.is_none() {
            // After a refusal a request goes into the turn that is there, or is refused in its turn.
            let _ = self.start_turn(None, self.working).await?;
        }
        Ok(())
    }

    async fn start_turn(&mut self, text: Option<String>, supersede: bool) -> Result<Result<u64>> {
        let start =
            TurnStarted { text, supersede, attributes: self.attributes.clone(), ..Default::default() };
        let turn = self.journal.try_append(start).await?.map(|started| started.turn);
        if let Ok(turn) = turn {
            (self.journal.turn, self.cancelled, self.message) = (Some(turn), false, None);
        }
        Ok(turn)
    }

    /// The work is over, so no call is held back any longer.
    pub async fn end_turn(&mut self, reason: Option<String>) -> Result<()> {
        self.record_held(None).await?;
        self.leave_turn(reason).await
    }

    /// Ends the turn, and keeps the calls that may yet be asked about.
    pub async fn leave_turn(&mut self, reason: Option<String>) -> Result<()> {
        if self.journal.turn.is_some() {
            let end = TurnEnded { reason, ..Default::default() };
            let usage = std::mem::take(&mut self.meter.unrecorded);
            // Usage that the ledger refuses must not leave the turn open.
            if usage.is_empty() || self.journal.append(TurnEnded { usage, ..end.clone() }).await?.is_none() {
                self.journal.append(end).await?;
            }
        }
        (self.journal.turn, self.working, self.cancelled, self.message) = (None, false, false, None);
        Ok(())
    }

    pub async fn retitle(&mut self, title: String) -> Result<()> {
        if self.title.as_ref() != Some(&title) {
            self.title = Some(title);
            self.journal
                .append(SessionConfigured { title: self.title.clone(), ..Default::default() })
                .await?;
        }
        Ok(())
    }

    /// Records what an update says of a call. Returns the parts that still wait although the call has now ended.
    pub async fn record_call(&mut self, facts: Facts, mention: Mention) -> Result<Vec<u64>> {
        if mention == Mention::Announcement {
            self.end_text();
        }
        let Some(call) = self.calls.note(facts, mention, Instant::now()) else { return Ok(Vec::new()) };
        if let Some(part) = call.outgrown_part() {
            record_late_input(&mut self.journal, &self.agent, call, part).await?;
        }
        if call.facts.has_ended() && call.stage != Stage::Ended {
            return end(&mut self.journal, &self.agent, call).await;
        }
        report(&mut self.journal, &self.agent, call).await.map(|()| Vec::new())
    }

    /// Ends a running part whose call the agent was not allowed after all.
    pub async fn skip(&mut self, part: u64, why: &str) -> Result<()> {
        let (part, worker, error) = (Some(part), Some(self.agent.clone()), Some(format!("Not run: {why}.")));
        self.journal
            .append(ToolEnded { part, worker, skipped: true, error, ..ToolEnded::default() })
            .await
            .map(drop)
    }

    /// What follows is a new text part.
    pub fn end_text(&mut self) {
        self.message = None;
    }

    /// Records as running the held calls that are due at this time, or with no time all of them.
    pub async fn record_held(&mut self, now: Option<Instant>) -> Result<()> {
        let mut unbegun = Vec::new();
        for call in self.calls.held(now) {
            call.stage = Stage::Recorded;
            let Some(started) = start(&mut self.journal, call.start(&self.agent)).await? else { continue };
            // A rule would have stopped it, but a call that the agent has only announced is no breach.
            call.skipped = self.journal.expects_policy && !started.may_run && call.facts.is_pending();
            if call.skipped { &mut unbegun } else { &mut call.running }.push(started.seq);
            report(&mut self.journal, &self.agent, call).await?;
        }
        for part in unbegun {
            self.skip(part, "the agent announced the call, and neither asked about it nor began it").await?;
        }
        Ok(())
    }

    pub async fn record_text(&mut self, channel: Channel, chunk: Chunk) -> Result<()> {
        let Text { delta: whole, mut low_surrogate, mut high_surrogate, .. } = chunk.content.into_delta();
        let mut rest = whole.as_str();
        while !rest.is_empty() || high_surrogate.is_some() {
            self.message.take_if(|(voice, id, _)| (*voice, &*id) != (channel, &chunk.message_id));
            let new = || (channel, chunk.message_id.clone(), Uuid::now_v7().to_string());
            let delta;
            (delta, rest) = rest.split_at(rest.floor_char_boundary(DELTA_BYTES));
            let piece = Text {
                message_id: self.message.get_or_insert_with(new).2.clone(),
                delta: delta.into(),
                channel: Some(channel),
                agent: Some(self.agent.clone()),
                low_surrogate: low_surrogate.take(),
                high_surrogate: high_surrogate.take_if(|_| rest.is_empty()),
                ..Default::default()
            };
            self.journal.stream(piece).await?;
        }
        Ok(())
    }
}

/// Records a call that the agent only reports. It happens whatever the policy says, and whatever the ledger thinks
/// of its arguments, so it is kept without.
async fn start(journal: &mut Journal, call: ToolStarted) -> Result<Option<AppendResult>> {
    let mut call = ToolStarted { observed: true, ..call };
    match journal.try_append(call.clone()).await? {
        Ok(started) => Ok(Some(started)),
        Err(refusal) => {
            call.attributes.insert(ARGS_OMITTED.into(), refusal.reason.to_string());
            journal.append(ToolStarted { args: None, ..call }).await
        }
    }
}

/// A call that is held back keeps its news until it has a part.
async fn report(journal: &mut Journal, agent: &str, call: &mut Call) -> Result<()> {
    let Some(&part) = call.running.last() else { return Ok(()) };
    let Some(report) = call.progress.take() else { return Ok(()) };
    journal.stream(ToolProgress { part: Some(part), worker: Some(agent.to_owned()), ..report }).await
}

/// It is too late to ask, but the ledger must still have what runs.
async fn record_late_input(journal: &mut Journal, agent: &str, call: &mut Call, part: u64) -> Result<()> {
    if call.approved {
        journal.warn_of(part, "was allowed, and then got an input that the person has not seen");
    }
    let mut started = call.start(agent);
    started.attributes.insert(LATE_INPUT.into(), part.to_string());
    call.running.extend(start(journal, started).await?.map(|started| started.seq));
    Ok(())
}

async fn end(journal: &mut Journal, agent: &str, call: &mut Call) -> Result<Vec<u64>> {
    let stage = std::mem::replace(&mut call.stage, Stage::Ended);
    let waiting = std::mem::take(&mut call.waiting);
    let mut ended = ToolEnded { worker: Some(agent.to_owned()), ..call.facts.to_end() };
    let was_barred = call.running.is_empty() && (stage == Stage::Refused || !waiting.is_empty());
    if stage == Stage::Held || (was_barred && call.facts.status == Some(ToolCallStatus::Completed)) {
        let mut started = call.facts.to_start(agent);
        started.attributes.extend(was_barred.then(|| (UNAPPROVED.into(), "true".into())));
        ended.duration_ms = call.since.elapsed().as_millis().try_into().ok();
        call.running.extend(start(journal, started).await?.map(|started| started.seq));
    }
    for part in std::mem::take(&mut call.running) {
        finish(journal, ToolEnded { part: Some(part), ..ended.clone() }).await?;
    }
    call.forget();
    Ok(waiting)
}

/// A result that is too large must not leave its call running.
async fn finish(journal: &mut Journal, ended: ToolEnded) -> Result<()> {
    let Err(refusal) = journal.try_append(ended.clone()).await? else { return Ok(()) };
    let note = format!("The result is not recorded: {}", refusal.message);
    let short = match (refusal.reason, ended.ok) {
        (Reason::TooLarge, true) => ToolEnded { output: Some(Json::string(&note)), ..ended },
        (Reason::TooLarge, false) => ToolEnded { output: None, error: Some(note), ..ended },
        _ => ended,
    };
    journal.append(short).await.map(drop)
}
