//! Evaluating the policy for a batch, ahead of the decision. The decision reads the results, and evaluates nothing.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Admitted, Batch, Finding, warnings};
use crate::digest::{ArgsPrint, Digest};
use crate::model::{Action, Data, Error, Event, Json, Reason, Result, Settings, ToolStarted};
use crate::policy::{Call, Effort, Exhausted, Match, Policy};

/// What the policy says of the call that an event opens, edits or claims.
#[derive(Debug, Clone, Default)]
pub(crate) struct Judged {
    pub rule: Option<Match>,
    /// The policy's hash, unless the call takes no approval.
    pub under: Option<String>,
    /// For a claim: the part and the arguments that were judged.
    pub basis: Option<(u64, Digest)>,
    /// For a new call: it has run, or runs, whatever the ledger says.
    pub is_past_stopping: bool,
}

impl Judged {
    /// Whether the policy has this new call wait for people.
    pub fn holds(&self, call: &ToolStarted) -> bool {
        call.obeys_policy()
            && !self.is_past_stopping
            && self.rule.as_ref().is_some_and(|it| it.judgement.asks())
    }
}

/// The requester of a session's parent, or of the nearest one above it that has any.
#[derive(Debug, Clone)]
pub(crate) struct Inherited {
    pub parent: String,
    pub requester: Option<String>,
}

impl Inherited {
    /// For a session with these settings.
    pub fn requester_for<'a>(inherited: Option<&'a Self>, settings: &Settings) -> Option<&'a str> {
        inherited.filter(|it| Some(&it.parent) == settings.parent.as_ref())?.requester.as_deref()
    }
}

/// A call that is held, with the values that it was opened with.
#[derive(Debug, Clone)]
pub struct HeldCall {
    pub(crate) opening: Event,
    pub(crate) settings: Settings,
    /// What people have put in place of its arguments.
    pub(crate) edit: Option<Json>,
    /// The indices in the batch of the events that wait for its judgement.
    pub(crate) events: Vec<usize>,
}

impl Batch {
    /// Puts the batch under the policy that is in force.
    pub fn set_policy(&mut self, policy: Option<&Arc<Policy>>) {
        if self.policy.as_ref().map(Arc::as_ptr) != policy.map(Arc::as_ptr) {
            self.policy = policy.cloned();
            self.forget_judgements();
        }
    }

    /// Meets [`Need::Requester`](crate::Need::Requester).
    pub fn inherit(&mut self, parent: String, requester: Option<String>) {
        self.inherited = Some(Inherited { parent, requester });
        self.forget_judgements();
    }

    /// Meets [`Need::NewCalls`](crate::Need::NewCalls).
    pub fn judge_new_calls(&mut self, settings: Arc<Settings>) -> Result<()> {
        self.try_new_calls(&settings, Effort::FULL, true).map_err(too_much_work)
    }

    /// Meets [`Need::HeldCall`](crate::Need::HeldCall).
    pub fn judge_held_call(&mut self, held: &HeldCall) -> Result<()> {
        let Some(policy) = &self.policy else { return Ok(()) };
        let mut effort = Effort::FULL;
        for (_, event) in self.events.iter_mut().enumerate().filter(|(index, _)| held.events.contains(index))
        {
            let edit = event.edit().or(held.edit.as_ref());
            let judged = judge_again(policy, &held.opening, &held.settings, edit, &mut effort);
            event.judged = Some(Box::new(judged.map_err(too_much_work)?));
        }
        Ok(())
    }

