//! Storing events that a ledger has stored before.
//!
//! They are checked away from the writer, on a state of their own. The store takes them only if the session is
//! still where that state was, so a live writer and an import can never both get the same seq.

use std::collections::BTreeMap;

use futures_util::{Stream, TryStreamExt};
use interlog_core::{Caller, Error, Event, ImportResponse, ImportResult, Operation, Reason, Result, Session};
use interlog_store::{Presence, Write, Written};
use parking_lot::Mutex;

use crate::Ledger;
use crate::failure::{OrError, committed, erased, joined, off_thread};
use crate::family::Chore;
use crate::ledger::now;
use crate::slot::{LOAD_STEP, replay};

/// The state of the longest session of the last import, so that one which comes in many calls is not replayed
/// for each. A log only grows, so the state is right as long as its last seq is the store's.
#[derive(Default)]
pub(crate) struct LastImport(Mutex<Option<Session>>);

/// One session's events, each with its index in the whole import. Never empty.
type Share = Vec<(usize, Event)>;

/// A share that has been checked.
struct Plan {
    write: Write,
    skipped: u64,
    /// With the write applied. None if there is nothing to write.
    state: Option<Session>,
}

impl Ledger {
    /// Stores events with their own seqs, times, actors and rulings, once the stream has ended. Each session's
    /// share is stored whole or not at all, and events that are there already are skipped.
    pub async fn import(
        &self,
        caller: &Caller,
        events: impl Stream<Item = Result<Vec<Event>>>,
    ) -> Result<ImportResponse> {
        caller.may(Operation::Administer)?;
        let _permit = self.stream_permit()?;
        let (mut results, mut plans) = (Vec::new(), Vec::new());
        for (session, share) in self.gather(events).await? {
            let first = share.first().map_or(0, |&(index, _)| index);
            match self.plan(caller, &session, share).await {
                Ok(plan) => plans.push(plan),
                Err(error) if error.reason.is_transient() => return Err(error),
                Err(error) => {
                    let error = if error.event.is_some() { error } else { error.in_event(first, None) };
                    results.push(ImportResult { session, stored: 0, skipped: 0, error: Some(error) });
                }
            }
        }
        // A task, so that the cache hears of the commit even if the caller leaves.
        results.extend(joined(self.0.tasks.spawn(self.clone().carry_out(plans))).await??);
        results.sort_by(|one, other| one.session.cmp(&other.session));
        Ok(ImportResponse { results })
    }

    async fn gather(
        &self,
        events: impl Stream<Item = Result<Vec<Event>>>,
    ) -> Result<BTreeMap<String, Share>> {
        let limit = self.0.config.queue_bytes.max(4 * self.limits().batch_bytes);
        let (mut shares, mut bytes, mut index) = (BTreeMap::<_, Share>::new(), 0, 0);
        let mut events = std::pin::pin!(events);
        while let Some(events) = events.try_next().await? {
            for event in events {
                bytes += event.bytes();
                shares.entry(event.session.clone()).or_default().push((index, event));
                index += 1;
            }
            if bytes > limit {
                let message = format!(
                    "one import takes more than {limit} bytes; send less at once, or give the server a larger queue"
                );
                return Err(Error::new(Reason::TooLarge, message));
            }
        }
        Ok(shares)
    }

    async fn plan(&self, caller: &Caller, session: &str, mut share: Share) -> Result<Plan> {
        self.check_reader(caller, session)?;
        let after_seq = match self.0.store.session(session).await.or_error()? {
            Presence::Absent => 0,
            Presence::Live(summary) => summary.last_seq,
            Presence::Erased => return Err(erased()),
        };
        check_sequence(&share, after_seq)?;
        let new = share.split_off(share.partition_point(|(_, event)| event.seq <= after_seq));
        self.check_known(&share).await?;
        let mut write = Write { session: session.to_owned(), after_seq, events: Vec::new() };
        if new.is_empty() {
            return Ok(Plan { write, skipped: share.len() as u64, state: None });
        }
        let mut state = self.state_at(session, after_seq).await?;
        let (limits, caller) = (self.limits().clone(), caller.clone());
        off_thread(move || {
            for (index, event) in new {
                let parent = event.ruling().settings.as_ref().and_then(|settings| settings.parent.as_deref());
                let reached = parent.map_or(Ok(()), |parent| {
                    limits.check_name("parent", parent).and_then(|()| caller.may_reach(parent))
                });
                reached.and_then(|()| state.import(&event, &limits, now())).map_err(at(index, &event))?;
                write.events.push(event);
            }
            Ok(Plan { write, skipped: share.len() as u64, state: Some(state) })
        })
        .await?
    }

