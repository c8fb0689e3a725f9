//! The store without its threads: everything that changes the log.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use interlog_core::model::PolicyVersion;
use parking_lot::{Mutex, RwLock};

use super::Options;
use super::channels::ChannelFile;
use super::checkpoints::Checkpoints;
use super::damage::KnownHoles;
use super::disk::Lock;
use super::extracts::ExtractFiles;
use super::folder::Folder;
use super::index::home::Home;
use super::index::{Index, Record, Stored};
use super::log::check::Extent;
use super::log::{Log, Place, Writer, frame};
use super::policies::Versions;
use super::tokens::TokenCache;
use crate::backend::{Erase, Identity, Imports, Kind, Prepared, Restoration, Written};
use crate::error::{StoreError, StoreResult};

const FEW_SESSIONS: usize = 64;
const FEW_BYTES: usize = 64 << 10;

/// Locks are taken in the order of the fields.
pub(super) struct BlockingStore {
    pub data: Folder,
    pub options: Options,
    pub identity: Identity,
    pub log: Log,
    pub index: Index,
    pub home: Home,
    pub tokens: TokenCache,
    /// From the audit log, to which only the server adds imports.
    pub imports: RwLock<Imports>,
    pub restoration: Arc<Restoration>,
    /// Replaced with `writer` locked.
    pub policies: Mutex<Arc<Versions>>,
    pub holes: KnownHoles,
    /// Why nothing more is written.
    pub stopped: OnceLock<String>,
    /// Where the feed's latest pages ended, by position.
    pub bookmarks: Mutex<BTreeMap<u64, Place>>,
    pub purging: Mutex<()>,
    pub writer: Mutex<Writer>,
    pub indexing: Mutex<()>,
    pub checkpoints: Mutex<Checkpoints>,
    pub channels: ChannelFile,
    pub extracts: ExtractFiles,
    /// Let go last, after the index's table.
    pub lock: Mutex<Option<Lock>>,
}

/// A write to be stored, and its session's record before it.
type Pending<'a> = (&'a Prepared, Option<Arc<Record>>);

impl BlockingStore {
    pub fn commit(&self, writes: &[Prepared]) -> StoreResult<Vec<Written>> {
        Prepared::check_group(writes)?;
        let mut writer = self.writer.lock();
        self.check_running()?;
        let (mut outcomes, mut pending) =
            (Vec::with_capacity(writes.len()), Vec::with_capacity(writes.len()));
        for write in writes {
            let record = self.index.record(write.session().unwrap_or_default()).map_err(untried)?;
            let is_erased = record.as_ref().is_some_and(|record| record.erased);
            let last_seq = record.as_ref().map_or(0, |record| record.summary.last_seq);
            let (fits, has_entries) = match &write.0 {
                Kind::Events(events) => (!is_erased && last_seq == events.after_seq, write.events() > 0),
                Kind::Tombstone(erase) => (is_erased || erase.fits(last_seq), !is_erased),
                Kind::Unsound => (false, false),
            };
            outcomes.push(if fits { Written::Stored } else { Written::Conflict });
            pending.extend((fits && has_entries).then_some((write, record)));
        }
        self.store(&mut writer, pending)?;
        Ok(outcomes)
    }

    /// Whether a commit would need one small write and one sync, and wait for nothing else.
    pub fn is_ready_for(&self, writes: &[Prepared]) -> bool {
        writes.len() <= FEW_SESSIONS
            && writes.iter().map(Prepared::bytes).sum::<usize>() <= FEW_BYTES
            && writes.iter().all(|write| matches!(&write.0, Kind::Events(events) if self.index.record_at_hand(&events.session).is_some()))
            && self.index.backlog(&self.options) < 2
            && self.writer.try_lock().is_some_and(|writer| !writer.is_full())
    }

    fn store(&self, writer: &mut Writer, pending: Vec<Pending>) -> StoreResult<()> {
        if pending.is_empty() {
            return Ok(());
        }
        // Writes wait when the index falls behind, which bounds both memory and the next start's replay.
        self.index_backlog(2).map_err(untried)?;
        if writer.is_full() {
            self.roll_over(writer).map_err(untried)?;
        }
        // A tombstone is one entry.
        let entries = |write: &Prepared| write.events().max(1);
        let count = pending.iter().map(|(write, _)| entries(write)).sum();
        let (mut commit, mut stored) = (writer.begin(), Vec::with_capacity(count));
        commit.reserve(count, pending.iter().map(|(write, _)| write.bytes()).sum());
        let mut push = |content: &[u8], gist| -> StoreResult<()> {
            let location = commit.push(content)?;
            stored.push(Stored { gist, position: commit.position(), location });
            Ok(())
        };
        for (Prepared(write), _) in &pending {
            match write {
                Kind::Events(events) => {
                    events.events().try_for_each(|(content, gist)| push(content, Some(gist)))?
                }
                Kind::Tombstone(Erase { tombstone, .. }) => push(&frame::tombstone(tombstone.clone()), None)?,
                Kind::Unsound => {}
            }
        }
        self.or_stop(writer.append(commit))?;
        let mut rest = stored.as_slice();
        let runs = pending.into_iter().filter_map(|(write, record)| {
            Some((write.session()?, record, rest.split_off(..entries(write))?))
        });
        self.index.apply(runs, writer.end());
        Ok(())
    }

