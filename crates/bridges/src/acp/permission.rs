//! `session/request_permission`: a gated call in the ledger, or a policy's decision.

use agent_client_protocol_schema::v1::{
    self as acp, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use interlog_core::model::{
    Action, Answer, Json, OptionKind, Part, PartState, PermissionOption, Result, ToolClaimed, ToolEnded,
    ToolStarted,
};
use interlog_core::oversight::PERMISSION_POLICY;
use serde::Deserialize;
use tokio::time::Instant;

use super::Permissions;
use super::calls::{Mention, Stage};
use super::thread::Thread;
use super::update::Facts;

const NO_ALLOW_ONCE: &str = "the agent offers no way to allow this call only once";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    tool_call: Facts,
    options: Vec<Json>,
}

/// A request whose call waits in the ledger.
pub(super) struct Gate {
    options: Options,
    args: Option<Json>,
    /// The call as it was when the person was asked.
    shown: Box<Facts>,
}

/// What becomes of a request at first.
pub(super) enum Opened {
    Waits(u64, Gate),
    Decided(RequestPermissionResponse),
}

impl Request {
    pub async fn open(self, thread: &mut Thread, permissions: Permissions) -> Result<Opened> {
        thread.end_text();
        let options = Options::read(&self.options);
        let Some(call) = thread.calls.note(self.tool_call, Mention::Permission, Instant::now()) else {
            return Ok(Opened::Decided(cancelled()));
        };
        let mut started = call.facts.to_start(&thread.agent);
        let policy = match permissions {
            Permissions::Ask => {
                let gate = Gate { args: started.args.clone(), options, shown: call.facts.clone().into() };
                let gated = ToolStarted { render: call.facts.to_render(), ..gate.around(started) };
                let Some(opened) = thread.journal.append(gated).await? else {
                    call.decided(None);
                    return Ok(Opened::Decided(gate.options.rejection()));
                };
                call.stage = Stage::Recorded;
                call.waiting.push(opened.seq);
                return Ok(Opened::Waits(opened.seq, gate));
            }
            Permissions::Allow => "allow",
            Permissions::Reject => "reject",
        };
        let allowed = match options.of_kind(OptionKind::AllowOnce) {
            _ if thread.cancelled => Err("the turn was cancelled".into()),
            _ if permissions == Permissions::Reject => {
                Err("rejected by the policy `--permissions reject`".into())
            }
            option => option.ok_or_else(|| format!("rejected by policy, since {NO_ALLOW_ONCE}")),
        };
        started.attributes.insert(PERMISSION_POLICY.into(), policy.into());
        let part = thread.journal.append(started).await?.map(|started| started.seq);
        call.decided(part.filter(|_| allowed.is_ok()));
        match (part, allowed) {
            (Some(_), Ok(option)) => return Ok(Opened::Decided(selected(option))),
            (Some(_), Err(why)) => {
                let error = Some(format!("Not run: {why}. No person was asked."));
                thread
                    .journal
                    .append(ToolEnded { part, skipped: true, error, ..ToolEnded::default() })
                    .await?;
            }
            (None, _) => {}
        }
        Ok(Opened::Decided(if thread.cancelled { cancelled() } else { options.rejection() }))
    }
}

impl Gate {
    /// ACP's reply cannot carry arguments, so the schema admits no edit.
    fn around(&self, call: ToolStarted) -> ToolStarted {
        let args = self.args.as_ref().map_or("{}", Json::as_str);
        let schema =
            format!(r#"{{"description":"An ACP agent cannot take edited arguments.","const":{args}}}"#);
        let options = self.options.0.clone();
        ToolStarted { require_confirmation: true, input_schema: schema.parse().ok(), options, ..call }
    }

    /// The agent's reply once the part waits no longer. It allows the call only if the claim succeeds.
    pub async fn close(&self, thread: &mut Thread, part: &Part) -> Result<RequestPermissionResponse> {
        let chosen = self.options.0.iter().find(|option| Some(&option.id) == part.option.as_ref());
        let allowed = match part.state {
            Some(PartState::Approved) => self.claim(thread, part.part, chosen).await?,
            _ => None,
        };
        thread.calls.decided(part.part, allowed.is_some(), Instant::now());
        Ok(allowed
            .or(chosen.filter(|option| !option.kind.allows()))
            .map_or_else(|| self.options.rejection(), selected))
    }

    async fn claim<'a>(
        &'a self,
        thread: &mut Thread,
        part: u64,
        chosen: Option<&'a PermissionOption>,
    ) -> Result<Option<&'a PermissionOption>> {
        let Some(option) = chosen.or_else(|| self.options.of_kind(OptionKind::AllowOnce)) else {
            return thread.journal.withdraw(part, NO_ALLOW_ONCE).await.map(|()| None);
        };
        if thread.calls.waiting_on(part).is_some_and(|call| call.facts.contradicts(&self.shown)) {
            return thread
                .journal
                .withdraw(part, "the agent changed the call's input while it waited")
                .await
                .map(|()| None);
        }
        // Naming what the agent will really run makes the ledger refuse if anything else was approved.
        let (args, worker) = (self.args.clone(), Some(thread.agent.clone()));
        let claim = ToolClaimed { part: Some(part), args, worker, ..ToolClaimed::default() };
        if thread.journal.append(claim).await?.is_some_and(|claimed| claimed.may_run) {
            return Ok(Some(option));
        }
        thread.journal.withdraw(part, "the bridge could not claim the call").await.map(|()| None)
    }

    /// The editor's reply as a person's answer.
    pub fn answer(&self, part: u64, reply: &Json) -> Option<Answer> {
        match reply.read::<RequestPermissionResponse>().ok()?.outcome {
            RequestPermissionOutcome::Selected(selected) => {
                let option = self.options.0.iter().find(|option| *option.id == *selected.option_id.0)?;
                let action = if option.kind.allows() { Action::Accept } else { Action::Decline };
                Some(Answer { option: Some(option.id.clone()), ..Answer::new(part, action) })
            }
            RequestPermissionOutcome::Cancelled => Some(Answer::new(part, Action::Cancel)),
            _ => None,
        }
    }
}

struct Options(Vec<PermissionOption>);

impl Options {
    /// An option whose meaning is unknown is not offered.
    fn read(options: &[Json]) -> Self {
        let known = |option: &Json| {
            let option: acp::PermissionOption = option.read().ok()?;
            let kind = match option.kind {
                PermissionOptionKind::AllowOnce => OptionKind::AllowOnce,
                PermissionOptionKind::AllowAlways => OptionKind::AllowAlways,
                PermissionOptionKind::RejectOnce => OptionKind::RejectOnce,
                PermissionOptionKind::RejectAlways => OptionKind::RejectAlways,
                _ => return None,
            };
            Some(PermissionOption { id: option.option_id.to_string(), name: option.name, kind })
        };
        Self(options.iter().filter_map(known).collect())
    }

    fn of_kind(&self, kind: OptionKind) -> Option<&PermissionOption> {
        self.0.iter().find(|option| option.kind == kind)
    }

    /// Only a person may choose an option that the agent will remember.
    fn rejection(&self) -> RequestPermissionResponse {
        self.of_kind(OptionKind::RejectOnce).map_or_else(cancelled, selected)
    }
}

fn selected(option: &PermissionOption) -> RequestPermissionResponse {
    let outcome = SelectedPermissionOutcome::new(option.id.clone());
    RequestPermissionResponse::new(RequestPermissionOutcome::Selected(outcome))
}

pub(super) fn cancelled() -> RequestPermissionResponse {
    RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)
}
