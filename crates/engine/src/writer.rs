//! The one writer: it takes all that is queued, syncs once, and only then replies.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashMapExt};
use futures_util::future::join_all;
use interlog_core::{Error, Reason};
use interlog_store::{Presence, Staged, Written};

use crate::Ledger;
use crate::decision::{Decision, Motion, Outcome, Span};
use crate::failure::{committed, erased, outcome_unknown};
use crate::family::Chore;
use crate::job::{Job, Ticket, Work};
use crate::slot::Slot;

/// Bounds how long the first job of a group waits for the last.
const GROUP_JOBS: usize = 4_096;

/// A group takes no further job once it has this much to store.
const GROUP_BYTES: usize = 32 << 20;

/// The caller holds `writing`.
pub(crate) async fn write(ledger: &Ledger, mut jobs: Vec<Job>) {
    while !jobs.is_empty() {
        let mut group = Group::new(ledger, jobs.len().min(GROUP_JOBS));
        let mut waiting = jobs.into_iter();
        while !group.is_full()
            && let Some(job) = waiting.next()
        {
            group.take(job).await;
        }
        let again = join_all(group.commit().await.into_iter().map(|lost| reconsider(ledger, lost))).await;
        jobs = again.into_iter().flatten().chain(waiting).collect();
    }
}

/// What is kept of a job that has been decided, in case the store no longer has that state.
struct Decided {
    ticket: Ticket,
    /// Only if the writer decided it.
    motion: Option<Motion>,
}

/// Gets the job ready to be decided again, or else fails it.
async fn reconsider(ledger: &Ledger, Decided { ticket, motion }: Decided) -> Option<Job> {
    let prepared = match motion {
        Some(motion) => ledger.prepare(&ticket.slot, motion.with_writer(false), |_, motion| motion).await,
        None => Err(overtaken(ledger, &ticket.slot).await),
    };
    match prepared {
        Ok(motion) => Some(Job { work: Work::Undecided(motion), ticket }),
        Err(error) => {
            ticket.finish(Err(error.into()));
            None
        }
    }
}

/// Why a decision that cannot be made again was not stored.
async fn overtaken(ledger: &Ledger, slot: &Slot) -> Error {
    match ledger.0.store.session(&slot.name).await {
        Ok(Presence::Erased) => erased(),
        _ => {
            Error::new(Reason::Unavailable, "the session changed before the batch was stored; send it again")
        }
    }
}

/// The jobs of one commit.
struct Group<'a> {
    ledger: &'a Ledger,
    /// One for each session, in step with `touched`.
    writes: Vec<Staged>,
    touched: Vec<Touched>,
    /// From a slot's address to its index in both.
    places: HashMap<usize, usize>,
    members: Vec<Member>,
    /// Jobs whose session changed under the group, after an earlier job of theirs had joined it.
    put_off: Vec<Decided>,
    bytes: usize,
    has_deadline: bool,
}

struct Touched {
    slot: Arc<Slot>,
    span: Span,
    chore: Option<Chore>,
}

struct Member {
    job: Decided,
    place: usize,
    outcome: Outcome,
}

impl<'a> Group<'a> {
    fn new(ledger: &'a Ledger, jobs: usize) -> Self {
        Self {
            ledger,
            writes: Vec::with_capacity(jobs),
            touched: Vec::with_capacity(jobs),
            places: HashMap::with_capacity(jobs),
            members: Vec::with_capacity(jobs),
            put_off: Vec::new(),
            bytes: 0,
            has_deadline: false,
        }
    }

    const fn is_full(&self) -> bool {
        self.members.len() >= GROUP_JOBS || self.bytes >= GROUP_BYTES
    }

    async fn take(&mut self, job: Job) {
        if job.ticket.would_overtake() {
            let message =
                "an earlier batch of this stream failed; send the unacknowledged ones again, in order";
            return job.give_up(Error::new(Reason::Unavailable, message));
        }
        let Job { work, ticket } = job;
        let (ledger, slot) = (self.ledger, &ticket.slot);
        match work {
            Work::Decided(decision) if decision.span.generation == slot.generation() => {
                self.add(decision, Decided { ticket, motion: None });
            }
            // At once, since the jobs behind it must know.
            Work::Decided(_) => {
                let error = overtaken(ledger, slot).await;
                ticket.finish(Err(error.into()));
            }
            Work::Undecided(motion)
                if self.put_off.iter().any(|other| Arc::ptr_eq(&other.ticket.slot, slot)) =>
            {
                self.put_off.push(Decided { ticket, motion: Some(motion) });
            }
            Work::Undecided(motion) => {
                let decided = ledger.prepare(slot, motion.with_writer(true), |session, motion| {
                    (ledger.decide(slot, session, motion.clone()), motion)
                });
                match decided.await {
                    Ok((decision, motion)) => self.add(decision, Decided { ticket, motion: Some(motion) }),
                    Err(error) => ticket.finish(Err(error.into())),
                }
            }
        }
    }

    fn add(&mut self, decision: Decision, job: Decided) {
        let Decision { outcome, write, span, bytes, has_deadline, chore } = decision;
        let slot = &job.ticket.slot;
        let place = match self.places.entry(Arc::as_ptr(slot).addr()) {
            Entry::Vacant(place) => {
                self.writes.push(write);
                self.touched.push(Touched { slot: slot.clone(), span, chore });
                *place.insert(self.writes.len() - 1)
            }
            Entry::Occupied(place) => {
                let place = *place.get();
                let earlier = self.touched.get_mut(place).zip(self.writes.get_mut(place));
                let Some((touched, staged)) = earlier.filter(|(touched, _)| span.follows(touched.span))
                else {
                    slot.retract(span);
                    return self.put_off.push(job);
                };
                staged.extend(write);
                (touched.span.last_seq, touched.chore) = (span.last_seq, chore.or(touched.chore));
                place
            }
        };
        self.members.push(Member { job, place, outcome });
        self.bytes += bytes;
        self.has_deadline |= has_deadline;
    }

    async fn commit(self) -> Vec<Decided> {
        let Self { ledger: Ledger(shared), writes, touched, members, put_off, has_deadline, .. } = self;
        if writes.is_empty() {
            return Vec::new();
        }
        let started = Instant::now();
        let (written, failure) = match committed(shared.store.commit_staged(writes).await) {
            Ok(written) => (written, None),
            Err(error) => (Vec::new(), Some(error)),
        };

        let mut stored = 0;
        for (place, Touched { slot, span, chore }) in touched.into_iter().enumerate() {
            if written.get(place) != Some(&Written::Stored) {
                slot.note_contest(shared.store.is_shared());
                slot.invalidate();
                continue;
            }
            stored += span.last_seq - span.after_seq;
            slot.publish(span);
            chore.into_iter().for_each(|chore| shared.chores.add(&slot.name, chore));
        }
        if stored > 0 {
            shared.metrics.committed(stored, started.elapsed());
            shared.announce();
        }
        if has_deadline {
            shared.new_deadline.notify_one();
        }

        let mut lost = Vec::new();
        for Member { job, place, outcome } in members {
            match written.get(place) {
                Some(Written::Stored) => job.ticket.finish(outcome),
                Some(Written::Conflict) => lost.push(job),
                None => job.ticket.finish(Err(failure.clone().unwrap_or_else(outcome_unknown).into())),
            }
        }
        lost.extend(put_off);
        lost
    }
}
