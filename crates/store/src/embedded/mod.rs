//! The embedded store: a checksummed log in a folder, and an index that can always be rebuilt from it.
//!
//! `docs/storage.md` gives the format, and the reasons for it.

mod backup;
mod checkpoints;
mod disk;
mod folder;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod index;
mod ledger;
mod log;
mod open;
mod read;
mod restore;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
pub mod tokens;
mod verify;
mod worker;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Sender, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use interlog_core::{Event, Summary, Time};
pub use restore::restore;
use tokio::sync::{Semaphore, mpsc, oneshot};
pub use verify::{Report, verify};

use self::backup::Backup;
use self::disk::At;
use self::folder::Folder;
use self::ledger::Ledger;
pub(crate) use self::log::frame::{decode_event, put_event, put_tombstone};
use self::worker::Worker;
use crate::{
    Budget, Erase, FeedPage, Health, Identity, Position, Presence, SessionQuery, Staged, Store, StoreError,
    StoreResult, Stretch, Token, Waiting, WaitingQuery, Write, Written,
};

/// The most bytes in one chunk of a backup, well under what gRPC clients take by default.
const CHUNK_BYTES: usize = 1 << 20;

/// Reads at a time. Each takes a thread, and a thread keeps megabytes of the allocator's.
const READERS: usize = 6;

/// Erasures, backups and checkpoints at a time, for the same reason.
const CHORES: usize = 4;

/// While commits are this quick, a small one runs on its caller's thread: two hand-overs would double its time.
const QUICK_COMMIT: Duration = Duration::from_millis(2);

/// How the embedded store is tuned. None of it is part of the format, so each start may choose anew.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// A segment takes no more commits once it is this large. More than 1 GiB counts as 1 GiB.
    pub segment_bytes: u64,
    /// How much of the newest log a start checks, besides what it must index.
    pub checked_bytes: u64,
    /// The index is written to disk after this many entries.
    pub index_entries: u64,
    /// The index is written to disk after this many bytes of entries.
    pub index_bytes: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            segment_bytes: 64 << 20,
            checked_bytes: 128 << 20,
            index_entries: 65_536,
            index_bytes: 64 << 20,
        }
    }
}

/// A [`Store`] in a folder of this machine, for one process at a time.
///
/// Dropping it without [`Store::close`] loses nothing: the next start recovers as after a crash.
pub struct Embedded {
    ledger: Arc<Ledger>,
    /// Always the same thread, so that the index's memory is not spread over the heaps of a pool.
    committer: Worker<Sender<Commit>>,
    indexer: Worker<SyncSender<()>>,
    readers: Semaphore,
    chores: Semaphore,
    erasing: tokio::sync::Mutex<()>,
    is_quick: AtomicBool,
}

/// Encoded writes, and where their outcome goes.
type Commit = (Vec<Staged>, oneshot::Sender<StoreResult<Vec<Written>>>);

impl Embedded {
    /// Opens the ledger in a folder, and makes either if need be. It blocks.
    pub fn open(dir: &Path) -> StoreResult<Self> {
        Self::open_with(dir, Options::default())
    }

    /// As [`Embedded::open`], with other options.
    pub fn open_with(dir: &Path, options: Options) -> StoreResult<Self> {
        let ledger = Arc::new(Ledger::open(Folder::real(dir), options)?);
        let (written, indexed) = (ledger.clone(), ledger.clone());
        let committer = Worker::start("interlog-commit", channel::<Commit>(), move |commits| {
            for (writes, outcome) in commits {
                outcome.send(written.commit(&writes).inspect_err(|_| written.discard_failed_index())).ok();
            }
        });
        let indexer = Worker::start("interlog-index", sync_channel(1), move |woken| {
            // A failure has stopped the store, which is how callers learn of it.
            while woken.recv().is_ok() && indexed.index_backlog(1).is_ok() {}
            indexed.discard_failed_index();
        });
        Ok(Self {
            ledger,
            committer: committer.at(dir)?,
            indexer: indexer.at(dir)?,
            readers: Semaphore::new(READERS),
            chores: Semaphore::new(CHORES),
            erasing: Default::default(),
            is_quick: false.into(),
        })
    }

    /// Runs to its end even if the caller leaves.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ledger) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let ledger = self.ledger.clone();
        let task =
            tokio::task::spawn_blocking(move || work(&ledger).inspect_err(|_| ledger.discard_failed_index()));
        task.await.unwrap_or_else(|_| Err(self.cut_short()))
    }

    fn cut_short(&self) -> StoreError {
        StoreError::Stopped(
            self.ledger.stopped.get_or_init(|| "a call was cut short; restart Interlog".into()).clone(),
        )
    }

    async fn reading<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ledger) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let _reader = self.readers.acquire().await;
        self.blocking(work).await
    }

    async fn chore<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Ledger) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let _turn = self.chores.acquire().await;
        self.blocking(work).await
    }

    fn wake_indexer(&self) {
        if self.ledger.index.backlog(&self.ledger.options) > 0 {
            self.indexer.sender.try_send(()).ok();
        }
    }

    /// The number in a position of this store, whose feed has one partition.
    fn entries_before(&self, position: &Position) -> StoreResult<u64> {
        match position.0[..] {
            [entries] if entries <= self.ledger.index.memory().head.position => Ok(entries),
            _ => Err(StoreError::Refused("the position is not in this ledger's feed".into())),
        }
    }
}

