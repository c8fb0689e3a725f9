//! Appends commits to the newest segment, and starts the next one.

use std::sync::Arc;

use super::check::Tail;
use super::frame::{self, GAP_BYTES, Gap, HEADER_BYTES, Header, PREFIX_BYTES, TRAILER_BYTES, Trailer};
use super::{Location, Log, Place, open_segment, segment_name, segment_number};
use crate::backend::Identity;
use crate::embedded::disk::{Access, File};
use crate::embedded::folder::{DRAFT, Folder};
use crate::error::{StoreError, StoreResult};

/// With this and [`Commit::MAX_BYTES`], every offset fits in 32 bits.
const MAX_SEGMENT_BYTES: u64 = 1 << 30;

/// A sync is quicker when the file need not grow, so small commits land on zeros written ahead of them.
/// Large ones gain less than writing each byte twice would cost.
const SMALL_COMMIT_BYTES: usize = 32 << 10;
/// More would save nothing on average, and hold up the commit that writes them for longer.
const ZEROS_AHEAD: u64 = 256 << 10;

/// Frames that will be stored together or not at all.
pub struct Commit {
    start: Place,
    position: u64,
    bytes: Vec<u8>,
}

impl Commit {
    const MAX_BYTES: usize = 1 << 31;

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The position after its last entry.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Makes room for entries with this much content, and for the trailer.
    pub fn reserve(&mut self, entries: usize, bytes: usize) {
        const POSITION_BYTES: usize = 11;
        self.bytes.reserve(bytes + entries * (PREFIX_BYTES + POSITION_BYTES) + TRAILER_BYTES);
    }

    pub fn push(&mut self, content: &[u8]) -> StoreResult<Location> {
        let before = self.bytes.len();
        self.position += 1;
        frame::put_entry(&mut self.bytes, self.position, content);
        if self.bytes.len() > Self::MAX_BYTES {
            return Err(StoreError::Refused(
                "a commit may hold at most 2 GiB; send fewer events at once".into(),
            ));
        }
        let (offset, size) = (self.start.offset + before as u32, (self.bytes.len() - before) as u32);
        Ok(Location { segment: self.start.segment, offset, size })
    }

    /// Adds an entry's frame as it was stored before.
    pub fn push_frame(&mut self, frame: &[u8]) {
        self.position += 1;
        self.bytes.extend(frame);
    }

    /// Leaves room in the positions for entries that were erased.
    pub fn skip(&mut self, entries: u64) {
        self.position += entries;
        Gap { span: GAP_BYTES, entries }.put(&mut self.bytes);
    }
}

/// After any error it must not be used again: what the file then holds is unknown.
pub struct Writer {
    folder: Folder,
    identity: Identity,
    segment_bytes: u64,
    file: Arc<dyn File>,
    end: Place,
    /// The end of the zeros after `end`.
    file_size: u64,
    /// The last commit has no entries, so damage to any entry has a commit behind it.
    guarded: bool,
}

impl Writer {
    /// Makes the first segment of a log.
    pub fn create(folder: Folder, identity: Identity, segment_bytes: u64) -> StoreResult<Self> {
        folder.create()?;
        Self::start(folder, Header { identity, segment: 1, position: 0 }, segment_bytes)
    }

    fn start(folder: Folder, header: Header, segment_bytes: u64) -> StoreResult<Self> {
        folder.replace(&segment_name(header.segment), |file| file.write_at(0, &header.encode()))?;
        Self::at(folder, header.identity, Place::start_of(header.segment, header.position), segment_bytes)
    }

    fn at(folder: Folder, identity: Identity, end: Place, segment_bytes: u64) -> StoreResult<Self> {
        let file = folder.open(&segment_name(end.segment), Access::Write)?;
        let segment_bytes = segment_bytes.min(MAX_SEGMENT_BYTES);
        Ok(Self { folder, identity, segment_bytes, file, end, file_size: end.offset.into(), guarded: true })
    }

