//! What the state remembers of each event, part and turn. None of it is a payload.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::gating::Gating;
use crate::model::{EventType, PartState, PolicyOutcome, Settings, Time};
use crate::time::millis;

/// What is true of the session as a whole. Small enough to copy before each batch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    #[serde(with = "millis")]
    pub time: Time,
    /// The actor of its first event.
    pub creator: Option<Arc<str>>,
    pub closed_at: Option<u64>,
    #[serde(skip)]
    pub settings: Arc<Settings>,
    pub settings_bytes: usize,
    /// What the gates hold beside their own size.
    pub gate_bytes: usize,
    /// The event that last changed the title or the labels.
    pub retitled_at: u64,
    pub waiting: usize,
    pub approved: usize,
    pub running: usize,
    /// A part has stopped waiting, and the runtime has done nothing since.
    pub unheeded: bool,
    pub degraded_in_turn: bool,
    /// It has an event of a later release, which may be a guard.
    pub has_unrecognized: bool,
    pub has_lost_events: bool,
    /// No held part's deadline is earlier.
    pub earliest_deadline: Option<Time>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct EventRow {
    pub content: u64,
    /// Zero for none.
    pub part: u64,
    /// The part's event before this one; zero for none.
    pub previous: u64,
    pub bytes: u32,
    pub kind: EventType,
    pub marks: Marks,
}

/// Facts about an event, one bit each.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Marks(u16);

impl Marks {
    pub const AWAITING_HUMAN: Self = Self(1);
    pub const RESUME_DUE: Self = Self(1 << 1);
    pub const VALUES_DROPPED: Self = Self(1 << 2);
    pub const GUIDED: Self = Self(1 << 3);
    pub const ENTERS_RENDER_MAP: Self = Self(1 << 4);
    /// The ledger closed a part with it, and the commit goes on.
    pub const CLOSES_AHEAD: Self = Self(1 << 5);
    /// It is an accept that leaves its call waiting for more.
    pub const UNFINISHED_VOTE: Self = Self(1 << 6);
    /// It replaces its call's message and amounts.
    pub const REPORTS_STATUS: Self = Self(1 << 7);
    pub const REPORTS_OUTPUT: Self = Self(1 << 8);
    /// Its call has succeeded.
    pub const SUCCEEDS: Self = Self(1 << 9);

    pub const fn with(self, mark: Self, holds: bool) -> Self {
        Self(if holds { self.0 | mark.0 } else { self.0 & !mark.0 })
    }

    pub const fn has(self, mark: Self) -> bool {
        self.0 & mark.0 != 0
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct PartRow {
    pub number: u64,
    pub gating: Gating,
    /// Before the policy had its say.
    pub sent_as: Gating,
    /// What the policy said when it was opened.
    pub judged: Option<PolicyOutcome>,
    pub state: Option<PartState>,
    pub call: Digest,
    /// Its last event.
    pub latest: u64,
    /// The hint that came before it; zero for none.
    pub early_hint: u64,
    /// When it was opened, approved or claimed, whichever was last.
    #[serde(with = "millis")]
    pub since: Time,
    /// [`Time::MAX`] for none.
    #[serde(with = "millis")]
    pub deadline: Time,
    /// What the clock said when its deadline was set; zero for none.
    #[serde(with = "millis")]
    pub timed_from: Time,
    /// Of its text, or of its partial output.
    pub text_bytes: u32,
    /// The half of a character at which its text stops; zero for none.
    pub high_surrogate: u16,
    pub has_own_render: bool,
    pub has_ended: bool,
    pub values_dropped: bool,
    /// It was opened for the requester, or has come under a rule that names them.
    pub is_for_requester: bool,
}

impl PartRow {
    pub fn is(&self, test: fn(PartState) -> bool) -> bool {
        self.state.is_some_and(test)
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct TurnRow {
    /// Zero for turn 0.
    pub start: u64,
    pub end: Option<u64>,
}

/// The parts that share a call id.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Call {
    pub newest: u64,
    pub open: usize,
}

/// A call id's place in one turn's render map.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct RenderEntry {
    /// The event whose render is in the map.
    pub shown: u64,
    /// The last `render_hint`, which a call that is yet to come takes on.
    pub hint: u64,
    /// The print of that hint's render.
    pub print: u64,
}

/// The hint that a waiting part is shown with.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Hinted {
    /// The print of its render.
    pub print: u64,
    /// The event that last changed how the part looks.
    pub changed_at: u64,
}

/// The newest call with some tool and effect key.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Effect {
    pub part: u64,
    /// Its exact arguments as sent, unless they were dropped.
    pub args: Option<Digest>,
}
