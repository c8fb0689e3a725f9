//! The one writer: it takes all that is queued, decides each batch, syncs once, and only then replies.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use interlog_core::{AppendResponse, Batch, Context, Data, Error, Event, Reason, Refusal, Session, Time};
use interlog_store::{Write, Written};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use crate::Ledger;
use crate::failure::{OrError, outcome_unknown};
use crate::family::Chore;
use crate::ledger::{new_id, now};
use crate::slot::Slot;

/// Bounds how long the first job of a group waits for the last to be decided.
const GROUP_JOBS: usize = 4_096;

/// A group takes no further job once it has this much to store.
const GROUP_BYTES: usize = 32 << 20;

/// A queued job is finished even if its caller has left.
pub(crate) struct Job {
    pub slot: Arc<Slot>,
    /// With none, the job only closes the session's overdue parts.
    pub batch: Option<Batch>,
    pub orphaned: bool,
    pub reply: oneshot::Sender<Outcome>,
    pub _room: Option<OwnedSemaphorePermit>,
}

pub(crate) type Outcome = Result<AppendResponse, Refusal>;

pub(crate) async fn run(ledger: Ledger, mut queue: mpsc::UnboundedReceiver<Job>) {
    let mut time = Time::default();
    let mut jobs = Vec::new();
    loop {
        if jobs.is_empty() {
            tokio::select! {
                biased;
                taken = queue.recv_many(&mut jobs, GROUP_JOBS) => if taken == 0 { return },
                () = ledger.0.closing.cancelled() => queue.close(),
            }
        }
        let _writing = ledger.0.writing.lock().await;
        time = time.max(now());
        let mut group = Group::new(&ledger, time);
        let mut waiting = jobs.into_iter();
        while group.bytes < GROUP_BYTES
            && let Some(job) = waiting.next()
        {
            group.stage(job).await;
        }
        jobs = group.commit().await;
        jobs.extend(waiting);
    }
}

/// The jobs of one commit.
struct Group<'a> {
    ledger: &'a Ledger,
    now: Time,
    /// One for each session, in step with `touched`.
    writes: Vec<Write>,
    touched: Vec<Touched>,
    /// From a slot's address to its index in both.
    places: HashMap<usize, usize>,
    decided: Vec<(Job, usize, Outcome)>,
    bytes: usize,
}

struct Touched {
    slot: Arc<Slot>,
    generation: u64,
    chore: Option<Chore>,
}

impl<'a> Group<'a> {
    fn new(ledger: &'a Ledger, now: Time) -> Self {
        Self {
            ledger,
            now,
            writes: Vec::new(),
            touched: Vec::new(),
            places: HashMap::new(),
            decided: Vec::new(),
            bytes: 0,
        }
    }

    async fn stage(&mut self, mut job: Job) {
        let store = &*self.ledger.0.store;
        let decided = loop {
            match job
                .slot
                .with(store, |session, progress| self.decide(&job, session, progress.generation))
                .await
            {
                // Rare: the part was opened after the handler looked for it.
                Ok((place, Err(Refusal::Unreviewed(part)))) => {
                    let opening = self.opening(place, part).await;
                    let batch = job.batch.as_mut().ok_or_else(outcome_unknown);
                    if let Err(error) =
                        opening.and_then(|opening| batch?.review(&opening, self.ledger.limits()))
                    {
                        break Ok((place, Err(error.into())));
                    }
                }
                decided => break decided,
            }
        };
        match decided {
            Ok((place, outcome)) => self.decided.push((job, place, outcome)),
            Err(error) => drop(job.reply.send(Err(error.into()))),
        }
    }

    fn decide(&mut self, job: &Job, session: &mut Session, generation: u64) -> (usize, Outcome) {
        let place = *self.places.entry(Arc::as_ptr(&job.slot).addr()).or_insert_with(|| {
            self.writes.push(Write {
                session: session.name().to_owned(),
                after_seq: session.last_seq(),
                events: Vec::new(),
            });
            self.touched.push(Touched { slot: job.slot.clone(), generation, chore: None });
            self.writes.len() - 1
        });
        let context = Context { now: self.now, limits: self.ledger.limits(), orphaned: job.orphaned, new_id };
        let mut events = session.sweep(&context);
        let outcome = match &job.batch {
            Some(batch) => session.append(batch, &context).map(|mut accepted| {
                self.bytes += accepted.bytes;
                events.append(&mut accepted.events);
                accepted.response
            }),
            None => Ok(AppendResponse { results: Vec::new(), last_seq: session.last_seq() }),
        };
        if let (Some(write), Some(touched)) = (self.writes.get_mut(place), self.touched.get_mut(place)) {
            touched.chore = chore_after(session, &events).or(touched.chore);
            write.events.append(&mut events);
        }
        (place, outcome)
    }

    async fn opening(&self, place: usize, part: u64) -> Result<Event, Error> {
        let missing = || Error::new(Reason::Internal, "the log lacks the event that opened a part");
        let write = self.writes.get(place).ok_or_else(missing)?;
        if let Some(staged) = write.events.iter().find(|event| event.seq == part) {
            return Ok(staged.clone());
        }
        self.ledger.0.store.fetch(&write.session, vec![part]).await.or_error()?.pop().ok_or_else(missing)
    }

    /// Returns the jobs that were decided on a state which the store no longer has, to be decided again.
    async fn commit(self) -> Vec<Job> {
        let Self { ledger: Ledger(shared), writes, touched, decided, .. } = self;
        if writes.is_empty() {
            return Vec::new();
        }
        let counts: Vec<_> = writes.iter().map(|write| write.events.len()).collect();
        let has_deadline =
            writes.iter().flat_map(|write| &write.events).any(|event| event.ruling().expires_at.is_some());
        let started = Instant::now();
        let written = shared.store.commit(writes).await.or_error().unwrap_or_default();

        let mut stored = 0;
        for (place, (touched, count)) in touched.into_iter().zip(counts).enumerate() {
            if written.get(place) != Some(&Written::Stored) {
                touched.slot.invalidate();
                continue;
            }
            stored += count;
            touched.slot.publish(touched.generation);
            touched.chore.into_iter().for_each(|chore| shared.chores.add(&touched.slot.name, chore));
        }
        if stored > 0 {
            shared.metrics.committed(stored, started.elapsed());
            shared.feed.send_replace(());
        }
        if has_deadline {
            shared.new_deadline.notify_one();
        }

        let mut again = Vec::new();
        for (job, place, outcome) in decided {
            match written.get(place) {
                Some(Written::Stored) => drop(job.reply.send(outcome)),
                Some(Written::Conflict) => again.push(job),
                None => drop(job.reply.send(Err(outcome_unknown().into()))),
            }
        }
        again
    }
}

/// What these new events mean for the session's relatives.
fn chore_after(session: &Session, events: &[Event]) -> Option<Chore> {
    if events.iter().any(|event| matches!(event.data, Data::SessionClosed(_))) {
        return Some(Chore::WithdrawBelow);
    }
    let matters =
        |event: &Event| event.ruling().settings.is_some() || event.state.is_some_and(|state| state.is_held());
    (session.settings().parent.is_some() && events.iter().any(matters)).then_some(Chore::CheckAbove)
}
