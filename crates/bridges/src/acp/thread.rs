//! One of the agent's sessions, as turns, texts and calls in one session of the ledger.

use agent_client_protocol_schema::v1::ToolCallStatus;
use interlog_core::model::{
    Channel, Reason, Result, Text, TextMap, ToolEnded, ToolStarted, TurnEnded, TurnStarted,
};
use interlog_core::oversight::UNAPPROVED;
use tokio::time::Instant;
use uuid::Uuid;

use super::calls::{Call, Calls, Mention, Stage};
use super::journal::Journal;
use super::update::{Chunk, Facts, Update};
use crate::connectors::Connector;
use crate::lines;

/// Well within the ledger's limit on an event.
const DELTA_BYTES: usize = 1 << 20;
/// On a call whose arguments the ledger refused, with the reason.
const ARGS_OMITTED: &str = "interlog.args_omitted";

pub(super) struct Thread {
    pub journal: Journal,
    pub calls: Calls,
    /// The name under which the agent speaks, and claims calls.
    pub agent: String,
    /// Whether the open turn answers a prompt, and was not opened only to hold a question.
    pub prompted: bool,
    /// The editor has cancelled the open turn.
    pub cancelled: bool,
    attributes: TextMap,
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
        let calls = Calls::default();
        Self { journal, calls, agent, prompted: false, cancelled: false, attributes, message: None }
    }

    /// Opens a turn, and returns its number or the ledger's refusal. A prompt supersedes whatever still
    /// waits, such as the questions of a bridge that was killed.
    pub async fn start_turn(&mut self, prompt: Option<String>) -> Result<Result<u64>> {
        self.record_held(None).await?;
        let prompted = prompt.is_some();
        let start = TurnStarted {
            text: prompt,
            supersede: prompted,
            attributes: self.attributes.clone(),
            ..Default::default()
        };
        let turn = self.journal.try_append(start).await?.map(|started| started.turn);
        if let Ok(turn) = turn {
            (self.journal.turn, self.prompted, self.cancelled, self.message) =
                (Some(turn), prompted, false, None);
            self.calls.start_turn();
        }
        Ok(turn)
    }

    pub async fn end_turn(&mut self, reason: Option<String>) -> Result<()> {
        if self.journal.turn.is_some() {
            self.record_held(None).await?;
            self.journal.append(TurnEnded { reason, ..Default::default() }).await?;
        }
        (self.journal.turn, self.prompted, self.cancelled, self.message) = (None, false, false, None);
        Ok(())
    }

    /// Records an update. Returns the parts that still wait although their call has now ended.
    pub async fn record(&mut self, update: Update) -> Result<Vec<u64>> {
        let (facts, mention) = match update {
            Update::Text(channel, chunk) => return self.text(channel, chunk).await.map(|()| Vec::new()),
            Update::Call(facts) => (facts, Mention::Announcement),
            Update::Progress(facts) => (facts, Mention::Progress),
        };
        if mention == Mention::Announcement {
            self.end_text();
        }
        match self.calls.note(facts, mention, Instant::now()) {
            Some(call) if call.facts.has_ended() && call.stage != Stage::Ended => {
                end(&mut self.journal, &self.agent, call).await
            }
            _ => Ok(Vec::new()),
        }
    }

    /// What follows is a new text part.
    pub fn end_text(&mut self) {
        self.message = None;
    }

    /// Records as running the held calls that are due at this time, or with no time all of them.
    pub async fn record_held(&mut self, now: Option<Instant>) -> Result<()> {
        for call in self.calls.held(now) {
            call.stage = Stage::Recorded;
            call.running.extend(start(&mut self.journal, call.facts.to_start(&self.agent)).await?);
        }
        Ok(())
    }

    async fn text(&mut self, channel: Channel, chunk: Chunk) -> Result<()> {
        let text = chunk.content.into_text();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            self.message.take_if(|(voice, id, _)| (*voice, &*id) != (channel, &chunk.message_id));
            let new = || (channel, chunk.message_id.clone(), Uuid::now_v7().to_string());
            let message_id = self.message.get_or_insert_with(new).2.clone();
            let delta;
            (delta, rest) = rest.split_at(rest.floor_char_boundary(DELTA_BYTES));
            let (channel, agent) = (Some(channel), Some(self.agent.clone()));
            self.journal
                .stream(Text { message_id, delta: delta.into(), channel, agent, ..Default::default() })
                .await?;
        }
        Ok(())
    }
}

/// Records an ungated call. It happens whatever the ledger thinks of its arguments, so it is kept without.
async fn start(journal: &mut Journal, mut call: ToolStarted) -> Result<Option<u64>> {
    match journal.try_append(call.clone()).await? {
        Ok(started) => Ok(started.part),
        Err(refusal) => {
            call.attributes.insert(ARGS_OMITTED.into(), refusal.reason.to_string());
            Ok(journal.append(ToolStarted { args: None, ..call }).await?.and_then(|started| started.part))
        }
    }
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
        call.running.extend(start(journal, started).await?);
    }
    for part in std::mem::take(&mut call.running) {
        finish(journal, ToolEnded { part: Some(part), ..ended.clone() }).await?;
    }
    // Only the id is needed from here on, and a result can be large.
    call.facts = Facts::of(std::mem::take(&mut call.facts.tool_call_id));
    Ok(waiting)
}

/// A result that is too large must not leave its call running.
async fn finish(journal: &mut Journal, ended: ToolEnded) -> Result<()> {
    let Err(refusal) = journal.try_append(ended.clone()).await? else { return Ok(()) };
    let note = format!("The result is not recorded: {}", refusal.message);
    let short = match (refusal.reason, ended.ok) {
        (Reason::TooLarge, true) => {
            ToolEnded { output: Some(interlog_core::model::Json::string(&note)), ..ended }
        }
        (Reason::TooLarge, false) => ToolEnded { output: None, error: Some(note), ..ended },
        _ => ended,
    };
    journal.append(short).await.map(drop)
}
