//! Running a tool at most once, and never unapproved.

use std::fmt::Display;
use std::time::Duration;

use interlog_core::{
    Error, Json, NewEvent, Part, PartState, Reason, Result, ToolClaimed, ToolEnded, ToolStarted,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::Turn;
use crate::turn::{misfit, whole_millis};

/// Begins the `error` of a success that has no output. Every SDK writes and reads the same words.
const NOT_KEPT: &str = "The call ran to its end, but its result could not be recorded";

/// What to run. For any other field, convert a [`ToolStarted`]; its `call_id` is replaced.
#[derive(Debug, Clone)]
#[must_use]
pub struct Call(ToolStarted);

impl Call {
    /// A call that needs no approval.
    pub fn new(tool: impl Into<String>, args: &impl Serialize) -> Result<Self> {
        let args = Json::of(args).map_err(|error| misfit("args", &error))?;
        Ok(Self(ToolStarted { tool: tool.into(), args: Some(args), ..ToolStarted::default() }))
    }

    /// A person must approve it first.
    pub fn confirm(self) -> Self {
        Self(ToolStarted { require_confirmation: true, ..self.0 })
    }

    /// As [`Call::confirm`], but a person's approval of the same call earlier in the session will do.
    pub fn confirm_or_reuse(self) -> Self {
        Self(ToolStarted { reuse_approval: true, ..self.confirm().0 })
    }

    /// The JSON Schema that edited arguments must satisfy.
    pub fn input_schema(self, schema: Json) -> Self {
        Self(ToolStarted { input_schema: Some(schema), ..self.0 })
    }

    /// How long it may wait for its approval and its claim.
    pub fn expires_in(self, time: Duration) -> Self {
        Self(ToolStarted { expires_in_ms: whole_millis(time), ..self.0 })
    }
}

impl From<ToolStarted> for Call {
    fn from(started: ToolStarted) -> Self {
        Self(started)
    }
}

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// A person rejected or dismissed it. The part's `reason` has their words.
    #[error("a person did not approve the call: {}", .0.reason.as_deref().unwrap_or("no reason given"))]
    Declined(Box<Part>),
    /// It was closed with no person's refusal: expired, withdrawn or headless, say. See the part's `state`.
    #[error("the call has no result: it is {}", .0.state.map_or("no tool call", PartState::as_str))]
    Closed(Box<Part>),
    /// The work failed, now or in an earlier pass. The part has `error` and `guidance`.
    #[error("the call failed: {}", .0.error.as_deref().unwrap_or("no reason given"))]
    Failed(Box<Part>),
    /// Another attempt began the work and has recorded no end: it still runs, or it died.
    #[error("part {} was begun by another attempt and has no recorded end; find out whether it took effect", .0.part)]
    OutcomeUnknown(Box<Part>),
    /// The work was done, but the ledger did not confirm its end. Append `end` later.
    #[error("the call ran, but its end was not recorded: {cause}")]
    Unrecorded {
        /// The event that holds the result.
        end: Box<NewEvent>,
        /// Why it was not recorded.
        cause: Error,
    },
    /// The work was done, now or in an earlier pass, but its result was not JSON or was too large.
    #[error("{}", .0.error.as_deref().unwrap_or(NOT_KEPT))]
    ResultLost(Box<Part>),
    /// The result, which is recorded, does not have the type asked for.
    #[error("the call succeeded, but its output does not fit the type asked for: {1}")]
    Unreadable(Box<Part>, serde_json::Error),
    /// The ledger refused or was out of reach. This attempt did not begin the work.
    #[error(transparent)]
    Ledger(#[from] Error),
}

/// What the work is told beside its arguments.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Claim {
    /// Names this call for good. Pass it to a service that can drop a repeated request.
    pub idempotency_key: String,
    /// The call's part.
    pub part: u64,
}

/// A call that is in the ledger and has not been run by this attempt.
#[derive(Debug)]
#[must_use = "a call that needs no approval counts as begun, so only this value can run it"]
pub struct OpenCall {
    turn: Turn,
    part: Part,
    /// Random, and sent as the call id and the worker's name, to tell this attempt from any other.
    attempt: String,
}

impl Turn {
    /// Waits for any approval, claims the call, does the work with the approved arguments, and records
    /// its result. A replay gets the recorded result, and the work is not done again.
    pub async fn run<A, T, E, F>(
        &self,
        call: impl Into<Call>,
        work: impl FnOnce(A, Claim) -> F,
    ) -> Result<T, RunError>
    where
        A: DeserializeOwned,
        T: Serialize + DeserializeOwned,
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        self.start(call).await?.run(work).await
    }

    /// The first half of [`Turn::run`], for code that hands out a link or cannot wait.
    pub async fn start(&self, call: impl Into<Call>) -> Result<OpenCall> {
        let attempt = Uuid::new_v4().to_string();
        let started = ToolStarted { call_id: attempt.clone(), ..call.into().0 };
        let nth = |occurrence| ToolStarted { occurrence, ..started.clone() }.into();
        let part = self.open((&started.tool, &started.args), nth).await?;
        Ok(OpenCall { turn: self.clone(), part, attempt })
    }
}

impl OpenCall {
    /// The call's part, as it was when it was opened or found.
    pub const fn part(&self) -> &Part {
        &self.part
    }

    /// The page on which a person approves it.
    pub fn link(&self) -> String {
        self.turn.session.client.part_link(&self.part.session, self.part.part)
    }

