//! Whether the clock can be believed. The time that was last seen is kept in the store's notes, across restarts.

use interlog_core::SeenTime;
use interlog_core::model::{Result, SessionOrder, Time};
use interlog_store::Notes;
use interlog_store::backend::{Backend, SessionQuery};
use tokio::time::Instant;

use crate::clock::now;
use crate::errors::OrError;

/// How far the note may be off before it is written again.
const NOTE_MILLIS: u64 = 60 * 60 * 1_000;

/// A ledger with no note goes by the last events of this many of its newest sessions.
const NEWEST_SESSIONS: usize = 100;

#[derive(Default)]
pub(super) struct ClockWatch(Option<(SeenTime, Instant)>);

pub(super) enum Reading {
    /// No session counts as idle from before `floor`.
    Trusted {
        now: Time,
        floor: Option<Time>,
    },
    Doubted {
        now: Time,
        seen: Time,
    },
}

impl ClockWatch {
    pub async fn read(&mut self, store: &dyn Backend) -> Result<Reading> {
        let Notes { seen_time: noted, mut set_back_from, .. } = store.notes().await.or_error()?;
        let (mut seen, since) = match (self.0, noted) {
            (Some(last), _) => last,
            (None, Some(noted)) => (SeenTime::new(noted), Instant::now()),
            (None, None) => (SeenTime::new(last_event_time(store).await?), Instant::now()),
        };
        let (now, instant) = (now(), Instant::now());
        if u128::from(seen.time().millis_since(now)) > SeenTime::LONGEST_GAP.as_millis() {
            let from = Some(seen.time());
            store.edit_notes(Box::new(move |notes| notes.set_back_from = from)).await.or_error()?;
            set_back_from = from;
        }
        let is_trusted = seen.follow(now, instant - since, noted);
        self.0 = Some((seen, instant));
        let seen = seen.time();
        // A doubt is noted too where nothing is, or events with the doubted time would vouch for it at the next start.
        if noted.is_none_or(|noted| is_trusted && noted.as_millis().abs_diff(seen.as_millis()) >= NOTE_MILLIS)
        {
            store.edit_notes(Box::new(move |notes| notes.seen_time = Some(seen))).await.or_error()?;
        }
        // A floor in the future means that the clock was wrong before the jump, and not after it.
        let floor = set_back_from.filter(|from| *from <= now);
        Ok(if is_trusted { Reading::Trusted { now, floor } } else { Reading::Doubted { now, seen } })
    }
}

async fn last_event_time(store: &dyn Backend) -> Result<Time> {
    let query =
        SessionQuery { order: SessionOrder::Newest, limit: NEWEST_SESSIONS, ..SessionQuery::default() };
    Ok(store
        .sessions(query)
        .await
        .or_error()?
        .iter()
        .map(|summary| summary.updated_at)
        .max()
        .unwrap_or_else(now))
}
