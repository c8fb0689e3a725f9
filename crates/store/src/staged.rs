//! A write on its way to a commit.

use interlog_core::{Erasure, Gist};

use crate::embedded::{put_event, put_tombstone};
use crate::{StoreError, StoreResult, Write};

/// A write as [`Store::stage`](crate::Store::stage) has left it. Only that store can commit it.
#[derive(Debug)]
pub struct Staged {
    /// With the events that are not encoded.
    pub(crate) write: Write,
    /// Where each encoded entry ends in `contents`, and its gist unless it is a tombstone.
    entries: Vec<(usize, Option<Gist>)>,
    contents: Vec<u8>,
    /// It has another session's events, and must be refused.
    is_mixed: bool,
}

impl From<Write> for Staged {
    fn from(write: Write) -> Self {
        Self { write, entries: Vec::new(), contents: Vec::new(), is_mixed: false }
    }
}

impl Staged {
    /// Adds the write that follows on from this one.
    pub fn extend(&mut self, mut next: Self) {
        self.is_mixed |= next.is_mixed || next.write.session != self.write.session;
        let start = self.contents.len();
        self.write.events.append(&mut next.write.events);
        self.entries.extend(next.entries.into_iter().map(|(end, gist)| (start + end, gist)));
        self.contents.append(&mut next.contents);
    }

    /// Makes the events ready for the embedded log, but for their positions.
    pub(crate) fn encoded(mut self) -> Self {
        const USUAL_BYTES: usize = 448;
        let Write { session, events, .. } = &mut self.write;
        self.is_mixed |= events.iter().any(|event| event.session != *session);
        self.entries.reserve_exact(events.len());
        self.contents.reserve(events.len() * USUAL_BYTES);
        for event in std::mem::take(events) {
            let gist = Gist::of(&event);
            put_event(&mut self.contents, event);
            self.entries.push((self.contents.len(), Some(gist)));
        }
        self
    }

    /// Checks encoded writes as [`Write::check_group`] does others.
    pub(crate) fn check_group(group: &[Self]) -> StoreResult<()> {
        Write::check_each(group.iter().map(|Self { write, entries, is_mixed, .. }| {
            let seqs = entries.iter().map(|(_, gist)| gist.as_ref().map_or(0, |gist| gist.seq));
            (write, !is_mixed && write.events.is_empty() && write.goes_on_with(seqs))
        }))
    }

    pub(crate) fn tombstone(after_seq: u64, tombstone: Erasure) -> Self {
        let write = Write { session: tombstone.session.clone(), after_seq, events: Vec::new() };
        let mut contents = Vec::new();
        put_tombstone(&mut contents, tombstone);
        Self { write, entries: vec![(contents.len(), None)], contents, is_mixed: false }
    }

    pub(crate) fn into_write(self) -> StoreResult<Write> {
        let foreign = || StoreError::Refused("the write was staged by another store".into());
        self.entries.is_empty().then_some(self.write).ok_or_else(foreign)
    }

    /// Of the encoded entries.
    pub(crate) const fn bytes(&self) -> usize {
        self.contents.len()
    }

    /// Each encoded entry's content and gist.
    pub(crate) fn entries(&self) -> impl ExactSizeIterator<Item = (&[u8], Option<&Gist>)> {
        let mut start = 0;
        self.entries.iter().map(move |(end, gist)| {
            (self.contents.get(std::mem::replace(&mut start, *end)..*end).unwrap_or_default(), gist.as_ref())
        })
    }
}
