//! Running a tool at most once, and never unapproved.

use std::fmt::Display;
use std::time::Duration;

use interlog_core::model::{self, Audience, Json, Outcome, PartState, Reason, ToolEnded, ToolStarted, Usage};
use interlog_core::tools::DISPLAY;
use interlog_core::{Error, LEDGER_ACTOR, NewEvent, Part, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use uuid::Uuid;

use super::counter::Loan;
use super::turn::{Opened, Turn, misfit, whole_millis};
use crate::api::{Reporter, with_usage};

const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(200);

/// Far below the limit on an event, so that no error is too large to record.
const ERROR_CHARS: usize = 10_000;

/// What to run. For any other field, convert a [`ToolStarted`]; its `call_id` is replaced.
#[derive(Debug, Clone)]
#[must_use]
pub struct Call {
    started: ToolStarted,
    grace: Duration,
}

impl Call {
    /// A call that needs no approval, unless the ledger's policy says so.
    pub fn new(tool: impl Into<String>, args: &impl Serialize) -> Result<Self> {
        let args = Json::of(args).map_err(|error| misfit("args", &error))?;
        Ok(ToolStarted { tool: tool.into(), args: Some(args), ..ToolStarted::default() }.into())
    }

    /// A person must approve it first.
    pub fn confirm(self) -> Self {
        Self { started: ToolStarted { require_confirmation: true, ..self.started }, ..self }
    }

    /// As [`Call::confirm`], but a person's approval of the same call earlier in the session will do.
    pub fn confirm_or_reuse(self) -> Self {
        Self { started: ToolStarted { reuse_approval: true, ..self.started }, ..self }.confirm()
    }

    /// Shows it to a guest who is the session's requester. They may decide it, unless a rule leaves that to others.
    pub fn for_requester(self) -> Self {
        Self { started: ToolStarted { audience: Some(Audience::Requester), ..self.started }, ..self }
    }

    /// The JSON Schema that edited arguments must satisfy.
    pub fn input_schema(self, schema: Json) -> Self {
        Self { started: ToolStarted { input_schema: Some(schema), ..self.started }, ..self }
    }

    /// The widget that shows it, such as `{"kind":"diff"}`.
    pub fn render(self, render: Json) -> Self {
        Self { started: ToolStarted { render: Some(render), ..self.started }, ..self }
    }

    /// How long it may wait for its approval and its claim.
    pub fn expires_in(self, time: Duration) -> Self {
        Self { started: ToolStarted { expires_in_ms: whole_millis(time), ..self.started }, ..self }
    }

    /// Tells it from identical calls in the turn, in place of counting them.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { started: ToolStarted { key: Some(key.into()), ..self.started }, ..self }
    }

    /// Names its effect, such as the order to refund. While the session has a call of this tool with that effect
    /// key which has or may yet have the effect, this is that call, whatever its arguments.
    pub fn effect_key(self, key: impl Into<String>) -> Self {
        Self { started: ToolStarted { effect_key: Some(key.into()), ..self.started }, ..self }
    }

    /// How long to wait for the result of another attempt that has begun the call; five seconds unless set.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }
}

impl From<ToolStarted> for Call {
    fn from(started: ToolStarted) -> Self {
        Self { started, grace: GRACE }
    }
}

impl From<interlog_core::ToolStarted> for Call {
    fn from(started: interlog_core::ToolStarted) -> Self {
        ToolStarted::from(started).into()
    }
}

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// A person rejected or dismissed it, or the policy denied it. The part's `reason` has their words, and its
    /// `error` is for the model.
    #[error("{}", refusal(.0))]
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
    #[error("{}", .0.error.as_deref().unwrap_or("the result of the call is lost"))]
    ResultLost(Box<Part>),
    /// The result, which is recorded, does not have the type asked for.
    #[error("the call succeeded, but its output does not fit the type asked for: {1}")]
    Unreadable(Box<Part>, serde_json::Error),
    /// The ledger refused or was out of reach. This attempt did not begin the work.
    #[error(transparent)]
    Ledger(#[from] Error),
}