    /// Judges the calls that it opens, each with the settings that it will find.
    pub(crate) fn try_new_calls(
        &mut self,
        settings: &Arc<Settings>,
        mut effort: Effort,
        checks_schemas: bool,
    ) -> Result<(), Exhausted> {
        let Some(policy) = &self.policy else { return Ok(()) };
        let (mut changed, mut schemas) = (None, None);
        for Admitted { data, judged, finding, .. } in &mut self.events {
            let current: &Settings = changed.as_ref().unwrap_or(settings);
            let call = match &*data {
                Data::SessionConfigured(change) => {
                    changed = Some(current.changed_by(change));
                    continue;
                }
                Data::ToolStarted(call) if !call.client => call,
                _ => continue,
            };
            let seen = Call::new(call, &self.actor, &self.session, current);
            let requester = seen.requester.or(Inherited::requester_for(self.inherited.as_ref(), current));
            let rule = policy.judge(&Call { requester, ..seen }, &mut effort)?;
            let is_asked = call.obey_policy && rule.as_ref().is_some_and(|it| it.judgement.asks());
            if is_asked && !call.require_confirmation {
                if call.input_schema.is_some() && !checks_schemas {
                    return Err(Exhausted);
                }
                *finding = Finding::Warnings(warnings::of(call, &mut schemas));
            }
            let under = (is_asked || call.require_confirmation).then(|| policy.hash().to_owned());
            *judged = (rule.is_some() || under.is_some())
                .then(|| Box::new(Judged { rule, under, ..Judged::default() }));
        }
        self.mark_past_stopping();
        self.judged_with = Some(settings.clone());
        Ok(())
    }

    pub(super) fn forget_judgements(&mut self) {
        self.judged_with = None;
        self.events.iter_mut().for_each(|event| event.judged = None);
    }

    /// A call that ends in its own batch has not waited for the ledger. The decision checks that it does end there.
    fn mark_past_stopping(&mut self) {
        let (mut ended, mut has_end, mut has_answer) = (HashSet::new(), false, false);
        for Admitted { data, judged, .. } in self.events.iter_mut().rev() {
            match (&*data, judged) {
                (Data::Answer(_), _) => has_answer = true,
                (Data::ToolEnded(end), _) => {
                    has_end = true;
                    ended.extend(&end.call_id);
                }
                (Data::ToolStarted(call), Some(judged)) if !call.require_confirmation => {
                    let ends =
                        if call.obey_policy { !has_answer && ended.contains(&call.call_id) } else { has_end };
                    judged.is_past_stopping = call.observed || ends;
                }
                _ => {}
            }
        }
    }
}

impl Admitted {
    /// The arguments that it accepts, if it names any.
    pub fn edit(&self) -> Option<&Json> {
        let Data::Answer(answer) = &self.data else { return None };
        answer.content.as_ref().filter(|_| answer.action == Action::Accept)
    }
}

/// For an edit of a call that its own batch has opened, which only an admin can send.
pub(crate) fn judge_edit(
    policy: &Policy,
    opening: &Event,
    settings: &Settings,
    edit: Option<&Json>,
) -> Result<Judged> {
    judge_again(policy, opening, settings, edit, &mut { Effort::QUICK }).map_err(too_much_work)
}

fn judge_again(
    policy: &Policy,
    opening: &Event,
    settings: &Settings,
    edit: Option<&Json>,
    effort: &mut Effort,
) -> Result<Judged, Exhausted> {
    let Data::ToolStarted(call) = &opening.data else { return Ok(Judged::default()) };
    let sent = Call::new(call, &opening.actor, &opening.session, settings);
    // One that was inherited late is in the judgement alone.
    let requester = sent.requester.or_else(|| opening.ruling().policy.as_ref()?.requester.as_deref());
    let args = edit.or(sent.args);
    let rule =
        policy.judge(&Call { args, requester, ..sent }, effort)?.map(|rule| rule.opened_at(opening.time));
    let basis = Some((opening.seq, ArgsPrint::of(args).exact));
    Ok(Judged { rule, under: Some(policy.hash().to_owned()), basis, is_past_stopping: false })
}

fn too_much_work(_: Exhausted) -> Error {
    Error::field(
        Reason::TooLarge,
        "events",
        "are too much work for the policy in one batch; send fewer at once",
    )
}
