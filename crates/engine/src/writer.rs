//! The one writer: it takes all that is queued, decides each batch, syncs once, and only then replies.

use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use futures_util::future::join_all;
use interlog_core::{AppendResponse, Context, Data, Error, Event, Reason, Refusal, Session, Time};
use interlog_store::{Write, Written};
use tokio::sync::mpsc;

use crate::Ledger;
use crate::failure::{OrError, committed, outcome_unknown};
use crate::family::{Chore, parent_for};
use crate::job::{Job, Outcome};
use crate::ledger::{new_id, now};
use crate::question::Question;
use crate::slot::Slot;

/// Bounds how long the first job of a group waits for the last to be decided.
const GROUP_JOBS: usize = 4_096;

/// A group takes no further job once it has this much to store.
const GROUP_BYTES: usize = 32 << 20;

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
        let mut group = Group::new(&ledger, time, jobs.len());
        let mut waiting = jobs.into_iter();
        while group.bytes < GROUP_BYTES
            && let Some(job) = waiting.next()
        {
            group.stage(job).await;
        }
        let again = join_all(group.commit().await.into_iter().map(|job| reconsider(&ledger, job))).await;
        jobs = again.into_iter().flatten().chain(waiting).collect();
    }
}

/// Loads the session anew, and forgets all that was found out about it before: its parent, and the questions
/// that the batch answers, which may have been the lost group's own.
async fn reconsider(ledger: &Ledger, mut job: Job) -> Option<Job> {
    let Some(batch) = &mut job.batch else { return Some(job) };
    batch.forget_reviews();
    let parent = job.slot.with(&*ledger.0.store, |session, _| parent_for(session, batch));
    match async { ledger.has_ended_ancestor(parent.await?).await }.await {
        Ok(orphaned) => Some(Job { orphaned, ..job }),
        Err(error) => {
            job.finish(Err(error.into()));
            None
        }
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
    /// Jobs whose session changed under the group, after an earlier job of theirs was decided.
    put_off: Vec<Job>,
    bytes: usize,
}

struct Touched {
    slot: Arc<Slot>,
    generation: u64,
    /// With the events that are staged.
    last_seq: u64,
    chore: Option<Chore>,
}

impl<'a> Group<'a> {
    fn new(ledger: &'a Ledger, now: Time, jobs: usize) -> Self {
        Self {
            ledger,
            now,
            writes: Vec::new(),
            touched: Vec::new(),
            places: HashMap::default(),
            decided: Vec::with_capacity(jobs),
            put_off: Vec::new(),
            bytes: 0,
        }
    }

    async fn stage(&mut self, job: Job) {
        let store = &*self.ledger.0.store;
        let Some(mut job) = job.unless_overtaking() else { return };
        let decided = loop {
            match job
                .slot
                .with(store, |session, progress| self.decide(&job, session, progress.generation))
                .await
            {
                // Rare: the part was opened after the handler looked for it.
                Ok(Some((place, Err(Refusal::Unreviewed(part))))) => {
                    let opening = self.opening(place, part).await;
                    let batch = job.batch.as_mut().ok_or_else(outcome_unknown);
                    if let Err(error) =
                        opening.and_then(|opening| batch?.review(&opening, self.ledger.limits()))
                    {
                        break Ok(Some((place, Err(error.into()))));
                    }
                }
                decided => break decided,
            }
        };
        match decided {
            // No commit can confirm a failure, and the jobs behind it must know of it at once.
            Ok(Some((_, Err(Refusal::Rule { error, .. })))) if error.reason.is_transient() => {
                job.finish(Err((*error).into()))
            }
            Ok(Some((place, outcome))) => self.decided.push((job, place, outcome)),
            Ok(None) => self.put_off.push(job),
            Err(error) => job.finish(Err(error.into())),
        }
    }

    fn decide(&mut self, job: &Job, session: &mut Session, generation: u64) -> Option<(usize, Outcome)> {
        let place = *self.places.entry(Arc::as_ptr(&job.slot).addr()).or_insert_with(|| {
            self.writes.push(Write {
                session: session.name().to_owned(),
                after_seq: session.last_seq(),
                events: Vec::new(),
            });
            self.touched.push(Touched {
                slot: job.slot.clone(),
                generation,
                last_seq: session.last_seq(),
                chore: None,
            });
            self.writes.len() - 1
        });
        let (write, touched) = (self.writes.get_mut(place)?, self.touched.get_mut(place)?);
        if (touched.generation, touched.last_seq) != (generation, session.last_seq()) {
            return None;
        }
        let context = Context { now: self.now, limits: self.ledger.limits(), orphaned: job.orphaned, new_id };
        let mut events = session.sweep(&context);
        let outcome = match &job.batch {
            Some(batch) => session.append(batch, &context).map(|accepted| {
                self.bytes += accepted.bytes;
                extend(&mut events, accepted.events);
                accepted.response
            }),
            None => Ok(AppendResponse { results: Vec::new(), last_seq: session.last_seq() }),
        };
        (touched.last_seq, touched.chore) =
            (session.last_seq(), chore_after(session, &events).or(touched.chore));
        extend(&mut write.events, events);
        Some((place, outcome))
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
        let Self { ledger: Ledger(shared), writes, touched, decided, put_off, .. } = self;
        if writes.is_empty() {
            return Vec::new();
        }
        let written_out: Vec<_> =
            writes.iter().map(|write| (write.events.len(), Question::last_of(&write.events))).collect();
        let has_deadline =
            writes.iter().flat_map(|write| &write.events).any(|event| event.ruling().expires_at.is_some());
        let started = Instant::now();
        let (written, failure) = match committed(shared.store.commit(writes).await) {
            Ok(written) => (written, None),
            Err(error) => (Vec::new(), Some(error)),
        };

        let mut stored = 0;
        for (place, (touched, (count, question))) in touched.into_iter().zip(written_out).enumerate() {
            if written.get(place) != Some(&Written::Stored) {
                touched.slot.note_contest(shared.store.is_shared());
                touched.slot.invalidate();
                continue;
            }
            stored += count;
            touched.slot.publish(touched.generation, touched.last_seq, question);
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
                Some(Written::Stored) => job.finish(outcome),
                Some(Written::Conflict) => again.push(job),
                None => job.finish(Err(failure.clone().unwrap_or_else(outcome_unknown).into())),
            }
        }
        again.extend(put_off);
        again
    }
}

/// Events are large, so a first lot is taken over rather than copied.
fn extend(events: &mut Vec<Event>, mut more: Vec<Event>) {
    if events.is_empty() { *events = more } else { events.append(&mut more) }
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
