//! Finds where the log ends, and tells a torn last commit from damage. It changes nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::frame::{Frame, HEADER_BYTES, Header, TRAILER_BYTES, Trailer};
use super::{DIR, Place, Scanner, segment_name, segment_number};
use crate::backend::Identity;
use crate::embedded::disk::{Access, File};
use crate::embedded::folder::{FORMAT, Folder, JsonFile};
use crate::error::{StoreError, StoreResult};

const EXTENT_FILE: &str = "ledger.json";

/// How long the log is at least. Nothing in the log itself can show that its end has been cut off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    segments: u32,
    entries: u64,
}

impl JsonFile for Extent {
    const VERSION: u32 = FORMAT;
}

impl Extent {
    /// Notes that the log is synced up to `end`.
    pub fn record(data: &Folder, end: Place) -> StoreResult<()> {
        data.write_json(EXTENT_FILE, &Self { segments: end.segment, entries: end.position })
    }
}

/// The segments, whose headers and ends have been found to fit together.
pub struct Survey {
    folder: Folder,
    pub identity: Identity,
    /// The position at the start of each segment.
    pub starts: Vec<u64>,
    sizes: Vec<u64>,
    extent: Extent,
}

/// How the newest segment ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tail {
    /// The start of the last whole commit; `end` if the segment has none.
    pub last_commit: Place,
    /// The end of that commit.
    pub end: Place,
    /// The size of the torn commit after it.
    pub torn_bytes: u64,
}

impl Survey {
    /// `None` if the data folder holds no ledger.
    pub fn take(data: &Folder) -> StoreResult<Option<Self>> {
        let extent: Extent = data.read_dispensable(EXTENT_FILE, "loses no event")?;
        let folder = data.child(DIR);
        let newest = folder.list()?.iter().filter_map(|name| segment_number(name)).max();
        let (mut identity, mut starts, mut sizes) = (None, Vec::new(), Vec::new());
        let mut previous: Option<Arc<dyn File>> = None;
        for segment in 1..=newest.unwrap_or(0).max(extent.segments) {
            let name = segment_name(segment);
            if !folder.has(&name)? {
                return Err(StoreError::damaged(&folder.path.join(name), 0, "the file is missing"));
            }
            let file = folder.open(&name, Access::Read)?;
            let header = Header::read(&*file)?;
            if header.segment != segment || header.identity != *identity.get_or_insert(header.identity) {
                return Err(StoreError::damaged(file.path(), 0, "it belongs to another ledger or place"));
            }
            if let Some(previous) = previous {
                check_sealed(&*previous, header.position)?;
            }
            starts.push(header.position);
            sizes.push(file.size()?);
            previous = Some(file);
        }
        Ok(identity.map(|identity| Self { folder, identity, starts, sizes, extent }))
    }

    pub fn newest(&self) -> u32 {
        self.starts.len() as u32
    }

    /// The oldest segment that holds any of the newest `bytes` of the log.
    pub fn reach(&self, bytes: u64) -> u32 {
        let mut total = 0;
        let within = self.sizes.iter().rev().take_while(|size| {
            total += **size;
            total < bytes
        });
        self.newest().saturating_sub(within.count() as u32).max(1)
    }

    /// Checks every frame from the start of a segment on. Also says whether `mark` is a place among them.
    pub fn check(&self, from: u32, mark: Place) -> StoreResult<(Tail, bool)> {
        let mut tail = Tail { last_commit: Place::BEGINNING, end: Place::BEGINNING, torn_bytes: 0 };
        let mut marked = false;
        for (segment, start) in (1..).zip(&self.starts).filter(|(segment, _)| *segment >= from) {
            let file = self.folder.open(&segment_name(segment), Access::Read)?;
            let start = Place::start_of(segment, *start);
            marked |= start == mark;
            tail = check_segment(file, start, segment == self.newest(), |place| marked |= place == mark)?;
        }
        if tail.end.position < self.extent.entries {
            let file = self.folder.path.join(segment_name(tail.end.segment));
            let cause =
                format!("the log had {} entries, and ends after {}", self.extent.entries, tail.end.position);
            return Err(StoreError::damaged(&file, tail.end.offset.into(), cause));
        }
        Ok((tail, marked && mark <= tail.end))
    }
}

/// A segment that is not the newest ends with a trailer, at the position where the next one starts.
fn check_sealed(file: &dyn File, next: u64) -> StoreResult<()> {
    let offset = file.size()?.saturating_sub(TRAILER_BYTES as u64).max(HEADER_BYTES.into());
    match Trailer::find(&file.read(offset, TRAILER_BYTES as u64)?) {
        Some(trailer) if trailer.position == next => Ok(()),
        _ => Err(StoreError::damaged(file.path(), offset, "it does not end where the next segment starts")),
    }
}

/// Checks a segment's frames. Only the newest may end in a torn commit.
pub fn check_segment(
    file: Arc<dyn File>,
    start: Place,
    newest: bool,
    mut passed: impl FnMut(Place),
) -> StoreResult<Tail> {
    let size = file.size()?;
    let mut scanner = Scanner::new(file.clone(), start, size);
    let (mut last_commit, mut end) = (start, start);
    let fault = loop {
        match scanner.next() {
            Ok(Some(scanned)) => {
                passed(scanned.after);
                if let Frame::Trailer(_) = scanned.frame {
                    (last_commit, end) = (end, scanned.after);
                }
            }
            Ok(None) => break StoreError::damaged(file.path(), end.offset.into(), "a commit has no end"),
            Err(damage @ StoreError::Damaged { .. }) => break damage,
            Err(error) => return Err(error),
        }
    };
    let rest = file.read(end.offset.into(), size.saturating_sub(end.offset.into()))?;
    let written = rest.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    if rest.is_empty() || newest && is_one_commit(&rest, written, end.offset) {
        return Ok(Tail { last_commit, end, torn_bytes: written as u64 });
    }
    Err(fault)
}

/// A commit is begun only when the one before it is synced. So if there is any sign of a second commit, the
/// first was once whole. `written` is where the zeros at the end begin.
fn is_one_commit(rest: &[u8], written: usize, start: u32) -> bool {
    rest.windows(TRAILER_BYTES).take(written).enumerate().all(|(at, bytes)| {
        Trailer::find(bytes).is_none_or(|trailer| trailer.start == start && written <= at + TRAILER_BYTES)
    })
}
