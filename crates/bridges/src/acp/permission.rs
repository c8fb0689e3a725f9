//! `session/request_permission`: a gated call in the ledger, or the decision of its policy or of the bridge's setting.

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
const NOT_WHOLE: &str = "the request has no input or two different ones, so a policy cannot judge it whole";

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
    /// A call whose input no rule could see whole is not asked about.
    must_be_whole: bool,
    /// `options` are all that may be offered, though the agent may have given more.
    is_narrowed: bool,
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
    pub async fn open(
        self,
        thread: &mut Thread,
        permissions: Permissions,
        must_be_whole: bool,
    ) -> Result<Opened> {
        thread.end_text();
        let (options, requested) = (Options::read(&self.options), self.tool_call.input().cloned());
        let Thread { journal, calls, agent, .. } = thread;
        let Some(call) = calls.note(self.tool_call, Mention::Permission, Instant::now()) else {
            return Ok(Opened::Decided(cancelled()));
        };
        let is_whole = call.is_whole(requested.as_ref());
        let mut gate = Gate {
            options,
            requested,
            must_be_whole,
            is_narrowed: false,
            shown: Facts::default(),
            claimed: None,
        };
        let rejection = match permissions {
            Permissions::Reject => Some("rejected by the policy `--permissions reject`"),
            _ if must_be_whole && !is_whole => Some(NOT_WHOLE),
            // A rule might stop the input that it cannot see, so the bridge does not allow that by itself.
            Permissions::Allow if is_whole || !journal.expects_policy => None,
            Permissions::Allow | Permissions::Ask => {
                let part = gate.ask(journal, agent, call).await?;
                return Ok(part.map_or(Opened::Decided(cancelled()), |part| Opened::Waits(part, gate.into())));
            }
        };
        let mut started = if journal.expects_policy && rejection.is_none() {
            gate.start(agent, call)
        } else {
            gate.shown = call.facts.clone();
            ToolStarted { obey_policy: true, ..call.start(agent) }
        };
        let setting = if rejection.is_some() { "reject" } else { "allow" };
        started.attributes.insert(PERMISSION_POLICY.into(), setting.into());
        let opened = journal.append(started).await?;
        let is_stopped = opened.as_ref().is_some_and(|opened| opened.state != Some(PartState::Running));
        let part = opened.map(|opened| opened.seq);
        if let Some(part) = part.filter(|_| is_stopped && rejection.is_none()) {
            call.asked(Some(part));
            return Ok(Opened::Waits(part, gate.into()));
        }
        // This may be the first that the bridge hears of a policy.
        let rejection = rejection.or((journal.expects_policy && !is_whole).then_some(NOT_WHOLE));
        let allowed = match (rejection, gate.options.of_kind(OptionKind::AllowOnce)) {
            _ if thread.cancelled => Err(("the turn was cancelled", cancelled())),
            (Some(why), _) => Err((why, gate.options.rejection())),
            (None, option) => option.ok_or((NO_ALLOW_ONCE, cancelled())),
        };
        call.decided(part.filter(|_| allowed.is_ok()));
        Ok(Opened::Decided(match (part, allowed) {
            (Some(_), Ok(option)) => selected(option),
            (None, Ok(_)) => cancelled(),
            (Some(part), Err((why, reply))) => {
                if why == NOT_WHOLE {
                    journal.warn_of(part, &format!("was rejected: {why}"));
                }
                let why = format!("{why}. No person was asked");
                if is_stopped {
                    journal.withdraw(part, &why).await?;
                } else {
                    thread.skip(part, &why).await?;
                }
                reply
            }
            (None, Err((_, reply))) => reply,
        }))
    }
}

