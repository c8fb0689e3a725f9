//! Rewrites a sealed segment without the events of erased sessions. Every other frame keeps its offset.

use std::collections::BTreeSet;

use super::frame::{Frame, Gap, HEADER_BYTES};
use super::{Log, Place, Scanner, segment_name};
use crate::embedded::disk::File;
use crate::error::StoreResult;

const WRITE_BYTES: usize = 1 << 20;

impl Log {
    /// When this returns, no file of the segment holds an event of these sessions, even after a power cut.
    pub fn scrub(&self, segment: u32, sessions: &BTreeSet<String>) -> StoreResult<()> {
        let old = self.file(segment)?;
        let size = old.size()?;
        let mut scanner = Scanner::new(old.clone(), self.start_of(segment), size);
        let replaced = self.folder.replace(&segment_name(segment), |file| {
            let mut copy = Rewrite { file, offset: 0, bytes: old.read(0, HEADER_BYTES.into())?, gap: None };
            while let Some(scanned) = scanner.next()? {
                let gone = match scanned.frame {
                    Frame::Entry(body) => body.event_session().is_some_and(|name| sessions.contains(&name)),
                    Frame::Gap(_) => true,
                    // A sealed segment needs only its last trailer, and others would break up the holes.
                    Frame::Trailer(_) => copy.gap.is_some() && u64::from(scanned.after.offset) < size,
                };
                if gone {
                    copy.gap.get_or_insert(scanned.before);
                } else {
                    copy.keep(scanned.before, scanned.bytes)?;
                }
            }
            if copy.gap.is_some() {
                return Err(self.damaged(segment, scanner.place().offset, "the file ends too soon"));
            }
            copy.flush()
        });
        self.files.lock().remove(&segment);
        replaced
    }
}

struct Rewrite<'a> {
    file: &'a dyn File,
    /// Where `bytes` will go.
    offset: u64,
    bytes: Vec<u8>,
    /// The start of the gap that is being passed.
    gap: Option<Place>,
}

impl Rewrite<'_> {
    /// No hole is smaller than a block of the file system.
    const SMALLEST_HOLE: u64 = 4096;

    fn keep(&mut self, at: Place, frame: &[u8]) -> StoreResult<()> {
        if let Some(start) = self.gap.take() {
            self.close_gap(start, at)?;
        }
        self.bytes.extend(frame);
        if self.bytes.len() >= WRITE_BYTES { self.flush() } else { Ok(()) }
    }

    fn close_gap(&mut self, start: Place, end: Place) -> StoreResult<()> {
        Gap { span: end.offset - start.offset, entries: end.position - start.position }.put(&mut self.bytes);
        if u64::from(end.offset - start.offset) < Self::SMALLEST_HOLE {
            self.bytes.resize((u64::from(end.offset) - self.offset) as usize, 0);
        } else {
            self.flush()?;
            self.offset = end.offset.into();
        }
        Ok(())
    }

    fn flush(&mut self) -> StoreResult<()> {
        self.file.write_at(self.offset, &self.bytes)?;
        self.offset += self.bytes.len() as u64;
        self.bytes.clear();
        Ok(())
    }
}
