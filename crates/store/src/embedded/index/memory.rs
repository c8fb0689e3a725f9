//! The part of the index that is in memory, and how an entry of the log changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use foldhash::HashMap;
use interlog_core::{Gist, Summary};
use serde::{Deserialize, Serialize};

use super::board::Board;
use super::keys::{self, HOLDING, Key, LIVE};
use super::record::{CHUNK_EVENTS, Record, encode_locations};
use crate::embedded::log::{Location, Place};

/// The feed can start reading about this often in a segment.
const LANDMARK_BYTES: u32 = 128 << 10;

/// Erased sessions whose events may still be in the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remains {
    pub sessions: BTreeSet<String>,
    pub segments: BTreeSet<u32>,
}

/// A checkpoint: the table holds all that the log says up to this place.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub place: Place,
    pub remains: Remains,
    /// Entries that it should hold could not be read. Each start tries them again.
    #[serde(default)]
    pub is_patched: bool,
}

impl Default for Mark {
    fn default() -> Self {
        Self { place: Place::BEGINNING, remains: Remains::default(), is_patched: false }
    }
}

/// A synced entry of the log.
pub struct Stored<'a> {
    /// `None` for a tombstone.
    pub gist: Option<&'a Gist>,
    pub position: u64,
    pub location: Location,
}

/// The changes between two checkpoints.
#[derive(Default)]
pub struct Layer {
    pub records: HashMap<Arc<str>, Arc<Record>>,
    /// Every other key. `None` removes it.
    pub keys: BTreeMap<Key, Option<Vec<u8>>>,
    pub entries: u64,
    pub bytes: u64,
}

pub struct Memory {
    pub recent: Layer,
    /// The layer that is being written to the table. It stays afterwards, as a cache of active sessions.
    pub previous: Arc<Layer>,
    pub head: Place,
    pub mark: Mark,
    pub remains: Arc<Remains>,
    /// The position of the newest tombstone since the store was opened.
    pub last_tombstone: u64,
    /// Entries of no known session were lost after this position. Any session that ends before it may have had more.
    pub doubtful_until: Option<u64>,
    pub board: Board,
    /// The children of sessions that were asked about.
    pub families: HashMap<String, Vec<String>>,
    /// Goes up whenever a session gains or loses a child.
    pub family_changes: u64,
}

impl Memory {
    pub fn new(mark: Mark) -> Self {
        Self {
            recent: Layer::default(),
            previous: Arc::default(),
            head: mark.place,
            remains: Arc::new(mark.remains.clone()),
            mark,
            last_tombstone: 0,
            doubtful_until: None,
            board: Board::default(),
            families: HashMap::default(),
            family_changes: 0,
        }
    }

    pub fn record(&self, session: &str) -> Option<Arc<Record>> {
        self.recent.records.get(session).or_else(|| self.previous.records.get(session)).cloned()
    }

    /// The value of a key other than a record's, if it has changed lately.
    pub fn changed(&self, key: &[u8]) -> Option<Option<Vec<u8>>> {
        self.recent.keys.get(key).or_else(|| self.previous.keys.get(key)).cloned()
    }

    /// Takes in a session's next events or its tombstone, given its record before them. An entry that the record already holds
    /// changes nothing, so a replay may start early.
    pub fn apply(&mut self, session: &str, loaded: Option<Arc<Record>>, entries: &[Stored]) {
        let (session, mut shared) = match (self.recent.records.remove_entry(session), loaded) {
            (Some(recent), _) => recent,
            (None, loaded) => (session.into(), loaded.unwrap_or_default()),
        };
        let record = Arc::make_mut(&mut shared);
        for &Stored { position, location, .. } in entries {
            self.recent.entries += 1;
            self.recent.bytes += u64::from(location.size);
            if location.offset / LANDMARK_BYTES != location.end() / LANDMARK_BYTES {
                self.recent.keys.insert(keys::landmark(position - 1), Some(encode_locations(&[location])));
            }
        }
        let (_, new) = entries.split_at(entries.partition_point(|entry| entry.position <= record.position));
        self.summarise(&session, &mut record.summary, new.iter().filter_map(|entry| entry.gist));
        for &Stored { gist, position, location } in new {
            record.position = position;
            match gist {
                Some(event) => self.add_event(&session, record, event, location),
                None => self.erase(&session, record),
            }
        }
        if entries.last().is_some_and(|entry| entry.gist.is_none()) {
            self.note_remains(&session, record);
        }
        self.recent.records.insert(session, shared);
    }

