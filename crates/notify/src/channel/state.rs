//! What a channel must not forget. It is stored as one value, and holds names but none of a session's values.

use std::collections::{BTreeSet, VecDeque};

use interlog_core::model::{NoticeChannel, NoticeType, Part, PartState, Time};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::audience::Audience;
use crate::handle::key_of;
use crate::services::Service;

/// Past this, the rest waits in the feed.
const OUTBOX_BYTES: usize = 512 << 10;
/// Beside its names.
const LETTER_BYTES: usize = 170;
/// An older message is brought up to date only when someone clicks on it.
const MOST_POSTED: usize = 1_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    service: Service,
    audience: String,
    /// The letters for all events up to here are in the outbox, or delivered.
    pub cursor: Option<String>,
    /// So are those for the parts that were waiting when the channel began.
    pub is_introduced: bool,
    /// The approvers' addresses at that time, and any that have been told since.
    pub known: BTreeSet<String>,
    /// The letters for escalations and reminders up to this time are written.
    pub timed_until: Time,
    pub outbox: VecDeque<Letter>,
    pub posted: VecDeque<Posted>,

    /// When what the reader is working on came due.
    #[serde(skip)]
    pub reading: Option<Time>,
    #[serde(skip)]
    pub sent: u64,
    #[serde(skip)]
    pub failures: u64,
    #[serde(skip)]
    pub fault: Option<String>,
    #[serde(skip)]
    pub deafness: Option<String>,
}

/// Something to deliver. What it says is looked up when its turn comes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub id: String,
    pub kind: Kind,
    pub session: String,
    pub part: u64,
    /// Empty for a webhook.
    pub to: String,
    /// When it happened, and how that left the part.
    pub time: Time,
    pub state: Option<PartState>,
    /// The same time, unless the channel is younger.
    pub due: Time,
    #[serde(skip, default = "Instant::now")]
    pub queued_at: Instant,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Notice(NoticeType),
    Reminder,
    /// Bring the message with this id up to date.
    Redraw(String),
}

/// A chat message about a part.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Posted {
    pub message: String,
    pub to: String,
    pub session: String,
    pub part: u64,
    /// As its buttons name the part.
    pub key: String,
    pub kind: Kind,
    /// What it shows, if that is known.
    pub look: Option<String>,
    /// It shows how the part was settled.
    pub is_final: bool,
}

impl Kind {
    /// Whether it is of no use once the part is settled.
    pub const fn asks(&self) -> bool {
        matches!(self, Self::Reminder | Self::Notice(NoticeType::PartWaiting | NoticeType::PartEscalated))
    }

    pub const fn is_redraw(&self) -> bool {
        matches!(self, Self::Redraw(_))
    }
}

impl Letter {
    pub fn new(id: String, kind: Kind, session: &str, part: u64, to: String) -> Self {
        let (session, now) = (session.to_owned(), crate::now());
        Self { id, kind, session, part, to, time: now, state: None, due: now, queued_at: Instant::now() }
    }
}

impl Posted {
    pub fn new(message: String, to: String, part: &Part, kind: Kind) -> Self {
        let (session, key, is_final) = (part.session.clone(), key_of(part), !part.is_waiting());
        Self { message, to, session, part: part.part, key, kind, look: None, is_final }
    }
}

impl State {
    /// A channel whose addresses have changed begins anew with what waits, and sends nothing more to the old ones.
    pub fn resume(stored: &NoticeChannel, audience: Option<&Audience>) -> Self {
        let mut state: Self =
            stored.state.as_deref().map_or(Ok(Self::default()), serde_json::from_str).unwrap_or_else(|_| {
                tracing::warn!(channel = stored.name, "its stored state cannot be read, so it begins anew");
                Self::default()
            });
        let (service, audience) =
            (audience.map_or(Service::Webhook, |it| it.service), crate::fingerprint(audience));
        if state.service != service {
            state = Self::default();
        } else if state.audience != audience {
            state.outbox.retain(|letter| letter.kind.is_redraw());
            state.is_introduced = false;
        }
        Self { service, audience, sent: stored.sent, failures: stored.failures, ..state }
    }

    /// For when the ledger has gone back in time, and parts' numbers may have come to mean others.
    pub fn begin_again(&mut self) {
        (self.cursor, self.is_introduced) = (None, false);
        self.outbox.retain(|letter| !letter.kind.asks());
        self.redraw(|posted| !posted.is_final);
    }

    pub fn report(&self) -> NoticeChannel {
        NoticeChannel {
            state: serde_json::to_string(self).ok(),
            backlog: self.outbox.len() as u64,
            oldest_due: self.oldest_due(),
            sent: self.sent,
            failures: self.failures,
            fault: self.fault.clone().or(self.deafness.clone()),
            ..Default::default()
        }
    }

    pub fn oldest_due(&self) -> Option<Time> {
        self.outbox.iter().map(|letter| letter.due).chain(self.reading).min()
    }

    pub fn has_room(&self) -> bool {
        self.outbox.iter().map(|it| LETTER_BYTES + it.session.len() + it.to.len()).sum::<usize>()
            < OUTBOX_BYTES
    }

    /// A reminder adds nothing while the question has not gone out.
    pub fn push(&mut self, letter: Letter) {
        let asks_the_same = |it: &Letter| {
            it.kind.asks() && (it.part, &it.session, &it.to) == (letter.part, &letter.session, &letter.to)
        };
        if !self
            .outbox
            .iter()
            .any(|queued| queued.id == letter.id || letter.kind == Kind::Reminder && asks_the_same(queued))
        {
            self.outbox.push_back(letter);
        }
    }

    pub fn remove(&mut self, id: &str) -> Option<Letter> {
        self.outbox.remove(self.outbox.iter().position(|letter| letter.id == id)?)
    }

    /// Remembers a message, and has it checked: its part may have moved on while it was being posted.
    pub fn remember(&mut self, posted: Posted) {
        if self.posted.len() >= MOST_POSTED {
            self.posted.remove(self.posted.iter().position(|it| it.is_final).unwrap_or(0));
        }
        let message = posted.message.clone();
        self.posted.push_back(posted);
        self.redraw(|posted| posted.message == message);
    }

    /// Has some messages brought up to date, and says whether there were any.
    pub fn redraw(&mut self, is_stale: impl Fn(&Posted) -> bool) -> bool {
        let mut found = false;
        for Posted { message, session, part, to, .. } in self.posted.iter().filter(|it| is_stale(it)) {
            // With a new id, it outlives an attempt that is under way with older facts.
            let (id, kind) = (uuid::Uuid::new_v4().simple().to_string(), Kind::Redraw(message.clone()));
            match self.outbox.iter_mut().find(|letter| letter.kind == kind) {
                Some(queued) => queued.id = id,
                None => self.outbox.push_back(Letter::new(id, kind, session, *part, to.clone())),
            }
            found = true;
        }
        found
    }
}