impl std::fmt::Debug for Embedded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Embedded").field(&self.ledger.data.path).finish()
    }
}

#[async_trait]
impl Store for Embedded {
    fn identity(&self) -> Identity {
        self.ledger.identity
    }

    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        self.commit_staged(writes.into_iter().map(Staged::from).collect()).await
    }

    fn stage(&self, write: Write) -> Staged {
        Staged::from(write).encoded()
    }

    fn is_exclusive(&self) -> bool {
        true
    }

    async fn commit_staged(&self, writes: Vec<Staged>) -> StoreResult<Vec<Written>> {
        let writes: Vec<_> = writes.into_iter().map(Staged::encoded).collect();
        let (has_entries, started) = (writes.iter().any(|staged| staged.bytes() > 0), Instant::now());
        let written = if self.is_quick.load(Relaxed) && self.ledger.is_ready_for(&writes) {
            self.ledger.commit(&writes)
        } else {
            let (reply, outcome) = oneshot::channel();
            self.committer.sender.send((writes, reply)).ok();
            outcome.await.unwrap_or_else(|_| Err(self.cut_short()))
        };
        // A commit that only checks has no sync, and says nothing of the disk.
        if has_entries {
            self.is_quick.store(started.elapsed() < QUICK_COMMIT, Relaxed);
        }
        written.inspect(|_| self.wake_indexer())
    }

    async fn session(&self, session: &str) -> StoreResult<Presence> {
        let mut record = self.ledger.index.record_at_hand(session);
        if record.is_none() {
            let session = session.to_owned();
            record = self.reading(move |ledger| ledger.index.record(&session)).await?;
        }
        Ok(record.map_or(Presence::Absent, |record| record.presence()))
    }

    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let session = session.to_owned();
        self.reading(move |ledger| ledger.read(&session, seqs, budget)).await
    }

    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        if let Some(events) = self.ledger.fetch_at_hand(session, &seqs) {
            return Ok(events);
        }
        let session = session.to_owned();
        self.reading(move |ledger| ledger.fetch(&session, &seqs)).await
    }

    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        self.reading(move |ledger| ledger.index.sessions(&query)).await
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        if let Some(children) = self.ledger.index.memory().families.get(parent) {
            return Ok(children.clone());
        }
        let parent = parent.to_owned();
        self.reading(move |ledger| ledger.index.children(&parent)).await
    }

    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        Ok(self.ledger.index.memory().board.waiting(&query))
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        Ok(self.ledger.index.memory().board.deadlines(limit))
    }

    async fn head(&self) -> StoreResult<Position> {
        Ok(Position(vec![self.ledger.index.memory().head.position]))
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        self.stretch(after, budget).await?.into_page()
    }

    async fn stretch(&self, after: &Position, budget: Budget) -> StoreResult<Stretch> {
        let after = self.entries_before(after)?;
        if after == self.ledger.index.memory().head.position {
            return Ok(Stretch { entries: Vec::new(), next: Position(vec![after]), at_head: true });
        }
        self.reading(move |ledger| ledger.stretch(after, budget)).await
    }

    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        let named = self.chore(|ledger| Ok(ledger.checkpoints.lock().checkpoints.clone())).await?;
        Ok(named.into_iter().map(|(name, entries)| (name, Position(vec![entries]))).collect())
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        let entries = position.map(|position| self.entries_before(&position)).transpose()?;
        let name = name.to_owned();
        self.chore(move |ledger| ledger.set_checkpoint(name, entries)).await
    }

    async fn tokens(&self) -> StoreResult<Arc<[Token]>> {
        match self.ledger.tokens.current() {
            Some(tokens) => Ok(tokens),
            None => self.blocking(|ledger| ledger.tokens.reload()).await,
        }
    }

    async fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
        // They run one at a time anyway, and must not take every turn while they wait.
        let _only_erasure = self.erasing.lock().await;
        self.chore(|ledger| ledger.erase(erasures)).await.inspect(|_| self.wake_indexer())
    }

    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()> {
        let (mut backup, mut bytes) = self.chore(Backup::begin).await?;
        loop {
            let mut unsent = Bytes::from(bytes);
            while !unsent.is_empty() {
                if chunks.send(unsent.split_to(unsent.len().min(CHUNK_BYTES))).await.is_err() {
                    return Ok(());
                }
            }
            if backup.is_done {
                return Ok(());
            }
            (backup, bytes) = self.chore(|ledger| backup.next(ledger).map(|bytes| (backup, bytes))).await?;
        }
    }

    async fn health(&self) -> StoreResult<Health> {
        self.ledger.check_running()?;
        let memory = self.ledger.index.memory();
        let (waiting_parts, oldest_waiting) = memory.board.load();
        let unindexed_entries = memory.head.position - memory.mark.place.position;
        Ok(Health { waiting_parts, oldest_waiting, unindexed_entries })
    }

    async fn close(&self) -> StoreResult<()> {
        self.blocking(Ledger::close).await
    }
}
