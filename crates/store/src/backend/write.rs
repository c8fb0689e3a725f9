//! A write on its way to a commit.

use foldhash::{HashSet, HashSetExt};
use interlog_core::Gist;
use interlog_core::model::{Erasure, Event};

use crate::error::{StoreError, StoreResult};

/// A change to one session.
#[derive(Debug, Clone)]
pub enum Write {
    /// Its next events. They conflict unless the session is at `after_seq`.
    Events {
        /// The session.
        session: String,
        /// The last seq that the events were decided on; zero for a new session.
        after_seq: u64,
        /// With seqs from `after_seq + 1`. With none, the write only checks `after_seq`.
        events: Vec<Event>,
    },
    /// Its end: from this commit on no read shows its events, and [`purge`](super::Operations::purge) removes them.
    /// It conflicts if the session is absent or has moved on, and stores nothing if it is erased already.
    Tombstone(Erase),
}

/// A session to erase.
#[derive(Debug, Clone)]
pub struct Erase {
    /// What the feed will be told.
    pub tombstone: Erasure,
    /// Spares a session that has had an event since it was found idle.
    pub if_last_seq: Option<u64>,
}

impl Erase {
    /// Whether it erases a session with this last seq, which is zero for an absent one.
    pub(crate) fn fits(&self, last_seq: u64) -> bool {
        last_seq > 0 && self.if_last_seq.is_none_or(|seq| seq == last_seq)
    }
}

/// What became of a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Written {
    /// It is on disk.
    Stored,
    /// Nothing was stored: the session has another last seq, or is erased. Load it and decide again.
    Conflict,
}

/// A write in the encoding of the store that prepared it. Only that store can commit it.
#[derive(Debug)]
pub struct Prepared(pub(crate) Kind);

#[derive(Debug)]
pub(crate) enum Kind {
    Events(Encoded),
    Tombstone(Erase),
    /// A log with events out of order could never be replayed, so its commit is refused.
    Unsound,
}

#[derive(Debug)]
pub(crate) struct Encoded {
    pub session: String,
    pub after_seq: u64,
    /// Where each event ends in `bytes`, and its gist.
    events: Vec<(usize, Gist)>,
    bytes: Vec<u8>,
}

impl Prepared {
    /// `encode` appends one event to a buffer, or fails with `None`.
    pub(crate) fn new(write: Write, encode: impl Fn(&mut Vec<u8>, Event) -> Option<()>) -> Self {
        Self(match write {
            Write::Tombstone(erase) => Kind::Tombstone(erase),
            Write::Events { session, after_seq, events } => {
                Encoded::new(session, after_seq, events, encode).map_or(Kind::Unsound, Kind::Events)
            }
        })
    }

    /// Adds the events that follow on from these.
    pub fn extend(&mut self, next: Self) {
        match (&mut self.0, next.0) {
            (Kind::Events(first), Kind::Events(mut next)) if first.is_followed_by(&next) => {
                let start = first.bytes.len();
                first.events.extend(next.events.into_iter().map(|(end, gist)| (start + end, gist)));
                first.bytes.append(&mut next.bytes);
            }
            _ => self.0 = Kind::Unsound,
        }
    }

    /// How many events it has.
    pub fn events(&self) -> usize {
        if let Kind::Events(encoded) = &self.0 { encoded.events.len() } else { 0 }
    }

    /// Their size.
    pub fn bytes(&self) -> usize {
        if let Kind::Events(encoded) = &self.0 { encoded.bytes.len() } else { 0 }
    }

    pub(crate) fn session(&self) -> Option<&str> {
        match &self.0 {
            Kind::Events(encoded) => Some(&encoded.session),
            Kind::Tombstone(erase) => Some(&erase.tombstone.session),
            Kind::Unsound => None,
        }
    }

    pub(crate) fn check_group(group: &[Self]) -> StoreResult<()> {
        let mut sessions = HashSet::with_capacity(group.len());
        let is_sound = group.iter().all(|write| write.session().is_some_and(|name| sessions.insert(name)));
        let fault = "each write of a commit must be for another session, with events whose seqs follow on";
        if is_sound { Ok(()) } else { Err(StoreError::Refused(fault.into())) }
    }
}

impl Encoded {
    fn new(
        session: String,
        after_seq: u64,
        events: Vec<Event>,
        encode: impl Fn(&mut Vec<u8>, Event) -> Option<()>,
    ) -> Option<Self> {
        const USUAL_BYTES: usize = 448;
        let (gists, bytes) =
            (Vec::with_capacity(events.len()), Vec::with_capacity(events.len() * USUAL_BYTES));
        let mut encoded = Self { session, after_seq, events: gists, bytes };
        for event in events {
            let is_its_own = event.session == encoded.session && !event.session.is_empty();
            (is_its_own && encoded.last_seq().checked_add(1) == Some(event.seq)).then_some(())?;
            let gist = Gist::of(&event);
            encode(&mut encoded.bytes, event)?;
            encoded.events.push((encoded.bytes.len(), gist));
        }
        Some(encoded)
    }

    /// Each event's bytes, and its gist.
    pub fn events(&self) -> impl ExactSizeIterator<Item = (&[u8], &Gist)> {
        let mut start = 0;
        self.events.iter().map(move |(end, gist)| {
            (self.bytes.get(std::mem::replace(&mut start, *end)..*end).unwrap_or_default(), gist)
        })
    }

    fn last_seq(&self) -> u64 {
        self.events.last().map_or(self.after_seq, |(_, gist)| gist.seq)
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        next.session == self.session && next.after_seq == self.last_seq()
    }
}
