//! The embedded store: a checksummed log in a folder, and an index that can always be rebuilt from it.
//!
//! `docs/reference/storage.md` gives the format, and the reasons for it.

pub mod audit;
mod backup;
mod blocking;
mod channels;
mod checkpoints;
mod damage;
mod disk;
mod erasure;
mod extracts;
mod folder;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
mod index;
mod log;
pub mod notes;
mod open;
mod policies;
mod read;
mod restore;
mod restored;
mod salvage;
#[cfg(test)]
mod simulation;
mod table;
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
use interlog_core::Summary;
use interlog_core::access::TokenRecord;
use interlog_core::analysis::Extract;
use interlog_core::leases::ChannelChange;
use interlog_core::model::{self, AuditRecord, Event, PolicyVersion, Time};
pub use restore::{losses_in, restore, restore_with_nothing_lost};
pub use salvage::salvage;
use tokio::sync::{Semaphore, mpsc, oneshot};
pub use verify::{Losses, Report, verify};

use self::backup::Backup;
use self::blocking::BlockingStore;
use self::folder::Folder;
use self::log::frame;
use self::worker::Worker;
use crate::backend::*;
use crate::error::{At, StoreError, StoreResult};
use crate::notes::{Notes, NotesEdit};

/// The most bytes in one chunk of a backup, well under what gRPC clients take by default.
const CHUNK_BYTES: usize = 1 << 20;

/// Reads at a time. Each takes a thread, and a thread keeps megabytes of the allocator's.
const READERS: usize = 6;

/// Purges, backups and checkpoints at a time, for the same reason.
const MAINTAINERS: usize = 4;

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

/// A [`Store`](crate::Store) in a folder of this machine, for one process at a time.
///
/// Dropping it without closing it loses nothing: the next start recovers as after a crash.
pub struct Embedded {
    store: Arc<BlockingStore>,
    /// Always the same thread, so that the index's memory is not spread over the heaps of a pool.
    committer: Worker<Sender<Commit>>,
    indexer: Worker<SyncSender<()>>,
    readers: Semaphore,
    maintainers: Semaphore,
    purging: tokio::sync::Mutex<()>,
    is_quick: AtomicBool,
}

/// Writes, and where their outcome goes.
type Commit = (Vec<Prepared>, oneshot::Sender<StoreResult<Vec<Written>>>);

impl Embedded {
    /// Opens the ledger in a folder, and makes either if need be. On a full disk it opens for reads only. It blocks.
    pub fn open(dir: &Path) -> StoreResult<Self> {
        Self::open_with(dir, Options::default())
    }

    /// As [`Embedded::open`], with other options.
    pub fn open_with(dir: &Path, options: Options) -> StoreResult<Self> {
        let store = Arc::new(BlockingStore::start(Folder::real(dir), options)?);
        let (written, indexed) = (store.clone(), store.clone());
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
            store,
            committer: committer.at(dir)?,
            indexer: indexer.at(dir)?,
            readers: Semaphore::new(READERS),
            maintainers: Semaphore::new(MAINTAINERS),
            purging: Default::default(),
            is_quick: false.into(),
        })
    }

    /// Runs to its end even if the caller leaves.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&BlockingStore) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let store = self.store.clone();
        let task =
            tokio::task::spawn_blocking(move || work(&store).inspect_err(|_| store.discard_failed_index()));
        task.await.unwrap_or_else(|_| Err(self.cut_short()))
    }

    fn cut_short(&self) -> StoreError {
        StoreError::Interrupted(
            self.store.stopped.get_or_init(|| "a call was cut short; restart Interlog".into()).clone(),
        )
    }

    async fn reading<T: Send + 'static>(
        &self,
        work: impl FnOnce(&BlockingStore) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let _reader = self.readers.acquire().await;
        self.blocking(work).await
    }

    async fn maintaining<T: Send + 'static>(
        &self,
        work: impl FnOnce(&BlockingStore) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let _turn = self.maintainers.acquire().await;
        self.blocking(work).await
    }

    fn wake_indexer(&self) {
        if self.store.index.backlog(&self.store.options) > 0 {
            self.indexer.sender.try_send(()).ok();
        }
    }

    /// The number in a position of this store, whose feed has one partition.
    fn entries_before(&self, position: &Position) -> StoreResult<u64> {
        match position.0[..] {
            [entries] if entries <= self.store.index.memory().head.position => Ok(entries),
            _ => Err(StoreError::Refused("the position is not in this ledger's feed".into())),
        }
    }
}

