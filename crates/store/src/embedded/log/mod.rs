//! The log: numbered segment files of checksummed frames. It is the only home of events.

pub mod check;
pub mod frame;
mod hole;
mod scan;
mod scrub;
mod writer;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;

pub use hole::{Hole, Remnant};
use parking_lot::{Mutex, RwLock};
pub use scan::{Scanned, Scanner};
pub use scrub::{BLOCK_BYTES, Fate};
use serde::{Deserialize, Serialize};
pub use writer::{Commit, Writer};

use self::frame::{Frame, HEADER_BYTES};
use super::disk::{Access, File, Missing};
use super::folder::Folder;
use crate::backend::Entry;
use crate::error::{StoreError, StoreResult};

/// The log's folder in the data folder.
pub const DIR: &str = "log";

/// A restored log is built under this name, so that half a restore is never taken for a ledger.
pub const STAGING_DIR: &str = "log.restoring";

const OPEN_FILES: usize = 64;
/// Entries with no more than this between them are read together, up to [`RUN_BYTES`] at once.
const NEIGHBOUR_BYTES: u32 = 4 << 10;
const RUN_BYTES: usize = 1 << 20;

/// A boundary between frames.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// How many entries come before it.
    pub position: u64,
    pub segment: u32,
    pub offset: u32,
}

impl Place {
    pub const BEGINNING: Self = Self::start_of(1, 0);

    pub const fn start_of(segment: u32, position: u64) -> Self {
        Self { position, segment, offset: HEADER_BYTES }
    }
}

/// Where an entry's frame is. It never moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub segment: u32,
    pub offset: u32,
    pub size: u32,
}

impl Location {
    pub fn end(self) -> u32 {
        self.offset.saturating_add(self.size)
    }
}

pub fn segment_name(segment: u32) -> String {
    format!("{segment:010}.log")
}

fn segment_number(name: &str) -> Option<u32> {
    name.strip_suffix(".log")?.parse().ok().filter(|number| segment_name(*number) == name)
}

/// A missing segment reads as an empty one.
fn open_segment(folder: &Folder, segment: u32) -> StoreResult<Arc<dyn File>> {
    match folder.open(&segment_name(segment), Access::Read) {
        Err(StoreError::Io { file, cause }) if cause.kind() == ErrorKind::NotFound => {
            Ok(Arc::new(Missing(file)))
        }
        opened => opened,
    }
}

/// What a walk through the log comes to.
#[derive(Clone, Copy)]
pub enum Met<'a> {
    Frame(&'a Scanned<'a>),
    Hole(&'a Hole),
}

/// The reading side of the log.
pub struct Log {
    folder: Folder,
    /// The position at the start of each segment.
    starts: RwLock<Vec<u64>>,
    files: Mutex<BTreeMap<u32, Arc<dyn File>>>,
}

impl Log {
    pub fn new(folder: Folder, starts: Vec<u64>) -> Self {
        Self { folder, starts: RwLock::new(starts), files: Mutex::default() }
    }

    /// The start of the segment that holds the entry after `position`.
    pub fn segment_after(&self, position: u64) -> Place {
        let segment = self.starts.read().partition_point(|start| *start <= position);
        self.start_of(segment as u32)
    }

    fn start_of(&self, segment: u32) -> Place {
        let start = self.starts.read().get((segment as usize).wrapping_sub(1)).copied();
        Place::start_of(segment, start.unwrap_or_default())
    }

    fn file(&self, segment: u32) -> StoreResult<Arc<dyn File>> {
        // Opened under the lock, or a file that an erasure has just replaced could be kept.
        let mut files = self.files.lock();
        if let Some(file) = files.get(&segment) {
            return Ok(file.clone());
        }
        if files.len() >= OPEN_FILES {
            files.pop_first();
        }
        let file = open_segment(&self.folder, segment)?;
        files.insert(segment, file.clone());
        Ok(file)
    }

    /// Scans the rest of one segment, but not past the head of the log.
    pub fn scanner(&self, from: Place, head: Place) -> StoreResult<Scanner> {
        let file = self.file(from.segment)?;
        let end = file.size()?.min(if from.segment == head.segment { head.offset.into() } else { u64::MAX });
        Ok(Scanner::new(file, from, end))
    }

    /// Goes on from where a scanner is, through later segments, until the head or until `visit` says `false`.
    pub fn walk(
        &self,
        mut scanner: Scanner,
        head: Place,
        mut visit: impl FnMut(Met) -> StoreResult<bool>,
    ) -> StoreResult<()> {
        loop {
            let segment = scanner.place().segment;
            let next = (segment < head.segment).then(|| self.start_of(segment + 1));
            let last_position = next.unwrap_or(head).position;
            loop {
                let goes_on = match scanner.next() {
                    Ok(Some(scanned)) => visit(Met::Frame(&scanned))?,
                    Ok(None) => break,
                    Err(StoreError::Damaged { cause, .. }) => {
                        visit(Met::Hole(&scanner.skip(cause, last_position)?))?
                    }
                    Err(error) => return Err(error),
                };
                if !goes_on {
                    return Ok(());
                }
            }
            let goes_on =
                scanner.missing_end(last_position).map_or(Ok(true), |hole| visit(Met::Hole(&hole)))?;
            let Some(next) = next.filter(|_| goes_on) else { return Ok(()) };
            scanner = self.scanner(next, head)?;
        }
    }

    /// The bytes that a segment takes on the disk.
    pub fn allocated(&self, segment: u32) -> StoreResult<u64> {
        self.file(segment)?.allocated()
    }

    /// The entries at these ascending locations.
    pub fn read(&self, locations: &[Location]) -> StoreResult<Vec<Entry>> {
        let near = |a: &Location, b: &Location| {
            let apart = b.offset.checked_sub(a.end());
            let same_run = a.offset as usize / RUN_BYTES == b.offset as usize / RUN_BYTES;
            a.segment == b.segment && same_run && apart.is_some_and(|apart| apart <= NEIGHBOUR_BYTES)
        };
        let mut entries = Vec::with_capacity(locations.len());
        for run in locations.chunk_by(near) {
            let (Some(first), Some(last)) = (run.first(), run.last()) else { continue };
            let bytes =
                self.file(first.segment)?.read(first.offset.into(), (last.end() - first.offset).into())?;
            for at in run {
                let frame =
                    bytes.get((at.offset - first.offset) as usize..(at.end() - first.offset) as usize);
                let entry = match Frame::parse(frame.unwrap_or_default()) {
                    Ok(Frame::Entry(body)) => body.entry(),
                    Ok(_) => Err("an entry is missing"),
                    Err(cause) => Err(cause),
                };
                entries.push(entry.map_err(|cause| self.damaged(at.segment, at.offset, cause))?);
            }
        }
        Ok(entries)
    }

    fn damaged(&self, segment: u32, offset: u32, cause: &str) -> StoreError {
        StoreError::damaged(&self.folder.path.join(segment_name(segment)), offset.into(), cause)
    }
}
