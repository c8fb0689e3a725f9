//! The one way into the store. It takes all that is queued, syncs once, and only then tells readers and callers.
//!
//! It never loads a session, evaluates a rule or waits for one session. A conflict goes back to its caller.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use interlog_core::model::{Error, Reason, Result};
use interlog_store::backend::{Prepared, Written};
use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::task::TaskTracker;

use super::follow_ups::{FollowUp, FollowUps};
use super::group::{CommitGroup, Effect, PendingWrite, Reservation, Waiter};
use crate::errors::{committed, outcome_unknown, stopping};
use crate::metrics::Metrics;
use crate::sessions::Sessions;

/// How long a batch waits for room in a full queue before it is refused.
const QUEUE_PATIENCE: Duration = Duration::from_secs(1);

/// A lone client sends its next batch within about this long, and waking a thread for it costs a tenth of its time.
const LINGER: Duration = Duration::from_micros(200);

pub(crate) struct Committer {
    sessions: Arc<Sessions>,
    metrics: Arc<Metrics>,
    pub follow_ups: FollowUps,
    queue: Mutex<Vec<PendingWrite>>,
    /// In bytes.
    room: Arc<Semaphore>,
    capacity: usize,
    reservations: TaskTracker,
    /// Held for a commit, so that there is one at a time.
    committing: tokio::sync::Mutex<()>,
    /// How often the queue has been taken.
    rounds: AtomicU64,
    home: Handle,
    /// The other runtimes that are known to run for as long as the ledger does.
    runtimes: RwLock<Vec<Handle>>,
}

/// What a queued write's caller holds.
#[must_use]
pub(super) struct Queued {
    outcome: oneshot::Receiver<Result<Written>>,
    /// Only with the write that found the queue empty.
    next_commit: Option<NextCommit>,
}

/// The duty to commit what is in the queue. It fails those writes if it is dropped, as with a runtime that ends.
struct NextCommit(Option<Arc<Committer>>);

impl Committer {
    pub fn new(sessions: Arc<Sessions>, metrics: Arc<Metrics>, queue_bytes: usize) -> Self {
        let capacity = queue_bytes.min(Semaphore::MAX_PERMITS);
        Self {
            sessions,
            metrics,
            follow_ups: FollowUps::default(),
            queue: Mutex::default(),
            rounds: AtomicU64::default(),
            room: Arc::new(Semaphore::new(capacity)),
            capacity,
            reservations: TaskTracker::new(),
            committing: tokio::sync::Mutex::new(()),
            home: Handle::current(),
            runtimes: RwLock::default(),
        }
    }

    pub fn add_runtimes(&self, runtimes: &[Handle]) {
        self.runtimes.write().extend_from_slice(runtimes);
    }

    pub fn queued_bytes(&self) -> usize {
        self.capacity - self.room.available_permits()
    }

    /// Takes no more writes, and waits for those that it has.
    pub async fn close(&self) {
        self.reservations.close();
        self.reservations.wait().await;
    }

    /// None if the queue has no room just now.
    pub(super) fn try_reserve(&self, bytes: usize) -> Result<Option<Reservation>> {
        let room = self.room.clone().try_acquire_many_owned(self.permits(bytes)).ok();
        room.map(|room| self.reservation(room)).transpose()
    }

    pub(super) async fn reserve(&self, bytes: usize) -> Result<Reservation> {
        match tokio::time::timeout(QUEUE_PATIENCE, self.room.clone().acquire_many_owned(self.permits(bytes)))
            .await
        {
            Ok(Ok(room)) => self.reservation(room),
            _ => Err(Error::new(
                Reason::ResourceExhausted,
                "the server's queue of appends is full; retry after a pause",
            )),
        }
    }

    /// A batch that is larger than the whole queue gets the whole queue.
    fn permits(&self, bytes: usize) -> u32 {
        bytes.min(self.capacity).try_into().unwrap_or(u32::MAX)
    }

    fn reservation(&self, bytes: tokio::sync::OwnedSemaphorePermit) -> Result<Reservation> {
        let reservation = Reservation { bytes, _open: self.reservations.token(), _slot: None };
        if self.reservations.is_closed() { Err(stopping()) } else { Ok(reservation) }
    }

