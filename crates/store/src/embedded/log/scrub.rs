//! Rewrites a sealed segment without the events of erased sessions. Every other frame keeps its offset.

use std::collections::BTreeSet;

use super::frame::{Frame, GAP_BYTES, Gap, HEADER_BYTES};
use super::{Hole, Log, Met, Place, Scanner, segment_name};
use crate::embedded::disk::File;
use crate::embedded::folder::Folder;
use crate::error::{StoreError, StoreResult};

const WRITE_BYTES: usize = 1 << 20;

/// A file system gives room back in whole blocks.
pub const BLOCK_BYTES: u64 = 4_096;

/// What becomes of a hole, whose bytes may still hold values.
pub enum Fate {
    /// None of its entries is erased.
    Kept,
    /// Some may be, so it is filled with zeros.
    Blanked,
    /// All are, so it becomes a gap like any other.
    Gone,
}

impl Log {
    /// When this returns, no file of the segment holds an event of these sessions, even after a power cut.
    pub fn scrub(
        &self,
        segment: u32,
        sessions: &BTreeSet<String>,
        fate: impl Fn(&Hole) -> StoreResult<Fate>,
    ) -> StoreResult<()> {
        let old = self.file(segment)?;
        let end = Place { segment, offset: old.size()? as u32, ..self.start_of(segment + 1) };
        let scanner = Scanner::new(old.clone(), self.start_of(segment), end.offset.into());
        let fill = |file: &dyn File| {
            let bytes = old.read(0, HEADER_BYTES.into())?;
            let mut copy = Rewrite { folder: &self.folder, file, offset: 0, bytes, gap: None };
            self.walk(scanner, end, |met| {
                match met {
                    Met::Frame(scanned) => {
                        let is_gone = match scanned.frame {
                            Frame::Entry(body) => {
                                body.event_session().is_some_and(|name| sessions.contains(&name))
                            }
                            Frame::Gap(_) => true,
                            // A sealed segment needs only its last trailer, and others would break up the gaps.
                            Frame::Trailer(_) => copy.gap.is_some() && scanned.after.offset < end.offset,
                        };
                        copy.take(scanned.before, Some(scanned.bytes).filter(|_| !is_gone))?;
                    }
                    Met::Hole(hole) if hole.to.offset > end.offset => return Err(hole.error()),
                    Met::Hole(hole @ Hole { from, to, .. }) => {
                        let length = to.offset - from.offset;
                        let bytes = match fate(hole)? {
                            Fate::Kept => Some(old.read(from.offset.into(), length.into())?),
                            Fate::Gone if to.offset < end.offset && length >= GAP_BYTES => None,
                            Fate::Gone | Fate::Blanked => Some(vec![0; length as usize]),
                        };
                        copy.take(*from, bytes.as_deref())?;
                    }
                }
                Ok(true)
            })?;
            if copy.gap.is_some() {
                return Err(self.damaged(segment, end.offset, "the file ends too soon"));
            }
            copy.flush()
        };
        // Only the copy has suffered, so the store can go on.
        let spare = |error: StoreError| if error.is_full_disk() { StoreError::ScrubPending } else { error };
        let replaced = self.folder.replace(&segment_name(segment), |file| fill(file).map_err(spare));
        self.files.lock().remove(&segment);
        replaced
    }
}

struct Rewrite<'a> {
    folder: &'a Folder,
    file: &'a dyn File,
    /// Where `bytes` will go.
    offset: u64,
    bytes: Vec<u8>,
    /// The start of the gap that is being passed.
    gap: Option<Place>,
}

impl Rewrite<'_> {
    /// `None` leaves out what is at this place.
    fn take(&mut self, at: Place, frame: Option<&[u8]>) -> StoreResult<()> {
        let Some(frame) = frame else {
            self.gap.get_or_insert(at);
            return Ok(());
        };
        if let Some(start) = self.gap.take() {
            self.close_gap(start, at)?;
        }
        self.bytes.extend(frame);
        if self.bytes.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    fn close_gap(&mut self, start: Place, end: Place) -> StoreResult<()> {
        Gap { span: end.offset - start.offset, entries: end.position - start.position }.put(&mut self.bytes);
        if u64::from(end.offset - start.offset) < BLOCK_BYTES {
            self.bytes.resize((u64::from(end.offset) - self.offset) as usize, 0);
        } else {
            self.flush()?;
            self.offset = end.offset.into();
        }
        Ok(())
    }

    fn flush(&mut self) -> StoreResult<()> {
        // A commit that found the disk full would stop the store.
        if !self.folder.has_room(self.bytes.len() as u64) {
            return Err(StoreError::ScrubPending);
        }
        self.file.write_at(self.offset, &self.bytes)?;
        self.offset += self.bytes.len() as u64;
        self.bytes.clear();
        Ok(())
    }
}
