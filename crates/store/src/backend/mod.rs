//! What the engine needs of a store, split by who needs it. It speaks of sessions and events, never of files or keys.
//!
//! These traits change with the engine. A store outside this crate implements [`Store`](crate::Store).

mod access;
mod extracts;
mod read;
mod write;

use std::ops::RangeInclusive;
use std::sync::Arc;

pub(crate) use access::import_in;
pub use access::{Access, Imports, TokenEdit};
use async_trait::async_trait;
use bytes::Bytes;
pub use extracts::{Catalog, Extracts, Half, Span};
use interlog_core::Summary;
use interlog_core::leases::ChannelChange;
use interlog_core::model::{self, Event, HoldChannelsResponse, NoticeChannel, PolicyVersion, Time};
pub use read::*;
use tokio::sync::mpsc;
pub(crate) use write::{Encoded, Kind};
pub use write::{Erase, Prepared, Write, Written};

pub use crate::cursor::{Identity, Position};
use crate::error::{StoreError, StoreResult};
use crate::notes::{Notes, NotesEdit};

/// What came of a [`ChannelChange`].
pub type ChannelsEdited = model::Result<HoldChannelsResponse>;

/// How many rows the plain ways to answer a query ask for at a time.
const STEP: usize = 1_000;

/// A whole store.
pub trait Backend: Log + Queries + Extracts + Operations + Policies + Access {}

impl<T: Log + Queries + Extracts + Operations + Policies + Access> Backend for T {}

/// A durable, ordered home for events: all that appends, sessions and the feed need.
///
/// Every read shows whole commits only, and only those that are synced: all that had returned before the
/// read began, and none that could still be lost.
#[async_trait]
pub trait Log: Send + Sync + 'static {
    /// Which ledger this is.
    fn identity(&self) -> Identity;

    /// Names this history, for readers that resume by seq. It changes whenever a seq may come to mean another event.
    fn epoch(&self) -> String {
        self.identity().epoch_name()
    }

    /// Whether damage has taken events whose sessions cannot be told, so that any session may lack its last ones.
    fn has_unattributed_losses(&self) -> bool {
        false
    }

    /// What the last restore has put in doubt.
    fn restoration(&self) -> Arc<Restoration> {
        Arc::default()
    }

    /// Does the part of a commit that needs no lock and no I/O, on the thread that has just made the events.
    fn prepare(&self, write: Write) -> Prepared;

    /// Stores a group of writes, each for another session, and syncs once. Returns an outcome for each.
    ///
    /// After an error, any of the writes may or may not be stored, each of them whole.
    async fn commit(&self, writes: Vec<Prepared>) -> StoreResult<Vec<Written>>;

    /// What is known of a session.
    async fn session(&self, session: &str) -> StoreResult<Presence>;

    /// A session's events with these seqs, in order, as far as they exist and the budget goes.
    /// Fails with `Erased` for an erased session.
    async fn read(&self, session: &str, seqs: RangeInclusive<u64>, budget: Budget)
    -> StoreResult<Vec<Event>>;

    /// A session's events with these ascending seqs, all of which exist.
    /// Fails with `Erased` for an erased session.
    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>>;

    /// Reads ranges of many sessions at once, where that is quicker than one by one. It returns any of their events,
    /// in the order asked for, so the caller reads the rest itself, and hears then of damage or erasure.
    async fn gather(
        &self,
        _ranges: Vec<(String, RangeInclusive<u64>)>,
        _budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        Ok(Vec::new())
    }

    /// The end of the feed. Never inside a commit.
    async fn head(&self) -> StoreResult<Position>;

    /// The feed after a position that is not past the head. An erased session's events are left out.
    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage>;

    /// Whether other processes write to it too. What this one remembers of a session may then be out of date.
    fn is_shared(&self) -> bool;

    /// Waits until others have written, and tells what they have changed since the last call. It may name more.
    async fn changes(&self) -> Changes {
        std::future::pending().await
    }
}

/// Lists across sessions, for inboxes, searches and timers.
#[async_trait]
pub trait Queries: Send + Sync {
    /// Live sessions. Fewer than `query.limit` means that there are no more.
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>>;

    /// The live sessions whose parent is this one.
    async fn children(&self, parent: &str) -> StoreResult<Vec<String>>;

    /// Parts that wait for a person, in order. Fewer than `query.limit` means that there are no more.
    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>>;

