//! Taking changes back: those of a batch that is refused, and those of batches that the store did not take.

use super::table::Journal;
use super::{Head, Session};

const JOURNALS: usize = 13;

/// A moment to which the state can return.
#[derive(Debug)]
pub(super) struct Savepoint {
    head: Head,
    last_seq: u64,
    changes: [usize; JOURNALS],
}

impl Session {
    /// Lets [`Session::rewind`] come back to the state as it is, until [`Session::confirm`] has passed it.
    pub fn set_savepoint(&mut self) {
        if self.savepoints.last().is_none_or(|newest| newest.last_seq < self.last_seq()) {
            let savepoint = self.savepoint();
            self.savepoints.push(savepoint);
        }
    }

    /// Takes back all that is not confirmed.
    pub fn rewind(&mut self) {
        if let Some(oldest) = std::mem::take(&mut self.savepoints).into_iter().next() {
            self.restore(oldest);
        }
    }

    /// Makes the events up to this seq final. It must be the last seq, or that of a savepoint.
    pub fn confirm(&mut self, seq: u64) {
        let passed = |point: &Savepoint| point.last_seq < seq || seq == self.last_seq();
        let passed = self.savepoints.partition_point(passed);
        self.savepoints = self.savepoints.drain(passed..).collect();
        let changes = match self.savepoints.first() {
            Some(oldest) => oldest.changes,
            None => self.journals().map(|journal| journal.changes()),
        };
        self.journals().into_iter().zip(changes).for_each(|(journal, changes)| journal.forget(changes));
        for savepoint in &mut self.savepoints {
            savepoint.changes.iter_mut().zip(changes).for_each(|(own, forgotten)| *own -= forgotten);
        }
        self.prune(self.turn_at(seq));
    }

    /// Runs `change`, and takes back everything that it applied if it fails.
    pub(crate) fn all_or_nothing<T, E>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let before = self.savepoint();
        let outcome = change(self);
        if outcome.is_err() {
            self.restore(before);
        }
        if self.savepoints.is_empty() {
            self.confirm(self.last_seq());
        }
        outcome
    }

    pub(super) fn journals(&mut self) -> [&mut dyn Journal; JOURNALS] {
        [
            &mut self.parts,
            &mut self.ids,
            &mut self.calls,
            &mut self.texts,
            &mut self.repeats,
            &mut self.occurrences,
            &mut self.renders,
            &mut self.replaced_renders,
            &mut self.hinted,
            &mut self.gates,
            &mut self.decisions,
            &mut self.effects,
            &mut self.dropped,
        ]
    }

    fn savepoint(&mut self) -> Savepoint {
        let changes = self.journals().map(|journal| journal.changes());
        Savepoint { head: self.head.clone(), last_seq: self.last_seq(), changes }
    }

    fn restore(&mut self, Savepoint { head, last_seq, changes }: Savepoint) {
        self.head = head;
        self.journals().into_iter().zip(changes).for_each(|(journal, kept)| journal.undo(kept));
        self.events.truncate((last_seq - self.past.events) as usize);
        self.turns.truncate(self.turns.partition_point(|turn| turn.start <= last_seq));
        self.configured.truncate(self.configured.partition_point(|&seq| seq <= last_seq));
        if let Some(turn) = self.turns.last_mut() {
            turn.end.take_if(|end| *end > last_seq);
        }
    }

    /// Once a turn's start is final, nothing asks about an earlier turn's calls or messages again.
    fn prune(&mut self, turn: u64) {
        if std::mem::replace(&mut self.pruned_turn, turn) != turn {
            let start = self.turn_row(turn).start;
            self.texts.retain(|_, &part| part > start);
            self.repeats.retain(|_, &(part, _)| part > start);
            self.occurrences.retain(|_, &part| part > start);
        }
    }
}
