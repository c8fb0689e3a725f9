//! The hooks of coding agents: one process for each event, which records it and, before a call, gives a verdict.
//!
//! These agents run a call when its hook fails. So before a call every fault must end in [`Verdict::Deny`], and the
//! caller must see to that for the faults that it meets itself. `docs/guides/hooks.md` is the manual.

mod agent;
mod gate;
mod input;
mod question;
mod record;
mod verdict;

use std::time::Duration;

pub use agent::{Agent, Moment};
pub use input::moment_of;
use interlog_client::Api;
use interlog_core::model::{
    AppendRequest, AppendResult, Data, Error, NewEvent, Reason, Result, SessionConfigured,
};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
pub use verdict::Verdict;

use self::input::Input;
use crate::globs::Pattern;

/// How long an event that only records may hold the agent up.
const RECORDING_TIME: Duration = Duration::from_secs(3);

/// How a hook treats its agent's calls.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Calls of these tools wait for a person, beside those that the policy holds.
    pub confirm: Vec<Pattern>,
    /// The agent's questions and plans go to the inbox too.
    pub prompts: bool,
    /// Nothing is held or denied.
    pub record_only: bool,
    /// How long a call may wait. The agent's own limit must be longer.
    pub expires_in: Duration,
    /// The person for whom the agent acts.
    pub requester: Option<String>,
}

impl Options {
    /// Only the policy gates, with a deadline within the agent's default limit.
    pub const fn of(agent: Agent) -> Self {
        Self {
            confirm: Vec::new(),
            prompts: false,
            record_only: false,
            expires_in: agent.usual_wait(),
            requester: None,
        }
    }
}

/// One event of one session.
struct Hook<'a> {
    api: &'a Api,
    agent: Agent,
    options: &'a Options,
    input: Input,
    session: String,
    deadline: Instant,
    stop: &'a CancellationToken,
}

/// Deals with one event. Cancelling `stop` withdraws what waits.
pub async fn run(
    api: &Api,
    agent: Agent,
    options: &Options,
    input: &[u8],
    stop: &CancellationToken,
) -> Result<Verdict> {
    let input = Input::read(input)?;
    if input::is_of_another(agent, &input.hook_event_name) {
        return Err(input::unreadable(&format!("{agent} has no event {}", input.hook_event_name)));
    }
    let Some(moment) = agent.moment(&input.hook_event_name) else { return Ok(Verdict::Silent) };
    let session = format!("{agent}/{}", input.session_id()?);
    let hook =
        Hook { api, agent, options, input, session, deadline: Instant::now() + options.expires_in, stop };
    if moment.decides() && !options.record_only {
        return hook.decide(moment).await;
    }
    timeout(RECORDING_TIME, hook.record(moment))
        .await
        .map_err(|_| hook.timed_out())?
        .map(|()| Verdict::Silent)
}

impl Hook<'_> {
    /// Returns the last event's result.
    async fn append(&self, events: impl IntoIterator<Item = Data>) -> Result<AppendResult> {
        let mut reply =
            self.api.append(AppendRequest::new(&self.session, events.into_iter().map(NewEvent::new))).await?;
        reply.results.pop().ok_or_else(|| Error::new(Reason::Internal, "the ledger's reply is empty"))
    }

    /// For before a call, since the hook may have missed the session's first prompt.
    fn naming_requester(&self) -> Option<Data> {
        Some(
            SessionConfigured { requester: Some(self.options.requester.clone()?), ..Default::default() }
                .into(),
        )
    }

    fn timed_out(&self) -> Error {
        Error::new(Reason::Unavailable, format!("the ledger at {} gave no answer in time", self.api.server()))
    }
}