    /// How many parts wait for a person, in the sessions whose name starts with this.
    async fn count_waiting(&self, prefix: &str) -> StoreResult<u64> {
        let (mut query, mut count) =
            (WaitingQuery { prefix: prefix.into(), limit: STEP, ..Default::default() }, 0);
        loop {
            let page = self.waiting(query.clone()).await?;
            count += page.len() as u64;
            query.after = page.into_iter().nth(STEP - 1);
            if query.after.is_none() {
                return Ok(count);
            }
        }
    }

    /// The sessions in which a part waits for a person, in any order: under this prefix, and among these if given.
    async fn waiting_sessions(&self, prefix: &str, among: Option<&[String]>) -> StoreResult<Vec<Summary>> {
        let (mut query, mut found) =
            (SessionQuery { prefix: prefix.into(), limit: STEP, ..Default::default() }, Vec::new());
        loop {
            let page = self.sessions(query.clone()).await?;
            query.after = page.get(STEP - 1).map(|last| (last.created_at, last.session.clone()));
            let is_wanted = |it: &Summary| {
                it.waiting().next().is_some() && among.is_none_or(|all| all.contains(&it.session))
            };
            found.extend(page.into_iter().filter(is_wanted));
            if query.after.is_none() {
                return Ok(found);
            }
        }
    }

    /// Where people's answers are, newest first. It may name other events too. Fewer than `query.limit` means that
    /// there are no more.
    async fn answers(&self, _query: AnswerQuery) -> StoreResult<Vec<Answered>> {
        Err(StoreError::Unsupported("this ledger's store has no index of decisions"))
    }

    /// The earliest deadlines, one for each session that has any, in order.
    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>>;
}

/// What operators and exporters need.
#[async_trait]
pub trait Operations: Send + Sync {
    /// Every named place in the feed, by name.
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>>;

    /// Durably sets a named place, or with `None` forgets it.
    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()>;

    /// Every channel of notices, by name, without its state.
    async fn channels(&self) -> StoreResult<Vec<NoticeChannel>> {
        Ok(Vec::new())
    }

    /// Changes them, durably but for the ends of leases. The inner error is a rule's refusal.
    async fn edit_channels(&self, _change: ChannelChange, _now: Time) -> StoreResult<ChannelsEdited> {
        Err(StoreError::Unsupported("this ledger's store has no place for channels of notices"))
    }

    /// The notes as they are now.
    async fn notes(&self) -> StoreResult<Notes>;

    /// Durably changes them.
    async fn edit_notes(&self, edit: NotesEdit) -> StoreResult<()>;

    /// Fails if there is no room to [purge](Operations::purge) these sessions.
    async fn check_room(&self, _erasing: Vec<String>) -> StoreResult<()> {
        Ok(())
    }

    /// What is wrong with it short of failing, as far as it has noticed.
    fn troubles(&self) -> Troubles {
        Troubles::default()
    }

    /// Removes the events of every session whose tombstone is stored. Commits go on meanwhile.
    async fn purge(&self) -> StoreResult<()>;

    /// Sends a consistent copy of the ledger, in chunks. Stops early if the receiver is dropped.
    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()>;

    /// Figures for monitoring. Fails while the store cannot take writes.
    async fn health(&self) -> StoreResult<Health>;

    /// Fails while the store cannot take writes. Anyone may ask, so it must be cheap.
    async fn check(&self) -> StoreResult<()> {
        self.health().await.map(drop)
    }

    /// Finishes background work and lets go of the storage. Later writes fail.
    async fn close(&self) -> StoreResult<()>;
}

/// Every version of the policy, each as its number, its hash, its text, and who applied it and when.
#[async_trait]
pub trait Policies: Send + Sync {
    /// The number of the newest; zero for none. On a shared store it is asked for each batch, so it must be cheap.
    async fn policy_version(&self) -> StoreResult<u64> {
        Ok(0)
    }

    /// The newest of those before this number, newest first.
    async fn policies(&self, _before: u64, _limit: usize) -> StoreResult<Vec<PolicyVersion>> {
        Ok(Vec::new())
    }

    /// Durably adds the version after the newest; false if its number is taken. When this returns,
    /// [`Policies::policy_version`] knows of it on every server.
    async fn add_policy(&self, _policy: PolicyVersion) -> StoreResult<bool> {
        Err(StoreError::Unsupported("this ledger's store has no place for a policy"))
    }
}
