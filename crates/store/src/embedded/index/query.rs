//! The questions that the index answers.

use std::sync::Arc;

use interlog_core::Summary;
use interlog_core::model::SessionOrder;

use super::Index;
use super::keys::{self, CREATED, LIVE};
use super::record::{CHUNK_EVENTS, Record, decode_locations};
use crate::backend::{AnswerQuery, Answered, Budget, SessionQuery};
use crate::embedded::log::{Location, Place};
use crate::error::StoreResult;

/// How many sessions' children are remembered.
const FAMILIES: usize = 50_000;

impl Record {
    /// Where the events with these ascending seqs are, as far as the budget goes. `get` looks a key up.
    pub fn locate(
        &self,
        seqs: impl Iterator<Item = u64>,
        budget: Budget,
        get: impl Fn(&[u8]) -> StoreResult<Option<Vec<u8>>>,
    ) -> StoreResult<Option<Vec<Location>>> {
        let Summary { session, last_seq, .. } = &self.summary;
        let (mut locations, mut bytes) = (Vec::new(), 0);
        let (mut loaded, mut chunk) = (None, Vec::new());
        for seq in seqs {
            let (number, slot) = ((seq - 1) / CHUNK_EVENTS, ((seq - 1) % CHUNK_EVENTS) as usize);
            let in_tail = number == last_seq / CHUNK_EVENTS;
            if !in_tail && loaded.replace(number) != Some(number) {
                let stored = get(&keys::chunk(session, number))?;
                chunk = stored.and_then(|bytes| decode_locations(&bytes)).unwrap_or_default();
            }
            let Some(location) = if in_tail { &self.tail } else { &chunk }.get(slot) else {
                return Ok(None);
            };
            bytes += location.size as usize;
            if !budget.has_room(locations.len(), bytes) {
                break;
            }
            locations.push(*location);
        }
        Ok(Some(locations))
    }
}

impl Index {
    pub fn sessions(&self, query: &SessionQuery) -> StoreResult<Vec<Summary>> {
        let by_name = query.order == SessionOrder::Name;
        let mut range = keys::under(if by_name { keys::named(LIVE, &query.prefix) } else { vec![CREATED] });
        match &query.after {
            Some((_, name)) if by_name => {
                range.start = range.start.max(keys::after(&keys::named(LIVE, name)))
            }
            Some((time, name)) => range.end = keys::created(*time, name),
            None => {}
        }
        let mut found = Vec::new();
        self.scan(range, !by_name, |key, _| {
            let session = keys::name(key, if by_name { 1 } else { 9 });
            if found.len() < query.limit && session.starts_with(&query.prefix) {
                found.extend(self.record(&session)?.filter(|it| !it.erased).map(|it| it.summary.clone()));
            }
            Ok(found.len() < query.limit)
        })?;
        Ok(found)
    }

    /// Those of these sessions that are live.
    pub fn summaries(&self, names: &[Arc<str>]) -> StoreResult<Vec<Summary>> {
        let summary =
            |name: &Arc<str>| Ok(self.record(name)?.filter(|it| !it.erased).map(|it| it.summary.clone()));
        names.iter().map(summary).filter_map(Result::transpose).collect()
    }

    pub fn answers(
        &self,
        AnswerQuery { prefix, since, before, limit }: &AnswerQuery,
    ) -> StoreResult<Vec<Answered>> {
        let range = keys::answer(*since, "", 0)..keys::answer(before.time, &before.session, before.seq);
        let mut found = Vec::new();
        self.scan(range, true, |key, _| {
            found.extend(
                keys::answered(key).filter(|it| it.session.starts_with(prefix) && found.len() < *limit),
            );
            Ok(found.len() < *limit)
        })?;
        Ok(found)
    }

    /// Goes through the sessions that are [`LIVE`], or [`HOLDING`](keys::HOLDING) a part.
    pub fn each_record(
        &self,
        kind: u8,
        mut visit: impl FnMut(&Record) -> StoreResult<()>,
    ) -> StoreResult<()> {
        self.scan(keys::under(vec![kind]), false, |key, _| {
            let record =
                self.record(&keys::name(key, 1))?.ok_or_else(|| self.fail("a session is missing"))?;
            visit(&record).map(|()| true)
        })
    }

    /// Where each of a session's events is. An erased one has none.
    pub fn locations(&self, record: &Record) -> StoreResult<Vec<Location>> {
        Ok(record.locate(1..=record.summary.last_seq, Budget::ALL, |key| self.get(key))?.unwrap_or_default())
    }

    /// Looks a session's children up, and remembers them for the next caller.
    pub fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        let changes = self.memory().family_changes;
        let range = keys::under(keys::child(parent, ""));
        let (start, mut children) = (range.start.len(), Vec::new());
        self.scan(range, false, |key, _| {
            children.push(keys::name(key, start));
            Ok(true)
        })?;
        let mut memory = self.memory.write();
        if memory.families.len() >= FAMILIES {
            memory.families.clear();
        }
        if memory.family_changes == changes {
            memory.families.insert(parent.into(), children.clone());
        }
        Ok(children)
    }

    /// Offers places from `position` back to `start`, nearest first, until `visit` says `false`.
    pub fn landmarks(
        &self,
        start: u64,
        position: u64,
        mut visit: impl FnMut(Place) -> StoreResult<bool>,
    ) -> StoreResult<()> {
        self.scan(keys::landmark(start)..keys::after(&keys::landmark(position)), true, |key, value| {
            let location = decode_locations(value).and_then(|mut locations| locations.pop());
            let (Some(position), Some(Location { segment, offset, .. })) = (key.last_chunk(), location)
            else {
                return Err(self.fail("a landmark cannot be decoded"));
            };
            visit(Place { position: u64::from_be_bytes(*position), segment, offset })
        })
    }
}
