//! The `data` of each type of event.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/events.proto")]

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use super::growing::growing;
use super::{Amount, ElicitationKind, Json, PartState, Usage, json};
use crate::named::named_enum;

/// Names with text values: labels and attributes.
pub type TextMap = BTreeMap<String, String>;

/// The attribute that holds a call's `key`. Released SDKs write and read it there.
pub const KEY_ATTRIBUTE: &str = "interlog.key";

/// Hands every type of event to a macro.
macro_rules! event_types {
    ($macro:ident) => {
        $macro! {
            SessionConfigured = "session_configured",
            TurnStarted = "turn_started",
            TurnEnded = "turn_ended",
            Text = "text",
            RenderHint = "render_hint",
            ToolStarted = "tool_started",
            ToolClaimed = "tool_claimed",
            ToolEnded = "tool_ended",
            Elicitation = "elicitation",
            Answer = "answer",
            PartClosed = "part_closed",
            Feedback = "feedback",
            ToolRequested = "tool_requested",
            SessionClosed = "session_closed",
            ApprovalRevoked = "approval_revoked",
            ToolProgress = "tool_progress"
        }
    };
}

pub(super) use event_types;

macro_rules! enums {
    ($($name:ident = $text:literal),+) => {
        named_enum! {
            /// The type of an event.
            EventType { $($name = $text,)+ .. }
        }

        /// What happened.
        #[derive(Debug, Clone, PartialEq, Hash, Serialize)]
        #[serde(untagged)]
        pub enum Data {
            $($name($name),)+
            #[doc(hidden)]
            Unrecognized(Unrecognized),
        }

        impl Data {
            /// The event's type.
            pub const fn event_type(&self) -> EventType {
                match self {
                    $(Self::$name(_) => EventType::$name,)+
                    Self::Unrecognized(_) => EventType::Unrecognized,
                }
            }
        }

        $(impl From<$name> for Data {
            fn from(data: $name) -> Self {
                Self::$name(data)
            }
        })+
    };
}

event_types!(enums);

/// An event of a later release. It can be read past, but not sent, and nothing is decided after it.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, Hash, Serialize)]
pub struct Unrecognized {
    #[serde(skip)]
    pub type_name: String,
}

named_enum! {
    /// A person's decision.
    Action { Accept = "accept", Decline = "decline", Cancel = "cancel" }
}

named_enum! {
    /// What choosing a permission option means.
    OptionKind {
        AllowOnce = "allow_once",
        AllowAlways = "allow_always",
        RejectOnce = "reject_once",
        RejectAlways = "reject_always",
    }
}

impl OptionKind {
    /// Whether it goes with `accept`.
    pub const fn allows(self) -> bool {
        matches!(self, Self::AllowOnce | Self::AllowAlways)
    }
}

