//! Letting go of earlier turns. Few events refer to one, and they are most of a long session's state.

use super::{Identity, Session};
use crate::Batch;
use crate::admit::Admitted;
use crate::digest::Digest;
use crate::model::{Data, Error, Reason, Result, Subject};

/// What is left of the turns that were let go.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Past {
    pub events: u64,
    pub turns: u64,
    /// 32 bits of each event id, call id and effect key, sorted. A match by chance costs a reload, never a wrong decision.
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
        self.confirm(self.last_seq());
        let start = self.current_turn().start;
        if start <= self.past.events + 1 {
            return;
        }
        // The reply to a retry names its event's part, so an event about an earlier turn goes with that turn.
        let (events, before) = (&self.events, self.past.events);
        let part_of = |seq: u64| events.get((seq - before - 1) as usize).map_or(0, |row| row.part);
        let mut ids = self.ids.retain(|_, &seq| seq >= start && !(1..start).contains(&part_of(seq)));
        ids.extend(self.calls.retain(|_, call| call.newest >= start));
        ids.extend(self.effects.retain(|_, effect| effect.part >= start));
        self.past.ids.reserve_exact(ids.len());
        self.past.ids.extend(ids.into_iter().map(Digest::short));
        self.past.ids.sort();

        self.renders.retain(|_, entry| entry.shown.max(entry.hint) >= start);
        self.replaced_renders.retain(|&seq, _| seq >= start);
        self.gates.retain(|&part, _| part >= start);
        self.hinted.retain(|&part, _| part >= start);
        self.dropped.retain(|&seq, _| seq >= start);
        let first = self.configured_at(start).unwrap_or(start);
        self.configured = self.configured.iter().copied().filter(|&seq| seq >= first).collect();
        self.events = self.events.split_off((start - before - 1) as usize);
        let parts = &mut self.parts.rows;
        *parts = parts.split_off(parts.partition_point(|part| part.number < start));
        (self.past.events, self.past.turns) = (start - 1, self.turn());
        self.turns = self.turns.split_off(self.turns.len() - 1);
    }

    /// Whether nothing has been trimmed. Views need that.
    pub fn is_whole(&self) -> bool {
        self.past.events == 0
    }

    /// False if this part, should it exist, has been trimmed.
    pub fn knows_part(&self, number: u64) -> bool {
        !(1..=self.past.events).contains(&number)
    }

    /// Whether the [updates](Session::project_updates) after this seq need nothing that has been trimmed.
    pub fn can_follow(&self, after_seq: u64) -> bool {
        // The event that starts a turn shows the end of the one before.
        let mut rows = (after_seq + 1..).map_while(|seq| self.event(seq));
        self.is_whole() || after_seq > self.past.events && rows.all(|row| self.knows_part(row.part))
    }

    /// Whether the batch needs nothing that has been trimmed. That stays true until the next trim.
    pub fn can_decide(&self, batch: &Batch) -> bool {
        self.is_whole() || batch.events.iter().all(|event| self.knows_all_of(event))
    }

    fn knows_all_of(&self, event: &Admitted) -> bool {
        let knows_call = |call: Digest| self.calls.get(call).is_some() || !self.past.may_hold(call);
        let knows_effect = |effect: Digest| self.effects.get(effect).is_some() || !self.past.may_hold(effect);
        let knows_target = match event.data.subject() {
            // The approval that it means may have been given in any turn.
            _ if matches!(event.data, Data::ApprovalRevoked(_)) => false,
            Subject::Part { part: Some(part), .. } => self.knows_part(part),
            Subject::Part { call_id, part: None } => call_id.map(Digest::of).is_none_or(knows_call),
            Subject::NewCall(call) if call.effect_key.is_some() => Identity::of(&event.data, &event.prints)
                .and_then(|call| call.effect())
                .is_none_or(knows_effect),
            Subject::Session | Subject::Text(_) | Subject::NewCall(_) | Subject::NewQuestion(_) => true,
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
