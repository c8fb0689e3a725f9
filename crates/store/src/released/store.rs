//! The trait of the first release, and the types that only it has.

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use interlog_core::released::{Erasure, Event, Summary, Time};
use tokio::sync::mpsc;

use crate::Token;
use crate::backend::{
    self, Backend, Budget, Changes, Erase, FeedEntry, Health, Identity, Position, Presence, SessionQuery,
    Waiting, WaitingQuery, Written,
};
use crate::error::StoreResult;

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
        self.commit(writes.into_iter().map(|staged| staged.0).collect()).await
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

    #[doc(hidden)]
    fn backend(self: Arc<Self>) -> Option<Arc<dyn Backend>> {
        None
    }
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

/// A write as [`Store::stage`] has left it.
#[derive(Debug)]
pub struct Staged(Write);

impl From<Write> for Staged {
    fn from(write: Write) -> Self {
        Self(write)
    }
}

impl Staged {
    /// Adds the write that follows on from this one.
    pub fn extend(&mut self, next: Self) {
        self.0.events.extend(next.0.events);
    }
}

/// A page of the feed.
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

/// A [`FeedPage`] whose entries may not be decoded yet.
#[derive(Debug)]
pub struct Stretch {
    /// Each entry, with the position just after it.
    pub entries: Vec<(Position, Unread)>,
    /// Where to go on from.
    pub next: Position,
    /// `next` was the head when the read began.
    pub at_head: bool,
}

impl From<FeedPage> for Stretch {
    fn from(FeedPage { entries, next, at_head }: FeedPage) -> Self {
        Self {
            entries: entries.into_iter().map(|(after, entry)| (after, entry.into())).collect(),
            next,
            at_head,
        }
    }
}

/// An entry that may not be decoded yet.
#[derive(Debug)]
pub struct Unread(pub(super) FeedEntry);

impl Unread {
    /// The event as an `interlog.v1.Event` message, if it is an event and is stored as one.
    pub fn into_message(self) -> Result<Bytes, Self> {
        self.0.into_protobuf().map_err(Self)
    }

    /// Decodes it, if need be.
    pub fn into_entry(self) -> StoreResult<Entry> {
        Ok(match self.0.decode()? {
            backend::Entry::Event(event) => Entry::Event(Box::new((*event).into())),
            backend::Entry::Erased(tombstone) => Entry::Erased(tombstone),
        })
    }
}

impl From<Entry> for Unread {
    fn from(entry: Entry) -> Self {
        Self(FeedEntry::from(match entry {
            Entry::Event(event) => backend::Entry::Event(Box::new((*event).into())),
            Entry::Erased(tombstone) => backend::Entry::Erased(tombstone),
        }))
    }
}
