//! What a store keeps about each session, so that lists and deadlines need no replay.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Data, Event, PartState, SessionInfo, Settings, Time};

/// A fold of a session's events. It holds names and numbers but no values, so erasure need not reach it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// The session's name.
    pub session: String,
    /// Its last event.
    pub last_seq: u64,
    /// Its current turn.
    pub turn: u64,
    /// The time of its first event.
    pub created_at: Time,
    /// The time of its last event.
    pub updated_at: Time,
    /// It has ended.
    pub closed: bool,
    /// The session of the agent that started it.
    pub parent: Option<String>,
    /// The event whose ruling has the current settings.
    pub settings_seq: Option<u64>,
    /// The parts that wait for a person or a claim, by number.
    pub held: BTreeMap<u64, Held>,
}

/// A part that waits for a person or a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    /// When it was opened.
    pub since: Time,
    /// It waits for a person.
    pub waiting: bool,
    /// Its deadline.
    pub expires_at: Option<Time>,
}

/// All that a summary takes from an event. A store can keep this while the event itself is on its way to disk.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gist {
    /// The event's seq.
    pub seq: u64,
    /// Its time.
    pub time: Time,
    /// The part that it gives a state, and that state.
    pub moves: Option<(u64, PartState)>,
    /// The deadline that it sets.
    pub expires_at: Option<Time>,
    /// If it has new settings, the parent in them.
    pub parent: Option<Option<String>>,
    turn: u64,
    closes: bool,
    answers: bool,
}

impl Gist {
    /// The gist of an event.
    pub fn of(event: &Event) -> Self {
        Self {
            seq: event.seq,
            time: event.time,
            moves: event.part.zip(event.state),
            expires_at: event.ruling().expires_at,
            parent: event.ruling().settings.as_ref().map(|settings| settings.parent.clone()),
            turn: event.turn,
            closes: matches!(event.data, Data::SessionClosed(_)),
            answers: matches!(event.data, Data::Answer(_)),
        }
    }

    /// Whether the event is a person's answer.
    pub const fn is_answer(&self) -> bool {
        self.answers
    }
}

impl Summary {
    /// Folds in the session's next event.
    pub fn apply(&mut self, event: &Event) {
        self.apply_gist(&event.session, &Gist::of(event));
    }

    /// As [`Summary::apply`], with no more of the event than is needed.
    pub fn apply_gist(&mut self, session: &str, event: &Gist) {
        if self.last_seq == 0 {
            session.clone_into(&mut self.session);
            self.created_at = event.time;
        }
        self.last_seq = event.seq;
        self.turn = event.turn;
        self.updated_at = event.time;
        self.closed |= event.closes;
        if let Some(parent) = &event.parent {
            self.parent.clone_from(parent);
            self.settings_seq = Some(event.seq);
        }
        let Some((part, state)) = event.moves else { return };
        if state.is_held() {
            let opened = Held { since: event.time, waiting: true, expires_at: event.expires_at };
            let held = self.held.entry(part).or_insert(opened);
            (held.waiting, held.expires_at) = (state.is_waiting(), event.expires_at.or(held.expires_at));
        } else {
            self.held.remove(&part);
        }
    }

    /// The parts that wait for a person, by number.
    pub fn waiting(&self) -> impl Iterator<Item = (u64, &Held)> {
        self.held.iter().filter(|(_, held)| held.waiting).map(|(part, held)| (*part, held))
    }

    /// The earliest deadline of its parts.
    pub fn next_deadline(&self) -> Option<Time> {
        self.held.values().filter_map(|held| held.expires_at).min()
    }

    /// The session as a list shows it, given the settings at `settings_seq`.
    pub fn into_info(self, settings: Settings) -> SessionInfo {
        SessionInfo {
            waiting: self.waiting().count() as u64,
            session: self.session,
            title: settings.title,
            parent: self.parent,
            labels: settings.labels,
            last_seq: self.last_seq,
            turn: self.turn,
            closed: self.closed,
            created_at: self.created_at,
            updated_at: self.updated_at,
            imported: None,
            hit: None,
            _non_exhaustive: (),
        }
    }
}
