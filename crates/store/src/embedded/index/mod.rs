//! The index: all that is derived from the log. Recent changes are in memory, and the rest in a table.
//!
//! It holds names, numbers and locations, and never a session's values.

mod board;
pub mod home;
pub mod keys;
mod memory;
mod query;
mod record;
mod replay;

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
pub use memory::{Mark, Remains, Stored};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
pub use record::Record;

use self::keys::{BEGUN, FINISHED, HOLDING, Key, RECORD};
use self::memory::{Layer, Memory};
use super::Options;
use super::log::{Log, Place};
use super::table::Table;
use crate::backend::Identity;
use crate::error::{StoreError, StoreResult};

/// How many keys a scan takes from each source at a time.
const SCAN_KEYS: usize = 128;

/// How many records stay in memory once they are in the table. Past it they are all let go.
const WRITTEN_RECORDS: usize = 16_384;

pub struct Index {
    identity: Identity,
    memory: RwLock<Memory>,
    /// Records that were written lately, so that a commit to an active session need not read the table.
    written: Mutex<HashMap<Arc<str>, Arc<Record>>>,
    /// `None` once closed.
    table: RwLock<Option<Box<dyn Table>>>,
    fault: OnceLock<String>,
}

impl Index {
    /// Takes over a table that goes as far as `mark`, and brings it up to the `end` of the log.
    pub fn load(
        table: Box<dyn Table>,
        identity: Identity,
        mark: Mark,
        (log, end): (&Log, Place),
        options: &Options,
    ) -> StoreResult<Self> {
        let from = mark.place;
        let (memory, table) = (RwLock::new(Memory::new(mark)), RwLock::new(Some(table)));
        let index = Self { identity, memory, written: Mutex::default(), table, fault: OnceLock::new() };
        if index.progress(FINISHED)? < from.position || index.progress(BEGUN)? > end.position {
            return Err(index.fail("it does not match the log"));
        }
        replay::run(&index, log, from, end, options)?;
        // Only now: the table may have held half a checkpoint.
        index.memory.write().board = board::Board::default();
        index.each_record(HOLDING, |record| {
            index.memory.write().board.set_session(&record.summary, true);
            Ok(())
        })?;
        Ok(index)
    }

