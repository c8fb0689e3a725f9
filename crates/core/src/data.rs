//! The `data` of each type of event.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/events.proto")]

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;

use crate::named::named_enum;
use crate::{ElicitationKind, Error, Json, PartState, Reason, Result, json};

/// Names with text values: labels and attributes.
pub type TextMap = BTreeMap<String, String>;

macro_rules! event_types {
    ($($name:ident = $text:literal),+ $(,)?) => {
        named_enum! {
            /// The type of an event.
            EventType { $($name = $text),+ }
        }

        /// What happened.
        #[derive(Debug, Clone, PartialEq, Hash, Serialize)]
        #[serde(untagged)]
        pub enum Data {
            $($name($name)),+
        }

        impl Data {
            /// The event's type.
            pub const fn event_type(&self) -> EventType {
                match self {
                    $(Self::$name(_) => EventType::$name),+
                }
            }

            /// Reads the `data` of an event of the given type. An error names the field.
            pub fn from_json(kind: EventType, text: &str) -> Result<Self> {
                Self::read(kind, text).or_else(|error| {
                    let mended = text.parse::<Json>().ok().filter(|_| kind.only_reports()).and_then(|json| json.mended());
                    Self::read(kind, mended.ok_or(error)?.as_str())
                })
            }

            fn read(kind: EventType, text: &str) -> Result<Self> {
                match kind {
                    $(EventType::$name => json::read_object(text, Reason::InvalidEvent).map(Self::$name)),+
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

event_types! {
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
    /// What is kept of plain calls.
    #[derive(Default)]
    Capture { #[default] Full = "full", KeysOnly = "keys_only" }
}

named_enum! {
    /// How something went.
    Rating { Worked = "worked", Partly = "partly", Failed = "failed" }
}

/// An unknown field is refused: a misspelt `require_confirmation` must not run ungated.
macro_rules! strict {
    ($($item:item)+) => {$(
        #[skip_serializing_none]
        #[derive(Debug, Clone, PartialEq, Hash, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        $item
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
    }

    #[derive(Default)]
    pub struct TurnStarted {
        pub text: Option<String>,
        #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Not::not")]
        pub supersede: bool,
        #[serde(default, deserialize_with = "text_map", skip_serializing_if = "TextMap::is_empty")]
        pub attributes: TextMap,
    }

    #[derive(Default)]
    pub struct TurnEnded {
        pub reason: Option<String>,
    }

    #[derive(Default)]
    pub struct Text {
        pub message_id: String,
        pub delta: String,
        pub channel: Option<Channel>,
        pub agent: Option<String>,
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
    }

    pub struct PermissionOption {
        pub id: String,
        pub name: String,
        pub kind: OptionKind,
    }

    #[derive(Default)]
    pub struct ToolClaimed {
        pub call_id: Option<String>,
        pub part: Option<u64>,
        pub args: Option<Json>,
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
    }

    pub struct Answer {
        pub part: u64,
        pub action: Action,
        pub content: Option<Json>,
        pub option: Option<String>,
        pub message: Option<String>,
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
    /// The call id and the tool, if this opens a tool call or a question.
    pub fn call(&self) -> Option<(&str, &str)> {
        match self {
            Self::ToolStarted(call) => Some((&call.call_id, &call.tool)),
            Self::Elicitation(question) => {
                Some((&question.call_id, question.tool.as_deref().unwrap_or_default()))
            }
            _ => None,
        }
    }
}

impl Answer {
    /// A decision with no content, option or message.
    pub const fn new(part: u64, action: Action) -> Self {
        Self { part, action, content: None, option: None, message: None }
    }
}

impl EventType {
    /// Its text is never acted on and is whole in itself. Half a surrogate pair there, as from an error message
    /// that was cut short, is better mended than made a reason to lose the event.
    const fn only_reports(self) -> bool {
        use EventType::*;
        matches!(
            self,
            TurnStarted | TurnEnded | ToolEnded | PartClosed | Feedback | ToolRequested | SessionClosed
        )
    }

    /// Reads an event's `type`.
    pub fn from_field(name: &str) -> Result<Self> {
        name.parse().map_err(|unknown: crate::UnknownName| {
            Error::field(Reason::InvalidEvent, "type", unknown.to_string())
        })
    }
}

/// Many JSON writers spell "not given" as null.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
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
