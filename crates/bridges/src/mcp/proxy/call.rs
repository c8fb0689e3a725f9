//! A call of one of the server's tools: recorded, and held for approval if it is gated or the policy asks.

use std::sync::Arc;

use interlog_core::model::{Part, PartState, ToolEnded, ToolStarted};
use tokio::time::Instant;
use uuid::Uuid;

use super::exchange::Plan;
use super::{Proxy, Sent};
use crate::mcp::job::{Halt, Job};
use crate::mcp::ledger::{Ask, Ledger, META_TOOLS, Opening, Start};
use crate::mcp::notes::Notes;
use crate::mcp::results;
use crate::mcp::wire::{Message, arguments};

impl Proxy {
    fn started(&self, request: &Message) -> ToolStarted {
        let name = request.params.text("name").unwrap_or_default();
        ToolStarted {
            call_id: Uuid::now_v7().to_string(),
            // The ledger keeps those names for its own tools.
            tool: if META_TOOLS.contains(&name.as_str()) { format!("mcp/{name}") } else { name },
            args: request.params.get("arguments").cloned(),
            via: Some("mcp".into()),
            attributes: self.attributes.clone(),
            ..ToolStarted::default()
        }
    }

    pub(super) async fn run_plain(&self, job: &Arc<Job>, mut sent: Sent) -> Result<Message, Halt> {
        let (ledger, request) = (&self.bridge.ledger, job.request());
        self.learn_headers(&request).await;
        let mut has_started_a_turn = false;
        loop {
            let part = match ledger.start_call(self.started(&request), self.listed_schema(&request)).await? {
                Start::Runs(opening) => return self.run_free(job, opening, sent).await,
                Start::Stopped(part) => *part,
            };
            if !has_started_a_turn && ledger.renew_turn(&part).await? {
                has_started_a_turn = true;
                continue;
            }
            if part.require_confirmation {
                job.hold();
            }
            drop(sent.take());
            if let Some(response) = self.run_held(job, part).await? {
                return Ok(response);
            }
        }
    }

    async fn run_free(&self, job: &Arc<Job>, opening: Opening, sent: Sent) -> Result<Message, Halt> {
        let ledger = &self.bridge.ledger;
        let began = Instant::now();
        let outcome =
            self.exchange(job, &Plan { call: Some(opening.clone()), ..Plan::default() }, sent).await;
        let Some(end) = self.ending(job, &outcome).await else { return outcome };
        // The ledger's own measure would be wrong for a record that reaches it late.
        let duration_ms = began.elapsed().as_millis().try_into().ok();
        let guidance = ledger.end_call(opening, ToolEnded { duration_ms, ..end }, None).await;
        Ok(results::with_guidance(&outcome?, &guidance))
    }

    pub(super) async fn run_gated(&self, job: &Arc<Job>) -> Result<Message, Halt> {
        let (ledger, request) = (&self.bridge.ledger, job.request());
        let input_schema = self.input_schema(&request).await;
        let approval = Ask::approval(ToolStarted { input_schema, ..self.started(&request) });
        loop {
            if let Some(response) = self.run_held(job, ledger.find_or_open(&approval).await?).await? {
                return Ok(response);
            }
        }
    }

    /// Waits for a part's approval, and runs its call. None if another request has taken its result.
    async fn run_held(&self, job: &Arc<Job>, part: Part) -> Result<Option<Message>, Halt> {
        let ledger = &self.bridge.ledger;
        let mut part = self.bridge.settled(std::slice::from_ref(job), part).await?;
        // A denial is not kept for a repeat, which is judged afresh.
        if part.require_confirmation {
            job.keep()?;
        }
        if part.state == Some(PartState::Approved) {
            if self.server.gone.is_cancelled() {
                return Err(Halt::Stopping);
            }
            self.probe(&job.request()).await?;
            if let Some(worker) = ledger.claim(&part).await? {
                return self.run_claimed(job, part, worker).await;
            }
            part = ledger.part(part.part).await?;
        }
        if ledger.hand_over(&part).await? {
            if part.claimed_at.is_some() {
                *job.notes.lock() = self.notes_of(&part);
            }
            return Ok(Some(results::of_part(&job.request(), &part)));
        }
        self.bridge.resume(job).await.map(|_| None)
    }

    pub(super) fn notes_of(&self, claimed: &Part) -> Notes {
        let has_room = self.catalog.lock().has_room(claimed.tool.as_deref().unwrap_or_default());
        Notes { has_room, ..Notes::of_claimed(claimed) }
    }

    async fn run_claimed(&self, job: &Arc<Job>, part: Part, worker: String) -> Result<Option<Message>, Halt> {
        let opening = Ledger::opened(&part);
        let approved = Some(arguments(part.approved_args.as_ref()));
        *job.notes.lock() = self.notes_of(&part);
        let was_stopping = self.bridge.stopping.is_cancelled();
        let plan = Plan { call: Some(opening.clone()), approved, worker: Some(worker.clone()) };
        let outcome = self.exchange(job, &plan, None).await;
        let Some(end) = self.ending(job, &outcome).await else { return outcome.map(Some) };
        let awaits_a_repeat = outcome.is_ok() && (job.keep().is_err() || !job.is_attended());
        // A host that cancels knows what became of its call. One that has left is told when it is back.
        let is_unheard = match &outcome {
            Ok(_) => awaits_a_repeat || self.bridge.stopping.is_cancelled() && !was_stopping,
            Err(halt) => matches!(halt, Halt::ServerGone | Halt::Stopping),
        };
        let end = ToolEnded { worker: Some(worker), ..end };
        let guidance = self.bridge.ledger.end_call(opening, end, (!is_unheard).then_some(&part)).await;
        let response = results::with_guidance(&outcome?, &guidance);
        if awaits_a_repeat { self.keep_for_repeat(job, &part, response).await } else { Ok(Some(response)) }
    }

    /// Holds a response that nobody waits for, which may say more than its record does.
    /// None if a repeat in another bridge has taken that record meanwhile.
    async fn keep_for_repeat(
        &self,
        job: &Job,
        part: &Part,
        response: Message,
    ) -> Result<Option<Message>, Halt> {
        let ledger = &self.bridge.ledger;
        job.set_call(None);
        self.bridge.attended(job).await?;
        if ledger.hand_over(&ledger.part(part.part).await?).await? {
            return Ok(Some(response));
        }
        *job.notes.lock() = Notes::default();
        self.bridge.resume(job).await.map(|_| None)
    }

    /// None if the server has crashed or its response is lost: then the end of the turn marks the call as unknown.
    async fn ending(&self, job: &Job, outcome: &Result<Message, Halt>) -> Option<ToolEnded> {
        match outcome {
            Ok(response) if job.is_private() => Some(results::private_ending(response)),
            Ok(response) => Some(results::ending(response)),
            Err(Halt::ServerGone | Halt::Stopping) if self.server.has_crashed() => None,
            Err(halt @ (Halt::Lost(_) | Halt::ServerGone)) if self.server.is_remote() => {
                *self.bridge.turn.lost.lock() = Some(halt.to_string());
                self.mark_unknown(1).await;
                None
            }
            Err(halt) => {
                let cancelled = !matches!(halt, Halt::Ledger(_) | Halt::EndlessQuestions | Halt::NotTaken(_));
                Some(ToolEnded { cancelled, error: Some(halt.to_string()), ..ToolEnded::default() })
            }
        }
    }
}