fn refusal(part: &Part) -> String {
    match part.error.clone().filter(|_| part.settled_by.as_deref() == Some(LEDGER_ACTOR)) {
        Some(denial) => denial,
        None => format!(
            "a person did not approve the call: {}",
            part.reason.as_deref().unwrap_or("no reason given")
        ),
    }
}

impl From<model::Error> for RunError {
    fn from(error: model::Error) -> Self {
        Self::Ledger(error.into())
    }
}

/// What the work is told beside its arguments.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Claim {
    /// Names this call for good. Pass it to a service that can drop a repeated request.
    pub idempotency_key: String,
    /// The call's part.
    pub part: u64,
    /// Takes its progress, its partial output and its usage.
    pub progress: Reporter,
}

/// A call that is in the ledger and has not been run by this attempt.
#[derive(Debug)]
#[must_use = "a call that needs no approval counts as begun, so only this value can run it"]
pub struct OpenCall {
    turn: Turn,
    opened: Opened,
    part: Part,
    grace: Duration,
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
        let call: Call = call.into();
        // All that running a call needs of its part. No error shows it.
        let args = call.started.args.clone().filter(|args| !args.is_null());
        let sent = model::Part { session: self.session.name.clone(), args, ..Default::default() };
        let call = self.open_call(call, Some(&sent)).await?;
        if call.args_differ() {
            let part = call.part.part;
            tracing::warn!(part, "the effect key found a call with other arguments, and those stand");
        }
        call.run(work).await
    }

    /// Shows a card or a table with the built-in `display` tool, which the session must have in its `meta_tools`.
    /// It fails, with words for the model, if that cannot show these arguments.
    pub async fn display(&self, args: &impl Serialize) -> Result<(), RunError> {
        let is_off =
            async |_: Json, _| Err::<Json, _>("the session does not have `display` in its `meta_tools`");
        self.run(Call::new(DISPLAY, args)?, is_off).await.map(drop)
    }

    /// The first half of [`Turn::run`], for code that hands out a link or cannot wait.
    pub async fn start(&self, call: impl Into<Call>) -> Result<OpenCall> {
        self.open_call(call.into(), None).await
    }

    async fn open_call(&self, call: Call, if_begun: Option<&model::Part>) -> Result<OpenCall> {
        let Call { started, grace } = call;
        let started = ToolStarted { call_id: Uuid::new_v4().to_string(), obey_policy: true, ..started };
        let identity = started.key.is_none().then_some((&started.tool, &started.args, &started.effect_key));
        let opened = self
            .open(identity, if_begun, |occurrence| ToolStarted { occurrence, ..started.clone() }.into())
            .await?;
        Ok(OpenCall { turn: self.clone(), part: opened.part.clone().into(), opened, grace })
    }
}

impl OpenCall {
    /// The call's part, as it was when it was opened or found.
    pub const fn part(&self) -> &Part {
        &self.part
    }

    /// As [`OpenCall::part`], with every field that the ledger has.
    pub const fn details(&self) -> &model::Part {
        &self.opened.part
    }

    /// Whether its effect key found a call with other arguments. Those are the ones that run, or have run.
    pub const fn args_differ(&self) -> bool {
        self.opened.result.args_differ
    }

    /// The page on which a person approves it.
    pub fn link(&self) -> String {
        self.turn.session.api.part_link(&self.part.session, self.part.part)
    }