    /// The second half of [`Turn::run`].
    pub async fn run<A, T, E, F>(mut self, work: impl FnOnce(A, Claim) -> F) -> Result<T, RunError>
    where
        A: DeserializeOwned,
        T: Serialize + DeserializeOwned,
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        let (turn, part) = (self.turn.clone(), self.part.part);
        let result = self.settle(work).await.and_then(|()| outcome(self.part));
        // A caller who tries again must meet this call, not open a second one.
        if let Err(RunError::OutcomeUnknown(_) | RunError::Unrecorded { .. } | RunError::Ledger(_)) = result {
            turn.give_back(part).await;
        }
        result
    }

    async fn settle<A, T, E, F>(&mut self, work: impl FnOnce(A, Claim) -> F) -> Result<(), RunError>
    where
        A: DeserializeOwned,
        T: Serialize,
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        self.part = self.turn.session.wait(self.part.clone()).await?;
        if self.acquire().await? {
            let key = format!("{}:{}", self.part.session, self.part.part);
            let claim = Claim { idempotency_key: key, part: self.part.part };
            let result = match self.args().read() {
                Ok(args) => work(args, claim).await.map_err(|error| format!("{error:#}")),
                Err(error) => Err(format!("not run, since the arguments do not fit the tool: {error}")),
            };
            self.end(result).await?;
        }
        Ok(())
    }

    /// Whether this attempt has the sole right to do the work.
    async fn acquire(&mut self) -> Result<bool> {
        if self.part.state != Some(PartState::Approved) {
            let opened_here = self.part.call_id.as_ref() == Some(&self.attempt);
            let running = self.part.state == Some(PartState::Running);
            return Ok(opened_here && running && !self.part.require_confirmation);
        }
        let claim = ToolClaimed {
            part: Some(self.part.part),
            args: Some(self.args()),
            worker: Some(self.attempt.clone()),
            ..ToolClaimed::default()
        };
        let lost =
            [Reason::AlreadyClaimed, Reason::NotApproved, Reason::AlreadySettled, Reason::SessionClosed];
        match self.turn.session.client.append_event(&self.turn.session.name, self.event("claim", claim)).await
        {
            Ok(claimed) if claimed.state == Some(PartState::Running) => return Ok(true),
            Err(error) if !lost.contains(&error.reason) => return Err(error),
            // Also a retry that finds its claim stored, and the call settled meanwhile.
            _ => self.part = self.turn.session.part(self.part.part).await?,
        }
        Ok(false)
    }

    /// A success whose result cannot be kept is still a success, or a model would try the call again.
    async fn end(&mut self, result: Result<impl Serialize, String>) -> Result<(), RunError> {
        let fault = match result.map(|value| Json::of(&value)) {
            Err(error) => return self.record_end(false, None, Some(error)).await,
            Ok(Err(error)) => error.to_string(),
            Ok(Ok(output)) => match self.record_end(true, Some(output), None).await {
                Err(RunError::Unrecorded { cause, .. }) if cause.reason == Reason::TooLarge => cause.message,
                recorded => return recorded,
            },
        };
        self.record_end(true, None, Some(format!("{NOT_KEPT}: {fault}"))).await
    }

    /// It is not fenced by the turn, since a late end still settles the part.
    async fn record_end(
        &mut self,
        ok: bool,
        output: Option<Json>,
        error: Option<String>,
    ) -> Result<(), RunError> {
        let worker = self.part.require_confirmation.then(|| self.attempt.clone());
        let ended =
            ToolEnded { part: Some(self.part.part), ok, output, error, worker, ..ToolEnded::default() };
        let end = self.event("end", ended);
        let recorded = async {
            self.turn.session.client.append_event(&self.turn.session.name, end.clone()).await?;
            self.turn.session.part(self.part.part).await
        };
        self.part = recorded.await.map_err(|cause| RunError::Unrecorded { end: end.into(), cause })?;
        Ok(())
    }

    fn args(&self) -> Json {
        self.part
            .approved_args
            .as_ref()
            .or(self.part.args.as_ref())
            .cloned()
            .unwrap_or_else(Json::empty_object)
    }

    fn event(&self, step: &str, data: impl Into<interlog_core::Data>) -> NewEvent {
        NewEvent::with_id(format!("{step}:{}", self.attempt), data)
    }
}

/// Read from the part on the first pass too, so that a replay cannot differ from it.
fn outcome<T: DeserializeOwned>(part: Part) -> Result<T, RunError> {
    let dismissed = part.ended_at.is_none() && part.approved_at.is_none();
    let error = match part.state {
        Some(PartState::Succeeded)
            if part.error.as_ref().is_some_and(|error| error.starts_with(NOT_KEPT)) =>
        {
            RunError::ResultLost
        }
        Some(PartState::Succeeded | PartState::Submitted) => {
            let output = serde_json::from_str(part.output.as_ref().map_or("null", Json::as_str));
            return output.map_err(|error| RunError::Unreadable(part.into(), error));
        }
        Some(PartState::Failed) => RunError::Failed,
        Some(PartState::Running | PartState::Unknown) => RunError::OutcomeUnknown,
        Some(PartState::Declined) => RunError::Declined,
        Some(PartState::Cancelled) if dismissed => RunError::Declined,
        _ => RunError::Closed,
    };
    Err(error(part.into()))
}
