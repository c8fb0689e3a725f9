//! Where the index is kept on disk.

pub mod memory;
pub mod sled;

use std::ops::Range;

use crate::error::StoreResult;

pub type Key = Vec<u8>;

/// An ordered map on disk. A killed process leaves some prefix of its changes; a power cut, anything.
pub trait Table: Send + Sync {
    fn get(&self, key: &[u8]) -> StoreResult<Option<Vec<u8>>>;
    fn range(&self, keys: Range<Key>, reverse: bool, limit: usize) -> StoreResult<Vec<(Key, Vec<u8>)>>;
    /// Sets a key, or with `None` removes it.
    fn put(&self, key: &[u8], value: Option<&[u8]>) -> StoreResult<()>;
    /// Hands every change to the kernel.
    fn flush(&self) -> StoreResult<()>;
}
