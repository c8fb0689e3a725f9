//! The index's table in memory, for a store that cannot write.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::RwLock;

use super::{Key, Table};
use crate::error::StoreResult;

#[derive(Default)]
pub struct MemoryTable(RwLock<BTreeMap<Key, Vec<u8>>>);

impl Table for MemoryTable {
    fn get(&self, key: &[u8]) -> StoreResult<Option<Vec<u8>>> {
        Ok(self.0.read().get(key).cloned())
    }

    fn range(&self, keys: Range<Key>, reverse: bool, limit: usize) -> StoreResult<Vec<(Key, Vec<u8>)>> {
        let all = self.0.read();
        let pairs = all.range(keys).map(|(key, value)| (key.clone(), value.clone()));
        Ok(if reverse { pairs.rev().take(limit).collect() } else { pairs.take(limit).collect() })
    }

    fn put(&self, key: &[u8], value: Option<&[u8]>) -> StoreResult<()> {
        match value {
            Some(value) => self.0.write().insert(key.into(), value.into()),
            None => self.0.write().remove(key),
        };
        Ok(())
    }

    fn flush(&self) -> StoreResult<()> {
        Ok(())
    }
}
