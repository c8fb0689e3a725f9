//! `session/request_permission`: a gated call in the ledger, or a policy's decision.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::{
    self as acp, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use interlog_core::model::{
    Action, Answer, Json, OptionKind, Part, PartState, PermissionOption, Result, ToolClaimed, ToolStarted,
};
use interlog_core::oversight::PERMISSION_POLICY;
use serde::Deserialize;
use tokio::time::Instant;

use super::Permissions;
use super::calls::{Call, Calls, Mention};
use super::facts::Facts;
use super::journal::Journal;
use super::thread::Thread;

const NO_ALLOW_ONCE: &str = "the agent offers no way to allow this call only once";

type Object = BTreeMap<String, Json>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    tool_call: Facts,
    options: Vec<Json>,
}

/// A request whose call waits in the ledger.
pub(super) struct Gate {
    options: Options,
    /// The input that the request itself gave.
    requested: Option<Json>,
    /// The call as it was when the person was asked.
    shown: Facts,
    /// What allows the call, from its claim until the agent hears.
    claimed: Option<PermissionOption>,
}

/// What becomes of a request at first.
pub(super) enum Opened {
    Waits(u64, Box<Gate>),
    Decided(RequestPermissionResponse),
}

impl Request {
    pub async fn open(self, thread: &mut Thread, permissions: Permissions) -> Result<Opened> {
        thread.end_text();
        let (options, requested) = (Options::read(&self.options), self.tool_call.input().cloned());
        let Some(call) = thread.calls.note(self.tool_call, Mention::Permission, Instant::now()) else {
            return Ok(Opened::Decided(cancelled()));
        };
        let policy = match permissions {
            Permissions::Ask => {
                let mut gate = Gate { options, requested, shown: Facts::default(), claimed: None };
                let part = gate.ask(&mut thread.journal, &thread.agent, call).await?;
                return Ok(part.map_or(Opened::Decided(cancelled()), |part| Opened::Waits(part, gate.into())));
            }
            Permissions::Allow => "allow",
            Permissions::Reject => "reject",
        };
        let allowed = match options.of_kind(OptionKind::AllowOnce) {
            _ if thread.cancelled => Err(("the turn was cancelled", cancelled())),
            _ if permissions == Permissions::Reject => {
                Err(("rejected by the policy `--permissions reject`", options.rejection()))
            }
            option => option.ok_or((NO_ALLOW_ONCE, cancelled())),
        };
        let mut started = call.start(&thread.agent);
        started.attributes.insert(PERMISSION_POLICY.into(), policy.into());
        let part = thread.journal.append(started).await?.map(|started| started.seq);
        call.decided(part.filter(|_| allowed.is_ok()));
        Ok(Opened::Decided(match (part, allowed) {
            (Some(_), Ok(option)) => selected(option),
            (None, Ok(_)) => cancelled(),
            (Some(part), Err((why, reply))) => {
                thread.skip(part, &format!("{why}. No person was asked")).await?;
                reply
            }
            (None, Err((_, reply))) => reply,
        }))
    }
}

impl Gate {
    /// Opens a part for the call as it is now known. None if the ledger refuses it.
    async fn ask(&mut self, journal: &mut Journal, agent: &str, call: &mut Call) -> Result<Option<u64>> {
        let started = call.start(agent);
        // ACP's reply cannot carry arguments, so the schema admits no edit.
        let args = started.args.as_ref().map_or("{}", Json::as_str);
        let schema =
            format!(r#"{{"description":"An ACP agent cannot take edited arguments.","const":{args}}}"#);
        let gated = ToolStarted {
            require_confirmation: true,
            input_schema: schema.parse().ok(),
            options: self.options.0.clone(),
            render: call.render(self.requested.as_ref()),
            ..started
        };
        (self.shown, self.claimed) = (call.facts.clone(), None);
        let part = journal.append(gated).await?.map(|opened| opened.seq);
        call.asked(part);
        Ok(part)
    }

    pub fn is_outdated(&self, calls: &Calls, part: u64) -> bool {
        calls.waiting_on(part).is_some_and(|call| call.facts.goes_beyond(&self.shown))
    }

    /// Opens a part in place of this one, which has been retracted.
    pub async fn reopen(&mut self, thread: &mut Thread, part: u64) -> Result<Option<u64>> {
        let Some(call) = thread.calls.release(part) else { return Ok(None) };
        self.ask(&mut thread.journal, &thread.agent, call).await
    }

    /// The request's params with the call as the ledger shows it, so that an answer means the same in both places.
    pub fn for_editor(&self, params: &Json) -> Object {
        let object =
            |json: Option<&Json>| json.and_then(|json| json.read::<Object>().ok()).unwrap_or_default();
        let mut params = object(Some(params));
        let mut call = object(params.get("toolCall"));
        let shown = object(Json::of(&self.shown).ok().as_ref());
        call.extend(shown.into_iter().filter(|(_, value)| !value.is_null()));
        params.extend(Json::of(&call).map(|call| ("toolCall".to_owned(), call)));
        params
    }

    pub const fn is_claimed(&self) -> bool {
        self.claimed.is_some()
    }

    /// Claims an approved part, or else withdraws it. True if this has just made the claim.
    pub async fn claim(&mut self, thread: &mut Thread, part: &Part) -> Result<bool> {
        if self.is_claimed()
            || part.state != Some(PartState::Approved)
            || self.is_outdated(&thread.calls, part.part)
        {
            return Ok(false);
        }
        // The agent would remember `allow_always`, so an approval that was given once is never carried by it.
        let chosen =
            part.chosen_option().filter(|option| option.kind == OptionKind::AllowOnce || part.standing);
        let Some(option) = chosen.or_else(|| self.options.of_kind(OptionKind::AllowOnce)) else {
            thread.journal.warn_dropped(part.part, NO_ALLOW_ONCE);
            return thread.journal.withdraw(part.part, NO_ALLOW_ONCE).await.map(|_| false);
        };
        // Naming what the agent will really run makes the ledger refuse if anything else was approved.
        let (args, worker) = (self.shown.args(), Some(thread.agent.clone()));
        let claim = ToolClaimed { part: Some(part.part), args, worker, ..ToolClaimed::default() };
        if thread.journal.append(claim).await?.is_some_and(|claimed| claimed.may_run) {
            self.claimed = Some(option.clone());
        } else {
            thread.journal.withdraw(part.part, "the bridge could not claim the call").await?;
        }
        Ok(self.is_claimed())
    }

    /// The agent's reply once the part waits no longer. Only a claim allows, and only a person's decline rejects.
    pub fn close(&self, calls: &mut Calls, part: &Part) -> RequestPermissionResponse {
        calls.decided(part.part, self.is_claimed(), Instant::now());
        match (&self.claimed, part.state) {
            (Some(option), _) => selected(option),
            (None, Some(PartState::Declined)) => {
                let chosen = part.chosen_option().filter(|option| !option.kind.allows());
                chosen.map_or_else(|| self.options.rejection(), selected)
            }
            (None, _) => cancelled(),
        }
    }
}

/// The editor's reply as a person's answer.
pub(super) fn answer(part: &Part, reply: &Json) -> Option<Answer> {
    match reply.read::<RequestPermissionResponse>().ok()?.outcome {
        RequestPermissionOutcome::Selected(selected) => {
            let option = part.options.iter().find(|option| *option.id == *selected.option_id.0)?;
            Some(
                part.answer(
                    if option.kind.allows() { Action::Accept } else { Action::Decline },
                    Some(option),
                ),
            )
        }
        RequestPermissionOutcome::Cancelled => Some(part.answer(Action::Cancel, None)),
        _ => None,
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
