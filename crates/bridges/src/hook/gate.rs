//! Before a call: open it, wait for people if it is held, and claim it.

use std::time::Duration;

use interlog_core::LEDGER_ACTOR;
use interlog_core::model::{
    AppendRequest, AppendResult, Data, Error, Json, NewEvent, Part, PartClosed, PartState, Reason, Result,
    ToolEnded, ToolStarted, TurnStarted,
};
use tokio::time::{Instant, timeout, timeout_at};

use super::verdict::misfit;
use super::{Agent, Hook, Moment, Verdict};
use crate::globs::matches;

/// Claude Code's tools that ask its user.
pub(super) const QUESTIONS: &str = "AskUserQuestion";
pub(super) const PLAN: &str = "ExitPlanMode";

/// How long the ledger may take to open a call.
const OPENING_TIME: Duration = Duration::from_secs(15);
/// How long it may take past the deadline, to say that a part has expired or to withdraw it.
const GRACE: Duration = Duration::from_secs(1);

impl Hook<'_> {
    pub(super) async fn decide(&self, moment: Moment) -> Result<Verdict> {
        let (tool, is_prompt) = (self.input.tool()?, moment == Moment::Permission);
        let asks_user = self.agent == Agent::Claude && [QUESTIONS, PLAN].contains(&tool);
        let is_gated = is_prompt
            || asks_user && self.options.prompts
            || self.options.confirm.iter().any(|glob| matches(glob, tool));
        if is_gated && asks_user && tool == QUESTIONS {
            return self.ask(is_prompt).await;
        }
        let (expires_in_ms, obey_policy) = (Some(self.millis_left()), true);
        let call = ToolStarted { require_confirmation: is_gated, obey_policy, expires_in_ms, ..self.call()? };
        let opened = self.open(is_prompt, |call_id| ToolStarted { call_id, ..call }.into()).await?;
        if opened.may_run {
            return Ok(Verdict::Silent);
        }
        let part = self.settled(&opened).await?;
        if part.state != Some(PartState::Approved) {
            return Ok(Verdict::Deny(
                part.error.unwrap_or_else(|| "This call was not approved, so it was not run.".into()),
            ));
        }
        timeout_at(self.deadline + 2 * GRACE, self.claim(part, moment)).await.map_err(|_| self.timed_out())?
    }

    /// Opens a part with the call's id. A permission prompt's takes the place of the call as it was first recorded.
    pub(super) async fn open(
        &self,
        is_prompt: bool,
        opening: impl FnOnce(String) -> Data,
    ) -> Result<AppendResult> {
        let opened = async {
            let recorded = if is_prompt { self.running_call().await? } else { None };
            let (call_id, skip) = match recorded {
                Some(call) => {
                    let error = Some("The agent asked for permission first; see the next call.".to_owned());
                    (
                        call.call_id,
                        Some(
                            ToolEnded { skipped: true, error, part: Some(call.part), ..self.ending() }.into(),
                        ),
                    )
                }
                None => (self.call_id(), None),
            };
            let opening = opening(call_id);
            let opened =
                self.append(self.naming_requester().into_iter().chain(skip).chain([opening.clone()])).await?;
            if opened.state != Some(PartState::Withdrawn) {
                return Ok(opened);
            }
            // The agent has gone on after its reply, with no prompt. Another of its calls may start the turn first.
            let turn = AppendRequest::new(&self.session, [NewEvent::new(TurnStarted::default())]);
            self.api.append(AppendRequest { turn: Some(opened.turn), ..turn }).await.ok();
            self.append([opening]).await
        };
        timeout_at((self.deadline + GRACE).min(Instant::now() + OPENING_TIME), opened)
            .await
            .map_err(|_| self.timed_out())?
    }

    /// The part once nobody can answer it any more. If the hook cannot wait that long, it withdraws it.
    pub(super) async fn settled(&self, opened: &AppendResult) -> Result<Part> {
        let part = opened.part.ok_or_else(|| Error::new(Reason::Internal, "the ledger opened no part"))?;
        let waiting = async { self.api.settled(&self.api.part(&self.session, part).await?).await };
        let fault = match self.stop.run_until_cancelled(timeout_at(self.deadline + GRACE, waiting)).await {
            Some(Ok(Ok(settled))) => return Ok(settled),
            Some(Ok(Err(error))) => error,
            Some(Err(_)) => self.timed_out(),
            None => Error::new(Reason::Unavailable, "the hook was stopped while it waited"),
        };
        self.withdraw(part, "the agent no longer waits for it").await;
        Err(fault)
    }

    /// If this fails, the part's deadline does the same.
    pub(super) async fn withdraw(&self, part: u64, reason: &str) {
        let closure =
            PartClosed { reason: Some(reason.to_owned()), ..PartClosed::new(part, PartState::Withdrawn) };
        timeout(GRACE, self.append([closure.into()])).await.ok();
    }

    pub(super) fn millis_left(&self) -> u64 {
        self.deadline
            .saturating_duration_since(Instant::now())
            .as_millis()
            .try_into()
            .unwrap_or(u64::MAX)
            .max(1)
    }

    async fn claim(&self, part: Part, moment: Moment) -> Result<Verdict> {
        let (asked, edit) = (self.input.args()?, part.approved_args.as_ref().filter(|_| part.edited));
        if let Some((edit, cause)) =
            edit.and_then(|edit| Some((edit, misfit(self.agent, moment, asked, edit)?)))
        {
            self.withdraw(part.part, cause).await;
            return Ok(Verdict::Deny(format!(
                "A person approved this call only with other arguments, and it was not run, since {cause}. \
                 Their arguments: {edit}"
            )));
        }
        if !self.api.claim(&part, self.agent.as_str()).await? {
            let cause = self.api.refresh(&part).await?.error;
            return Ok(Verdict::Deny(
                cause.unwrap_or_else(|| "Its approval no longer holds, so it was not run.".into()),
            ));
        }
        // A rule only says that no person need be asked here. It must not answer the agent's own prompt.
        if part.approved_by.as_deref() == Some(LEDGER_ACTOR) {
            return Ok(Verdict::Silent);
        }
        // A plan counts as answered only if its input comes back.
        let is_plan = self.agent == Agent::Claude && part.tool.as_deref() == Some(PLAN);
        Ok(Verdict::Allow { args: edit.or(is_plan.then_some(asked)).cloned(), note: note(&part, edit) })
    }
}

fn note(part: &Part, edit: Option<&Json>) -> Option<String> {
    let edited =
        edit.map(|edit| format!("A person edited this call before approving it. It runs with: {edit}"));
    let said = part.reason.as_ref().map(|words| format!("The person who approved it said: {words}"));
    edited.into_iter().chain(said).reduce(|one, other| format!("{one}\n{other}"))
}
