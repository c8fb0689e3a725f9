//! The store's blocking heart: everything that changes the log.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Options;
use super::checkpoints::Checkpoints;
use super::disk::Lock;
use super::folder::Folder;
use super::index::home::Home;
use super::index::{Index, Record, Stored};
use super::log::check::Extent;
use super::log::{Log, Place, Writer};
use super::tokens::TokenCache;
use crate::{Erase, Identity, Staged, StoreError, StoreResult, Written};

const FEW_SESSIONS: usize = 64;
const FEW_BYTES: usize = 64 << 10;

/// Locks are taken in the order of the fields.
pub(super) struct Ledger {
    pub data: Folder,
    pub options: Options,
    pub identity: Identity,
    pub log: Log,
    pub index: Index,
    pub home: Home,
    pub tokens: TokenCache,
    /// Why nothing more is written.
    pub stopped: OnceLock<String>,
    /// Where the feed's latest pages ended, by position.
    pub bookmarks: Mutex<BTreeMap<u64, Place>>,
    pub erasing: Mutex<()>,
    pub writer: Mutex<Writer>,
    pub indexing: Mutex<()>,
    pub checkpoints: Mutex<Checkpoints>,
    /// Let go last, after the index's table.
    pub lock: Mutex<Option<Lock>>,
}

/// A write to be stored, and its session's record before it.
type Pending<'a> = (&'a Staged, Option<Arc<Record>>);

impl Ledger {
    /// The writes are encoded.
    pub fn commit(&self, writes: &[Staged]) -> StoreResult<Vec<Written>> {
        Staged::check_group(writes)?;
        let mut writer = self.writer.lock();
        self.check_running()?;
        let (mut outcomes, mut pending) =
            (Vec::with_capacity(writes.len()), Vec::with_capacity(writes.len()));
        for staged in writes {
            let (record, after_seq) = (self.index.record(&staged.write.session)?, staged.write.after_seq);
            if record.as_ref().map_or(after_seq != 0, |it| it.erased || it.summary.last_seq != after_seq) {
                outcomes.push(Written::Conflict);
                continue;
            }
            outcomes.push(Written::Stored);
            pending.extend((staged.bytes() > 0).then_some((staged, record)));
        }
        self.store(&mut writer, pending)?;
        Ok(outcomes)
    }

    /// Whether a commit would need one small write and one sync, and wait for nothing else.
    pub fn is_ready_for(&self, writes: &[Staged]) -> bool {
        writes.len() <= FEW_SESSIONS
            && writes.iter().map(Staged::bytes).sum::<usize>() <= FEW_BYTES
            && writes.iter().all(|staged| self.index.record_at_hand(&staged.write.session).is_some())
            && self.index.backlog(&self.options) < 2
            && self.writer.try_lock().is_some_and(|writer| !writer.is_full())
    }

    fn store(&self, writer: &mut Writer, pending: Vec<Pending>) -> StoreResult<()> {
        if pending.is_empty() {
            return Ok(());
        }
        // Writes wait when the index falls behind, which bounds both memory and the next start's replay.
        self.index_backlog(2)?;
        if writer.is_full() {
            self.roll_over(writer)?;
        }
        let count = pending.iter().map(|(staged, _)| staged.entries().len()).sum();
        let (mut commit, mut stored) = (writer.begin(), Vec::with_capacity(count));
        commit.reserve(count, pending.iter().map(|(staged, _)| staged.bytes()).sum());
        for (content, gist) in pending.iter().flat_map(|(staged, _)| staged.entries()) {
            let location = commit.push(content)?;
            stored.push(Stored { gist, position: commit.position(), location });
        }
        self.or_stop(writer.append(commit))?;
        let mut rest = stored.as_slice();
        let runs = pending.into_iter().filter_map(|(staged, record)| {
            Some((staged.write.session.as_str(), record, rest.split_off(..staged.entries().len())?))
        });
        self.index.apply(runs, writer.end());
        Ok(())
    }

    fn roll_over(&self, writer: &mut Writer) -> StoreResult<()> {
        self.or_stop(
            writer.roll_over(Some(&self.log)).and_then(|()| Extent::record(&self.data, writer.end())),
        )?;
        self.index.apply([], writer.end());
        Ok(())
    }

    pub fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
        let _erasing = self.erasing.lock();
        let mut writer = self.writer.lock();
        self.check_running()?;
        let (mut erased, mut names) = (HashMap::new(), Vec::new());
        let (mut tombstones, mut records) = (Vec::new(), Vec::new());
        for Erase { tombstone, if_last_seq } in erasures {
            names.push(tombstone.session.clone());
            let Some(record) = self.index.record(&tombstone.session)? else { continue };
            let gone = erased.entry(tombstone.session.clone()).or_insert(record.erased);
            if !*gone && if_last_seq.is_none_or(|seq| seq == record.summary.last_seq) {
                *gone = true;
                tombstones.push(Staged::tombstone(record.summary.last_seq, tombstone));
                records.push(Some(record));
            }
        }
        self.store(&mut writer, tombstones.iter().zip(records).collect())?;
        drop(writer);
        self.scrub()?;
        Ok(names.iter().map(|name| erased.get(name) == Some(&true)).collect())
    }

    /// Removes the events of erased sessions from the log, while commits go on.
    pub fn scrub(&self) -> StoreResult<()> {
        let remains = self.index.memory().remains.clone();
        if remains.segments.is_empty() {
            return Ok(());
        }
        let mut writer = self.writer.lock();
        if remains.segments.contains(&writer.end().segment) {
            self.check_running()?;
            self.roll_over(&mut writer)?;
        }
        drop(writer);
        // Newest first: what a crash leaves of a session is then its beginning, which still replays.
        for segment in remains.segments.iter().rev() {
            match self.log.scrub(*segment, &remains.sessions) {
                Err(damage @ StoreError::Damaged { .. }) => return Err(damage),
                result => self.or_stop(result)?,
            }
        }
        self.index.forget_remains();
        // Or the next start would do it all again, and might find its mark swallowed by a gap.
        let _indexing = self.indexing.lock();
        self.checkpoint()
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
    fn checkpoint(&self) -> StoreResult<()> {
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
        let (_erasing, mut writer) = (self.erasing.lock(), self.writer.lock());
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
        Extent::record(&self.data, writer.end())?;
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
    fn or_stop<T>(&self, result: StoreResult<T>) -> StoreResult<T> {
        result.inspect_err(|error| {
            tracing::error!(%error, "the store takes no more writes");
            self.stopped.get_or_init(|| error.to_string());
        })
    }
}
