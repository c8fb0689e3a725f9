//! A backup: one stream with the live entries up to one head, and all else that cannot be derived.

use bytes::BufMut;
use interlog_core::access::TokenRecord;
use interlog_core::model::Event;
use serde::{Deserialize, Serialize};

use super::audit;
use super::blocking::BlockingStore;
use super::checkpoints::Checkpoints;
use super::damage::LostEvents;
use super::folder::FORMAT;
use super::log::{Place, frame};
use super::policies::Versions;
use super::read::Item;
use crate::backend::{Budget, Restoration};
use crate::error::{At, StoreResult};

pub(super) const MAGIC: &[u8; 16] = b"INTERLOG-BACKUP\n";

/// The kinds of the first frame and the last. Those between are entries, a [`Loss`] for each hole in the log,
/// and the lines of the audit log.
pub(super) const MANIFEST: u8 = 16;
pub(super) const END: u8 = 17;
pub(super) const LOSS: u8 = 18;
pub(super) const AUDIT: u8 = 19;

/// A missing segment can take a great many events of one session.
const LOOK_BACK: usize = 64;

const PAGE: Budget = Budget { items: usize::MAX, bytes: 1 << 20 };

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub ledger: String,
    #[serde(flatten)]
    pub checkpoints: Checkpoints,
    pub tokens: Vec<TokenRecord>,
    /// Absent in format 1.
    pub epoch: Option<u64>,
    #[serde(default)]
    pub restored: Restoration,
    #[serde(flatten)]
    pub policies: Versions,
}

/// Entries that could not be read. An event stands in for each whose session is known.
#[derive(Serialize, Deserialize)]
pub(super) struct Loss {
    pub entries: u64,
    pub events: LostEvents,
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
        let manifest = Manifest {
            ledger: store.identity.ledger.to_string(),
            checkpoints,
            tokens,
            epoch: Some(store.identity.epoch),
            restored: Restoration::clone(&store.restoration),
            policies: Versions::clone(&store.policies.lock()),
        };
        let mut bytes = MAGIC.to_vec();
        bytes.put_u32_le(FORMAT);
        put_json(&mut bytes, MANIFEST, &manifest, store)?;
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(&bytes);
        Ok((Self { position: 0, head: store.index.memory().head, checksum, is_done: false }, bytes))
    }

    pub fn next(&mut self, store: &BlockingStore) -> StoreResult<Vec<u8>> {
        let mut bytes = Vec::new();
        self.position = store.page(self.position, self.head, PAGE, |item| match item {
            Item::Entry(scanned, _) => {
                bytes.extend(scanned.bytes);
                Ok(())
            }
            Item::Hole(hole, events) => {
                for (position, (session, seq)) in (hole.from.position + 1..).zip(&events) {
                    let mut content = Vec::new();
                    frame::put_event(&mut content, stand_in(store, session, *seq)?);
                    frame::put_entry(&mut bytes, position, &content);
                }
                put_json(&mut bytes, LOSS, &Loss { entries: hole.lost_entries(), events }, store)
            }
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
        drop(memory);
        // Last, so that it has the record of every import whose events are here.
        let entries = bytes.len();
        for line in audit::lines(&store.data)? {
            let line = line?;
            frame::put(&mut bytes, AUDIT, |body| body.extend(line));
        }
        self.checksum.update(bytes.split_at(entries).1);
        self.is_done = true;
        frame::put(&mut bytes, END, |body| {
            body.put_u64_le(self.position);
            body.put_u32_le(self.checksum.clone().finalize());
        });
        Ok(bytes)
    }
}

fn put_json(out: &mut Vec<u8>, kind: u8, value: &impl Serialize, store: &BlockingStore) -> StoreResult<()> {
    let json = serde_json::to_vec(value).map_err(std::io::Error::other).at(&store.data.path)?;
    frame::put(out, kind, |body| body.extend(json));
    Ok(())
}

/// It has the turn and the time of the last event before it that can be read.
fn stand_in(store: &BlockingStore, session: &str, seq: u64) -> StoreResult<Event> {
    let created_at = store.index.record(session)?.unwrap_or_default().summary.created_at;
    let earlier = (1..seq).rev().take(LOOK_BACK).find_map(|seq| store.fetch(session, &[seq]).ok()?.pop());
    let (turn, time) = earlier.map_or((0, created_at), |event| (event.turn, event.time));
    Ok(Event::lost(session, seq, turn, time))
}
