//! Damage in a segment: where the good frames go on after it, and what can be told of the bytes in between.

use std::path::PathBuf;

use super::frame::{self, Body, Frame, GAP_BYTES, PREFIX_BYTES};
use super::{Location, Place};
use crate::backend::Entry;
use crate::error::StoreError;

/// A stretch of a segment that cannot be read.
#[derive(Debug, Clone)]
pub struct Hole {
    pub from: Place,
    /// Where the file may have lost its end, the offset is [`u32::MAX`].
    pub to: Place,
    pub remnant: Remnant,
    pub file: PathBuf,
    pub cause: String,
}

/// What the bytes of a hole say that they were.
#[derive(Debug, Clone)]
pub enum Remnant {
    /// A gap, so no event was lost.
    Erased,
    /// This entry and no other, as its checksum confirms.
    Certain(Entry),
    /// They read as an event of this session.
    Likely(String),
    Illegible,
}

impl Hole {
    /// Finds the end of the damage that `rest` begins with. With no good frame in it, that is at `last_position`.
    pub(super) fn find(rest: &[u8], from: Place, last_position: u64, file: PathBuf, cause: String) -> Self {
        let found = resumption(rest, from.position);
        let (length, position) = found.unwrap_or((rest.len(), last_position.max(from.position)));
        let remnant = Remnant::of(rest.get(..length).unwrap_or_default(), position - from.position);
        let is_cut = found.is_none() && position > from.position;
        let offset = if is_cut { u32::MAX } else { from.offset.saturating_add(length as u32) };
        let to = Place { position, offset, ..from };
        Self { from, to, remnant, file, cause }
    }

    /// How many events and tombstones it has taken.
    pub fn lost_entries(&self) -> u64 {
        if matches!(self.remnant, Remnant::Erased) { 0 } else { self.to.position - self.from.position }
    }

    /// Where the index has an event that it knows only to be lost here.
    pub fn location(&self) -> Location {
        Location { segment: self.from.segment, offset: self.from.offset, size: 0 }
    }

    pub fn holds(&self, at: Location) -> bool {
        at == self.location()
            || at.segment == self.from.segment && (self.from.offset..self.to.offset).contains(&at.offset)
    }

    pub fn error(&self) -> StoreError {
        StoreError::damaged(&self.file, self.from.offset.into(), &self.cause)
    }
}

impl Remnant {
    fn of(bytes: &[u8], entries: u64) -> Self {
        let mended = frame::mended(bytes).or_else(|| frame::mended(bytes.get(..GAP_BYTES as usize)?));
        match mended.as_deref().and_then(Frame::at) {
            Some((Frame::Gap(gap), _)) if gap.entries == entries => Self::Erased,
            Some((Frame::Entry(body), _)) if entries == 1 => {
                body.entry().map_or(Self::Illegible, Self::Certain)
            }
            _ => {
                let body = Body(bytes.get(PREFIX_BYTES..).unwrap_or_default());
                body.event_session().map_or(Self::Illegible, Self::Likely)
            }
        }
    }
}

/// The offset and the position at which good frames go on.
fn resumption(rest: &[u8], position: u64) -> Option<(usize, u64)> {
    // Most damage leaves the frame's length alone.
    let claimed = frame::size(rest).and_then(|size| usize::try_from(size).ok());
    if let Some(offset) = claimed
        && let Ok(start) = position_before(rest.get(offset..).unwrap_or_default(), false)
        && (position..=position.saturating_add(1)).contains(&start)
    {
        return Some((offset, start));
    }
    // An event's text can imitate entries, but not a trailer, so only frames that lead to one count.
    let mut offset = 0;
    while let Some(bytes @ [_, ..]) = rest.get(offset..) {
        match position_before(bytes, true) {
            Ok(start) if start >= position && (offset, start) != (0, position) => {
                return Some((offset, start));
            }
            Ok(_) => offset += 1,
            Err(good_bytes) => offset += good_bytes.max(1),
        }
    }
    None
}

/// Follows frames until one tells the position, or `to_trailer`. Fails with the bytes that were good.
fn position_before(bytes: &[u8], to_trailer: bool) -> Result<u64, usize> {
    let (mut offset, mut passed, mut start) = (0, 0_u64, None);
    loop {
        let (frame, size) = bytes.get(offset..).and_then(Frame::at).ok_or(offset)?;
        let (span, entries, claimed) = frame.extent(size).ok_or(offset)?;
        passed = passed.checked_add(entries).ok_or(offset)?;
        if let Some(claimed) = claimed {
            let implied =
                claimed.checked_sub(passed).filter(|it| it == start.get_or_insert(*it)).ok_or(offset)?;
            if !to_trailer || matches!(frame, Frame::Trailer(_)) {
                return Ok(implied);
            }
        }
        offset += span as usize;
    }
}
