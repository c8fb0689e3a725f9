//! What the pages read from the ledger, as the person who looks.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use interlog_core::PageRequest;
use interlog_core::model::{
    Event, GetSessionRequest, ListSessionsRequest, Part, ReadEventsRequest, ReadEventsResponse, Result,
    SessionInfo, Turn, View, WaitPartRequest,
};
use serde::{Deserialize, Serialize};

use crate::viewer::Viewer;

/// Names a part. In an address it is the session, a slash and the number.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PartKey {
    pub session: String,
    pub part: u64,
}

impl From<&Part> for PartKey {
    fn from(part: &Part) -> Self {
        Self { session: part.session.clone(), part: part.part }
    }
}

impl fmt::Display for PartKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.session, self.part)
    }
}

impl FromStr for PartKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(session, part): (&str, &str)| {
            Some(Self { session: session.to_owned(), part: part.parse().ok()? })
        };
        text.rsplit_once('/').and_then(read).ok_or("it must be a session, a slash and a part's number")
    }
}

/// Where something stands in a session. A turn's own place has the seq 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub turn: u64,
    pub seq: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.turn, self.seq)
    }
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read =
            |(turn, seq): (&str, &str)| Some(Self { turn: turn.parse().ok()?, seq: seq.parse().ok()? });
        text.split_once('-').and_then(read).ok_or("it must be a turn and an event, like 3-120")
    }
}

/// One thing in a session, with its turn.
pub struct Entry {
    pub place: Place,
    pub turn: Arc<Turn>,
    pub what: What,
}

pub enum What {
    Turn,
    Part(Box<Part>),
    Meta(Box<Event>),
}

impl Entry {
    pub fn part(&self) -> Option<&Part> {
        if let What::Part(part) = &self.what { Some(part) } else { None }
    }
}

impl Viewer {
    /// A part as it stands.
    pub async fn part(&self, session: &str, part: u64) -> Result<Part> {
        let request = WaitPartRequest { session: session.to_owned(), part, wait_ms: 0, ..Default::default() };
        self.engine.wait_part(&self.caller, request).await
    }

    /// A session's title, parent and length; blank if it is gone. By name, a session comes first among those that it
    /// is a prefix of.
    pub async fn info(&self, session: &str) -> Result<SessionInfo> {
        let request =
            ListSessionsRequest { session_prefix: session.to_owned(), limit: Some(1), ..Default::default() };
        let listed = self.engine.list_sessions(&self.caller, request).await?;
        let found = listed.sessions.into_iter().find(|info| info.session == session);
        Ok(found.unwrap_or_else(|| SessionInfo { session: session.to_owned(), ..SessionInfo::default() }))
    }

    pub async fn events(&self, session: &str, after_seq: u64, count: usize) -> Result<ReadEventsResponse> {
        let (session, limit) = (session.to_owned(), self.limit(count));
        let request = ReadEventsRequest { session, after_seq, limit, ..Default::default() };
        self.engine.read_events(&self.caller, request).await
    }

    /// How many items to ask for: `wanted`, unless the ledger's limit is lower.
    pub fn limit(&self, wanted: usize) -> Option<u32> {
        wanted.min(self.engine.limits().page_items).try_into().ok()
    }

    /// Hands over, in order, all that began after the event `after`, as it stood at the event `at`. Returns the view
    /// without them.
    pub async fn scan(&self, session: &str, after: u64, at: u64, mut see: impl FnMut(Entry)) -> Result<View> {
        let (mut page_token, mut turn) = (Some(PageRequest::token(at, after)), None::<Arc<Turn>>);
        loop {
            let request = GetSessionRequest { session: session.to_owned(), page_token, ..Default::default() };
            let mut view = self.engine.get_session(&self.caller, request).await?;
            let parts = view
                .parts
                .drain(..)
                .map(|it| (Place { turn: it.turn, seq: it.part }, What::Part(Box::new(it))));
            let meta = view
                .meta_events
                .drain(..)
                .map(|it| (Place { turn: it.turn, seq: it.seq }, What::Meta(Box::new(it))));
            // A turn comes again with every page that has one of its parts.
            let is_new = |it: &Turn| turn.as_ref().is_none_or(|seen| it.turn > seen.turn);
            let mut turns = Vec::from_iter(view.turns.drain(..).filter(is_new)).into_iter();
            let starts = turns.as_slice().iter().map(|it| (Place { turn: it.turn, seq: 0 }, What::Turn));
            let mut found = Vec::from_iter(starts.chain(parts).chain(meta));
            found.sort_by_key(|(place, _)| *place);
            for (place, what) in found {
                if matches!(what, What::Turn) {
                    turn = turns.next().map(Arc::new);
                }
                see(Entry { place, turn: turn.clone().unwrap_or_default(), what });
            }
            page_token = view.next_page_token.take();
            if page_token.is_none() {
                return Ok(view);
            }
        }
    }
}
