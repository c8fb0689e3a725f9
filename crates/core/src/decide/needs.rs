//! What must be fetched or worked out for a batch before it can be decided.

use std::sync::Arc;

use super::reference;
use crate::access::Owners;
use crate::admit::{Admitted, HeldCall};
use crate::approval::Gate;
use crate::model::{Data, PartState, Settings};
use crate::policy::{Effort, Policy};
use crate::{Batch, Projection, Session};

/// Something that a batch needs, and that is not to be done with its session locked.
#[non_exhaustive]
pub enum Need {
    /// Which of these owns this session, for [`Batch::note_owner`].
    Owner(String, Owners),
    /// The requester of this session, or else of the nearest above it, for [`Batch::inherit`].
    Requester(String),
    /// [`Batch::judge_new_calls`] with these settings, which is costly.
    NewCalls(Arc<Settings>),
    /// [`Batch::judge_held_call`] with this call, which is then read from the log.
    HeldCall(Projection<HeldCall>),
}

impl Session {
    /// Judges what it quickly can, and says what else is needed. Once that is nothing, the batch can be decided.
    pub fn prepare(&self, batch: &mut Batch) -> Option<Need> {
        if let Some(need) = self.owner_to_ask(batch) {
            return Some(need);
        }
        if let Some(parent) = self.parent_to_ask(batch) {
            return Some(Need::Requester(parent.to_owned()));
        }
        let (policy, settings) = (batch.policy.clone()?, &self.head.settings);
        if !batch
            .judged_with
            .as_ref()
            .is_some_and(|judged| Arc::ptr_eq(judged, settings) || judged == settings)
            && batch.try_new_calls(settings, Effort::QUICK, false).is_err()
        {
            return Some(Need::NewCalls(settings.clone()));
        }
        let unjudged = |event: &Admitted| self.call_to_judge(event, &policy);
        let part = batch.events.iter().find_map(unjudged)?;
        let events = (0..).zip(&batch.events).filter(|(_, event)| unjudged(event) == Some(part));
        Some(Need::HeldCall(self.project_held_call(part, events.map(|(index, _)| index).collect())))
    }

    /// A parent may learn its requester after its subagent has begun, so it is asked again where that matters.
    fn parent_to_ask<'a>(&'a self, batch: &'a Batch) -> Option<&'a str> {
        let parent = batch.new_parent().or(self.settings().parent.as_deref())?;
        let is_missed = || {
            self.settings().requester.is_none()
                && batch.policy.as_deref().is_some_and(Policy::needs_requester)
        };
        let depends = |event: &Admitted| match &event.data {
            Data::SessionConfigured(change) => change.parent.is_some() || change.requester.is_some(),
            Data::ToolStarted(_) => is_missed(),
            _ => false,
        };
        (batch.inherited.as_ref().is_none_or(|known| known.parent != parent)
            && batch.events.iter().any(depends))
        .then_some(parent)
    }

    /// The held call that this event edits, or claims under another policy than judged it, unless that is judged.
    fn call_to_judge(&self, event: &Admitted, policy: &Policy) -> Option<u64> {
        let Data::Answer(answer) = &event.data else {
            let (part, gate) = self.claimed_anew(event, policy)?;
            let basis = event.judged.as_ref().and_then(|judged| judged.basis);
            return (basis != Some((part, gate.current_args().exact))).then_some(part);
        };
        let is_due =
            event.edit().is_some() && event.judged.is_none() && self.gates.get(answer.part).is_some();
        (is_due && self.state_of(answer.part) == Some(PartState::Pending)).then_some(answer.part)
    }

    /// The held call that this event claims, itself or by implication, if the policy has changed since it was judged.
    pub(super) fn claimed_anew(&self, event: &Admitted, policy: &Policy) -> Option<(u64, &Gate)> {
        let (call_id, part) = match &event.data {
            Data::ToolClaimed(claim) => (&claim.call_id, claim.part),
            Data::ToolEnded(end) if !end.skipped && self.held_parts() > 0 => (&end.call_id, end.part),
            _ => return None,
        };
        let part = reference::call(self, call_id.as_deref(), part)
            .ok()
            .filter(|part| part.is(PartState::is_held))?;
        self.gates
            .get(part.number)
            .filter(|gate| gate.judged_under != Some(policy.digest()))
            .map(|gate| (part.number, gate))
    }

    fn project_held_call(&self, part: u64, events: Vec<usize>) -> Projection<HeldCall> {
        let (configured, edited) =
            (self.configured_at(part), self.gates.get(part).and_then(|gate| gate.edit).map(|edit| edit.seq));
        Projection::new([part].into_iter().chain(configured).chain(edited).collect(), move |stored| {
            let settings = configured
                .map_or(Some(Settings::default()), |seq| stored.get(seq)?.ruling().settings.clone())?;
            let edit = match edited.map(|seq| stored.get(seq).map(|event| &event.data)) {
                Some(Some(Data::Answer(answer))) => answer.content.clone(),
                Some(_) => return None,
                None => None,
            };
            Some(HeldCall { opening: stored.get(part)?.clone(), settings, edit, events })
        })
    }
}