    /// Checks events against those that the session has under the same seqs.
    async fn check_known(&self, mut known: &[(usize, Event)]) -> Result<()> {
        while let Some(((_, first), (_, last))) = known.first().zip(known.last()) {
            let stored =
                self.0.store.read(&first.session, first.seq..=last.seq, LOAD_STEP).await.or_error()?;
            if let Some(((index, event), stored)) =
                known.iter().zip(&stored).find(|((_, event), stored)| !event.is_same_as(stored))
            {
                let Event { session, seq, actor, time, data, .. } = stored;
                let message = format!(
                    "session {session:?} has a different event {seq} already ({} by {actor} at {time}); \
                     import into a ledger that does not have this session",
                    data.event_type()
                );
                return Err(at(*index, event)(Error::new(Reason::SeqConflict, message)));
            }
            known = known.get(stored.len()..).filter(|_| !stored.is_empty()).ok_or_else(erased)?;
        }
        Ok(())
    }

    async fn state_at(&self, session: &str, seq: u64) -> Result<Session> {
        let kept = self.0.last_import.0.lock().take_if(|state| state.name() == session);
        let state = match kept.filter(|state| state.last_seq() == seq) {
            Some(state) => state,
            None => replay(&*self.0.store, session).await?,
        };
        if state.last_seq() == seq { Ok(state) } else { Err(overtaken(session)) }
    }

    async fn carry_out(self, mut plans: Vec<Plan>) -> Result<Vec<ImportResult>> {
        let Self(shared) = self;
        let unchanged = plans.extract_if(.., |plan| plan.state.is_none());
        let mut results: Vec<_> = unchanged
            .map(|plan| ImportResult {
                session: plan.write.session,
                stored: 0,
                skipped: plan.skipped,
                error: None,
            })
            .collect();
        if plans.is_empty() {
            return Ok(results);
        }
        let (writes, states): (Vec<_>, Vec<_>) = (plans.into_iter())
            .filter_map(|Plan { write, skipped, state }| {
                let counts = (write.events.len() as u64, skipped);
                Some((write, (counts, state?)))
            })
            .unzip();

        // The writer must not see a session's state change in the middle of a group.
        let writing = shared.writing.lock().await;
        let written = committed(shared.store.commit(writes).await);
        for (place, (_, state)) in states.iter().enumerate() {
            if !written.as_ref().is_ok_and(|written| written.get(place) == Some(&Written::Conflict)) {
                shared.cache.peek(state.name()).iter().for_each(|slot| slot.invalidate());
            }
        }
        drop(writing);
        shared.announce();
        shared.new_deadline.notify_one();

        let mut longest: Option<Session> = None;
        for (((stored, skipped), state), written) in states.into_iter().zip(written?) {
            let session = state.name().to_owned();
            if written == Written::Conflict {
                results.push(ImportResult {
                    error: Some(overtaken(&session)),
                    session,
                    stored: 0,
                    skipped: 0,
                });
                continue;
            }
            if state.closed_at().is_some() {
                shared.chores.add(&session, Chore::WithdrawBelow);
            } else if state.settings().parent.is_some() {
                shared.chores.add(&session, Chore::CheckAbove);
            }
            results.push(ImportResult { session, stored, skipped, error: None });
            longest = longest.into_iter().chain([state]).max_by_key(Session::last_seq);
        }
        *shared.last_import.0.lock() = longest;
        Ok(results)
    }
}

/// Checks that the events follow on from the session and from each other, and end with a whole batch.
fn check_sequence(share: &Share, last_seq: u64) -> Result<()> {
    let mut previous = None;
    for (index, event) in share {
        let (session, seq) = (&event.session, event.seq);
        let fault = match previous.replace(seq) {
            None if seq == 0 => "seqs start at 1".to_owned(),
            None if seq - 1 > last_seq => format!(
                "session {session:?} goes on here with event {seq}, but the ledger has only {last_seq} of its \
                 events; import the earlier ones first, or an export with no start time"
            ),
            Some(previous) if Some(seq) != previous.checked_add(1) => format!(
                "event {seq} of session {session:?} follows event {previous}; \
                 a session's events must be in order, each once"
            ),
            _ => continue,
        };
        return Err(at(*index, event)(Error::new(Reason::InvalidEvent, fault)));
    }
    match share.last().filter(|(_, last)| last.continues) {
        Some((index, last)) => {
            let fault = "the rest of this event's batch is missing; is the export complete?";
            Err(at(*index, last)(Error::new(Reason::InvalidEvent, fault)))
        }
        None => Ok(()),
    }
}

fn at(index: usize, event: &Event) -> impl FnOnce(Error) -> Error + use<> {
    let kind = event.data.event_type();
    move |error| error.in_event(index, Some(kind))
}

fn overtaken(session: &str) -> Error {
    let message =
        format!("session {session:?} was written to during the import; stop its writers and try again");
    Error::new(Reason::SeqConflict, message)
}
