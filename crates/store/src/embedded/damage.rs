//! Whose events a hole in the log has taken. Each hole is looked into once, and logged then.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use super::blocking::BlockingStore;
use super::index::keys::LIVE;
use super::log::Hole;
use crate::error::StoreResult;

/// Events, each as its session and its seq.
pub(super) type LostEvents = Vec<(String, u64)>;

/// The holes that have been met, by segment and offset.
pub(super) type KnownHoles = Mutex<BTreeMap<(u32, u32), LostEvents>>;

impl BlockingStore {
    /// The events of live sessions that the index has in this hole, in order within each session.
    pub fn lost_in(&self, hole: &Hole) -> StoreResult<LostEvents> {
        let place = (hole.from.segment, hole.from.offset);
        let known = self.holes.lock().get(&place).cloned();
        let mut lost = LostEvents::new();
        for (session, seq) in known.map_or_else(|| self.look_into(hole), Ok)? {
            if self.index.record(&session)?.is_some_and(|record| !record.erased) {
                lost.push((session, seq));
            }
        }
        self.holes.lock().insert(place, lost.clone());
        Ok(lost)
    }

    fn look_into(&self, hole: &Hole) -> StoreResult<LostEvents> {
        let mut lost = LostEvents::new();
        if hole.lost_entries() > 0 {
            self.index.each_record(LIVE, |record| {
                if record.segments.contains(&hole.from.segment) {
                    let inside = (1..).zip(self.index.locations(record)?).filter(|(_, at)| hole.holds(*at));
                    lost.extend(inside.map(|(seq, _)| (record.summary.session.clone(), seq)));
                }
                Ok(())
            })?;
        }
        let (error, entries) = (hole.error(), hole.lost_entries());
        tracing::error!(%error, entries, sessions = ?sessions_of(&lost), "the log is damaged; whole sessions are served");
        Ok(lost)
    }
}

pub(super) fn sessions_of<'a>(events: impl IntoIterator<Item = &'a (String, u64)>) -> BTreeSet<String> {
    events.into_iter().map(|(session, _)| session.clone()).collect()
}