    /// Call it with the session's state locked, so that its writes are queued in the order of their decisions.
    pub(super) fn enqueue(
        self: &Arc<Self>,
        _reservation: Reservation,
        write: Prepared,
        effect: Effect,
        follow_up: FollowUp,
    ) -> Queued {
        let (reply, outcome) = oneshot::channel();
        let mut queue = self.queue.lock();
        queue.push(PendingWrite { write, effect, follow_up, waiter: Waiter { reply, _reservation } });
        Queued { outcome, next_commit: (queue.len() == 1).then(|| NextCommit(Some(self.clone()))) }
    }

    /// The caller's, unless that might stop and leave a group half done.
    fn nearest_runtime(&self) -> Handle {
        let is_ours = |own: &Handle| self.runtimes.read().iter().any(|runtime| runtime.id() == own.id());
        Handle::try_current().ok().filter(is_ours).unwrap_or_else(|| self.home.clone())
    }

    async fn commit(&self, CommitGroup { writes, effects, waiters, .. }: CommitGroup) {
        if writes.is_empty() {
            return;
        }
        let (counts, started) = (Vec::from_iter(writes.iter().map(Prepared::events)), Instant::now());
        let written = committed(self.sessions.store().commit(writes).await);
        let outcome = |index: usize| {
            written.as_ref().map_err(Error::clone)?.get(index).copied().ok_or_else(outcome_unknown)
        };

        let (mut events, mut has_grown) = (0, false);
        for (index, ((effect, follow_up), count)) in effects.into_iter().zip(counts).enumerate() {
            let (outcome, entry) = (outcome(index), effect.entry().clone());
            // What failed may be stored all the same.
            let may_be_stored = outcome != Ok(Written::Conflict);
            has_grown |= may_be_stored && (count > 0 || matches!(effect, Effect::Erases(_)));
            match effect {
                Effect::Appends(decisions) if outcome == Ok(Written::Stored) => {
                    decisions.confirm();
                    events += count as u64;
                }
                Effect::Appends(decisions) => drop(decisions),
                Effect::Erases(entry) if may_be_stored => {
                    entry.discard();
                    self.sessions.log().forget_damage(&entry.name);
                    self.follow_ups.new_tombstone.notify_one();
                }
                Effect::Erases(_) => {}
            }
            if may_be_stored {
                self.follow_ups.add(&entry.name, follow_up);
            }
        }
        if events > 0 {
            self.metrics.committed(events, started.elapsed());
        }
        if has_grown {
            self.sessions.announce();
        }
        for (index, waiter) in waiters {
            waiter.reply.send(outcome(index)).ok();
        }
    }

    /// Keeps this runtime awake for a moment, or until the next round. That is worth it only on a server with
    /// several cores, and beside a sync on the same machine.
    async fn linger(&self, round: u64) {
        let (started, pays) =
            (Instant::now(), !self.runtimes.read().is_empty() && !self.sessions.store().is_shared());
        while pays && started.elapsed() < LINGER && self.rounds.load(Relaxed) == round {
            tokio::task::yield_now().await;
        }
    }
}

impl Queued {
    /// Call it once the session's state is unlocked. A group's first write starts its commit on the nearest runtime:
    /// all that is ready there joins the group first, and a lone caller's batch need not change threads.
    pub fn start(self) -> oneshot::Receiver<Result<Written>> {
        if let Some(mut next) = self.next_commit
            && let Some(committer) = next.0.clone()
        {
            committer.nearest_runtime().spawn(async move {
                let committing = committer.committing.lock().await;
                let (mut writes, round) = (next.take_writes(), committer.rounds.fetch_add(1, Relaxed) + 1);
                let is_lone = writes.len() == 1;
                while !writes.is_empty() {
                    Box::pin(committer.commit(CommitGroup::take_from(&mut writes))).await;
                }
                drop(committing);
                if is_lone {
                    committer.linger(round).await;
                }
            });
        }
        self.outcome
    }
}

impl NextCommit {
    fn take_writes(&mut self) -> Vec<PendingWrite> {
        self.0.take().map(|committer| std::mem::take(&mut *committer.queue.lock())).unwrap_or_default()
    }
}

impl Drop for NextCommit {
    fn drop(&mut self) {
        for PendingWrite { effect, waiter, .. } in self.take_writes() {
            drop(effect);
            waiter.reply.send(Err(stopping())).ok();
        }
    }
}
