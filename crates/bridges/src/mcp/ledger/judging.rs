//! Starting a call that is not gated. The policy may hold or deny it, so under one it waits for the ledger's word.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::ready;
use interlog_core::model::{
    Error, Json, NewEvent, Part, PartState, Reason, Result, SessionConfigured, ToolEnded, ToolStarted,
};
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use super::recording::{is_about_a_value, persistently};
use super::{Ledger, Opening, PATIENCE};
use crate::mcp::job::Halt;

/// Past this many records in memory, calls are refused rather than run unrecorded.
const MOST_OVERDUE: usize = 1000;
const NOT_RUN: &str = "Not run: the ledger's word came too late.";
const HAS_RUN: &str = "The ledger's word came too late, and the call ran. It is recorded again as observed.";

/// What becomes of a call.
pub enum Start {
    Runs(Opening),
    /// The policy has held or denied it, now or when the host first sent it.
    Stopped(Box<Part>),
}

/// Every form of a call's start has the same id, so the ledger stores only one of them.
fn opening(call: &ToolStarted) -> NewEvent {
    NewEvent::with_id(call.call_id.clone(), call.clone())
}

impl Ledger {
    /// Learns at start-up whether there is a policy, so that the first call is covered.
    pub async fn greet(&self) {
        if let Err(error) = persistently(|| self.prepare()).await {
            (self.note)(&format!("The ledger refused the session: {error}"));
        }
    }

    /// Appends an event that changes nothing, for the sake of its reply.
    pub(super) async fn look_for_policy(&self) -> Result<()> {
        match self.send(None, NewEvent::new(SessionConfigured::default())).await {
            // A session that is closed or full takes no call either.
            Err(error) if !matches!(error.reason, Reason::SessionClosed | Reason::TooLarge) => Err(error),
            _ => Ok(()),
        }
    }

    fn is_strict(&self) -> bool {
        self.is_strict.load(Ordering::Relaxed)
    }

    /// Whether any call may be held. Just after start-up, this waits for the ledger to say.
    pub async fn expects_policy(&self) -> bool {
        let _ = self.by(self.started + PATIENCE, self.prepare()).await;
        self.is_strict()
    }

    /// Records the start of a call. An error means that it must not run. `schema` is awaited only under a policy.
    pub async fn start_call(
        self: &Arc<Self>,
        call: ToolStarted,
        schema: impl Future<Output = Option<Json>>,
    ) -> Result<Start, Halt> {
        let overdue = self.overdue.load(Ordering::Relaxed);
        if overdue >= MOST_OVERDUE {
            let message =
                format!("too many calls wait to be recorded at {}; start the ledger", self.client.server());
            return Err(Error::new(Reason::Unavailable, message).into());
        }
        let mut call = ToolStarted { obey_policy: true, expires_in_ms: self.expires_in_ms, ..call };
        let is_away = overdue > 0 && !self.is_strict();
        let mut deadline = if is_away { Instant::now() } else { Instant::now() + PATIENCE };
        match self.by(deadline, persistently(|| self.prepare())).await {
            Err(error) if !error.reason.is_transient() => return Err(error.into()),
            Err(error) if self.is_strict() => return Err(Halt::Unjudged(error)),
            _ => {}
        }
        if self.is_strict() {
            call.input_schema = schema.await;
            deadline = Instant::now() + PATIENCE;
            let held = self.by(deadline, persistently(|| self.find_held(&call))).await;
            if let Some(part) = held.map_err(Halt::Unjudged)? {
                return Ok(Start::Stopped(part.into()));
            }
        }
        let mut judged = self.by(deadline, self.judge(&call)).await;
        // The schema only serves an edit, and must not cost the call.
        if judged.as_ref().is_err_and(is_about_a_value) && call.input_schema.take().is_some() {
            judged = self.by(deadline, self.judge(&call)).await;
        }
        match judged {
            Ok(start) => Ok(start),
            Err(error) if error.reason.is_transient() => self.without_an_answer(call, error),
            Err(error) if is_about_a_value(&error) => self.without_arguments(call, error, deadline).await,
            Err(error) => Err(error.into()),
        }
    }

    /// The outcome of some work, unless it comes after the deadline.
    async fn by<T>(&self, deadline: Instant, work: impl Future<Output = Result<T>>) -> Result<T> {
        if Instant::now() >= deadline {
            return Err(self.silence());
        }
        timeout_at(deadline, work).await.map_err(|_| self.silence()).flatten()
    }

    async fn judge(&self, call: &ToolStarted) -> Result<Start> {
        let started = self.persist_event(opening(call)).await?;
        if started.state != Some(PartState::Running) || started.duplicate && !started.may_run {
            let part = persistently(|| self.part(started.seq)).await?;
            if part.require_confirmation || part.is_decided_by_policy() {
                return Ok(Start::Stopped(part.into()));
            }
        }
        Ok(Start::Runs(ready(Ok(started.seq)).boxed().shared()))
    }

    fn without_an_answer(self: &Arc<Self>, call: ToolStarted, error: Error) -> Result<Start, Halt> {
        if self.is_strict() {
            self.leave_behind(self.writes.spawn(self.clone().call_off(call)));
            return Err(Halt::Unjudged(error));
        }
        let opening = self.clone().observe(call).boxed().shared();
        self.leave_behind(self.writes.spawn(opening.clone()));
        Ok(Start::Runs(opening))
    }

    async fn without_arguments(
        self: &Arc<Self>,
        call: ToolStarted,
        refusal: Error,
        deadline: Instant,
    ) -> Result<Start, Halt> {
        if !self.is_strict() {
            // A refusal does not say whether a policy has come since the last append.
            let _ = self.by(deadline, self.look_for_policy()).await;
        }
        if self.is_strict() {
            return Err(Halt::Unjudged(refusal));
        }
        let opening = self.clone().observe(call).boxed().shared();
        self.briefly_await(opening.clone()).await.transpose()?;
        Ok(Start::Runs(opening))
    }

    /// Ends a call that was not run, since the ledger may have stored its start.
    async fn call_off(self: Arc<Self>, call: ToolStarted) -> Result<()> {
        match self.judge(&call).await? {
            Start::Stopped(part) if part.is_waiting() => self.withdraw(part.part, NOT_RUN).await,
            Start::Stopped(_) => {}
            Start::Runs(opening) => {
                let (part, error) = (Some(opening.await?), Some(NOT_RUN.into()));
                self.persist(ToolEnded { part, skipped: true, error, ..ToolEnded::default() }.into()).await?;
            }
        }
        Ok(())
    }

    /// Records a call that runs unjudged, so that a policy stores it whatever its rules say.
    async fn observe(self: Arc<Self>, sent: ToolStarted) -> Result<u64> {
        let mut call = ToolStarted { obey_policy: false, observed: true, ..sent.clone() };
        let is_stopped =
            |error: &Error| matches!(error.reason, Reason::ApprovalRequired | Reason::PolicyDenied);
        loop {
            match self.persist_event(opening(&call)).await {
                // The ledger had stored the first try after all, and a rule has stopped that.
                Err(error) if is_stopped(&error) && call.call_id == sent.call_id => {
                    let first = self.persist_event(opening(&sent)).await?;
                    if first.state.is_some_and(PartState::is_held) {
                        self.withdraw(first.seq, HAS_RUN).await;
                    }
                    call.call_id = Uuid::now_v7().to_string();
                }
                Err(error) if is_about_a_value(&error) && call.args.take().is_some() => {
                    call.attributes.insert("mcp.args_refused".into(), error.reason.to_string());
                }
                started => return started.map(|started| started.seq),
            }
        }
    }
}
