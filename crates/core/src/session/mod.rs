//! A session's state: the fold of its events that decisions need, and an outline of where things are.
//!
//! It holds digests, numbers and states, but no payloads. Views are built from the log, which the outline
//! points into; since the outline only grows, it can answer for any earlier seq too.

mod apply;
mod rows;
mod table;
mod trim;

pub(crate) use rows::{Call, Decision, EventRow, Gate, Gating, Head, Marks, PartRow, RenderSlot, TurnRow};
use table::{Journal, Table};
use trim::Past;
pub(crate) use trim::check_known;

use crate::digest::{Digest, Prints};
use crate::{Event, PartState, Settings};

/// The state of one session.
#[derive(Debug)]
pub struct Session {
    name: String,
    pub(crate) head: Head,
    past: Past,
    /// By seq, from the first after `past`.
    events: Vec<EventRow>,
    /// In order of number.
    parts: Vec<PartRow>,
    /// By number, from the first after `past`.
    turns: Vec<TurnRow>,
    /// The seq of each `session_configured`.
    pub(crate) configured: Vec<u64>,
    parts_undo: Vec<PartRow>,

    /// Event id to seq.
    pub(crate) ids: Table<Digest, u64>,
    /// By call id.
    pub(crate) calls: Table<Digest, Call>,
    /// Turn, message id and channel to part.
    pub(crate) texts: Table<Digest, u64>,
    /// Turn, tool and arguments to the newest such call and how many there are.
    repeats: Table<Digest, (u64, u64)>,
    /// The same key and an occurrence to its part, for all but the newest.
    occurrences: Table<(Digest, u64), u64>,
    /// By turn and call id.
    renders: Table<Digest, RenderSlot>,
    /// The seq of an entry of a render map to the seq that took its place.
    pub(crate) replaced_renders: Table<u64, u64>,
    /// By part.
    pub(crate) gates: Table<u64, Gate>,
    /// By tool and arguments, across turns.
    decisions: Table<Digest, Decision>,
}

impl Session {
    /// A session with no event yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            head: Head::default(),
            past: Past::default(),
            events: Vec::new(),
            parts: Vec::new(),
            turns: vec![TurnRow::default()],
            configured: Vec::new(),
            parts_undo: Vec::new(),
            ids: Table::default(),
            calls: Table::default(),
            texts: Table::default(),
            repeats: Table::default(),
            occurrences: Table::default(),
            renders: Table::default(),
            replaced_renders: Table::default(),
            gates: Table::default(),
            decisions: Table::default(),
        }
    }

    /// Folds in stored events, which must be the next ones. This never fails and never validates, so a
    /// stricter rule cannot make an old log unreadable.
    pub fn replay<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) {
        let turn = self.turn();
        for event in events {
            self.apply(event, &Prints::of(&event.id, &event.actor, &event.data));
        }
        self.commit(turn);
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
            + self.parts.capacity() * size_of::<PartRow>()
            + self.turns.capacity() * size_of::<TurnRow>()
            + self.past.ids.capacity() * size_of::<u32>();
        let own = size_of::<Self>() + self.name.len() + self.head.settings_bytes;
        own + lists + self.tables().iter().map(|table| table.bytes()).sum::<usize>()
    }

    /// Runs `change`, and takes back everything that it applied if it fails.
    pub(crate) fn all_or_nothing<T, E>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let (head, last_seq, turn) = (self.head.clone(), self.last_seq(), self.turn());
        let outcome = change(self);
        match outcome {
            Ok(_) => self.commit(turn),
            Err(_) => self.roll_back(head, last_seq),
        }
        outcome
    }

    fn commit(&mut self, turn_before: u64) {
        self.parts_undo = Vec::new();
        self.tables().into_iter().for_each(Journal::commit);
        if self.turn() != turn_before {
            // Nothing asks about an earlier turn's calls or messages again.
            let start = self.current_turn().start;
            self.texts.retain(|_, &part| part > start);
            self.repeats.retain(|_, &(part, _)| part > start);
            self.occurrences.retain(|_, &part| part > start);
        }
    }

    fn roll_back(&mut self, head: Head, last_seq: u64) {
        self.head = head;
        self.tables().into_iter().for_each(Journal::roll_back);
        for before in std::mem::take(&mut self.parts_undo).into_iter().rev() {
            self.put_part(before);
        }
        self.events.truncate((last_seq - self.past.events) as usize);
        self.parts.truncate(self.parts.partition_point(|part| part.number <= last_seq));
        self.turns.truncate(self.turns.partition_point(|turn| turn.start <= last_seq));
        self.configured.truncate(self.configured.partition_point(|&seq| seq <= last_seq));
        if let Some(turn) = self.turns.last_mut() {
            turn.end.take_if(|end| *end > last_seq);
        }
    }

    fn tables(&mut self) -> [&mut dyn Journal; 9] {
        let Self {
            ids, calls, texts, repeats, occurrences, renders, replaced_renders, gates, decisions, ..
        } = self;
        [ids, calls, texts, repeats, occurrences, renders, replaced_renders, gates, decisions]
    }

    fn put_part(&mut self, part: PartRow) {
        let index = self.parts.partition_point(|known| known.number < part.number);
        match self.parts.get_mut(index) {
            Some(known) => *known = part,
            None => self.parts.push(part),
        }
    }

    pub(crate) fn event(&self, seq: u64) -> Option<&EventRow> {
        self.events.get(usize::try_from(seq.checked_sub(self.past.events + 1)?).ok()?)
    }

    pub(crate) fn part(&self, number: u64) -> Option<&PartRow> {
        self.parts.get(self.parts.binary_search_by_key(&number, |part| part.number).ok()?)
    }

    pub(crate) fn first_part(&self) -> Option<u64> {
        self.parts.first().map(|part| part.number)
    }

    /// Every open part is in the current turn, since a new turn closes them.
    pub(crate) fn open_parts(&self) -> impl Iterator<Item = &PartRow> {
        let first = self.parts.partition_point(|part| part.number < self.current_turn().start);
        let count = self.held_parts() + self.head.running;
        self.parts.iter().skip(first).filter(|part| part.is(PartState::is_open)).take(count)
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

    pub(crate) fn text_key(&self, text: &crate::Text) -> Digest {
        Digest::of((self.turn(), &text.message_id, text.channel.unwrap_or_default()))
    }

    /// The turn is part of the key, so no lookup can reach an earlier turn's output.
    fn call_key(&self, tool: Digest, loose_args: Digest) -> Digest {
        Digest::of((self.turn(), tool, loose_args))
    }

    /// The current turn's nth call with this tool and these arguments, or else how many there are.
    pub(crate) fn occurrence(&self, tool: Digest, loose_args: Digest, nth: u64) -> Result<&PartRow, u64> {
        let key = self.call_key(tool, loose_args);
        let (newest, count) = self.repeats.get(key).copied().ok_or(0_u64)?;
        let number = if nth == count - 1 { Some(newest) } else { self.occurrences.get((key, nth)).copied() };
        number.and_then(|number| self.part(number)).ok_or(count)
    }

    pub(crate) fn decision(&self, tool: Digest, loose_args: Digest) -> Option<&Decision> {
        self.decisions.get(Digest::of((tool, loose_args)))
    }
}
