//! What `session/update` says, and how a tool call is written in the ledger.

use agent_client_protocol_schema::v1::ToolCallStatus;
use interlog_core::model::{Channel, Json, ToolEnded, ToolStarted};
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::lines;

/// An update that the ledger has a place for.
pub(super) enum Update {
    Text(Channel, Chunk),
    /// A `tool_call`.
    Call(Facts),
    /// A `tool_call_update`.
    Progress(Facts),
}

impl Update {
    pub fn read(params: &Json) -> serde_json::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Params {
            update: Json,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Tag {
            session_update: String,
        }
        let Params { update } = params.read()?;
        Ok(Some(match update.read::<Tag>()?.session_update.as_str() {
            "agent_message_chunk" => Self::Text(Channel::Text, update.read()?),
            "agent_thought_chunk" => Self::Text(Channel::Reasoning, update.read()?),
            "tool_call" => Self::Call(update.read()?),
            "tool_call_update" => Self::Progress(update.read()?),
            _ => return Ok(None),
        }))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Chunk {
    pub message_id: Option<String>,
    pub content: Block,
}

/// A content block of any type.
#[derive(Deserialize)]
pub(super) struct Block {
    r#type: String,
    text: Option<Lossy>,
    uri: Option<String>,
    resource: Option<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    uri: String,
}

impl Block {
    /// Its text, or else a mention of what it is.
    pub fn into_text(self) -> String {
        match (self.text, self.uri.or(self.resource.map(|resource| resource.uri))) {
            (Some(text), _) => text.0,
            (None, Some(uri)) => format!("[{}: {uri}]", self.r#type),
            (None, None) => format!("[{}]", self.r#type),
        }
    }
}

/// A string in which half a surrogate pair, as JavaScript leaves when it cuts an emoji, is no error.
#[derive(Clone, PartialEq, Serialize)]
struct Lossy(String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Lossy;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        from.deserialize_bytes(Bytes)
    }
}

/// What the agent has said about a call. Each message may say any part of it.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Facts {
    pub tool_call_id: String,
    #[serde(default, deserialize_with = "if_known")]
    pub status: Option<ToolCallStatus>,
    name: Option<String>,
    kind: Option<String>,
    title: Option<Lossy>,
    content: Option<Json>,
    locations: Option<Json>,
    raw_input: Option<Json>,
    raw_output: Option<Json>,
}

fn if_known<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> Result<Option<T>, D::Error> {
    Ok(Json::deserialize(from)?.read().ok())
}

/// How the agent presents a call to a person.
#[derive(Serialize)]
struct Presentation<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: &'a Option<Lossy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locations: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<&'a Json>,
}

impl Facts {
    pub fn of(tool_call_id: String) -> Self {
        Self { tool_call_id, ..Self::default() }
    }

    pub fn merge(&mut self, newer: Self) {
        let older = std::mem::take(self);
        *self = Self {
            tool_call_id: newer.tool_call_id,
            status: newer.status.or(older.status),
            name: newer.name.or(older.name),
            kind: newer.kind.or(older.kind),
            title: newer.title.or(older.title),
            content: newer.content.or(older.content),
            locations: newer.locations.or(older.locations),
            raw_input: newer.raw_input.filter(is_filled).or(older.raw_input),
            raw_output: newer.raw_output.or(older.raw_output),
        };
    }

    /// A request for something else under a running call's id must not be shown with that call's input.
    pub fn forget_input_if_retitled(&mut self, request: &Self) {
        if request.title.is_some() && request.title != self.title {
            self.raw_input = None;
        }
    }

    /// It names a call and says nothing of what that does.
    pub fn is_bare(&self) -> bool {
        self.title.is_none() && self.raw_input.is_none()
    }

    /// Both give an input, and not the same.
    pub fn contradicts(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|facts| facts.raw_input.as_ref().filter(|input| is_filled(input)));
        ours.zip(theirs).is_some_and(|(ours, theirs)| ours != theirs)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
    }

    /// The start of an ungated call. The title is never the tool's name: it often quotes the arguments,
    /// and names are shown to readers who may see no values.
    pub fn to_start(&self, agent: &str) -> ToolStarted {
        let name = |name: Option<&String>| name.filter(|name| !name.is_empty()).map(|name| lines::name(name));
        let input = self.raw_input.clone().filter(is_filled);
        // Once a call has ended, its content is its result.
        let content = self.content.as_ref().filter(|_| !self.has_ended());
        ToolStarted {
            call_id: name(Some(&self.tool_call_id)).unwrap_or_else(|| "call".into()),
            tool: name(self.name.as_ref()).or(name(self.kind.as_ref())).unwrap_or_else(|| "other".into()),
            args: input.or_else(|| self.present(None, content)),
            via: Some("acp".into()),
            agent: Some(agent.to_owned()),
            ..ToolStarted::default()
        }
    }

    /// The title, locations and diffs, for a UI to show beside an approval.
    pub fn to_render(&self) -> Option<Json> {
        self.present(Some("acp_tool_call"), self.content.as_ref())
    }

    fn present(&self, kind: Option<&str>, content: Option<&Json>) -> Option<Json> {
        let [locations, content] =
            [self.locations.as_ref(), content].map(|list| list.filter(|list| is_filled(list)));
        Json::of(&Presentation { kind, title: &self.title, locations, content }).ok()
    }

    pub fn to_end(&self) -> ToolEnded {
        let ok = self.status == Some(ToolCallStatus::Completed);
        let output = self.raw_output.clone().or_else(|| self.content.clone().filter(is_filled));
        let error = || self.content_text().or_else(|| output.as_ref().map(Json::to_plain_text));
        ToolEnded { ok, error: if ok { None } else { error() }, output, ..ToolEnded::default() }
    }

    fn content_text(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Item {
            content: Option<Block>,
        }
        let items: Vec<Item> = self.content.as_ref()?.read().ok()?;
        let texts: Vec<_> = items.into_iter().filter_map(|item| item.content).map(Block::into_text).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }
}

/// Agents send an empty value while the real one is still on its way.
fn is_filled(value: &Json) -> bool {
    !matches!(value.as_str(), "{}" | "[]")
}
