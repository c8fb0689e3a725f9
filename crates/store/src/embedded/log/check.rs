//! Finds where the log ends, and tells a torn last commit from damage. It changes nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::frame::{self, Frame, HEADER_BYTES, Header, PREFIX_BYTES, TRAILER_BYTES, Trailer};
use super::{DIR, Hole, Place, Scanner, open_segment, segment_name, segment_number};
use crate::backend::Identity;
use crate::embedded::disk::File;
use crate::embedded::folder::{FORMAT, Folder, JsonFile};
use crate::error::{StoreError, StoreResult};

const EXTENT_FILE: &str = "ledger.json";

/// How long the log is at least. Nothing in the log itself can show that its end has been cut off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    segments: u32,
    entries: u64,
    /// Likewise, how many versions the policy has had.
    #[serde(default)]
    policies: u64,
}

impl JsonFile for Extent {
    const VERSION: u32 = FORMAT;
}

impl Extent {
    /// Notes that the log is synced up to `end`.
    pub fn record(data: &Folder, end: Place, policies: u64) -> StoreResult<()> {
        data.write_json(EXTENT_FILE, &Self { segments: end.segment, entries: end.position, policies })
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

/// How the newest segment ends, and the damage that was met on the way there.
#[derive(Debug, Clone)]
pub struct Tail {
    /// The start of the last whole commit; `end` if the segment has none.
    pub last_commit: Place,
    /// The end of that commit.
    pub end: Place,
    /// The size of the torn commit after it.
    pub torn_bytes: u64,
    pub holes: Vec<Hole>,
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
            let file = open_segment(&folder, segment)?;
            let start = check_belongs(&*file, &Header::read(&*file)?, segment, &mut identity)?;
            if let Some(previous) = previous {
                check_sealed(&*previous, start)?;
            }
            starts.push(start);
            sizes.push(file.size()?);
            previous = Some(file);
        }
        Ok(identity.map(|identity| Self { folder, identity, starts, sizes, extent }))
    }

    /// As [`Survey::take`], but segments may be missing, cut or headless. Also says how many entries the log once had.
    pub fn take_remains(data: &Folder) -> StoreResult<Option<(Self, u64)>> {
        let extent: Extent =
            data.read_dispensable(EXTENT_FILE, "loses no event").or_else(|error| match error {
                StoreError::Dispensable { .. } => Ok(Extent::default()),
                error => Err(error),
            })?;
        let folder = data.child(DIR);
        let newest = folder.list()?.iter().filter_map(|name| segment_number(name)).max();
        let (mut identity, mut starts, mut sizes) = (None, Vec::<u64>::new(), Vec::new());
        for segment in 1..=newest.map_or(0, |newest| newest.max(extent.segments)) {
            let file = open_segment(&folder, segment)?;
            starts.push(match (Header::read(&*file), starts.last()) {
                (Ok(header), _) => check_belongs(&*file, &header, segment, &mut identity)?,
                (Err(StoreError::Damaged { .. }), None) => 0,
                (Err(StoreError::Damaged { .. }), Some(&start)) => {
                    let (previous, start) =
                        (open_segment(&folder, segment - 1)?, Place::start_of(segment - 1, start));
                    check_segment(previous, start, Some(0), |_| ())?.end.position
                }
                (Err(error), _) => return Err(error),
            });
            sizes.push(file.size()?);
        }
        let identity = identity.unwrap_or_else(Identity::fresh);
        let survey = Self {
            folder,
            identity,
            starts,
            sizes,
            extent: Extent { policies: extent.policies, ..Extent::default() },
        };
        Ok(newest.map(|_| (survey, extent.entries)))
    }

    pub const fn policies(&self) -> u64 {
        self.extent.policies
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
        let (last_commit, end) = (Place::BEGINNING, Place::BEGINNING);
        let (mut tail, mut marked) = (Tail { last_commit, end, torn_bytes: 0, holes: Vec::new() }, false);
        for (segment, start) in (1..).zip(&self.starts).filter(|(segment, _)| *segment >= from) {
            let (file, start) = (open_segment(&self.folder, segment)?, Place::start_of(segment, *start));
            marked |= start == mark;
            let next_start = self.starts.get(segment as usize).copied();
            let found = check_segment(file, start, next_start, |place| marked |= place == mark)?;
            tail = Tail { holes: [tail.holes, found.holes].concat(), ..found };
        }
        if tail.end.position < self.extent.entries {
            let file = self.folder.path.join(segment_name(tail.end.segment));
            let cause =
                format!("the log had {} entries, and ends after {}", self.extent.entries, tail.end.position);
            return Err(StoreError::damaged(&file, tail.end.offset.into(), cause));
        }
        marked &= mark <= tail.end;
        Ok((tail, marked))
    }
}