    /// For a store that is stopped from the start.
    pub fn idle(folder: Folder, identity: Identity, end: Place) -> StoreResult<Self> {
        let file = open_segment(&folder, end.segment)?;
        Ok(Self { folder, identity, segment_bytes: 0, file, end, file_size: 0, guarded: true })
    }

    /// Makes the last commit durable where it is, which takes no room on most file systems.
    pub fn secure(folder: &Folder, Tail { last_commit, end, .. }: &Tail) -> StoreResult<()> {
        let file = folder.open(&segment_name(end.segment), Access::Write)?;
        // After a failed sync Linux shows pages that it will never write, unless they are written again.
        let mut commit = file.read(last_commit.offset.into(), (end.offset - last_commit.offset).into())?;
        let trailer_at = commit.len().saturating_sub(TRAILER_BYTES);
        if let Some(trailer) = commit.get(trailer_at..).and_then(Trailer::mend) {
            commit.truncate(trailer_at);
            trailer.put(&mut commit);
        }
        file.write_at(last_commit.offset.into(), &commit)?;
        file.sync()
    }

    /// Drops what a crash left half done, and makes the rest durable before anyone reads it.
    pub fn recover(folder: Folder, identity: Identity, tail: &Tail, segment_bytes: u64) -> StoreResult<Self> {
        let Tail { last_commit, end, .. } = *tail;
        let mut writer = Self::at(folder, identity, end, segment_bytes)?;
        for name in writer.folder.list()? {
            if name.strip_suffix(DRAFT).and_then(segment_number).is_some() {
                writer.folder.remove(&name)?;
            }
        }
        writer.folder.sync()?;
        Self::secure(&writer.folder, tail)?;
        writer.trim()?;
        writer.guarded = (end.offset - last_commit.offset) as usize <= TRAILER_BYTES;
        writer.finish()?;
        Ok(writer)
    }

    pub fn end(&self) -> Place {
        self.end
    }

    pub fn is_full(&self) -> bool {
        self.end.offset > HEADER_BYTES && u64::from(self.end.offset) >= self.segment_bytes
    }

    pub fn begin(&self) -> Commit {
        Commit { start: self.end, position: self.end.position, bytes: Vec::new() }
    }

    /// One write and one sync.
    pub fn append(&mut self, commit: Commit) -> StoreResult<()> {
        let Commit { start, position, mut bytes } = commit;
        self.guarded = bytes.is_empty();
        Trailer { start: start.offset, position }.put(&mut bytes);
        let end = Place { position, offset: start.offset + bytes.len() as u32, ..start };
        if u64::from(end.offset) > self.file_size && bytes.len() < SMALL_COMMIT_BYTES && !self.guarded {
            let room = self.segment_bytes.saturating_sub(end.offset.into());
            bytes.resize(bytes.len() + room.min(ZEROS_AHEAD) as usize, 0);
        }
        self.file.write_at(start.offset.into(), &bytes)?;
        self.file.sync()?;
        self.file_size = self.file_size.max(u64::from(start.offset) + bytes.len() as u64);
        self.end = end;
        Ok(())
    }

    /// Seals this segment, which is not empty, and starts the next. Readers of `log` learn of it.
    pub fn roll_over(&mut self, log: Option<&Log>) -> StoreResult<()> {
        self.trim_zeros()?;
        let Place { segment, position, .. } = self.end;
        let header = Header { identity: self.identity, segment: segment + 1, position };
        *self = Self::start(self.folder.clone(), header, self.segment_bytes)?;
        if let Some(log) = log {
            log.starts.write().push(position);
        }
        Ok(())
    }

    /// Ends the file with an empty commit, so that damage to the last real one is not taken for a tear.
    pub fn finish(&mut self) -> StoreResult<()> {
        if !self.guarded {
            self.append(self.begin())?;
        }
        self.trim_zeros()
    }

    fn trim_zeros(&mut self) -> StoreResult<()> {
        if self.file_size > self.end.offset.into() { self.trim() } else { Ok(()) }
    }

    fn trim(&mut self) -> StoreResult<()> {
        self.file_size = self.end.offset.into();
        self.file.truncate(self.file_size)?;
        self.file.sync()
    }
}
