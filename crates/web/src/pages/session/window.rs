//! The stretch of a session that one page shows, picked while the whole session goes by.
//!
//! Every page is of the same moment, so a part looks the same whichever page it falls on.

use std::collections::{BTreeSet, VecDeque};

use interlog_core::model::{Json, PartKind, PartState};

use crate::reading::{Entry, Place, What};
use crate::text::gist;
use crate::widgets::words;

/// The most items on a page, and roughly the most bytes on each side of its pivot.
const ITEMS: usize = 200;
const BYTES: usize = 4 << 20;

/// The most items from before the page that are shown since they are still going on.
const PINNED: usize = 100;

/// Where in the session a page is.
#[derive(Clone, Copy)]
pub enum Pivot {
    End,
    From(Place),
    Before(Place),
    /// Around the part with this number.
    Part(u64),
    /// Around the item that the replayed event is about.
    Replayed(u64),
    /// From here, with room to grow: the end has moved on while someone was reading.
    Kept(Place),
}

impl Pivot {
    fn is_reached(self, place: Place) -> bool {
        match self {
            Self::End => false,
            Self::From(pivot) | Self::Before(pivot) | Self::Kept(pivot) => place >= pivot,
            Self::Part(seq) | Self::Replayed(seq) => place.seq >= seq,
        }
    }

    /// How many items there is room for before it, and from it on.
    const fn room(self) -> (usize, usize) {
        match self {
            Self::End | Self::Before(_) => (ITEMS, 0),
            Self::From(_) => (0, ITEMS),
            Self::Part(_) => (ITEMS / 4, ITEMS),
            Self::Replayed(_) => (ITEMS / 2, ITEMS / 2),
            Self::Kept(_) => (0, 2 * ITEMS),
        }
    }
}

/// A turn in the outline.
#[derive(Default)]
pub struct TurnLine {
    pub turn: u64,
    pub request: String,
    pub calls: u64,
    pub failed: u64,
    pub waiting: u64,
}

pub struct Window {
    pivot: Pivot,
    recent: BTreeSet<u64>,
    /// How many of the items are at or past the pivot, once it is reached.
    ahead: Option<usize>,
    /// Those of the items on the side of the pivot that is being filled.
    bytes: usize,
    pub items: VecDeque<Entry>,
    pinned: Vec<Entry>,
    /// How many items come before the page, and after it.
    pub earlier: u64,
    pub later: u64,
    pub next: Option<Place>,
    /// Of the whole session, whatever the filter.
    pub turns: Vec<TurnLine>,
    pub failed: Vec<u64>,
    pub waiting: Vec<u64>,
}

impl Window {
    /// `recent` are the parts that the latest events are about.
    pub fn new(pivot: Pivot, recent: BTreeSet<u64>) -> Self {
        let (items, pinned, turns, failed, waiting) = Default::default();
        Self {
            pivot,
            recent,
            ahead: None,
            bytes: 0,
            items,
            pinned,
            earlier: 0,
            later: 0,
            next: None,
            turns,
            failed,
            waiting,
        }
    }

    pub fn see(&mut self, passes_filter: bool, entry: Entry) {
        self.tally(&entry);
        if !passes_filter {
            return;
        }
        if self.ahead.is_none() && self.pivot.is_reached(entry.place) {
            (self.ahead, self.bytes) = (Some(0), 0);
        }
        let (behind, ahead) = self.pivot.room();
        if self.ahead.is_some_and(|taken| taken >= ahead || self.bytes > BYTES) {
            self.later += 1;
            self.next.get_or_insert(entry.place);
            return;
        }
        self.bytes += weight(&entry);
        self.items.push_back(entry);
        self.ahead = self.ahead.map(|taken| taken + 1);
        while self.ahead.is_none()
            && (self.items.len() > behind || self.bytes > BYTES && self.items.len() > 1)
        {
            self.drop_first();
        }
    }

    /// What began before the page and is still going on. Only the page with the session's end shows those.
    pub fn pinned(&self) -> &[Entry] {
        if self.later == 0 || matches!(self.pivot, Pivot::Kept(_)) { &self.pinned } else { &[] }
    }

    fn drop_first(&mut self) {
        let Some(entry) = self.items.pop_front() else { return };
        self.bytes -= weight(&entry);
        self.earlier += 1;
        let goes_on = entry.part().is_some_and(|part| {
            part.state.is_some_and(PartState::is_open) || self.recent.contains(&part.part)
        });
        if goes_on && self.pinned.len() < PINNED {
            self.pinned.push(entry);
        }
    }

    fn tally(&mut self, entry: &Entry) {
        if matches!(entry.what, What::Turn) {
            let request = gist(entry.turn.text.as_deref().unwrap_or_default());
            self.turns.push(TurnLine { turn: entry.turn.turn, request, ..TurnLine::default() });
        }
        let (Some(part), Some(line)) = (entry.part(), self.turns.last_mut()) else { return };
        line.calls += u64::from(part.kind == PartKind::Tool);
        line.failed += u64::from(words::is_failure(part));
        line.waiting += u64::from(part.is_waiting());
        self.failed.extend(words::is_failure(part).then_some(part.part));
        self.waiting.extend(part.is_waiting().then_some(part.part));
    }
}

fn weight(entry: &Entry) -> usize {
    let Some(part) = entry.part() else { return entry.turn.text.as_ref().map_or(0, String::len) };
    let values = [&part.args, &part.output, &part.render].into_iter().flatten().map(Json::as_str);
    values.chain(part.text.as_deref()).map(str::len).sum()
}