/// Returns the position at the segment's start.
fn check_belongs(
    file: &dyn File,
    header: &Header,
    segment: u32,
    identity: &mut Option<Identity>,
) -> StoreResult<u64> {
    if header.segment != segment || header.identity != *identity.get_or_insert(header.identity) {
        return Err(StoreError::damaged(file.path(), 0, "it belongs to another ledger or place"));
    }
    Ok(header.position)
}

/// A segment that is not the newest ends with a trailer, at the position where the next one starts.
fn check_sealed(file: &dyn File, next: u64) -> StoreResult<()> {
    let offset = file.size()?.saturating_sub(TRAILER_BYTES as u64).max(HEADER_BYTES.into());
    let bytes = file.read(offset, TRAILER_BYTES as u64)?;
    match Trailer::mend(&bytes) {
        Some(trailer) if trailer.position == next => Ok(()),
        _ => Err(StoreError::damaged(file.path(), offset, "it does not end where the next segment starts")),
    }
}

/// Checks a segment's frames. Only the newest, which has no `next_start`, may end in a torn commit.
pub fn check_segment(
    file: Arc<dyn File>,
    start: Place,
    next_start: Option<u64>,
    mut passed: impl FnMut(Place),
) -> StoreResult<Tail> {
    let mut scanner = Scanner::new(file.clone(), start, file.size()?);
    let (mut last_commit, mut end, mut holes) = (start, start, Vec::new());
    loop {
        match scanner.next() {
            Ok(Some(scanned)) => {
                passed(scanned.after);
                if let Frame::Trailer(_) = scanned.frame {
                    (last_commit, end) = (end, scanned.after);
                }
            }
            Ok(None) => break,
            Err(StoreError::Damaged { cause, .. }) => {
                let may_be_torn = next_start.is_none() && torn_bytes(&*file, end)?.is_some();
                if may_be_torn {
                    let (at, rest) = (scanner.place(), rest(&*file, scanner.place())?);
                    if Trailer::mend(&rest) == Some(Trailer { start: end.offset, position: at.position }) {
                        (last_commit, end) = (end, Place { offset: at.offset + TRAILER_BYTES as u32, ..at });
                        break;
                    }
                    if !has_a_flipped_bit(&rest, at == end) {
                        break;
                    }
                }
                holes.push(scanner.skip(cause, next_start.unwrap_or(0))?);
                passed(scanner.place());
            }
            Err(error) => return Err(error),
        }
    }
    if next_start.is_some() {
        return Ok(Tail { last_commit, end: scanner.place(), torn_bytes: 0, holes });
    }
    holes.retain(|hole| hole.from.offset < end.offset);
    let unended = || StoreError::damaged(file.path(), end.offset.into(), "a commit has no end");
    Ok(Tail { last_commit, end, torn_bytes: torn_bytes(&*file, end)?.ok_or_else(unended)?, holes })
}

/// The size of what follows `end` without the zeros after it, if that can be one torn commit.
///
/// A commit is begun only when the one before it is synced. So if there is any sign of a second commit, the
/// first was once whole.
fn torn_bytes(file: &dyn File, end: Place) -> StoreResult<Option<u64>> {
    let rest = rest(file, end)?;
    let written = rest.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let is_one_commit = rest.windows(TRAILER_BYTES).take(written).enumerate().all(|(at, bytes)| {
        Trailer::find(bytes)
            .is_none_or(|trailer| trailer.start == end.offset && written <= at + TRAILER_BYTES)
    });
    Ok(is_one_commit.then_some(written as u64))
}

/// A tear takes whole sectors, so it does not leave an entry with just one wrong bit. But the sector in which a commit
/// begins may hold no more of it than a byte or two, and those then read as zeros.
fn has_a_flipped_bit(rest: &[u8], begins_commit: bool) -> bool {
    let Some(length) = rest.first_chunk().map(|bytes| u32::from_le_bytes(*bytes)) else { return false };
    let may_be_unwritten = |bit: &u32| begins_commit && length.trailing_zeros() / 8 > bit / 8;
    let other_lengths = (0..u32::BITS).filter(|bit| !may_be_unwritten(bit)).map(|bit| length ^ (1 << bit));
    other_lengths.chain([length]).any(|length| {
        let mended = rest.get(..PREFIX_BYTES + length as usize).and_then(frame::mended);
        matches!(mended.as_deref().and_then(Frame::at), Some((Frame::Entry(_), _)))
    })
}

fn rest(file: &dyn File, from: Place) -> StoreResult<Vec<u8>> {
    file.read(from.offset.into(), file.size()?.saturating_sub(from.offset.into()))
}
