//! A session's state: the fold of its events that decisions need, and an outline of where things are.
//!
//! It holds digests, numbers and states, but no payloads. Views are built from the log, which the outline
//! points into; since the outline only grows, it can answer for any earlier seq too.

mod apply;
mod approvals;
mod freeze;
mod renders;
mod repeats;
mod rows;
mod table;
mod trim;
mod undo;

pub(crate) use repeats::Identity;
pub(crate) use rows::{Call, Effect, EventRow, Head, Hinted, Marks, PartRow, RenderEntry, TurnRow};
use table::{Parts, Table};
use trim::Past;
pub(crate) use trim::check_known;
use undo::Savepoint;

use crate::Restored;
use crate::approval::{Decision, Gate};
use crate::digest::{Digest, Prints};
use crate::model::{Event, PartState, Settings, Text, Time};

/// The state of one session.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Session {
    name: String,
    pub(crate) head: Head,
    #[serde(skip)]
    pub(crate) restored: Option<Restored>,
    /// A person may have taken back any approval up to this time, in a history that is lost.
    #[serde(skip)]
    doubted_until: Option<Time>,
    past: Past,
    /// By seq, from the first after `past`.
    events: Vec<EventRow>,
    parts: Parts,
    /// By number, from the first after `past`.
    turns: Vec<TurnRow>,
    /// The seq of each `session_configured`.
    configured: Vec<u64>,
    /// Oldest first.
    #[serde(skip)]
    savepoints: Vec<Savepoint>,
    /// The tables hold no calls or texts of turns before this one.
    pruned_turn: u64,

    /// Event id to seq.
    pub(crate) ids: Table<Digest, u64>,
    /// By call id.
    pub(crate) calls: Table<Digest, Call>,
    /// Turn, message id and channel to part.
    texts: Table<Digest, u64>,
    /// A series of identical calls in a turn to its newest part and its length.
    repeats: Table<Digest, (u64, u64)>,
    /// The same key and an occurrence to its part, for all but the newest.
    occurrences: Table<(Digest, u64), u64>,
    /// By turn and call id.
    renders: Table<Digest, RenderEntry>,
    /// The seq of an entry of a render map to the seq that took its place.
    pub(crate) replaced_renders: Table<u64, u64>,
    /// By part, for those that waited and had a hint.
    hinted: Table<u64, Hinted>,
    /// By part.
    pub(crate) gates: Table<u64, Gate>,
    /// By tool and arguments, across turns.
    decisions: Table<Digest, Decision>,
    /// By tool and effect key, across turns.
    effects: Table<Digest, Effect>,
    /// The seq of an event that ended a turn to the approved calls that never ran because of it.
    pub(crate) dropped: Table<u64, Vec<u64>>,
}

impl Session {
    /// A session with no event yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            head: Head::default(),
            restored: None,
            doubted_until: None,
            past: Past::default(),
            events: Vec::new(),
            parts: Parts::default(),
            turns: vec![TurnRow::default()],
            configured: Vec::new(),
            savepoints: Vec::new(),
            pruned_turn: 0,
            ids: Table::default(),
            calls: Table::default(),
            texts: Table::default(),
            repeats: Table::default(),
            occurrences: Table::default(),
            renders: Table::default(),
            replaced_renders: Table::default(),
            hinted: Table::default(),
            gates: Table::default(),
            decisions: Table::default(),
            effects: Table::default(),
            dropped: Table::default(),
        }
    }

    /// Folds in stored events, which must be the next ones. This never fails and never validates, so a
    /// stricter rule cannot make an old log unreadable.
    pub fn replay<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) {
        for event in events {
            self.apply(event, &Prints::of(&event.id, &event.actor, &event.data));
        }
        self.confirm(self.last_seq());
    }

    /// Has the next [sweep](Session::sweep) close the calls that were approved by then, and marks the parts that waited.
    pub fn set_restored(&mut self, restored: Option<Restored>) {
        self.restored = restored;
    }

    /// Keeps the approvals that were given by the time of a restore from covering other calls.
    pub fn doubt_approvals(&mut self, until: Option<Time>) {
        self.doubted_until = until;
    }

    /// The session's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The seq of its last event; zero if it has none.
    pub fn last_seq(&self) -> u64 {
        self.past.events + self.events.len() as u64
    }

    /// Its current turn.
    pub fn turn(&self) -> u64 {
        self.past.turns + self.turns.len() as u64 - 1
    }

    /// Its current settings.
    pub fn settings(&self) -> &Settings {
        &self.head.settings
    }

    /// The seq of its `session_closed`.
    pub fn closed_at(&self) -> Option<u64> {
        self.head.closed_at
    }

    /// How many parts wait for a person or a claim.
    pub fn held_parts(&self) -> usize {
        self.head.waiting + self.head.approved
    }

    /// The state of a part; `None` for a text, or if there is no such part.
    pub fn state_of(&self, part: u64) -> Option<PartState> {
        self.part(part)?.state
    }

    /// Roughly the memory that the state takes.
    pub fn bytes(&mut self) -> usize {
        let lists = self.events.capacity() * size_of::<EventRow>()
            + self.turns.capacity() * size_of::<TurnRow>()
            + self.past.ids.capacity() * size_of::<u32>();
        let own = size_of::<Self>() + self.name.len() + self.head.settings_bytes + self.head.gate_bytes;
        own + lists + self.journals().iter().map(|journal| journal.bytes()).sum::<usize>()
    }

    pub(crate) fn event(&self, seq: u64) -> Option<&EventRow> {
        self.events.get(usize::try_from(seq.checked_sub(self.past.events + 1)?).ok()?)
    }

    pub(crate) fn part(&self, number: u64) -> Option<&PartRow> {
        self.parts.get(number)
    }

    pub(crate) fn all_parts(&self) -> impl Iterator<Item = &PartRow> {
        self.parts.rows.iter()
    }

    pub(crate) fn first_part(&self) -> Option<u64> {
        self.parts.rows.first().map(|part| part.number)
    }

    /// Every open part is in the current turn, since a new turn closes them.
    pub(crate) fn open_parts(&self) -> impl Iterator<Item = &PartRow> {
        let first = self.parts.rows.partition_point(|part| part.number < self.current_turn().start);
        let count = self.held_parts() + self.head.running;
        self.parts.rows.iter().skip(first).filter(|part| part.is(PartState::is_open)).take(count)
    }

    pub(crate) fn turn_row(&self, turn: u64) -> TurnRow {
        turn.checked_sub(self.past.turns)
            .and_then(|index| self.turns.get(index as usize))
            .copied()
            .unwrap_or_default()
    }

    pub(crate) fn current_turn(&self) -> TurnRow {
        self.turn_row(self.turn())
    }

    /// The turn that the session was in after this event.
    pub(crate) fn turn_at(&self, seq: u64) -> u64 {
        self.past.turns + self.turns.partition_point(|turn| turn.start <= seq).saturating_sub(1) as u64
    }

    /// The part to which this delta adds.
    pub(crate) fn text_part(&self, text: &Text) -> Option<&PartRow> {
        self.part(*self.texts.get(self.text_key(text))?)
    }

    fn text_key(&self, text: &Text) -> Digest {
        Digest::of((self.turn(), &text.message_id, text.channel.unwrap_or_default()))
    }

    /// The event whose ruling has the settings as they were after this one.
    pub(crate) fn configured_at(&self, seq: u64) -> Option<u64> {
        self.configured.get(self.configured.partition_point(|&at| at <= seq).checked_sub(1)?).copied()
    }
}
