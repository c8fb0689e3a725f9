//! Letting go of earlier turns. Few events refer to one, and they are most of a long session's state.

use super::Session;
use crate::admit::Admitted;
use crate::digest::Digest;
use crate::{Batch, Data, Error, Reason, Result};

/// What is left of the turns that were let go.
#[derive(Debug, Default)]
pub(super) struct Past {
    pub events: u64,
    pub turns: u64,
    /// 32 bits of each event id and call id, sorted. A match by chance costs a reload, never a wrong decision.
    pub ids: Vec<u32>,
}

impl Past {
    fn may_hold(&self, id: Digest) -> bool {
        self.ids.binary_search(&id.short()).is_ok()
    }
}

impl Session {
    /// Drops all that only concerns earlier turns. The state can then look up calls, show the parts that it
    /// [knows](Session::knows_part), and take the batches that it [can decide](Session::can_decide). For anything
    /// else, replay the log into a new state.
    pub fn trim(&mut self) {
        let start = self.current_turn().start;
        if start <= self.past.events + 1 {
            return;
        }
        // The reply to a retry names its event's part, so an event about an earlier turn goes with that turn.
        let (events, before) = (&self.events, self.past.events);
        let part_of = |seq: u64| events.get((seq - before - 1) as usize).map_or(0, |row| row.part);
        let mut ids = self.ids.retain(|_, &seq| seq >= start && !(1..start).contains(&part_of(seq)));
        ids.extend(self.calls.retain(|_, call| call.newest >= start));
        self.past.ids.reserve_exact(ids.len());
        self.past.ids.extend(ids.into_iter().map(Digest::short));
        self.past.ids.sort();

        self.renders.retain(|_, slot| slot.entry.max(slot.hint) >= start);
        self.replaced_renders.retain(|&seq, _| seq >= start);
        self.gates.retain(|&part, _| part >= start);
        self.configured = Vec::new();
        self.events = self.events.split_off((start - before - 1) as usize);
        self.parts = self.parts.split_off(self.parts.partition_point(|part| part.number < start));
        (self.past.events, self.past.turns) = (start - 1, self.turn());
        self.turns = self.turns.split_off(self.turns.len() - 1);
    }

    /// Whether nothing has been trimmed. Views and updates need that.
    pub fn is_whole(&self) -> bool {
        self.past.events == 0
    }

    /// False if this part, should it exist, has been trimmed.
    pub fn knows_part(&self, number: u64) -> bool {
        !(1..=self.past.events).contains(&number)
    }

    /// Whether the batch needs nothing that has been trimmed. That stays true until the next trim.
    pub fn can_decide(&self, batch: &Batch) -> bool {
        self.is_whole() || batch.events.iter().all(|event| self.knows_all_of(event))
    }

    fn knows_all_of(&self, event: &Admitted) -> bool {
        let (call_id, part) = match &event.data {
            Data::ToolClaimed(claim) => (claim.call_id.as_ref(), claim.part),
            Data::ToolEnded(end) => (end.call_id.as_ref(), end.part),
            // A hint by call id stays in the current turn.
            Data::RenderHint(hint) => (None, hint.part),
            Data::Answer(answer) => (None, Some(answer.part)),
            Data::PartClosed(closed) => (None, Some(closed.part)),
            Data::Feedback(feedback) => (None, feedback.part),
            _ => (None, None),
        };
        let knows_call = |call: Digest| self.calls.get(call).is_some() || !self.past.may_hold(call);
        let knows_target = match part {
            Some(part) => self.knows_part(part),
            None => call_id.map(Digest::of).is_none_or(knows_call),
        };
        knows_target && !self.past.may_hold(event.prints.id)
    }
}

/// Turns a caller's mistake into an error, where it would otherwise be a wrong answer.
pub(crate) fn check_known(is_known: bool) -> Result<()> {
    if is_known {
        Ok(())
    } else {
        Err(Error::new(Reason::Internal, "a trimmed state was asked about its past"))
    }
}
