//! Reading events: by session through the index, and as the feed straight from the log.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use bytes::BytesMut;
use interlog_core::model::Event;

use super::blocking::BlockingStore;
use super::damage::{LostEvents, sessions_of};
use super::index::Record;
use super::log::frame::{Body, Frame, decode_event};
use super::log::{Hole, Location, Met, Place, Scanned, Scanner};
use crate::backend::{Budget, Entry, FeedEntry, FeedPage, Position};
use crate::error::{StoreError, StoreResult};

const BOOKMARKS: usize = 1_024;

/// The events of a page share buffers of this size.
const SHARED_BYTES: usize = 16 << 10;

/// As much as is read in less time than it takes to hand the work to another thread.
const AT_HAND: Budget = Budget { items: 16, bytes: 32 << 10 };

/// What a page of the feed is made of.
pub(super) enum Item<'a> {
    Entry(&'a Scanned<'a>, Body<'a>),
    Hole(&'a Hole, LostEvents),
}

impl BlockingStore {
    pub fn read(&self, session: &str, seqs: RangeInclusive<u64>, budget: Budget) -> StoreResult<Vec<Event>> {
        let record = self.live(session)?;
        self.events(&record, *seqs.start().max(&1)..=*seqs.end().min(&record.summary.last_seq), budget)
    }

    pub fn fetch(&self, session: &str, seqs: &[u64]) -> StoreResult<Vec<Event>> {
        let record = self.live(session)?;
        if let Some(seq) = seqs.iter().find(|seq| !(1..=record.summary.last_seq).contains(seq)) {
            return Err(StoreError::Refused(format!("the session has no event {seq}")));
        }
        self.events(&record, seqs.iter().copied(), Budget::ALL)
    }

    /// It passes over a range that cannot be read, or that is more than what is left of the budget.
    pub fn gather(&self, ranges: Vec<(String, RangeInclusive<u64>)>, mut left: Budget) -> Vec<Event> {
        let mut gather = |(session, seqs): (String, RangeInclusive<u64>)| {
            let record = self.live(&session).ok()?;
            let seqs = *seqs.start().max(&1)..=*seqs.end().min(&record.summary.last_seq);
            let locations = record.locate(seqs.clone(), left, |key| self.index.get(key)).ok()??;
            let bytes = left.bytes.checked_sub(locations.iter().map(|at| at.size as usize).sum())?;
            left = Budget { items: left.items.checked_sub(locations.len())?, bytes };
            expected(self.log.read(&locations).ok()?, &session, seqs)
        };
        ranges.into_iter().filter_map(&mut gather).flatten().collect()
    }

    /// As [`BlockingStore::fetch`], if the events are few, and so new that the kernel is all but sure to have them cached.
    pub fn fetch_at_hand(&self, session: &str, seqs: &[u64]) -> Option<Vec<Event>> {
        let memory = self.index.memory();
        let record = memory.record(session)?;
        seqs.iter().all(|seq| (1..=record.summary.last_seq).contains(seq)).then_some(())?;
        let locations =
            record.locate(seqs.iter().copied(), AT_HAND, |key| Ok(memory.changed(key).flatten())).ok()??;
        let is_at_hand =
            |at: &Location| at.segment + 1 >= memory.head.segment && at.size as usize <= AT_HAND.bytes;
        (locations.len() == seqs.len() && locations.iter().all(is_at_hand)).then_some(())?;
        drop(memory);
        expected(self.log.read(&locations).ok()?, session, seqs.iter().copied())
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
        let locations = record.locate(seqs.clone(), budget, |key| self.index.get(key))?;
        let entries = locations.map(|locations| self.log.read(&locations)).transpose();
        let found = entries.map(|entries| expected(entries?, session, seqs));
        if let Ok(Some(events)) = found {
            return Ok(events);
        }
        // An erasure may have overtaken this read.
        self.live(session)?;
        found?.ok_or_else(|| self.index.fail("it has lost track of an event"))
    }

    pub fn feed(&self, after: u64, budget: Budget) -> StoreResult<FeedPage> {
        let head = self.index.memory().head;
        let (mut entries, mut messages, mut file) = (Vec::new(), BytesMut::new(), None::<(u32, Arc<Path>)>);
        let next = self.page(after, head, budget, |item| {
            let (scanned, body) = match item {
                Item::Entry(scanned, body) => (scanned, body),
                Item::Hole(hole, lost) => {
                    let sessions = sessions_of(&lost).into_iter().collect();
                    let damage = FeedEntry::damaged(hole.lost_entries(), sessions, hole.error());
                    entries.push((Position(vec![hole.to.position]), damage));
                    return Ok(());
                }
            };
            let Place { segment, offset, .. } = scanned.before;
            let entry = match body.event_message() {
                Some(message) => {
                    file.take_if(|(known, _)| *known != segment);
                    let (_, path) = file.get_or_insert_with(|| (segment, scanned.path().into()));
                    if messages.capacity() < message.len() {
                        messages = BytesMut::with_capacity(message.len().max(SHARED_BYTES));
                    }
                    messages.extend_from_slice(message);
                    FeedEntry::protobuf(messages.split().freeze(), decode_event, path.clone(), offset)
                }
                None => scanned.decode(body)?.into(),
            };
            entries.push((Position(vec![scanned.after.position]), entry));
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
        mut take: impl FnMut(Item) -> StoreResult<()>,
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
            self.log.walk(self.seek(after, head)?, head, |met| {
                let scanned = match met {
                    Met::Frame(scanned) => scanned,
                    Met::Hole(hole) if hole.to.position <= after || hole.lost_entries() == 0 => {
                        return Ok(true);
                    }
                    Met::Hole(hole) => return take(Item::Hole(hole, self.lost_in(hole)?)).map(|()| true),
                };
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
                take(Item::Entry(scanned, body)).map(|()| true)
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

/// The entries as events, if they are the ones that were looked for.
fn expected(entries: Vec<Entry>, session: &str, seqs: impl Iterator<Item = u64>) -> Option<Vec<Event>> {
    let mut events = Vec::with_capacity(entries.len());
    for (entry, seq) in entries.into_iter().zip(seqs) {
        match entry {
            Entry::Event(event) if event.seq == seq && event.session == session => events.push(*event),
            _ => return None,
        }
    }
    Some(events)
}
