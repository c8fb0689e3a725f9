//! A backup: one stream with the live entries up to one head, and all else that cannot be derived.

use bytes::BufMut;
use serde::{Deserialize, Serialize};

use super::blocking::BlockingStore;
use super::checkpoints::Checkpoints;
use super::folder::FORMAT;
use super::log::{Place, frame};
use crate::backend::Budget;
use crate::error::At;
use crate::error::StoreResult;
use crate::token::Token;

pub(super) const MAGIC: &[u8; 16] = b"INTERLOG-BACKUP\n";

/// The kinds of the first frame and the last. Those between are entries.
pub(super) const MANIFEST: u8 = 16;
pub(super) const END: u8 = 17;

const PAGE: Budget = Budget { items: usize::MAX, bytes: 1 << 20 };

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub ledger: String,
    #[serde(flatten)]
    pub checkpoints: Checkpoints,
    pub tokens: Vec<Token>,
}

/// A backup under way. It holds no lock, so a slow receiver delays nobody.
pub(super) struct Backup {
    position: u64,
    head: Place,
    checksum: crc32fast::Hasher,
    pub is_done: bool,
}

impl Backup {
    /// Also returns the first bytes.
    pub fn begin(store: &BlockingStore) -> StoreResult<(Self, Vec<u8>)> {
        // Before the head is read, so that no checkpoint is past it.
        let checkpoints = store.checkpoints.lock().clone();
        let tokens = store.tokens.reload()?.to_vec();
        let manifest = Manifest { ledger: store.identity.ledger.to_string(), checkpoints, tokens };
        let manifest = serde_json::to_vec(&manifest).map_err(std::io::Error::other).at(&store.data.path)?;
        let mut bytes = MAGIC.to_vec();
        bytes.put_u32_le(FORMAT);
        frame::put(&mut bytes, MANIFEST, |body| body.extend(manifest));
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&bytes);
        Ok((Self { position: 0, head: store.index.memory().head, checksum, is_done: false }, bytes))
    }

    pub fn next(&mut self, store: &BlockingStore) -> StoreResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.position = store.page(self.position, self.head, PAGE, |scanned, _| {
            bytes.extend(scanned.bytes);
            Ok(())
        })?;
        self.checksum.update(&bytes);
        if self.position < self.head.position {
            return Ok(bytes);
        }
        let memory = store.index.memory();
        if memory.last_tombstone > self.head.position {
            // A session was erased meanwhile, and may be here in part. Go on to take in its tombstone.
            self.head = memory.head;
            return Ok(bytes);
        }
        self.is_done = true;
        frame::put(&mut bytes, END, |body| {
            body.put_u64_le(self.position);
            body.put_u32_le(self.checksum.clone().finalize());
        });
        Ok(bytes)
    }
}
