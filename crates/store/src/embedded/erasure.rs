//! Removing the events of erased sessions from the log, and the room that this takes.

use std::collections::BTreeMap;

use super::blocking::BlockingStore;
use super::folder::SPARE_BYTES;
use super::index::keys::RECORD;
use super::log::frame::TRAILER_BYTES;
use super::log::{BLOCK_BYTES, Fate, Hole, Location, Remnant};
use crate::backend::Entry;
use crate::error::{StoreError, StoreResult};

impl BlockingStore {
    /// Segments are copied one at a time, so an erasure needs room for the largest of the copies.
    pub fn check_room(&self, erasing: &[String]) -> StoreResult<()> {
        let free = self
            .data
            .disk
            .room(&self.data.path)
            .filter(|free| *free < 4 * self.options.segment_bytes + SPARE_BYTES);
        let Some(free) = free else { return Ok(()) };
        let adjoin =
            |a: &Location, b: &Location| a.segment == b.segment && b.offset <= a.end() + TRAILER_BYTES as u32;
        let mut left_out = BTreeMap::<u32, u64>::new();
        for session in erasing {
            let Some(record) = self.index.record(session)? else { continue };
            for run in self.index.locations(&record)?.chunk_by(adjoin) {
                let Some((first, last)) = run.first().zip(run.last()) else { continue };
                *left_out.entry(first.segment).or_default() +=
                    u64::from(last.end() - first.offset).saturating_sub(2 * BLOCK_BYTES);
            }
        }
        let (head, mut needed) = (self.index.memory().head, 0);
        for (segment, left_out) in left_out {
            // The newest may end in zeros, which its copy will not have.
            let size = self.log.allocated(segment)?.min(if segment == head.segment {
                head.offset.into()
            } else {
                u64::MAX
            });
            needed = needed.max(size.saturating_sub(left_out) + SPARE_BYTES);
        }
        if needed > free { Err(StoreError::NoRoom { needed, free }) } else { Ok(()) }
    }

    /// Removes the events of erased sessions from the log, while commits go on.
    pub fn purge(&self) -> StoreResult<()> {
        let _purging = self.purging.lock();
        let remains = self.index.memory().remains.clone();
        if remains.segments.is_empty() {
            return Ok(());
        }
        // A hole whose sessions cannot be told may hold events of any.
        let mut segments = remains.segments.clone();
        if self.index.memory().doubtful_until.is_some() {
            segments.extend(self.holes.lock().keys().map(|(segment, _)| segment));
        }
        self.check_running()?;
        self.drop_extracts(&segments)?;
        let mut writer = self.writer.lock();
        self.check_running()?;
        if !self.data.has_room(0) {
            return Err(StoreError::ScrubPending);
        }
        if segments.contains(&writer.end().segment) {
            self.roll_over(&mut writer)?;
        }
        drop(writer);
        // Newest first: what a crash leaves of a session is then its beginning, which still replays.
        for segment in segments.iter().rev() {
            match self.log.scrub(*segment, &remains.sessions, |hole| self.fate(hole)) {
                Err(error @ (StoreError::Damaged { .. } | StoreError::ScrubPending)) => return Err(error),
                result => self.or_stop(result)?,
            }
        }
        self.index.forget_remains(&remains);
        // Or the next start would do it all again, and might find its mark swallowed by a gap.
        let _indexing = self.indexing.lock();
        self.checkpoint()
    }

    pub fn fate(&self, hole: &Hole) -> StoreResult<Fate> {
        Ok(match self.lost_in(hole)?.len() as u64 {
            live if live == hole.lost_entries() => Fate::Kept,
            _ if matches!(hole.remnant, Remnant::Certain(Entry::Erased(_))) => Fate::Kept,
            0 if self.index.memory().doubtful_until.is_none() && !self.has_a_tombstone(hole)? => {
                self.holes.lock().remove(&(hole.from.segment, hole.from.offset));
                Fate::Gone
            }
            _ => Fate::Blanked,
        })
    }

    /// A gap in its place would say that nothing was lost.
    fn has_a_tombstone(&self, hole: &Hole) -> StoreResult<bool> {
        let (positions, mut found) = (hole.from.position + 1..=hole.to.position, false);
        self.index.each_record(RECORD, |record| {
            found |= record.erased && positions.contains(&record.position);
            Ok(())
        })?;
        Ok(found)
    }
}
