//! Requests, replies and frames: the same for the engine, each transport and the client.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/ledger.proto")]

use std::ops::Not;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::growing::growing;
use super::{
    Action, Decision, ElicitationKind, Error, Event, EventType, Form, Guidance, Imported, Json, NewEvent,
    Part, PartKind, PartState, SessionInfo, Time, Update, View,
};
use crate::named::named_enum;

/// Requests that HTTP spells as a query or a body. What is skipped there comes from the path.
macro_rules! requests {
    ($(pub struct $name:ident $fields:tt)+) => {$(
        growing! {
            #[derive(Debug, Clone, Default, PartialEq, Deserialize)]
            #[serde(default, deny_unknown_fields)]
            pub struct $name $fields
        }
    )+};
}

macro_rules! replies {
    ($(pub struct $name:ident $fields:tt)+) => {$(
        growing! {
            #[skip_serializing_none]
            #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
            pub struct $name $fields
        }
    )+};
}

pub(super) use {replies, requests};

named_enum! {
    /// An end of the feed.
    Origin { Beginning = "beginning", Now = "now" }
}

named_enum! {
    /// How to sort sessions.
    #[derive(Default)]
    SessionOrder { #[default] Name = "name", Newest = "newest" }
}

named_enum! {
    /// How to sort waiting parts.
    #[derive(Default)]
    PendingOrder { #[default] Age = "age", Deadline = "deadline" }
}

named_enum! {
    /// Where a session stands.
    SessionState { Open = "open", Waiting = "waiting", Closed = "closed" }
}

named_enum! {
    /// Why a watch is over.
    EndReason { Closed = "closed", Erased = "erased", Shutdown = "shutdown" }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct AppendRequest {
    pub session: String,
    pub events: Vec<NewEvent>,
    pub expected_seq: Option<u64>,
    pub turn: Option<u64>,
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TailRequest {
    pub cursor: Option<String>,
    pub checkpoint: Option<String>,
    pub from: Option<Origin>,
    pub types: Vec<EventType>,
    pub session_prefix: String,
    pub include_values: bool,
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckFormRequest {
    pub kind: Option<ElicitationKind>,
    pub payload: Json,
}

requests! {
    pub struct GetSessionRequest {
        #[serde(skip)]
        pub session: String,
        pub at_seq: Option<u64>,
        pub at_time: Option<Time>,
        pub limit: Option<u32>,
        pub page_token: Option<String>,
    }

    pub struct ReadEventsRequest {
        #[serde(skip)]
        pub session: String,
        pub after_seq: u64,
        pub limit: Option<u32>,
    }

    pub struct LookupRequest {
        #[serde(skip)]
        pub session: String,
        pub tool: String,
        pub args: Option<Json>,
        #[serde(deserialize_with = "super::data::or_default")]
        pub occurrence: u64,
        pub turn: Option<u64>,
    }

    pub struct WaitPartRequest {
        #[serde(skip)]
        pub session: String,
        #[serde(skip)]
        pub part: u64,
        pub wait_ms: u64,
    }

    pub struct WatchRequest {
        #[serde(skip)]
        pub session: String,
        pub after_seq: Option<u64>,
        pub epoch: Option<String>,
    }

    pub struct ListPendingRequest {
        pub root: Option<String>,
        pub session_prefix: String,
        pub limit: Option<u32>,
        pub page_token: Option<String>,
        pub tool: Option<String>,
        pub actor: Option<String>,
        pub agent: Option<String>,
        pub kind: Option<PartKind>,
        pub labels: Vec<String>,
        pub for_me: bool,
        pub search: Option<String>,
        pub order: Option<PendingOrder>,
    }

    pub struct ListDecisionsRequest {
        pub session_prefix: String,
        pub person: Option<String>,
        pub mine: bool,
        pub action: Option<Action>,
        pub tool: Option<String>,
        pub labels: Vec<String>,
        pub since: Option<Time>,
        pub until: Option<Time>,
        pub limit: Option<u32>,
        pub page_token: Option<String>,
    }

    pub struct ListSessionsRequest {
        pub session_prefix: String,
        pub order: Option<SessionOrder>,
        pub limit: Option<u32>,
        pub page_token: Option<String>,
        pub labels: Vec<String>,
        pub session_state: Option<SessionState>,
        pub tool: Option<String>,
        pub state: Option<PartState>,
        pub kind: Option<PartKind>,
        pub require_confirmation: bool,
        pub degradation: Option<String>,
        pub feedback_on: Option<String>,
        pub requested_tool: Option<String>,
        pub since: Option<Time>,
        pub until: Option<Time>,
        pub search: Option<String>,
        pub parent: Option<String>,
        pub root: Option<String>,
        pub text: Option<String>,
    }

    pub struct ListPartsRequest {
        pub session_prefix: String,
        pub tool: Option<String>,
        pub state: Option<PartState>,
        pub kind: Option<PartKind>,
        pub actor: Option<String>,
        pub agent: Option<String>,
        pub decided_by: Option<String>,
        pub action: Option<Action>,
        pub rule: Option<String>,
        pub labels: Vec<String>,
        pub since: Option<Time>,
        pub until: Option<Time>,
        pub limit: Option<u32>,
        pub page_token: Option<String>,
    }

    pub struct GetStatsRequest {
        pub session_prefix: String,
        pub since: Option<Time>,
        pub until: Option<Time>,
        pub labels: Vec<String>,
        pub step_ms: Option<u64>,
    }
}

impl AppendRequest {
    /// A batch with no guard.
    pub fn new(session: impl Into<String>, events: impl IntoIterator<Item = NewEvent>) -> Self {
        Self { session: session.into(), events: events.into_iter().collect(), ..Self::default() }
    }
}

replies! {
    pub struct AppendResponse {
        pub results: Vec<AppendResult>,
        pub last_seq: u64,
        pub policy_version: Option<u64>,
    }

    pub struct AppendResult {
        pub seq: u64,
        pub turn: u64,
        pub part: Option<u64>,
        pub state: Option<PartState>,
        pub duplicate: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub guidance: Vec<Guidance>,
        #[serde(default, skip_serializing_if = "Not::not")]
        pub may_run: bool,
        #[serde(default, skip_serializing_if = "Not::not")]
        pub args_differ: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub dropped: Vec<u64>,
    }

    pub struct ReadEventsResponse {
        pub events: Vec<Event>,
        pub last_seq: u64,
        pub imported: Option<Imported>,
    }

    pub struct LookupResponse {
        pub part: Option<Part>,
        pub approval: Option<Approval>,
    }

    pub struct ListPendingResponse {
        pub parts: Vec<Part>,
        pub next_page_token: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub damaged_sessions: Vec<String>,
        #[serde(default)]
        pub total: u64,
    }

    pub struct ListDecisionsResponse {
        pub decisions: Vec<Decision>,
        pub next_page_token: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub damaged_sessions: Vec<String>,
    }

    pub struct ListPartsResponse {
        pub parts: Vec<Part>,
        pub next_page_token: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub damaged_sessions: Vec<String>,
    }

    pub struct ListSessionsResponse {
        pub sessions: Vec<SessionInfo>,
        pub next_page_token: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub damaged_sessions: Vec<String>,
    }

    pub struct Damage {
        pub entries: u64,
        pub sessions: Vec<String>,
    }

    pub struct ImportResponse {
        pub results: Vec<ImportResult>,
    }

    pub struct ImportResult {
        pub session: String,
        pub stored: u64,
        pub skipped: u64,
        pub error: Option<Error>,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub approved: bool,
    pub part: u64,
    pub turn: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub input_schema: Json,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckFormResponse {
    pub form: Option<Form>,
    pub error: Option<String>,
}

/// A session's tombstone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Erasure {
    pub session: String,
    pub time: Time,
    pub actor: String,
}

/// One frame of a watch. In JSON it is an object with one key, the variant's name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchFrame {
    Snapshot(Box<View>),
    Update(Box<Update>),
    CaughtUp {
        seq: u64,
    },
    Heartbeat {
        seq: u64,
    },
    End {
        reason: EndReason,
    },
    #[doc(hidden)]
    #[serde(skip)]
    Unrecognized,
}

impl WatchFrame {
    /// The `after_seq` that resumes after this frame, if the frame moves it on.
    pub fn resume_point(&self) -> Option<u64> {
        match self {
            Self::Snapshot(page) if page.next_page_token.is_none() => Some(page.last_seq),
            Self::Update(update) => Some(update.event.seq),
            _ => None,
        }
    }
}

/// One frame of the feed. In JSON it is `cursor` beside one key, the item's name.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TailFrame {
    pub cursor: String,
    #[serde(flatten)]
    pub item: TailItem,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _non_exhaustive: (),
}

impl TailFrame {
    /// A frame with this item.
    pub const fn new(cursor: String, item: TailItem) -> Self {
        Self { cursor, item, imported: None, _non_exhaustive: () }
    }
}

/// What a frame of the feed carries.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TailItem {
    Event(Box<Event>),
    Erased(Erasure),
    Damaged(Damage),
    CaughtUp {},
    Heartbeat {},
    #[doc(hidden)]
    #[serde(skip)]
    Unrecognized,
}