    pub fn roll_over(&self, writer: &mut Writer) -> StoreResult<()> {
        self.or_stop(writer.roll_over(Some(&self.log)).and_then(|()| self.record_extent(writer)))?;
        self.index.apply([], writer.end());
        Ok(())
    }

    fn record_extent(&self, writer: &Writer) -> StoreResult<()> {
        let policies = self.policies.lock().newest();
        Extent::record(&self.data, writer.end(), policies)
    }

    /// If the write fails, the next start may find the version or not, so no call is judged until then.
    pub fn add_policy(&self, policy: PolicyVersion) -> StoreResult<bool> {
        let writer = self.writer.lock();
        self.check_running()?;
        let mut versions = Versions::clone(&self.policies.lock());
        if policy.version != versions.newest() + 1 {
            return Ok(false);
        }
        versions.policies.push(policy);
        self.or_stop(versions.save(&self.data))?;
        *self.policies.lock() = Arc::new(versions);
        self.or_stop(self.record_extent(&writer)).map(|()| true)
    }

    /// Writes the index's recent changes to its table if they are at least this many checkpoints' worth.
    pub fn index_backlog(&self, at_least: u64) -> StoreResult<()> {
        if self.index.backlog(&self.options) < at_least {
            return Ok(());
        }
        let _indexing = self.indexing.lock();
        self.check_running()?;
        if self.index.backlog(&self.options) < at_least { Ok(()) } else { self.checkpoint() }
    }

    /// The caller holds `indexing`.
    pub fn checkpoint(&self) -> StoreResult<()> {
        self.or_stop(self.index.checkpoint().and_then(|mark| self.home.note_open(mark)))
    }

    /// If the index has failed, sees to it that the next start rebuilds it.
    pub fn discard_failed_index(&self) {
        if self.index.check().is_ok() {
            return;
        }
        let (_indexing, lock) = (self.indexing.lock(), self.lock.lock());
        if let Some(Err(error)) = lock.as_ref().map(|_| self.home.distrust()) {
            tracing::error!(%error, "cannot discard the failed index; delete its folder");
        }
    }

    pub fn set_checkpoint(&self, name: String, position: Option<u64>) -> StoreResult<()> {
        let mut checkpoints = self.checkpoints.lock();
        self.check_running()?;
        self.or_stop(checkpoints.set(&self.data, name, position))
    }

    /// A store that has stopped is closed without a write.
    pub fn close(&self) -> StoreResult<()> {
        self.discard_failed_index();
        let (_purging, mut writer) = (self.purging.lock(), self.writer.lock());
        let (_indexing, _checkpoints) = (self.indexing.lock(), self.checkpoints.lock());
        let was_running = self.check_running().is_ok();
        self.stopped.get_or_init(|| "it is closed".into());
        let closed = if was_running { self.finish(&mut writer) } else { Ok(()) };
        self.index.close();
        self.lock.lock().take();
        closed
    }

    fn finish(&self, writer: &mut Writer) -> StoreResult<()> {
        writer.finish()?;
        self.record_extent(writer)?;
        let mark = self.index.checkpoint()?;
        self.index.close();
        self.home.note_closed(mark)
    }

    pub fn check_running(&self) -> StoreResult<()> {
        match self.stopped.get() {
            Some(why) => Err(StoreError::Stopped(why.clone())),
            None => self.index.check().map_err(|error| StoreError::Stopped(error.to_string())),
        }
    }

    /// A second sync can succeed although the first one's pages are lost, so one failure ends all writing.
    pub fn or_stop<T>(&self, result: StoreResult<T>) -> StoreResult<T> {
        result.inspect_err(|error| {
            tracing::error!(%error, "the store takes no more writes");
            self.stopped.get_or_init(|| error.to_string());
        })
    }
}

/// The store has stopped before any of a commit was written.
fn untried(error: StoreError) -> StoreError {
    if error.is_untried() { error } else { StoreError::Stopped(error.to_string()) }
}
