//! Notices, and the channels by which they go out.
#![expect(missing_docs, reason = "each field is documented once, in notices.proto or docs/guides/notices.md")]

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::api::{replies, requests};
use super::growing::growing;
use super::{Part, PartKind, PartState, Time};
use crate::named::named_enum;

named_enum! {
    /// What a notice says.
    NoticeType {
        PartWaiting = "part.waiting",
        PartSettled = "part.settled",
        PartEscalated = "part.escalated",
        CallUnknown = "call.unknown",
        Test = "notice.test",
        ..
    }
}

growing! {
    /// A webhook. Its id travels in a header, and the rest in the body.
    #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
    pub struct Notice {
        #[serde(skip)]
        pub id: String,
        pub r#type: NoticeType,
        pub timestamp: Time,
        #[serde(default)]
        pub data: NoticeData,
    }

    /// The part that a notice is about.
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct NoticeData {
        pub session: String,
        pub part: u64,
        pub kind: PartKind,
        pub tool: Option<String>,
        pub state: Option<PartState>,
        pub link: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub values: Option<Box<Part>>,
    }

    /// One way by which notices go out.
    #[skip_serializing_none]
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct NoticeChannel {
        pub name: String,
        pub holder: String,
        pub held_until: Option<Time>,
        pub state: Option<String>,
        pub backlog: u64,
        pub oldest_due: Option<Time>,
        pub sent: u64,
        pub failures: u64,
        pub fault: Option<String>,
    }
}

requests! {
    pub struct HoldChannelsRequest {
        pub holder: String,
        pub channels: Vec<NoticeChannel>,
        pub renew: bool,
        pub release: bool,
    }
}

replies! {
    pub struct HoldChannelsResponse {
        pub held: bool,
        pub channels: Vec<NoticeChannel>,
    }

    pub struct ListChannelsResponse {
        pub channels: Vec<NoticeChannel>,
    }
}

impl Notice {
    /// A notice with these fields.
    pub const fn new(id: String, r#type: NoticeType, timestamp: Time, data: NoticeData) -> Self {
        Self { id, r#type, timestamp, data, _non_exhaustive: () }
    }
}
