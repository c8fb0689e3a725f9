//! Storing events that a ledger has stored before. They are decided as any batch is, but on a state that is checked
//! out, since there may be very many.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use interlog_core::model::{
    AuditAction, AuditRecord, Error, Event, ImportResponse, ImportResult, Reason, Result,
};
use interlog_core::{Limits, Principal, Session};
use interlog_store::backend::{Presence, Write, Written};
use tokio::sync::oneshot;

use super::follow_ups::FollowUp;
use super::group::Effect;
use super::writer::Writer;
use crate::clock::now;
use crate::errors::{OrError, erased, outcome_unknown};
use crate::sessions::{Checkout, LOAD_STEP, Questions, SessionEntry, SessionLog};
use crate::tasks::off_thread;

/// How long the longest session stays cached, so that one which comes in many calls is not loaded for each.
const LINGER: Duration = Duration::from_secs(10);

/// Sessions whose import is recorded with one sync.
const SESSIONS_AT_A_TIME: usize = 256;

/// One session's events, each with its index in the whole import.
type Share = Vec<(usize, Event)>;

/// A share that has been checked, and its commit if it has anything new.
struct Checked {
    stored: u64,
    skipped: u64,
    written: Option<oneshot::Receiver<Result<Written>>>,
}

/// A share's new events, which its session's state has taken in.
struct Decided<'a> {
    entry: &'a Arc<SessionEntry>,
    checkout: Checkout<'a>,
    session: Session,
    events: Vec<Event>,
}

/// `most_bytes` bounds what is gathered before any of it is stored.
pub(crate) async fn import(
    writer: &Writer,
    caller: &Principal,
    events: impl Stream<Item = Result<Vec<Event>>>,
    most_bytes: usize,
) -> Result<ImportResponse> {
    let shares = gather(events, most_bytes).await?;
    let longest = shares.iter().max_by_key(|(_, share)| share.last().map(|(_, event)| event.seq));
    let longest = longest.map(|(session, _)| writer.sessions().entry(session));
    // Each session has a commit of its own, so the others' may have been stored.
    let has_others = shares.len() > 1;
    let in_doubt =
        |error: Error| if has_others { Error { reason: Reason::OutcomeUnknown, ..error } } else { error };
    let (mut checked, mut shares) = (Vec::new(), shares.into_iter());
    while shares.len() > 0 {
        let some = shares.by_ref().take(SESSIONS_AT_A_TIME).collect();
        checked.extend(submit(writer, caller, some).await.map_err(in_doubt)?);
    }
    let mut results = Vec::with_capacity(checked.len());
    for (session, outcome) in checked {
        let result = ImportResult { session, ..ImportResult::default() };
        results.push(match outcome {
            Err(error) => ImportResult { error: Some(error), ..result },
            Ok(Checked { stored, skipped, written }) => {
                let written = match written {
                    Some(written) => written.await.map_err(|_| outcome_unknown())?.map_err(in_doubt)?,
                    None => Written::Stored,
                };
                match written {
                    Written::Stored => ImportResult { stored, skipped, ..result },
                    Written::Conflict => ImportResult { error: Some(overtaken(&result.session)), ..result },
                }
            }
        });
    }
    tokio::spawn(async move { (tokio::time::sleep(LINGER).await, longest) });
    Ok(ImportResponse { results, ..ImportResponse::default() })
}

async fn gather(
    events: impl Stream<Item = Result<Vec<Event>>>,
    limit: usize,
) -> Result<BTreeMap<String, Share>> {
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

/// The import is in the audit log before any of its events is stored, so no crash leaves them unmarked.
async fn submit(
    writer: &Writer,
    caller: &Principal,
    shares: Vec<(String, Share)>,
) -> Result<Vec<(String, Result<Checked>)>> {
    let entries = Vec::from_iter(shares.iter().map(|(name, _)| writer.sessions().entry(name)));
    let mut decided = Vec::new();
    // In the order of their names, so that two imports never wait for each other.
    for ((name, share), entry) in shares.into_iter().zip(&entries) {
        let first = share.first().map_or(0, |&(index, _)| index);
        decided.push((name, first, located(check(writer, caller, entry, share).await, first)?));
    }
    let record = |Decided { entry, events, .. }: &Decided| {
        let detail = format!("events {} to {}", events.first()?.seq, events.last()?.seq);
        Some(AuditRecord::new(now(), &caller.actor, AuditAction::SessionImported, &entry.name, detail))
    };
    let records = Vec::from_iter(decided.iter().filter_map(|(.., it)| record(it.as_ref().ok()?.1.as_ref()?)));
    if !records.is_empty() {
        writer.sessions().store().add_records(records).await.or_error()?;
    }
    let mut submitted = Vec::new();
    for (name, first, outcome) in decided {
        submitted.push((
            name,
            match outcome {
                Ok((checked, Some(decided))) => located(enqueue(writer, decided).await, first)?
                    .map(|written| Checked { written: Some(written), ..checked }),
                outcome => outcome.map(|(checked, _)| checked),
            },
        ));
    }
    Ok(submitted)
}

/// A transient error ends the whole import. Any other is one session's, and names an event of it.
fn located<T>(outcome: Result<T>, first: usize) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.reason.is_transient() => Err(error),
        Err(error) if error.event.is_none() => Ok(Err(error.in_event(first, None))),
        outcome => Ok(outcome),
    }
}