    fn add_event(&mut self, session: &Arc<str>, record: &mut Record, event: &Gist, location: Location) {
        if event.seq == 1 {
            self.set(keys::named(LIVE, session), true);
            self.set(keys::created(event.time, session), true);
        }
        if event.is_answer() {
            self.set(keys::answer(event.time, session, event.seq), true);
            record.answers.push((event.time, event.seq));
        }
        if record.segments.last() != Some(&location.segment) {
            record.segments.push(location.segment);
        }
        record.tail.push(location);
        if event.seq.is_multiple_of(CHUNK_EVENTS) {
            let chunk = encode_locations(&mem::take(&mut record.tail));
            self.recent.keys.insert(keys::chunk(session, event.seq / CHUNK_EVENTS - 1), Some(chunk));
        }
    }

    /// Folds events into the summary, and then brings in line all that follows from the summary. So a part that they
    /// both open and settle costs nothing.
    fn summarise<'a>(
        &mut self,
        session: &Arc<str>,
        summary: &mut Summary,
        events: impl Iterator<Item = &'a Gist> + Clone,
    ) {
        let moved = events.clone().filter_map(|event| Some(event.moves?.0));
        let mut has_deadline = events.clone().any(|event| event.expires_at.is_some());
        for (&part, &held) in moved.clone().filter_map(|part| summary.held.get_key_value(&part)) {
            has_deadline |= held.expires_at.is_some();
            self.board.set_part(session, part, held, false);
        }
        let deadline = has_deadline.then(|| summary.next_deadline());
        let parent = events.clone().any(|event| event.parent.is_some()).then(|| summary.parent.clone());
        let was_holding = !summary.held.is_empty();
        events.for_each(|event| summary.apply_gist(session, event));

        for (&part, &held) in moved.filter_map(|part| summary.held.get_key_value(&part)) {
            self.board.set_part(session, part, held, true);
        }
        if let Some(deadline) = deadline {
            self.board.set_deadline(session, deadline, false);
            self.board.set_deadline(session, summary.next_deadline(), true);
        }
        if was_holding == summary.held.is_empty() {
            self.set(keys::named(HOLDING, session), !was_holding);
        }
        if summary.held.is_empty() {
            // An emptied map keeps its node, which is larger than all the rest of a record.
            summary.held.clear();
        }
        if let Some(parent) = parent.filter(|parent| *parent != summary.parent) {
            self.set_child(parent.as_deref(), session, false);
            self.set_child(summary.parent.as_deref(), session, true);
        }
    }

    fn erase(&mut self, session: &str, record: &mut Record) {
        let summary = mem::take(&mut record.summary);
        (record.erased, record.tail) = (true, Vec::new());
        self.board.set_session(&summary, false);
        self.set_child(summary.parent.as_deref(), session, false);
        self.set(keys::named(LIVE, session), false);
        self.set(keys::named(HOLDING, session), false);
        self.set(keys::created(summary.created_at, session), false);
        for (time, seq) in mem::take(&mut record.answers) {
            self.set(keys::answer(time, session, seq), false);
        }
        for chunk in 0..summary.last_seq / CHUNK_EVENTS {
            self.set(keys::chunk(session, chunk), false);
        }
    }

    fn note_remains(&mut self, session: &str, record: &Record) {
        self.last_tombstone = record.position;
        if !record.segments.is_empty() {
            let remains = Arc::make_mut(&mut self.remains);
            remains.sessions.insert(session.into());
            remains.segments.extend(&record.segments);
        }
    }

    fn set_child(&mut self, parent: Option<&str>, child: &str, present: bool) {
        let Some(parent) = parent else { return };
        self.set(keys::child(parent, child), present);
        self.families.remove(parent);
        self.family_changes += 1;
    }

    fn set(&mut self, key: Key, present: bool) {
        self.recent.keys.insert(key, present.then(Vec::new));
    }
}