    /// The second half of [`Turn::run`].
    pub async fn run<A, T, E, F>(mut self, work: impl FnOnce(A, Claim) -> F) -> Result<T, RunError>
    where
        A: DeserializeOwned,
        T: Serialize + DeserializeOwned,
        E: Display,
        F: Future<Output = Result<T, E>>,
    {
        let (loan, session) = (Loan::of(self.opened.occurrence.take()), &self.turn.session);
        let part = session.wait(self.opened.part.clone()).await?;
        let worker = (part.state == Some(PartState::Approved)).then(|| Uuid::new_v4().to_string());
        let may_run = match &worker {
            Some(worker) => session.api.claim(&part, worker).await?,
            None => session.api.may_run(&session.name, &self.opened.result, None).await?,
        };
        let part = if may_run {
            let progress = session.api.reporter(&part.session, part.part, worker.clone());
            let idempotency_key = format!("{}:{}", part.session, part.part);
            let claim = Claim { idempotency_key, part: part.part, progress: progress.clone() };
            let result = match part.approved_args.or(part.args).unwrap_or_else(Json::empty_object).read() {
                Ok(args) => work(args, claim).await.map_err(|error| format!("{error:#}")),
                Err(error) => Err(format!("not run, since the arguments do not fit the tool: {error}")),
            };
            progress.finish().await;
            self.end(worker, progress.usage(), result.map(|value| Json::of(&value))).await?
        } else {
            self.ended_elsewhere(part).await?
        };
        let result = outcome(part);
        if !matches!(result, Err(RunError::OutcomeUnknown(_))) {
            loan.keep();
        }
        result
    }

    /// A worker that is slow looks like one that died, so it gets some time to record its end.
    async fn ended_elsewhere(&self, mut part: model::Part) -> model::Result<model::Part> {
        let started = Instant::now();
        while part.outcome.is_none() {
            part = self.turn.session.api.refresh(&part).await?;
            let Some(left) = self.grace.checked_sub(started.elapsed()).filter(|_| part.outcome.is_none())
            else {
                break;
            };
            tokio::time::sleep(left.min(POLL)).await;
        }
        Ok(part)
    }

    /// A success whose result cannot be kept is still a success, or a model would try the call again.
    async fn end(
        &self,
        worker: Option<String>,
        usage: Usage,
        result: Result<serde_json::Result<Json>, String>,
    ) -> Result<model::Part, RunError> {
        let end = ToolEnded {
            part: Some(self.part.part),
            ok: result.is_ok(),
            worker,
            usage,
            ..ToolEnded::default()
        };
        let fault = match result {
            Err(error) => {
                let error = Some(error.chars().take(ERROR_CHARS).collect());
                return self.record_end(ToolEnded { error, ..end }).await;
            }
            Ok(Err(error)) => error.to_string(),
            Ok(Ok(output)) => {
                match self.record_end(ToolEnded { output: Some(output), ..end.clone() }).await {
                    Err(RunError::Unrecorded { cause, .. })
                        if matches!(cause.reason, Reason::TooLarge | Reason::InvalidEvent) =>
                    {
                        cause.message
                    }
                    recorded => return recorded,
                }
            }
        };
        self.record_end(ToolEnded { result_lost: true, error: Some(fault), ..end }).await
    }

    /// It is not fenced by the turn, since a late end still settles the part.
    async fn record_end(&self, end: ToolEnded) -> Result<model::Part, RunError> {
        let (session, id) = (&self.turn.session, format!("end:{}", Uuid::new_v4()));
        let event = |usage| model::NewEvent::with_id(id.clone(), ToolEnded { usage, ..end.clone() });
        let recorded = async {
            with_usage(end.usage.clone(), |usage| session.api.append_event(&session.name, event(usage)))
                .await?;
            session.part(self.part.part).await
        };
        let recorded = recorded.await;
        recorded.map_err(|cause| RunError::Unrecorded {
            end: Box::new(event(Usage::new()).into()),
            cause: cause.into(),
        })
    }
}

/// Read from the part on the first pass too, so that a replay cannot differ from it.
fn outcome<T: DeserializeOwned>(part: model::Part) -> Result<T, RunError> {
    let (outcome, part) = (part.outcome, Box::new(Part::from(part)));
    Err(match outcome {
        Some(Outcome::Succeeded) => {
            let output = serde_json::from_str(part.output.as_ref().map_or("null", Json::as_str));
            return output.map_err(|error| RunError::Unreadable(part, error));
        }
        Some(Outcome::ResultLost) => RunError::ResultLost(part),
        Some(Outcome::Failed) => RunError::Failed(part),
        Some(Outcome::Declined) => RunError::Declined(part),
        Some(Outcome::NotRun) => RunError::Closed(part),
        Some(Outcome::Unknown | Outcome::Unrecognized) | None => RunError::OutcomeUnknown(part),
    })
}