async fn check<'a>(
    writer: &Writer,
    caller: &Principal,
    entry: &'a Arc<SessionEntry>,
    mut share: Share,
) -> Result<(Checked, Option<Decided<'a>>)> {
    let (store, limits, name) = (writer.sessions().store(), writer.decider.limits.clone(), &entry.name);
    limits.check_name("session", name)?;
    caller.may_reach(name)?;
    let after_seq = match store.session(name).await.or_error()? {
        Presence::Absent => 0,
        Presence::Live(summary) => summary.last_seq,
        Presence::Erased => return Err(erased()),
    };
    check_sequence(&share, after_seq)?;
    let new = share.split_off(share.partition_point(|(_, event)| event.seq <= after_seq));
    check_known(writer.sessions().log(), &share).await?;
    let checked = Checked { stored: new.len() as u64, skipped: share.len() as u64, written: None };
    if new.is_empty() {
        return Ok((checked, None));
    }

    let (checkout, mut session) = entry.check_out().await?;
    let caller = caller.clone();
    let (session, events) = off_thread(move || {
        let events = decide(&mut session, after_seq, new, &caller, &limits).inspect_err(|_| session.rewind());
        (session, events)
    })
    .await?;
    match events {
        Ok(events) => Ok((checked, Some(Decided { entry, checkout, session, events }))),
        Err(error) => {
            checkout.put_back(session);
            Err(error)
        }
    }
}

async fn enqueue(writer: &Writer, decided: Decided<'_>) -> Result<oneshot::Receiver<Result<Written>>> {
    let Decided { entry, checkout, session, events } = decided;
    let (store, name, after_seq) =
        (writer.sessions().store(), &entry.name, session.last_seq() - events.len() as u64);
    let (follow_up, mut questions) = (FollowUp::of(&session, &events), Questions::default());
    questions.note(&session, &events);
    let write = store.prepare(Write::Events { session: name.to_owned(), after_seq, events });
    // What an import holds is bounded by `gather`.
    let room = writer.committer().reserve(0).await?;
    let queued = {
        let mut state = checkout.put_back(session).ok_or_else(|| overtaken(name))?;
        state.questions = questions;
        writer.committer().enqueue(room, write, Effect::Appends(entry.decided(&state)), follow_up)
    };
    Ok(queued.start())
}

fn decide(
    session: &mut Session,
    after_seq: u64,
    new: Share,
    caller: &Principal,
    limits: &Limits,
) -> Result<Vec<Event>> {
    if session.last_seq() != after_seq {
        return Err(overtaken(session.name()));
    }
    session.set_savepoint();
    let decide = |(index, event): (usize, Event)| {
        let parent = event.ruling().settings.as_ref().and_then(|settings| settings.parent.as_deref());
        let reached = parent.map_or(Ok(()), |parent| {
            limits.check_name("parent", parent).and_then(|()| caller.may_reach(parent))
        });
        reached.and_then(|()| session.import(&event, limits, now())).map_err(at(index, &event))?;
        Ok(event)
    };
    new.into_iter().map(decide).collect()
}

/// Checks events against those that the session has under the same seqs.
async fn check_known(log: &SessionLog, mut known: &[(usize, Event)]) -> Result<()> {
    while let Some(((_, first), (_, last))) = known.first().zip(known.last()) {
        let stored = log.read(&first.session, first.seq..=last.seq, LOAD_STEP).await?;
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
