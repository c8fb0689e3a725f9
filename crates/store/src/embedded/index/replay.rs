//! Bringing the index up to the end of the log, and working out whose events each hole has taken.
//!
//! A lost event gets a location in its hole, so reading it fails, and its session never passes for whole.

use interlog_core::Gist;
use interlog_core::model::{Event, Time};

use super::{Index, Stored};
use crate::backend::Entry;
use crate::embedded::Options;
use crate::embedded::log::frame::Frame;
use crate::embedded::log::{Hole, Location, Log, Met, Place, Remnant};
use crate::error::StoreResult;

struct Replay<'a> {
    index: &'a Index,
    /// Each with the number of its entries that are accounted for.
    holes: Vec<(Hole, u64)>,
}

pub(super) fn run(index: &Index, log: &Log, from: Place, end: Place, options: &Options) -> StoreResult<()> {
    let mut replay = Replay { index, holes: Vec::new() };
    log.walk(log.scanner(from, end)?, end, |met| {
        match met {
            Met::Hole(hole) => replay.pass(hole)?,
            Met::Frame(scanned) => {
                let Frame::Entry(body) = scanned.frame else { return Ok(true) };
                if !replay.take(&scanned.decode(body)?, scanned.location(), scanned.after)? {
                    return Err(scanned.damaged("an entry does not follow on from its session's last, as when a segment is replaced by an older copy"));
                }
            }
        }
        // No sooner than a commit would wait for one, so that a start after a crash needs none.
        if index.backlog(options) > 1 {
            index.checkpoint()?;
        }
        Ok(true)
    })?;
    replay.finish()?;
    index.apply([], end);
    Ok(())
}

impl Replay<'_> {
    /// False if the entry does not follow on, even with what the holes may have taken.
    fn take(&mut self, entry: &Entry, location: Location, after: Place) -> StoreResult<bool> {
        let mut record = self.index.record(entry.session())?;
        let (applied, is_erased, last_seq) =
            record.as_deref().map_or((0, false, 0), |it| (it.position, it.erased, it.summary.last_seq));
        match entry {
            _ if applied >= after.position => {}
            _ if is_erased => return Ok(false),
            Entry::Event(event) if event.seq != last_seq + 1 => {
                for _ in last_seq + 1..event.seq {
                    if !self.lose_next(&event.session, event.time)? {
                        return Ok(false);
                    }
                }
                if event.seq <= last_seq {
                    return Ok(false);
                }
                record = self.index.record(entry.session())?;
            }
            Entry::Event(_) | Entry::Erased(_) => {}
        }
        let gist = if let Entry::Event(event) = entry { Some(Gist::of(event)) } else { None };
        let stored = [Stored { gist: gist.as_ref(), position: after.position, location }];
        self.index.apply([(entry.session(), record, &stored[..])], after);
        Ok(true)
    }

    fn pass(&mut self, hole: &Hole) -> StoreResult<()> {
        if hole.lost_entries() == 0 {
            return Ok(());
        }
        self.index.memory.write().mark.is_patched = true;
        let is_known = match &hole.remnant {
            Remnant::Certain(Entry::Event(event)) => {
                let lost = Event::lost(&event.session, event.seq, event.turn, event.time);
                self.take(&Entry::Event(lost.into()), hole.location(), hole.to)?
            }
            Remnant::Certain(tombstone) => self.take(tombstone, hole.location(), hole.to)?,
            Remnant::Erased | Remnant::Likely(_) | Remnant::Illegible => false,
        };
        self.holes.push((hole.clone(), is_known.into()));
        Ok(())
    }

    /// Puts a session's next event into the first hole that could have had it. False if there is none.
    fn lose_next(&mut self, session: &str, time: Time) -> StoreResult<bool> {
        let record = self.index.record(session)?;
        let (applied, summary) =
            record.as_deref().map(|it| (it.position, it.summary.clone())).unwrap_or_default();
        let has_room =
            |(hole, known): &&mut (Hole, u64)| hole.to.position > applied && *known < hole.lost_entries();
        let Some((hole, known)) = self.holes.iter_mut().find(has_room) else { return Ok(false) };
        *known += 1;
        let gist = Gist::of(&Event::lost(session, summary.last_seq + 1, summary.turn, time));
        let position = (hole.from.position + *known).max(applied + 1);
        let (stored, head) =
            ([Stored { gist: Some(&gist), position, location: hole.location() }], self.index.memory().head);
        self.index.apply([(session, record, &stored[..])], head);
        Ok(true)
    }

    /// What no later event has shown to be missing was the last of its session, which could be any.
    fn finish(mut self) -> StoreResult<()> {
        self.holes.retain(|(hole, known)| *known < hole.lost_entries());
        self.index.memory.write().doubtful_until = self.holes.last().map(|(hole, _)| hole.from.position);
        for (hole, _) in self.holes.clone() {
            if let Remnant::Likely(session) = &hole.remnant
                && let Some(record) = self.index.record(session)?
                && !record.erased
                && record.position <= hole.from.position
            {
                self.lose_next(session, record.summary.updated_at)?;
            }
        }
        Ok(())
    }
}
