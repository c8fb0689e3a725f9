//! Reading events: by session through the index, and as the feed straight from the log.

use std::ops::RangeInclusive;
use std::sync::Arc;

use interlog_core::Event;

use super::index::Record;
use super::ledger::Ledger;
use super::log::frame::{Body, Frame};
use super::log::{Place, Scanned, Scanner};
use crate::{Budget, Entry, FeedPage, Position, StoreError, StoreResult};

const BOOKMARKS: usize = 1_024;

impl Ledger {
    pub fn read(&self, session: &str, seqs: RangeInclusive<u64>, budget: Budget) -> StoreResult<Vec<Event>> {
        let record = self.live(session)?;
        self.events(&record, *seqs.start().max(&1)..=*seqs.end().min(&record.summary.last_seq), budget)
    }

    pub fn fetch(&self, session: &str, seqs: &[u64]) -> StoreResult<Vec<Event>> {
        let record = self.live(session)?;
        if let Some(seq) = seqs.iter().find(|seq| !(1..=record.summary.last_seq).contains(seq)) {
            return Err(StoreError::Refused(format!("the session has no event {seq}")));
        }
        self.events(&record, seqs.iter().copied(), Budget { items: usize::MAX, bytes: usize::MAX })
    }

    /// An absent session's record is empty.
    fn live(&self, session: &str) -> StoreResult<Arc<Record>> {
        let record = self.index.record(session)?.unwrap_or_default();
        if record.erased { Err(StoreError::Erased) } else { Ok(record) }
    }

    fn events(
        &self,
        record: &Record,
        seqs: impl Iterator<Item = u64> + Clone,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let session = &record.summary.session;
        let entries =
            self.index.locate(record, seqs.clone(), budget)?.map(|locations| self.log.read(&locations));
        let expected = |(entry, seq)| match entry {
            Entry::Event(event) if event.seq == seq && event.session == *session => Some(*event),
            _ => None,
        };
        let found = entries.transpose().map(|entries| entries?.into_iter().zip(seqs).map(expected).collect());
        if let Ok(Some(events)) = found {
            return Ok(events);
        }
        // An erasure may have overtaken this read.
        self.live(session)?;
        found?.ok_or_else(|| self.index.fail("it has lost track of an event"))
    }

    pub fn feed(&self, after: u64, budget: Budget) -> StoreResult<FeedPage> {
        let head = self.index.memory().head;
        let mut entries = Vec::new();
        let next = self.page(after, head, budget, |scanned, body| {
            entries.push((Position(vec![scanned.after.position]), scanned.decode(body)?));
            Ok(())
        })?;
        Ok(FeedPage { entries, next: Position(vec![next]), at_head: next == head.position })
    }

    /// Hands out the live entries between `after` and `head` that fit. Returns where to go on from.
    pub fn page(
        &self,
        after: u64,
        head: Place,
        budget: Budget,
        mut take: impl FnMut(&Scanned, Body) -> StoreResult<()>,
    ) -> StoreResult<u64> {
        if after > head.position {
            return Err(StoreError::Refused("the position is past the end of the feed".into()));
        }
        let erased = self.index.memory().remains.clone();
        let is_erased = |body: Body| {
            !erased.sessions.is_empty()
                && body.event_session().is_some_and(|it| erased.sessions.contains(&it))
        };
        let (mut next, mut items, mut bytes) = (head, 0, 0);
        if after < head.position {
            self.log.walk(self.seek(after, head)?, head, |scanned| {
                let Frame::Entry(body) = scanned.frame else { return Ok(true) };
                if scanned.after.position <= after || is_erased(body) {
                    return Ok(true);
                }
                bytes += scanned.bytes.len();
                if !budget.has_room(items, bytes) {
                    next = scanned.before;
                    return Ok(false);
                }
                items += 1;
                take(scanned, body).map(|()| true)
            })?;
        }
        let mut bookmarks = self.bookmarks.lock();
        if bookmarks.len() >= BOOKMARKS {
            bookmarks.pop_first();
        }
        bookmarks.insert(next.position, next);
        Ok(next.position)
    }

    /// A scanner shortly before the entry after `position`.
    fn seek(&self, position: u64, head: Place) -> StoreResult<Scanner> {
        let start = self.log.segment_after(position);
        // An erasure may have left a remembered place in the middle of a gap.
        let try_at = |place: Place| -> StoreResult<Option<Scanner>> {
            if place.segment != start.segment {
                return Ok(None);
            }
            let mut scanner = self.log.scanner(place, head)?;
            Ok(scanner.is_at_a_frame().then_some(scanner))
        };
        let bookmark = self.bookmarks.lock().get(&position).copied();
        let mut found = bookmark.map_or(Ok(None), try_at)?;
        if found.is_none() {
            self.index.landmarks(start.position, position, |place| {
                found = try_at(place)?;
                Ok(found.is_none())
            })?;
        }
        found.map_or_else(|| self.log.scanner(start, head), Ok)
    }
}
