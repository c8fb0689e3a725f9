//! Commits of the ledger's own, which no batch asks for.

use std::collections::BTreeMap;

use super::batch::Commit;
use super::{Closure, Context, closing, recovery, running};
use crate::approval::Shortfall;
use crate::model::{Data, Event, PartState, SessionClosed, Time};
use crate::{Batch, Session};

impl Session {
    /// Closes the parts whose deadline has passed or whose root has ended, and the approved calls that may have run
    /// before a restore. Returns the events to store.
    pub fn sweep(&mut self, context: &Context) -> Vec<Event> {
        let is_late = |deadline| deadline <= context.now || self.head.time.is_far_ahead_of(context.now);
        let is_due = context.orphaned
            || self.head.earliest_deadline.is_some_and(is_late)
            || (self.restored.is_some() && self.head.approved > 0);
        if !is_due || self.head.has_unrecognized {
            return Vec::new();
        }
        let overdue = closing::overdue(self, context);
        let events = self.commit(context, |commit| commit.close(overdue));
        let held = self.open_parts().filter(|part| part.is(PartState::is_held));
        self.head.earliest_deadline =
            held.map(|part| part.deadline).min().filter(|&deadline| deadline < Time::MAX);
        events
    }

    /// Withdraws the approved calls that the batch would claim, and that the policy no longer lets run. Returns the
    /// events to store, even if the batch is then refused.
    pub fn withdraw_disallowed(&mut self, batch: &Batch, context: &Context) -> Vec<Event> {
        let policy = batch.policy.as_deref().filter(|_| {
            self.head.approved > 0 && !self.head.has_unrecognized && self.check_owner(batch).is_ok()
        });
        let claims = batch
            .events
            .iter()
            .filter(|event| policy.is_some() && matches!(event.data, Data::ToolClaimed(_)));
        let found: BTreeMap<_, _> =
            claims.filter_map(|claim| running::shortfall(self, claim, policy).ok()?).collect();
        if found.is_empty() {
            return Vec::new();
        }
        self.commit(context, |commit| {
            for (part, Shortfall { reason, rule }) in found {
                commit.close_with(part, PartState::Withdrawn, Some(&reason), rule);
            }
        })
    }

    /// Withdraws those of a revoked token's parts that wait for a person or a claim, and returns the events to store.
    pub fn withdraw_revoked(&mut self, parts: &[u64], context: &Context) -> Vec<Event> {
        let is_held = |part: &&u64| self.state_of(**part).is_some_and(PartState::is_held);
        let reason = Some("the token that asked was revoked");
        let withdraw = |&part: &u64| Closure { part, state: PartState::Withdrawn, reason };
        let closures = parts.iter().filter(is_held).map(withdraw).collect();
        if self.head.has_unrecognized {
            Vec::new()
        } else {
            self.commit(context, |commit| commit.close(closures))
        }
    }

    /// Ends a session that has [lost](Event::lost) events, so that nothing in it waits or runs. Returns the events to store.
    pub fn seal(&mut self, context: &Context) -> Vec<Event> {
        let (closures, is_open) = (recovery::all_in_doubt(self), self.closed_at().is_none());
        let end = SessionClosed { reason: Some(recovery::DAMAGED.to_owned()), ..SessionClosed::default() };
        self.commit(context, |commit| {
            commit.close(closures);
            if is_open {
                commit.push_own(end.into(), |event| event);
            }
        })
    }

    fn commit(&mut self, context: &Context, fill: impl FnOnce(&mut Commit)) -> Vec<Event> {
        let Ok::<_, std::convert::Infallible>(events) = self.all_or_nothing(|session| {
            let mut commit = Commit::new(session, context);
            fill(&mut commit);
            Ok(commit.finish())
        });
        events
    }
}