    /// What is in memory. Hold it briefly: a commit waits for it.
    pub fn memory(&self) -> RwLockReadGuard<'_, Memory> {
        self.memory.read()
    }

    /// Shows synced entries to readers, all at once. Each session's come with its record before them.
    pub fn apply<'a>(
        &self,
        runs: impl IntoIterator<Item = (&'a str, Option<Arc<Record>>, &'a [Stored<'a>])>,
        head: Place,
    ) {
        let mut memory = self.memory.write();
        runs.into_iter().for_each(|(session, record, entries)| memory.apply(session, record, entries));
        memory.head = head;
    }

    /// Notes that the log holds no event of these sessions. Others may have been erased meanwhile.
    pub fn forget_remains(&self, purged: &Remains) {
        let mut memory = self.memory.write();
        let remains = Arc::make_mut(&mut memory.remains);
        remains.sessions.retain(|session| !purged.sessions.contains(session));
        if remains.sessions.is_empty() {
            remains.segments.clear();
        }
    }

    /// How many checkpoints' worth of changes are only in memory.
    pub fn backlog(&self, options: &Options) -> u64 {
        let Layer { entries, bytes, .. } = self.memory().recent;
        (entries / options.index_entries.max(1)).max(bytes / options.index_bytes.max(1))
    }

    /// Writes the recent changes to the table. Only one may run at a time.
    pub fn checkpoint(&self) -> StoreResult<Mark> {
        // After a failure, the previous layer is the only copy of its changes.
        self.check()?;
        let mut memory = self.memory.write();
        let layer = Arc::new(mem::take(&mut memory.recent));
        let written = mem::replace(&mut memory.previous, layer.clone());
        let mark = Mark {
            place: memory.head,
            remains: Remains::clone(&memory.remains),
            is_patched: memory.mark.is_patched,
        };
        drop(memory);
        drop(written);

        let mut records: Vec<_> = layer.records.iter().collect();
        records.sort_unstable_by_key(|(session, _)| *session);
        let progress = format!("{} {}", self.identity.label(), mark.place.position);
        self.with_table(|table| {
            table.put(BEGUN, Some(progress.as_bytes()))?;
            // Records come second: a replay skips the entries that a record holds, and their keys with them.
            layer.keys.iter().try_for_each(|(key, value)| table.put(key, value.as_deref()))?;
            for (session, record) in records {
                table.put(&keys::named(RECORD, session), Some(&record.encode()))?;
                self.remember(session, record);
            }
            table.put(FINISHED, Some(progress.as_bytes()))?;
            table.flush()
        })?;
        self.memory.write().mark = mark.clone();
        Ok(mark)
    }

    /// No older copy is ever seen: a record that changes is in a layer until after it has come here.
    fn remember(&self, session: &Arc<str>, record: &Arc<Record>) {
        let mut written = self.written.lock();
        let older = (written.len() >= WRITTEN_RECORDS).then(|| mem::take(&mut *written));
        written.insert(session.clone(), record.clone());
        // Freed with the lock open.
        drop((written, older));
    }

    /// The position in [`BEGUN`] or [`FINISHED`].
    fn progress(&self, key: &[u8]) -> StoreResult<u64> {
        let Some(value) = self.get(key)? else { return Ok(0) };
        let text = String::from_utf8_lossy(&value);
        let position = text.strip_prefix(&self.identity.label()).and_then(|rest| rest.trim().parse().ok());
        position.ok_or_else(|| self.fail("it belongs to another ledger"))
    }

    pub fn close(&self) {
        self.table.write().take();
    }

    /// Fails if the index has ever failed.
    pub fn check(&self) -> StoreResult<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(StoreError::Index(fault.clone())))
    }

    pub fn fail(&self, fault: &str) -> StoreError {
        self.fault.get_or_init(|| fault.into());
        StoreError::Index(fault.into())
    }

    fn with_table<T>(&self, call: impl FnOnce(&dyn Table) -> StoreResult<T>) -> StoreResult<T> {
        let table = self.table.read();
        let table = table.as_deref().ok_or_else(|| StoreError::Stopped("it is closed".into()))?;
        call(table).map_err(|error| match error {
            StoreError::Index(fault) => self.fail(&fault),
            error => self.fail(&error.to_string()),
        })
    }

    /// A session's record, if that needs no read.
    pub fn record_at_hand(&self, session: &str) -> Option<Arc<Record>> {
        let changed = self.memory().record(session);
        changed.or_else(|| self.written.lock().get(session).cloned())
    }

    pub fn record(&self, session: &str) -> StoreResult<Option<Arc<Record>>> {
        if let Some(record) = self.record_at_hand(session) {
            return Ok(Some(record));
        }
        let Some(bytes) = self.with_table(|table| table.get(&keys::named(RECORD, session)))? else {
            return Ok(None);
        };
        let record =
            Record::decode(session, &bytes).ok_or_else(|| self.fail("a record cannot be decoded"))?;
        Ok(Some(Arc::new(record)))
    }

    pub fn get(&self, key: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        let changed = self.memory().changed(key);
        changed.map_or_else(|| self.with_table(|table| table.get(key)), Ok)
    }

    /// Goes through a range of keys until `visit` says `false`. It sees records only as they are in the table.
    pub fn scan(
        &self,
        mut range: Range<Key>,
        reverse: bool,
        mut visit: impl FnMut(&[u8], &[u8]) -> StoreResult<bool>,
    ) -> StoreResult<()> {
        while range.start < range.end {
            // Memory first: whatever has left it by now is in the table.
            let memory = self.memory();
            let layers = [&*memory.previous, &memory.recent].map(|layer| {
                let pairs = layer.keys.range(range.clone()).map(|(key, value)| (key.clone(), value.clone()));
                first(pairs, reverse)
            });
            drop(memory);
            let stored = self.with_table(|table| table.range(range.clone(), reverse, SCAN_KEYS))?;
            let mut merged: BTreeMap<_, _> =
                stored.into_iter().map(|(key, value)| (key, Some(value))).collect();
            merged.extend(layers.into_iter().flatten());
            let is_last = merged.len() < SCAN_KEYS;
            for (key, value) in first(merged.into_iter(), reverse) {
                if !value.map_or(Ok(true), |value| visit(&key, &value))? {
                    return Ok(());
                }
                range = if reverse { range.start..key } else { keys::after(&key)..range.end };
            }
            if is_last {
                break;
            }
        }
        Ok(())
    }
}

fn first<T>(items: impl DoubleEndedIterator<Item = T>, reverse: bool) -> Vec<T> {
    if reverse { items.rev().take(SCAN_KEYS).collect() } else { items.take(SCAN_KEYS).collect() }
}
