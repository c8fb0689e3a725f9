//! Entries that are ready for the log, but for their positions.
//!
//! They are encoded on the caller's thread, which has just made the events and still has them in its cache.

use std::ops::Range;

use interlog_core::{Erasure, Gist};

use super::log::frame;
use crate::{Entry, StoreResult, Write};

#[derive(Default)]
pub(super) struct Encoded {
    pub runs: Vec<Run>,
    /// Where each entry is in `contents`, and its gist unless it is a tombstone.
    entries: Vec<(Range<usize>, Option<Gist>)>,
    contents: Vec<u8>,
}

/// The entries of one session.
pub(super) struct Run {
    pub session: String,
    pub after_seq: u64,
    entries: Range<usize>,
}

impl Encoded {
    pub fn of(writes: Vec<Write>) -> StoreResult<Self> {
        const USUAL_BYTES: usize = 512;
        Write::check_group(&writes)?;
        let count = writes.iter().map(|write| write.events.len()).sum();
        let (mut entries, mut contents) =
            (Vec::with_capacity(count), Vec::with_capacity(count * USUAL_BYTES));
        let encode = |Write { session, after_seq, events }| {
            let first = entries.len();
            for event in events {
                let gist = Gist::of(&event);
                entries.push((frame::put_event(&mut contents, event), Some(gist)));
            }
            Run { session, after_seq, entries: first..entries.len() }
        };
        Ok(Self { runs: writes.into_iter().map(encode).collect(), entries, contents })
    }

    pub fn add_tombstone(&mut self, after_seq: u64, tombstone: Erasure) {
        let (session, first) = (tombstone.session.clone(), self.entries.len());
        self.entries.push((frame::put_content(&mut self.contents, Entry::Erased(tombstone)), None));
        self.runs.push(Run { session, after_seq, entries: first..first + 1 });
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn bytes(&self) -> usize {
        self.contents.len()
    }

    pub fn entries(&self, run: &Run) -> impl ExactSizeIterator<Item = (&[u8], Option<&Gist>)> {
        let entries = self.entries.get(run.entries.clone()).unwrap_or_default().iter();
        entries.map(|(place, gist)| (self.contents.get(place.clone()).unwrap_or_default(), gist.as_ref()))
    }
}