impl std::fmt::Debug for Embedded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Embedded").field(&self.store.data.path).finish()
    }
}

#[async_trait]
impl Log for Embedded {
    fn identity(&self) -> Identity {
        self.store.identity
    }

    fn epoch(&self) -> String {
        let doubt = self.store.index.memory().doubtful_until.map_or(0, |position| position + 1);
        Identity { epoch: self.store.identity.epoch ^ doubt, ..self.store.identity }.epoch_name()
    }

    fn has_unattributed_losses(&self) -> bool {
        self.store.index.memory().doubtful_until.is_some()
    }

    fn restoration(&self) -> Arc<Restoration> {
        self.store.restoration.clone()
    }

    fn prepare(&self, write: Write) -> Prepared {
        Prepared::new(write, frame::put_event)
    }

    async fn commit(&self, writes: Vec<Prepared>) -> StoreResult<Vec<Written>> {
        let (has_entries, started) = (writes.iter().any(|write| write.bytes() > 0), Instant::now());
        let written = if self.is_quick.load(Relaxed) && self.store.is_ready_for(&writes) {
            self.store.commit(&writes)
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
        let mut record = self.store.index.record_at_hand(session);
        if record.is_none() {
            let session = session.to_owned();
            record = self.reading(move |store| store.index.record(&session)).await?;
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
        self.reading(move |store| store.read(&session, seqs, budget)).await
    }

    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        if let Some(events) = self.store.fetch_at_hand(session, &seqs) {
            return Ok(events);
        }
        let session = session.to_owned();
        self.reading(move |store| store.fetch(&session, &seqs)).await
    }

    async fn gather(
        &self,
        ranges: Vec<(String, RangeInclusive<u64>)>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        self.reading(move |store| Ok(store.gather(ranges, budget))).await
    }

    async fn head(&self) -> StoreResult<Position> {
        Ok(Position(vec![self.store.index.memory().head.position]))
    }

    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        let after = self.entries_before(after)?;
        if after == self.store.index.memory().head.position {
            return Ok(FeedPage { entries: Vec::new(), next: Position(vec![after]), at_head: true });
        }
        self.reading(move |store| store.feed(after, budget)).await
    }

    fn is_shared(&self) -> bool {
        false
    }
}

#[async_trait]
impl Queries for Embedded {
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        self.reading(move |store| store.index.sessions(&query)).await
    }

    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        if let Some(children) = self.store.index.memory().families.get(parent) {
            return Ok(children.clone());
        }
        let parent = parent.to_owned();
        self.reading(move |store| store.index.children(&parent)).await
    }

    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        Ok(self.store.index.memory().board.waiting(&query))
    }

    async fn count_waiting(&self, prefix: &str) -> StoreResult<u64> {
        Ok(self.store.index.memory().board.count(prefix))
    }

    async fn waiting_sessions(&self, prefix: &str, among: Option<&[String]>) -> StoreResult<Vec<Summary>> {
        let names = self.store.index.memory().board.sessions(prefix, among);
        self.reading(move |store| store.index.summaries(&names)).await
    }

    async fn answers(&self, query: AnswerQuery) -> StoreResult<Vec<Answered>> {
        self.reading(move |store| store.index.answers(&query)).await
    }

    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        Ok(self.store.index.memory().board.deadlines(limit))
    }
}

#[async_trait]
impl Extracts for Embedded {
    async fn catalog(&self) -> StoreResult<Catalog> {
        let erased = self.store.index.memory().remains.sessions.clone();
        Ok(Catalog { erased, spans: self.store.extracts.spans() })
    }

    async fn extract(&self, span: &Span, half: Half) -> StoreResult<Option<Vec<u8>>> {
        let span = span.clone();
        self.reading(move |store| Ok(store.extract(&span, half))).await
    }

    async fn keep_extract(&self, span: &Span, extract: Arc<Extract>) -> StoreResult<bool> {
        let span = span.clone();
        self.maintaining(move |store| store.keep_extract(&span, &extract)).await
    }
}

#[async_trait]
impl Policies for Embedded {
    async fn policy_version(&self) -> StoreResult<u64> {
        Ok(self.store.policies.lock().newest())
    }

    async fn policies(&self, before: u64, limit: usize) -> StoreResult<Vec<PolicyVersion>> {
        let versions = self.store.policies.lock().clone();
        Ok(versions.policies.iter().rev().filter(|it| it.version < before).take(limit).cloned().collect())
    }