named_enum! {
    /// Which voice a text is in.
    #[derive(Default)]
    Channel { #[default] Text = "text", Reasoning = "reasoning" }
}

named_enum! {
    /// Who a part is meant for, beside those who may read its whole session.
    Audience { Requester = "requester" }
}

named_enum! {
    /// What is kept of plain calls.
    #[derive(Default)]
    Capture { #[default] Full = "full", KeysOnly = "keys_only" }
}

named_enum! {
    /// How something went.
    Rating { Worked = "worked", Partly = "partly", Failed = "failed" }
}

/// One way to settle an approval.
#[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PermissionOption {
    pub id: String,
    pub name: String,
    pub kind: OptionKind,
}

/// An unknown field is refused: a misspelt `require_confirmation` must not run ungated.
macro_rules! strict {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$rule:meta])* pub $field:ident: $type:ty,)* })+) => {$(
        growing! {
            #[skip_serializing_none]
            #[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
            #[serde(deny_unknown_fields)]
            $(#[$meta])*
            pub struct $name { $($(#[$rule])* pub $field: $type,)* }
        }

        impl $name {
            pub(super) const FIELDS: &[&str] = &[$(stringify!($field)),*];
        }
    )+};
}

strict! {
    #[derive(Default)]
    pub struct SessionConfigured {
        pub title: Option<String>,
        pub parent: Option<String>,
        #[serde(default, deserialize_with = "optional_text_map")]
        pub labels: Option<TextMap>,
        pub headless: Option<bool>,
        pub capture: Option<Capture>,
        pub mode: Option<String>,
        pub tool_modes: Option<BTreeMap<String, Vec<String>>>,
        pub meta_tools: Option<Vec<String>>,
        pub requester: Option<String>,
    }

    #[derive(Default)]
    pub struct TurnStarted {
        pub text: Option<String>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub supersede: bool,
        #[serde(default, deserialize_with = "text_map", skip_serializing_if = "TextMap::is_empty")]
        pub attributes: TextMap,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub keep_approved: bool,
    }

    #[derive(Default)]
    pub struct TurnEnded {
        pub reason: Option<String>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }

    #[derive(Default)]
    pub struct Text {
        pub message_id: String,
        pub delta: String,
        pub channel: Option<Channel>,
        pub agent: Option<String>,
        pub low_surrogate: Option<u32>,
        pub high_surrogate: Option<u32>,
    }

    pub struct RenderHint {
        pub call_id: Option<String>,
        pub part: Option<u64>,
        pub render: Json,
    }

    #[derive(Default)]
    pub struct ToolStarted {
        pub call_id: String,
        pub tool: String,
        pub args: Option<Json>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
        pub arg_keys: Vec<String>,
        pub via: Option<String>,
        pub agent: Option<String>,
        #[serde(default, deserialize_with = "text_map", skip_serializing_if = "TextMap::is_empty")]
        pub attributes: TextMap,
        pub render: Option<Json>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub client: bool,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub require_confirmation: bool,
        pub input_schema: Option<Json>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
        pub options: Vec<PermissionOption>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub reuse_approval: bool,
        pub expires_in_ms: Option<u64>,
        pub occurrence: Option<u64>,
        pub key: Option<String>,
        pub effect_key: Option<String>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub obey_policy: bool,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub observed: bool,
        pub audience: Option<Audience>,
    }

    #[derive(Default)]
    pub struct ToolClaimed {
        pub call_id: Option<String>,
        pub part: Option<u64>,
        pub args: Option<Json>,
        pub worker: Option<String>,
    }

    #[derive(Default)]
    pub struct ToolProgress {
        pub call_id: Option<String>,
        pub part: Option<u64>,
        pub message: Option<String>,
        pub done: Option<Amount>,
        pub total: Option<Amount>,
        pub output: Option<String>,
        pub worker: Option<String>,
    }

    #[derive(Default)]
    pub struct ToolEnded {
        pub call_id: Option<String>,
        pub part: Option<u64>,
        pub ok: bool,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub skipped: bool,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub cancelled: bool,
        #[serde(default, deserialize_with = "json::null_is_a_value")]
        pub output: Option<Json>,
        pub error: Option<String>,
        pub duration_ms: Option<u64>,
        pub worker: Option<String>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub result_lost: bool,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Usage::is_empty")]
        pub usage: Usage,
    }

    #[derive(Default)]
    pub struct Elicitation {
        pub call_id: String,
        pub kind: ElicitationKind,
        /// Required on the way in; absent in the feed without values.
        #[serde(default, deserialize_with = "json::null_is_a_value")]
        pub payload: Option<Json>,
        pub tool: Option<String>,
        pub agent: Option<String>,
        pub expires_in_ms: Option<u64>,
        pub occurrence: Option<u64>,
        #[serde(default, deserialize_with = "text_map", skip_serializing_if = "TextMap::is_empty")]
        pub attributes: TextMap,
        pub key: Option<String>,
        pub audience: Option<Audience>,
    }

    pub struct Answer {
        pub part: u64,
        pub action: Action,
        pub content: Option<Json>,
        pub option: Option<String>,
        pub message: Option<String>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub once: bool,
        pub seen_seq: Option<u64>,
        pub on_behalf_of: Option<String>,
    }

    pub struct ApprovalRevoked {
        pub part: u64,
    }

    pub struct PartClosed {
        pub part: u64,
        pub state: PartState,
        pub reason: Option<String>,
    }

    pub struct Feedback {
        pub rating: Rating,
        pub tool: Option<String>,
        pub part: Option<u64>,
        pub note: Option<String>,
    }

    #[derive(Default)]
    pub struct ToolRequested {
        pub name: String,
        pub description: String,
        pub example_call: Option<String>,
    }

    #[derive(Default)]
    pub struct SessionClosed {
        pub reason: Option<String>,
    }
}

impl Data {
    /// The name of the event's type, even if that is of a later release.
    pub fn type_name(&self) -> &str {
        if let Self::Unrecognized(later) = self { &later.type_name } else { self.event_type().as_str() }
    }

    /// The call id and the tool, if this opens a tool call or a question.
    pub fn call(&self) -> Option<(&str, &str)> {
        match self.subject() {
            Subject::NewCall(call) => Some((&call.call_id, &call.tool)),
            Subject::NewQuestion(question) => {
                Some((&question.call_id, question.tool.as_deref().unwrap_or_default()))
            }
            Subject::Session | Subject::Text(_) | Subject::Part { .. } => None,
        }
    }

    /// Whom it names as its audience, if it opens a tool call or a question.
    pub fn audience(&self) -> Option<Audience> {
        match self.subject() {
            Subject::NewCall(call) => call.audience,
            Subject::NewQuestion(question) => question.audience,
            Subject::Session | Subject::Text(_) | Subject::Part { .. } => None,
        }
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        let numbered = |part| Subject::Part { call_id: None, part };
        match self {
            Self::SessionConfigured(_)
            | Self::TurnStarted(_)
            | Self::TurnEnded(_)
            | Self::ToolRequested(_)
            | Self::SessionClosed(_)
            | Self::Unrecognized(_) => Subject::Session,
            Self::Text(text) => Subject::Text(text),
            Self::ToolStarted(call) => Subject::NewCall(call),
            Self::Elicitation(question) => Subject::NewQuestion(question),
            Self::ToolClaimed(ToolClaimed { call_id, part, .. })
            | Self::ToolProgress(ToolProgress { call_id, part, .. })
            | Self::ToolEnded(ToolEnded { call_id, part, .. }) => {
                Subject::Part { call_id: call_id.as_deref(), part: *part }
            }
            // A hint by call id stays in the current turn, where its call may be yet to come.
            Self::RenderHint(RenderHint { part, .. }) | Self::Feedback(Feedback { part, .. }) => {
                numbered(*part)
            }
            Self::Answer(Answer { part, .. })
            | Self::PartClosed(PartClosed { part, .. })
            | Self::ApprovalRevoked(ApprovalRevoked { part, .. }) => numbered(Some(*part)),
        }
    }
}

/// What an event is about. Code that needs no more than this is spared a case for each type.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Subject<'a> {
    Session,
    Text(&'a Text),
    NewCall(&'a ToolStarted),
    NewQuestion(&'a Elicitation),
    /// A part of any turn, if the event names one.
    Part {
        call_id: Option<&'a str>,
        part: Option<u64>,
    },
}

impl EventType {
    /// A view lists such events whole, beside its parts.
    pub const fn is_meta(self) -> bool {
        use EventType::*;
        match self {
            Feedback | ToolRequested => true,
            SessionConfigured | TurnStarted | TurnEnded | Text | RenderHint | ToolStarted | ToolClaimed
            | ToolEnded | Elicitation | Answer | PartClosed | SessionClosed | ApprovalRevoked
            | ToolProgress | Unrecognized => false,
        }
    }

    /// Its text is never acted on and is whole in itself. Half a surrogate pair there, as from an error message
    /// that was cut short, is better mended than made a reason to lose the event.
    pub(super) const fn only_reports(self) -> bool {
        use EventType::*;
        match self {
            TurnStarted | TurnEnded | ToolEnded | PartClosed | Feedback | ToolRequested | SessionClosed
            | ToolProgress => true,
            SessionConfigured | Text | RenderHint | ToolStarted | ToolClaimed | Elicitation | Answer
            | ApprovalRevoked | Unrecognized => false,
        }
    }
}

impl ToolStarted {
    /// Whether its sender waits for the ledger's word before it runs the call.
    pub const fn obeys_policy(&self) -> bool {
        self.obey_policy || self.require_confirmation
    }
}

impl RenderHint {
    /// A hint that names no call yet.
    pub const fn new(render: Json) -> Self {
        Self { call_id: None, part: None, render, _non_exhaustive: () }
    }
}

impl Answer {
    /// A decision with no content, option or message.
    pub const fn new(part: u64, action: Action) -> Self {
        Self {
            part,
            action,
            content: None,
            option: None,
            message: None,
            once: false,
            seen_seq: None,
            on_behalf_of: None,
            _non_exhaustive: (),
        }
    }
}

impl ApprovalRevoked {
    /// Takes back the approval of this part.
    pub const fn new(part: u64) -> Self {
        Self { part, _non_exhaustive: () }
    }
}

impl PartClosed {
    /// A closure with no reason.
    pub const fn new(part: u64, state: PartState) -> Self {
        Self { part, state, reason: None, _non_exhaustive: () }
    }
}

impl Feedback {
    /// A rating of nothing in particular.
    pub const fn new(rating: Rating) -> Self {
        Self { rating, tool: None, part: None, note: None, _non_exhaustive: () }
    }
}

/// Many JSON writers spell "not given" as null.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

fn text_map<'de, D: Deserializer<'de>>(from: D) -> Result<TextMap, D::Error> {
    Ok(optional_text_map(from)?.unwrap_or_default())
}

/// Telemetry attributes are often numbers or booleans; they are kept as their JSON text.
fn optional_text_map<'de, D: Deserializer<'de>>(from: D) -> Result<Option<TextMap>, D::Error> {
    let as_text = |(name, value): (String, Json)| (name, value.to_plain_text());
    Ok(Option::<BTreeMap<String, Json>>::deserialize(from)?.map(|map| map.into_iter().map(as_text).collect()))
}
