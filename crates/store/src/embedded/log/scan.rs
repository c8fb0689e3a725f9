//! Reads a segment frame by frame, checking checksums and that positions follow on.

use std::path::Path;
use std::sync::Arc;

use super::frame::{self, Body, Frame, PREFIX_BYTES};
use super::{Hole, Location, Place, Remnant};
use crate::backend::Entry;
use crate::embedded::disk::File;
use crate::error::{StoreError, StoreResult};

const READ_BYTES: u64 = 32 << 10;

pub struct Scanner {
    file: Arc<dyn File>,
    place: Place,
    end: u64,
    buffer: Vec<u8>,
    buffer_offset: u64,
}

/// A frame, and where it is.
pub struct Scanned<'a> {
    pub frame: Frame<'a>,
    pub bytes: &'a [u8],
    pub before: Place,
    pub after: Place,
    file: &'a dyn File,
}

impl Scanned<'_> {
    pub fn location(&self) -> Location {
        Location { segment: self.before.segment, offset: self.before.offset, size: self.bytes.len() as u32 }
    }

    pub fn decode(&self, body: Body) -> StoreResult<Entry> {
        body.entry().map_err(|cause| self.damaged(cause))
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn damaged(&self, cause: impl Into<String>) -> StoreError {
        StoreError::damaged(self.file.path(), self.before.offset.into(), cause)
    }
}

impl Scanner {
    /// Scans from the start of a frame to the offset `end`.
    pub fn new(file: Arc<dyn File>, place: Place, end: u64) -> Self {
        Self { file, place, end, buffer: Vec::new(), buffer_offset: 0 }
    }

    /// Just after the last good frame.
    pub fn place(&self) -> Place {
        self.place
    }

    /// Whether a good frame comes next.
    pub fn is_at_a_frame(&mut self) -> bool {
        let place = self.place;
        let found = matches!(self.next(), Ok(Some(_)));
        self.place = place;
        found
    }

    pub fn next(&mut self) -> StoreResult<Option<Scanned<'_>>> {
        let before = self.place;
        if u64::from(before.offset) >= self.end {
            return Ok(None);
        }
        self.fill(PREFIX_BYTES as u64)?;
        let size = frame::size(self.buffered()).unwrap_or(u64::MAX);
        self.fill(size)?;
        let start = (u64::from(before.offset) - self.buffer_offset) as usize;
        let bytes = self.buffer.get(start..start + size as usize).unwrap_or_default();
        let damaged = |cause| StoreError::damaged(self.file.path(), before.offset.into(), cause);
        let frame = Frame::parse(bytes).map_err(damaged)?;
        let after = step(before, frame, size as u32).ok_or_else(|| damaged("positions do not follow on"))?;
        self.place = after;
        Ok(Some(Scanned { frame, bytes, before, after, file: &*self.file }))
    }

    /// Goes on after the damage that [`Scanner::next`] has failed with. `last_position` is that at the end of the scan.
    pub fn skip(&mut self, cause: String, last_position: u64) -> StoreResult<Hole> {
        let offset = u64::from(self.place.offset);
        let rest = self.file.read(offset, self.end.min(self.file.size()?).saturating_sub(offset))?;
        let hole = Hole::find(&rest, self.place, last_position, self.file.path().into(), cause);
        self.place = hole.to;
        // The file may be shorter than it was.
        self.end = self.end.min(offset + rest.len() as u64);
        Ok(hole)
    }

    /// The rest of a segment that has fewer entries than it should.
    pub fn missing_end(&self, last_position: u64) -> Option<Hole> {
        (self.place.position < last_position).then(|| Hole {
            from: self.place,
            to: Place { position: last_position, offset: u32::MAX, ..self.place },
            remnant: Remnant::Illegible,
            file: self.file.path().into(),
            cause: "the file ends too soon".into(),
        })
    }

    fn buffered(&self) -> &[u8] {
        let start = u64::from(self.place.offset).checked_sub(self.buffer_offset);
        start.and_then(|start| self.buffer.get(start as usize..)).unwrap_or_default()
    }

    /// Has the next `size` bytes in the buffer.
    fn fill(&mut self, size: u64) -> StoreResult<()> {
        let offset = u64::from(self.place.offset);
        let left = self.end - offset;
        if size > left {
            return Err(StoreError::damaged(
                self.file.path(),
                offset,
                "a frame runs past the end of the file",
            ));
        }
        if size > self.buffered().len() as u64 {
            // Emptied if the read fails, or the old offset would name new bytes.
            let mut buffer = std::mem::take(&mut self.buffer);
            buffer.resize(size.max(READ_BYTES).min(left) as usize, 0);
            self.file.read_at(offset, &mut buffer)?;
            self.buffer = buffer;
            self.buffer_offset = offset;
        }
        Ok(())
    }
}

/// The place after a frame, if the frame belongs at `before`.
fn step(before: Place, frame: Frame, size: u32) -> Option<Place> {
    let (span, entries, claimed) = frame.extent(size)?;
    let position = before.position.checked_add(entries)?;
    let after = Place { position, segment: before.segment, offset: before.offset.checked_add(span)? };
    claimed.is_none_or(|claimed| claimed == position).then_some(after)
}
