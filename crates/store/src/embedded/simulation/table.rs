//! Stands in for sled, with no more than sled promises.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use fastrand::Rng;

use super::disk::{SimulatedDisk, Step};
use crate::embedded::index::keys::{BEGUN, FINISHED, Key};
use crate::embedded::table::Table;
use crate::error::StoreResult;

#[derive(Default)]
pub struct TableState {
    pub cached: BTreeMap<Key, Vec<u8>>,
    /// What each key had before each change since the last flush.
    undo: Vec<(Key, Option<Vec<u8>>)>,
    is_synced: bool,
}

impl TableState {
    fn set(&mut self, key: &[u8], value: Option<Vec<u8>>) -> Option<Vec<u8>> {
        match value {
            Some(value) => self.cached.insert(key.into(), value),
            None => self.cached.remove(key),
        }
    }

    pub fn sync(&mut self) {
        self.is_synced = true;
    }

    pub fn checksum(&self) -> u32 {
        let parts: Vec<_> = self.cached.iter().flat_map(|(key, value)| [key.as_slice(), value]).collect();
        crc32fast::hash(&parts.concat())
    }

    /// A killed process loses its last changes. A power cut loses any key, but not those that would tell.
    pub fn restart(&mut self, power_cut: bool, rng: &mut Rng) {
        let kept = rng.usize(..=self.undo.len());
        for (key, value) in std::mem::take(&mut self.undo).into_iter().skip(kept).rev() {
            self.set(&key, value);
        }
        if power_cut && !self.is_synced {
            self.cached.retain(|key, _| [BEGUN, FINISHED].contains(&key.as_slice()) || rng.bool());
        }
    }
}

pub struct SimulatedTable {
    pub disk: SimulatedDisk,
    pub path: PathBuf,
}

impl Table for SimulatedTable {
    fn get(&self, key: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        Ok(self.disk.state().table.as_ref().unwrap().cached.get(key).cloned())
    }

    fn range(&self, keys: Range<Key>, reverse: bool, limit: usize) -> StoreResult<Vec<(Key, Vec<u8>)>> {
        let state = self.disk.state();
        let pairs =
            state.table.as_ref().unwrap().cached.range(keys).map(|(key, value)| (key.clone(), value.clone()));
        Ok(if reverse { pairs.rev().take(limit).collect() } else { pairs.take(limit).collect() })
    }

    fn put(&self, key: &[u8], value: Option<&[u8]>) -> StoreResult<()> {
        let mut state = self.disk.step(Step::Write, &self.path)?;
        let table = state.table.as_mut().unwrap();
        let before = table.set(key, value.map(Into::into));
        table.undo.push((key.into(), before));
        table.is_synced = false;
        Ok(())
    }

    fn flush(&self) -> StoreResult<()> {
        self.disk.step(Step::Sync, &self.path)?.table.as_mut().unwrap().undo.clear();
        Ok(())
    }
}
