//! The writes of one commit: at most one for each session, into which its later ones are joined.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use interlog_core::model::Result;
use interlog_store::backend::{Prepared, Written};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::follow_ups::FollowUp;
use crate::quotas::Slot;
use crate::sessions::{SessionEntry, Unconfirmed};

/// These bound how long the first write of a group waits for the last.
const MOST_WRITES: usize = 4_096;
const MOST_BYTES: usize = 32 << 20;

/// A write in the queue. It is committed even if its caller has left.
pub(super) struct PendingWrite {
    pub write: Prepared,
    pub effect: Effect,
    pub follow_up: FollowUp,
    pub waiter: Waiter,
}

/// What a write means for the session's state.
pub(super) enum Effect {
    Appends(Unconfirmed),
    Erases(Arc<SessionEntry>),
}

pub(super) struct Waiter {
    pub reply: oneshot::Sender<Result<Written>>,
    pub _reservation: Reservation,
}

/// Room in the queue, which also keeps the ledger from closing.
pub(super) struct Reservation {
    pub bytes: OwnedSemaphorePermit,
    pub _open: TaskTrackerToken,
    /// Here, so that the commit frees it whether or not its caller is polled.
    pub _slot: Option<Arc<Slot>>,
}

impl Effect {
    pub const fn entry(&self) -> &Arc<SessionEntry> {
        match self {
            Self::Appends(decisions) => decisions.entry(),
            Self::Erases(entry) => entry,
        }
    }
}

pub(super) struct CommitGroup {
    pub writes: Vec<Prepared>,
    /// In step with `writes`.
    pub effects: Vec<(Effect, FollowUp)>,
    /// Each with the index of its write.
    pub waiters: Vec<(usize, Waiter)>,
    /// From an entry's address to the index of its write, unless the session has one that waits for the next group.
    indexes: HashMap<usize, Option<usize>>,
    bytes: usize,
}

impl CommitGroup {
    /// Takes what fits, and leaves the rest in order. A write that was taken back hears so at once.
    pub fn take_from(queue: &mut Vec<PendingWrite>) -> Self {
        let room = queue.len().min(MOST_WRITES);
        let mut group = Self {
            writes: Vec::with_capacity(room),
            effects: Vec::with_capacity(room),
            waiters: Vec::with_capacity(room),
            indexes: HashMap::with_capacity(room),
            bytes: 0,
        };
        *queue = std::mem::take(queue).into_iter().filter_map(|pending| group.add(pending)).collect();
        group
    }

    /// Returns the write if it must wait.
    fn add(&mut self, pending: PendingWrite) -> Option<PendingWrite> {
        if matches!(&pending.effect, Effect::Appends(decisions) if decisions.is_taken_back()) {
            pending.waiter.reply.send(Ok(Written::Conflict)).ok();
            return None;
        }
        if self.waiters.len() >= MOST_WRITES || self.bytes >= MOST_BYTES {
            return Some(pending);
        }
        let bytes = pending.write.bytes();
        let (index, waiter) = match self.indexes.entry(Arc::as_ptr(pending.effect.entry()).addr()) {
            Entry::Vacant(index) => {
                index.insert(Some(self.writes.len()));
                self.writes.push(pending.write);
                self.effects.push((pending.effect, pending.follow_up));
                (self.writes.len() - 1, pending.waiter)
            }
            Entry::Occupied(mut known) => {
                let earlier = known
                    .get()
                    .and_then(|at| Some((at, self.writes.get_mut(at)?, self.effects.get_mut(at)?)));
                match (earlier, pending.effect) {
                    (Some((index, write, (Effect::Appends(earlier), follow_up))), Effect::Appends(later))
                        if earlier.is_followed_by(&later) =>
                    {
                        write.extend(pending.write);
                        earlier.extend(later);
                        *follow_up = follow_up.and(pending.follow_up);
                        (index, pending.waiter)
                    }
                    (_, effect) => {
                        known.insert(None);
                        return Some(PendingWrite { effect, ..pending });
                    }
                }
            }
        };
        self.waiters.push((index, waiter));
        self.bytes += bytes;
        None
    }
}