    async fn add_policy(&self, policy: PolicyVersion) -> StoreResult<bool> {
        self.blocking(|store| store.add_policy(policy)).await
    }
}

#[async_trait]
impl Access for Embedded {
    async fn token_records(&self) -> StoreResult<Arc<[TokenRecord]>> {
        match self.store.tokens.current() {
            Some(tokens) => Ok(tokens),
            None => self.blocking(|store| store.tokens.reload()).await,
        }
    }

    async fn edit_tokens(&self, edit: TokenEdit) -> StoreResult<model::Result<Vec<TokenRecord>>> {
        self.blocking(|store| tokens::change(&store.data, edit)).await
    }

    async fn add_records(&self, records: Vec<AuditRecord>) -> StoreResult<()> {
        self.blocking(move |store| {
            audit::add(&store.data, &records)?;
            store.imports.write().extend(records.iter().filter_map(import_in));
            Ok(())
        })
        .await
    }

    async fn records(&self, before: u64, limit: usize) -> StoreResult<Vec<AuditRecord>> {
        self.maintaining(move |store| audit::page(&store.data, before, limit)).await
    }

    async fn has_imports(&self) -> StoreResult<bool> {
        Ok(!self.store.imports.read().is_empty())
    }

    async fn imports(&self, sessions: &[&str]) -> StoreResult<Imports> {
        let all = self.store.imports.read();
        Ok(sessions
            .iter()
            .filter_map(|&name| Some((name, all.get(name)?)))
            .map(|(name, it)| (name.to_owned(), it.clone()))
            .collect())
    }
}

#[async_trait]
impl Operations for Embedded {
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        let named = self.maintaining(|store| Ok(store.checkpoints.lock().checkpoints.clone())).await?;
        Ok(named.into_iter().map(|(name, entries)| (name, Position(vec![entries]))).collect())
    }

    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        let entries = position.map(|position| self.entries_before(&position)).transpose()?;
        let name = name.to_owned();
        self.maintaining(move |store| store.set_checkpoint(name, entries)).await
    }

    async fn channels(&self) -> StoreResult<Vec<model::NoticeChannel>> {
        self.blocking(|store| store.channels.list(&store.data)).await
    }

    async fn edit_channels(&self, change: ChannelChange, now: Time) -> StoreResult<ChannelsEdited> {
        self.blocking(move |store| {
            store.check_running().and_then(|()| store.channels.edit(&store.data, change, now))
        })
        .await
    }

    async fn notes(&self) -> StoreResult<Notes> {
        self.blocking(|store| notes::load(&store.data)).await
    }

    async fn edit_notes(&self, edit: NotesEdit) -> StoreResult<()> {
        self.blocking(|store| store.check_running().and_then(|()| notes::change(&store.data, edit))).await
    }

    async fn check_room(&self, erasing: Vec<String>) -> StoreResult<()> {
        self.maintaining(move |store| store.check_room(&erasing)).await
    }

    fn troubles(&self) -> Troubles {
        let (data, pending_scrubs) =
            (&self.store.data, self.store.index.memory().remains.sessions.len() as u64);
        let (free_bytes, holes) = (data.disk.room(&data.path), self.store.holes.lock());
        let damaged_sessions = damage::sessions_of(holes.values().flatten());
        Troubles { damaged_places: holes.len() as u64, damaged_sessions, pending_scrubs, free_bytes }
    }

    async fn purge(&self) -> StoreResult<()> {
        // They run one at a time anyway, and must not take every thread while they wait.
        let _only_purge = self.purging.lock().await;
        self.maintaining(BlockingStore::purge).await
    }

    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()> {
        let (mut backup, mut bytes) = self.maintaining(Backup::begin).await?;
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
            (backup, bytes) =
                self.maintaining(|store| backup.next(store).map(|bytes| (backup, bytes))).await?;
        }
    }

    async fn health(&self) -> StoreResult<Health> {
        self.store.check_running()?;
        let memory = self.store.index.memory();
        let (waiting_parts, oldest_waiting) = memory.board.load();
        let unindexed_entries = memory.head.position - memory.mark.place.position;
        Ok(Health { waiting_parts, oldest_waiting, unindexed_entries })
    }

    async fn close(&self) -> StoreResult<()> {
        self.blocking(BlockingStore::close).await
    }
}
