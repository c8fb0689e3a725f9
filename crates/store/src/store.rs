//! What the engine needs of a store. It speaks of sessions and events, never of files or keys.

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use foldhash::{HashSet, HashSetExt};
use interlog_core::{Erasure, Event, SessionOrder, Summary, Time};
use tokio::sync::mpsc;

use crate::{Identity, Position, Staged, StoreError, StoreResult, Stretch, Token};

/// A durable, ordered home for events.
///
/// Every read shows whole commits only, and only those that are synced: all that had returned before the
/// read began, and none that could still be lost.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Which ledger this is.
    fn identity(&self) -> Identity;

    /// Stores a group of writes, each for another session, and syncs once. Returns an outcome for each.
    ///
    /// After an error, any of the writes may or may not be stored, each of them whole.
    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>>;

    /// Does the part of a commit that needs no lock and no I/O, on the thread that has just made the events.
    fn stage(&self, write: Write) -> Staged {
        write.into()
    }

    /// As [`Store::commit`], for what [`Store::stage`] returned.
    async fn commit_staged(&self, writes: Vec<Staged>) -> StoreResult<Vec<Written>> {
        self.commit(writes.into_iter().map(Staged::into_write).collect::<StoreResult<_>>()?).await
    }

    /// What is known of a session.
    async fn session(&self, session: &str) -> StoreResult<Presence>;

    /// A session's events with these seqs, in order, as far as they exist and the budget goes.
    /// Fails with `Erased` for an erased session.
    async fn read(&self, session: &str, seqs: RangeInclusive<u64>, budget: Budget)
    -> StoreResult<Vec<Event>>;

    /// A session's events with these ascending seqs, all of which exist.
    /// Fails with `Erased` for an erased session.
    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>>;

    /// Live sessions. Fewer than `query.limit` means that there are no more.
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>>;

    /// The live sessions whose parent is this one.
    async fn children(&self, parent: &str) -> StoreResult<Vec<String>>;

    /// Parts that wait for a person, in order. Fewer than `query.limit` means that there are no more.
    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>>;

    /// The earliest deadlines, one for each session that has any, in order.
    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>>;

    /// The end of the feed. Never inside a commit.
    async fn head(&self) -> StoreResult<Position>;

    /// The feed after a position that is not past the head. An erased session's events are left out.
    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage>;

    /// As [`Store::feed`], but the reader decodes the events, on its own thread and only if it needs to.
    async fn stretch(&self, after: &Position, budget: Budget) -> StoreResult<Stretch> {
        self.feed(after, budget).await.map(Stretch::from)
    }

    /// Every named place in the feed, by name.
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>>;

    /// Durably sets a named place, or with `None` forgets it.
    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()>;

    /// Every token ever made, revoked ones too. Called for each request, so it must be cheap.
    async fn tokens(&self) -> StoreResult<Arc<[Token]>>;

    /// Leaves a tombstone for each session and removes its events. Returns, for each,
    /// whether the session is now erased; it is not if it is absent or has moved on from `if_last_seq`.
    async fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>>;

    /// Sends a consistent copy of the ledger, in chunks. Stops early if the receiver is dropped.
    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()>;

    /// Figures for monitoring. Fails while the store cannot take writes.
    async fn health(&self) -> StoreResult<Health>;

    /// Fails while the store cannot take writes. Anyone may ask, so it must be cheap.
    async fn check(&self) -> StoreResult<()> {
        self.health().await.map(drop)
    }

    /// Whether other processes write to it too. What this one remembers of a session may then be out of date.
    fn is_shared(&self) -> bool {
        false
    }

    /// Whether it is sure to have one writer, so that a conflict is too rare to be worth keeping a batch for.
    fn is_exclusive(&self) -> bool {
        false
    }

    /// Waits until others have written, and tells what they have changed since the last call. It may name more.
    async fn changes(&self) -> Changes {
        std::future::pending().await
    }

    /// Finishes background work and lets go of the storage. Later writes fail.
    async fn close(&self) -> StoreResult<()>;
}

/// The next events of one session.
#[derive(Debug, Clone)]
pub struct Write {
    /// The session.
    pub session: String,
    /// The last seq that the events were decided on; zero for a new session.
    pub after_seq: u64,
    /// With seqs from `after_seq + 1`. With none, the write only checks `after_seq`.
    pub events: Vec<Event>,
}

