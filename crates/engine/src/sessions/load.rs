//! Reading a session's events from the store, into its state or into a view.

use interlog_core::model::{Event, Result};
use interlog_core::{Projection, Session};
use interlog_store::backend::{Budget, Log, Presence};

use super::log::SessionLog;
use crate::errors::{OrError, erased, lost_events};
use crate::tasks::off_thread;

pub(crate) const LOAD_STEP: Budget = Budget { items: 4_096, bytes: 4 << 20 };

/// Events read at a time for a view.
const FETCH_STEP: usize = 2_048;

pub(super) async fn last_seq(log: &dyn Log, name: &str) -> Result<u64> {
    match log.session(name).await.or_error()? {
        Presence::Absent => Ok(0),
        Presence::Live(summary) => Ok(summary.last_seq),
        Presence::Erased => Err(erased()),
    }
}

/// Folds in the events that the state lacks. It starts afresh if the store has lost some, or if one is about a part
/// that was trimmed.
pub(super) async fn catch_up(log: &SessionLog, mut session: Session) -> Result<Session> {
    let name = session.name().to_owned();
    let last_seq = last_seq(&*log.store, &name).await?;
    if last_seq < session.last_seq() {
        session = Session::new(&name);
    }
    while session.last_seq() < last_seq {
        let events = log.read(&name, session.last_seq() + 1..=last_seq, LOAD_STEP).await?;
        if events.is_empty() {
            return Err(lost_events());
        }
        session = off_thread(move || fold(session, &events)).await?;
    }
    let restoration = log.store.restoration();
    session.set_restored(restoration.sessions.get(&name).copied());
    session.doubt_approvals(restoration.time);
    Ok(session)
}

fn fold(mut session: Session, events: &[Event]) -> Session {
    if !events.iter().filter_map(|event| event.part).all(|part| session.knows_part(part)) {
        return Session::new(session.name());
    }
    session.replay(events);
    session
}

pub(super) async fn build<T>(log: &SessionLog, name: &str, mut projection: Projection<T>) -> Result<T> {
    let steps: Vec<_> = projection.needs().chunks(FETCH_STEP).map(<[u64]>::to_vec).collect();
    for seqs in steps {
        log.fetch(name, seqs).await?.into_iter().for_each(|event| projection.absorb(event));
    }
    projection.finish()
}