impl Gate {
    /// The start of a part that may wait for a person, for the call as it is now known.
    fn start(&mut self, agent: &str, call: &mut Call) -> ToolStarted {
        let started = call.start(agent);
        // ACP's reply cannot carry arguments, so the schema admits no edit.
        let args = started.args.as_ref().map_or("{}", Json::as_str);
        let schema =
            format!(r#"{{"description":"An ACP agent cannot take edited arguments.","const":{args}}}"#);
        (self.shown, self.claimed) = (call.facts.clone(), None);
        let (input_schema, render) = (schema.parse().ok(), call.render(self.requested.as_ref()));
        ToolStarted { obey_policy: true, input_schema, render, ..started }
    }

    /// Opens such a part, gated. None if the ledger refuses it.
    async fn ask(&mut self, journal: &mut Journal, agent: &str, call: &mut Call) -> Result<Option<u64>> {
        self.narrow(journal);
        let options = self.options.0.clone();
        let gated = ToolStarted { require_confirmation: true, options, ..self.start(agent, call) };
        let part = journal.append(gated).await?.map(|opened| opened.seq);
        call.asked(part);
        Ok(part)
    }

    /// An agent that is allowed always stops asking, also about calls that a rule would stop. So under a policy
    /// that is no option, whichever rule this call has.
    pub fn narrow(&mut self, journal: &Journal) {
        if journal.expects_policy {
            self.options.0.retain(|option| option.kind != OptionKind::AllowAlways);
            self.is_narrowed = true;
        }
    }

    pub fn is_outdated(&self, calls: &Calls, part: u64) -> bool {
        calls.waiting_on(part).is_some_and(|call| call.facts.goes_beyond(&self.shown))
    }

    /// Opens a part in place of this one, which has been retracted.
    pub async fn reopen(&mut self, thread: &mut Thread, part: u64) -> Result<Option<u64>> {
        let Some(call) = thread.calls.release(part) else { return Ok(None) };
        if self.must_be_whole && !call.is_whole(self.requested.as_ref()) {
            call.asked(None);
            thread.journal.warn_of(part, &format!("is not asked again: {NOT_WHOLE}"));
            return Ok(None);
        }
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
        if self.is_narrowed {
            let mut offered: Vec<Json> =
                params.get("options").and_then(|all| all.read().ok()).unwrap_or_default();
            offered.retain(|option| Options::one(option).is_some_and(|it| self.options.0.contains(&it)));
            params.extend(Json::of(&offered).map(|offered| ("options".to_owned(), offered)));
        }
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
        self.narrow(&thread.journal);
        if self.options.allowing(part).is_none() {
            thread.journal.warn_dropped(part.part, NO_ALLOW_ONCE);
            return thread.journal.withdraw(part.part, NO_ALLOW_ONCE).await.map(|_| false);
        }
        // Naming what the agent will really run makes the ledger refuse if anything else was approved.
        let (args, worker) = (self.shown.args(), Some(thread.agent.clone()));
        let claim = ToolClaimed { part: Some(part.part), args, worker, ..ToolClaimed::default() };
        if thread.journal.append(claim).await?.is_some_and(|claimed| claimed.may_run) {
            // The claim's reply may be the first to show a policy.
            self.narrow(&thread.journal);
            self.claimed = self.options.allowing(part).cloned();
            if !self.is_claimed() {
                thread.skip(part.part, NO_ALLOW_ONCE).await?;
            }
        } else {
            thread.journal.withdraw(part.part, "the bridge could not claim the call").await?;
        }
        Ok(self.is_claimed())
    }

    /// The agent's reply once the part waits no longer. Only a claim allows, and only a decline or a denial rejects.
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

    /// The editor's reply as a person's answer.
    pub fn answer(&self, part: &Part, reply: &Json) -> Option<Answer> {
        match reply.read::<RequestPermissionResponse>().ok()?.outcome {
            RequestPermissionOutcome::Selected(selected) => {
                let option = self.options.0.iter().find(|option| *option.id == *selected.option_id.0)?;
                let action = if option.kind.allows() { Action::Accept } else { Action::Decline };
                // A part that only the policy holds has no options.
                Some(part.answer(action, part.options.iter().find(|known| known.id == option.id)))
            }
            RequestPermissionOutcome::Cancelled => Some(part.answer(Action::Cancel, None)),
            _ => None,
        }
    }
}

struct Options(Vec<PermissionOption>);

impl Options {
    fn read(options: &[Json]) -> Self {
        Self(options.iter().filter_map(Self::one).collect())
    }

    /// An option whose meaning is unknown is not offered.
    fn one(option: &Json) -> Option<PermissionOption> {
        let option: acp::PermissionOption = option.read().ok()?;
        let kind = match option.kind {
            PermissionOptionKind::AllowOnce => OptionKind::AllowOnce,
            PermissionOptionKind::AllowAlways => OptionKind::AllowAlways,
            PermissionOptionKind::RejectOnce => OptionKind::RejectOnce,
            PermissionOptionKind::RejectAlways => OptionKind::RejectAlways,
            _ => return None,
        };
        Some(PermissionOption { id: option.option_id.to_string(), name: option.name, kind })
    }

    /// The agent would remember `allow_always`, so an approval that was given once is never carried by it.
    fn allowing(&self, approved: &Part) -> Option<&PermissionOption> {
        let chosen = self.0.iter().find(|option| Some(&option.id) == approved.option.as_ref());
        let chosen = chosen.filter(|option| option.kind == OptionKind::AllowOnce || approved.standing);
        chosen.or_else(|| self.of_kind(OptionKind::AllowOnce))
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