impl Write {
    /// A log with events out of order could never be replayed.
    pub(crate) fn check_group(writes: &[Self]) -> StoreResult<()> {
        Self::check_each(writes.iter().map(|write| {
            let is_its_own = write.events.iter().all(|event| event.session == write.session);
            (write, is_its_own && write.goes_on_with(write.events.iter().map(|event| event.seq)))
        }))
    }

    pub(crate) fn goes_on_with(&self, seqs: impl Iterator<Item = u64>) -> bool {
        (1..)
            .zip(seqs)
            .all(|(step, seq)| self.after_seq.checked_add(step) == Some(seq) && !self.session.is_empty())
    }

    /// Given each write of a group, and whether it is sound in itself.
    pub(crate) fn check_each<'a>(
        mut writes: impl ExactSizeIterator<Item = (&'a Self, bool)>,
    ) -> StoreResult<()> {
        let mut sessions = HashSet::with_capacity(writes.len());
        let is_sound = writes.all(|(write, is_sound)| is_sound && sessions.insert(&write.session));
        let fault = "each write of a commit must be for another session, with events whose seqs follow on";
        if is_sound { Ok(()) } else { Err(StoreError::Refused(fault.into())) }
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

/// What is known of a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Presence {
    /// It has no event yet.
    Absent,
    /// It has events.
    Live(Summary),
    /// Only its tombstone is left.
    Erased,
}

/// How much one read may return. There is always room for one item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// The most items.
    pub items: usize,
    /// The most bytes, as stored.
    pub bytes: usize,
}

impl Budget {
    pub(crate) const ALL: Self = Self { items: usize::MAX, bytes: usize::MAX };

    /// Whether one more item fits after `items` others, if with it they have `bytes`.
    pub(crate) fn has_room(self, items: usize, bytes: usize) -> bool {
        items == 0 || items < self.items && bytes <= self.bytes
    }
}

/// Which sessions to list.
#[derive(Debug, Clone, Default)]
pub struct SessionQuery {
    /// Only names that start with this.
    pub prefix: String,
    /// By ascending name, or by descending time of creation and then descending name.
    pub order: SessionOrder,
    /// The time of creation and the name of the last session already listed.
    pub after: Option<(Time, String)>,
    /// The most to return.
    pub limit: usize,
}

/// A part that waits for a person. The order of the fields is the order of the list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiting {
    /// When it was opened.
    pub since: Time,
    /// Its session.
    pub session: String,
    /// Its number.
    pub part: u64,
}

/// Which waiting parts to list.
#[derive(Debug, Clone, Default)]
pub struct WaitingQuery {
    /// Only sessions whose name starts with this.
    pub prefix: String,
    /// Only these sessions.
    pub among: Option<Vec<String>>,
    /// The last part already listed.
    pub after: Option<Waiting>,
    /// The most to return.
    pub limit: usize,
}

/// A stretch of the feed.
#[derive(Debug, Clone, PartialEq)]
pub struct FeedPage {
    /// Each entry, with the position just after it.
    pub entries: Vec<(Position, Entry)>,
    /// Where to go on from. It is past the last entry where erased events follow that.
    pub next: Position,
    /// `next` was the head when the read began.
    pub at_head: bool,
}

/// One item of the feed.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// An event.
    Event(Box<Event>),
    /// A tombstone.
    Erased(Erasure),
}

/// A session to erase.
#[derive(Debug, Clone)]
pub struct Erase {
    /// What the feed will be told.
    pub tombstone: Erasure,
    /// Spares a session that has had an event since it was found idle.
    pub if_last_seq: Option<u64>,
}

/// What other processes have done to a shared store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Changes {
    /// They have written to these sessions.
    Sessions(Vec<Change>),
    /// Anything may have changed, and events may even have been lost.
    Unknown,
}

/// A session as another process has left it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// Its name.
    pub session: String,
    /// `None` if it is erased.
    pub last_seq: Option<u64>,
    /// It is closed or erased.
    pub has_ended: bool,
    /// It has a parent, and a part that waits for a person or a claim.
    pub is_an_asking_subagent: bool,
}

/// Figures for monitoring.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Health {
    /// Parts that wait for a person.
    pub waiting_parts: u64,
    /// When the oldest of them was opened.
    pub oldest_waiting: Option<Time>,
    /// Entries of the log that a restart would have to index again.
    pub unindexed_entries: u64,
}
