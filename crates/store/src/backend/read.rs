//! What is asked of a store, and what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use interlog_core::model::{Damage, Erasure, Event, SessionOrder, Time};
use interlog_core::{Restored, Summary};

use crate::cursor::Position;
use crate::error::{StoreError, StoreResult};

/// What is known of a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Presence {
    /// It has no event yet.
    Absent,
    /// It has events.
    Live(Summary),
    /// Only its tombstone is left.
    Erased,
}

/// What a restore has put in doubt.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Restoration {
    /// When the ledger last went back, if it ever has.
    pub time: Option<Time>,
    /// Where the sessions stood that had parts waiting for a person or a claim, by name.
    pub sessions: BTreeMap<String, Restored>,
}

/// How much one read may return. There is always room for one item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// The most items.
    pub items: usize,
    /// The most bytes, as stored.
    pub bytes: usize,
}

impl Budget {
    pub(crate) const ALL: Self = Self { items: usize::MAX, bytes: usize::MAX };

    /// Whether one more item fits after `items` others, if with it they have `bytes`.
    pub(crate) fn has_room(self, items: usize, bytes: usize) -> bool {
        items == 0 || items < self.items && bytes <= self.bytes
    }
}

/// Which sessions to list.
#[derive(Debug, Clone, Default)]
pub struct SessionQuery {
    /// Only names that start with this.
    pub prefix: String,
    /// By ascending name, or by descending time of creation and then descending name.
    pub order: SessionOrder,
    /// The time of creation and the name of the last session already listed.
    pub after: Option<(Time, String)>,
    /// The most to return.
    pub limit: usize,
}

/// A part that waits for a person. The order of the fields is the order of the list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiting {
    /// When it was opened.
    pub since: Time,
    /// Its session.
    pub session: String,
    /// Its number.
    pub part: u64,
}

/// Which waiting parts to list.
#[derive(Debug, Clone, Default)]
pub struct WaitingQuery {
    /// Only sessions whose name starts with this.
    pub prefix: String,
    /// Only these sessions.
    pub among: Option<Vec<String>>,
    /// The last part already listed.
    pub after: Option<Waiting>,
    /// The most to return.
    pub limit: usize,
}

/// Where a person's answer is. The order of the fields is the reverse of the list's.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Answered {
    /// When it was given.
    pub time: Time,
    /// Its session.
    pub session: String,
    /// Its place there.
    pub seq: u64,
}

/// Which answers to list.
#[derive(Debug, Clone, Default)]
pub struct AnswerQuery {
    /// Only sessions whose name starts with this.
    pub prefix: String,
    /// From this time on.
    pub since: Time,
    /// Only those that are less than this.
    pub before: Answered,
    /// The most to return.
    pub limit: usize,
}

/// A page of the feed.
#[derive(Debug)]
pub struct FeedPage {
    /// Each entry, with the position just after it.
    pub entries: Vec<(Position, FeedEntry)>,
    /// Where to go on from. It is past the last entry where erased events follow that.
    pub next: Position,
    /// `next` was the head when the read began.
    pub at_head: bool,
}

/// One item of the feed.
#[derive(Debug, Clone, PartialEq)]
pub enum Entry {
    /// An event.
    Event(Box<Event>),
    /// A tombstone.
    Erased(Erasure),
}

impl Entry {
    pub(crate) fn session(&self) -> &str {
        match self {
            Self::Event(event) => &event.session,
            Self::Erased(tombstone) => &tombstone.session,
        }
    }
}

/// An entry that its reader decodes, on its own thread and only if it needs to.
#[derive(Debug)]
pub struct FeedEntry(Form);

#[derive(Debug)]
enum Form {
    Decoded(Entry),
    Protobuf { message: Bytes, decode: Decoder, file: Arc<Path>, offset: u32 },
    Damaged(Box<(Damage, StoreError)>),
}

type Decoder = fn(&[u8]) -> Result<Entry, &'static str>;

impl FeedEntry {
    pub(crate) const fn protobuf(message: Bytes, decode: Decoder, file: Arc<Path>, offset: u32) -> Self {
        Self(Form::Protobuf { message, decode, file, offset })
    }

    /// Stands for entries that cannot be read. A reader that does not ask for the [damage](Self::damage) gets the error.
    pub(crate) fn damaged(entries: u64, sessions: Vec<String>, error: StoreError) -> Self {
        Self(Form::Damaged(Box::new((Damage { entries, sessions, ..Damage::default() }, error))))
    }

    /// What was lost here, if anything was.
    pub fn damage(&self) -> Option<&Damage> {
        if let Form::Damaged(damaged) = &self.0 { Some(&damaged.0) } else { None }
    }

    /// The event as an `interlog.v1.Event` message, if it is an event and is stored as one.
    pub fn into_protobuf(self) -> Result<Bytes, Self> {
        match self.0 {
            Form::Protobuf { message, .. } => Ok(message),
            Form::Decoded(_) | Form::Damaged(_) => Err(self),
        }
    }

    /// Decodes it, if need be.
    pub fn decode(self) -> StoreResult<Entry> {
        match self.0 {
            Form::Decoded(entry) => Ok(entry),
            Form::Damaged(damaged) => Err(damaged.1),
            Form::Protobuf { message, decode, file, offset } => {
                decode(&message).map_err(|cause| StoreError::damaged(&file, offset.into(), cause))
            }
        }
    }
}

impl From<Entry> for FeedEntry {
    fn from(entry: Entry) -> Self {
        Self(Form::Decoded(entry))
    }
}

/// What other processes have done to a shared store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Changes {
    /// They have written to these sessions.
    Sessions(Vec<Change>),
    /// Anything may have changed, and events may even have been lost.
    Unknown,
}

/// A session as another process has left it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// Its name.
    pub session: String,
    /// `None` if it is erased.
    pub last_seq: Option<u64>,
    /// It is closed or erased.
    pub has_ended: bool,
    /// It has a parent, and a part that waits for a person or a claim.
    pub is_an_asking_subagent: bool,
}

/// Figures for monitoring.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Health {
    /// Parts that wait for a person.
    pub waiting_parts: u64,
    /// When the oldest of them was opened.
    pub oldest_waiting: Option<Time>,
    /// Entries of the log that a restart would have to index again.
    pub unindexed_entries: u64,
}

/// What is wrong with a store that works.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Troubles {
    /// Stretches of the log that cannot be read.
    pub damaged_places: u64,
    /// The sessions that have lost events in them.
    pub damaged_sessions: BTreeSet<String>,
    /// Erased sessions whose values are still in a file.
    pub pending_scrubs: u64,
    /// The room on its disk, if it has one of its own.
    pub free_bytes: Option<u64>,
}
