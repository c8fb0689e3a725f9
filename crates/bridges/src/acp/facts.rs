//! What the agent has said about a tool call, and how that is written in the ledger.

use std::hash::{BuildHasher, RandomState};

use agent_client_protocol_schema::v1::ToolCallStatus;
use interlog_core::model::{Json, ToolEnded, ToolStarted};
use serde::{Deserialize, Serialize};

use super::content::{Block, Lossy};
use super::wire::if_known;
use crate::lines;

/// Each message may say any part of it. A field that cannot be read must not cost the input beside it.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Facts {
    pub tool_call_id: String,
    #[serde(default, deserialize_with = "if_known", skip_serializing)]
    pub status: Option<ToolCallStatus>,
    #[serde(default, deserialize_with = "if_known")]
    name: Option<String>,
    #[serde(default, deserialize_with = "if_known")]
    kind: Option<String>,
    #[serde(default, deserialize_with = "if_known")]
    title: Option<Lossy>,
    content: Option<Json>,
    locations: Option<Json>,
    raw_input: Option<Json>,
    #[serde(skip_serializing)]
    raw_output: Option<Json>,
}

/// How the agent presents a call to a person.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Presentation<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a Lossy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locations: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<&'a Json>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    other_inputs: &'a [Json],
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

    pub fn title(&self) -> Option<&str> {
        self.title.as_ref().map(|title| title.0.as_str())
    }

    pub fn input(&self) -> Option<&Json> {
        self.raw_input.as_ref().filter(|input| is_filled(input))
    }

    /// A request for something else under a running call's id must not be shown with that call's input.
    pub fn forget_input_if_retitled(&mut self, request: &Self) {
        if request.title.is_some() && request.title != self.title {
            self.raw_input = None;
        }
    }

    /// It names a call and says nothing of what that does.
    pub fn is_bare(&self) -> bool {
        self.title.is_none() && self.input().is_none()
    }

    /// Both give an input, and not the same.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.input().zip(other.input()).is_some_and(|(ours, theirs)| !is_same(ours, theirs))
    }

    /// Whether an approval of what was shown would fall short: the tool or the arguments differ, or there is a new diff.
    pub fn goes_beyond(&self, shown: &Self) -> bool {
        let same_args = match (self.args(), shown.args()) {
            (Some(now), Some(then)) => is_same(&now, &then),
            (now, then) => now == then,
        };
        let seen = shown.diffs();
        self.tool() != shown.tool() || !same_args || self.diffs().iter().any(|diff| !is_among(diff, &seen))
    }

    /// In ACP a call is pending until the agent says otherwise.
    pub fn is_pending(&self) -> bool {
        matches!(self.status, None | Some(ToolCallStatus::Pending))
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
    }

    /// The start of an ungated call.
    pub fn to_start(&self, agent: &str) -> ToolStarted {
        ToolStarted {
            call_id: if self.tool_call_id.is_empty() { "call".into() } else { lines::id(&self.tool_call_id) },
            tool: lines::name(self.tool()),
            args: self.args(),
            via: Some("acp".into()),
            agent: Some(agent.to_owned()),
            ..ToolStarted::default()
        }
    }

    /// The title, locations and diffs, for a UI to show beside an approval.
    pub fn to_render(&self, other_inputs: &[Json]) -> Option<Json> {
        Json::of(&Presentation { kind: Some("acp_tool_call"), other_inputs, ..self.presentation() }).ok()
    }

    pub fn to_end(&self) -> ToolEnded {
        let ok = self.status == Some(ToolCallStatus::Completed);
        let output = self.raw_output.clone().or_else(|| self.content.clone().filter(is_filled));
        let error = || self.content_text().or_else(|| output.as_ref().map(Json::to_plain_text));
        ToolEnded { ok, error: if ok { None } else { error() }, output, ..ToolEnded::default() }
    }

    /// Never the title: that often quotes the arguments, and names are shown to readers who may see no values.
    fn tool(&self) -> &str {
        [&self.name, &self.kind]
            .into_iter()
            .flatten()
            .find(|name| !name.is_empty())
            .map_or("other", |name| name)
    }

    /// Its input, or else all that a person is shown of it.
    pub fn args(&self) -> Option<Json> {
        self.input().cloned().or_else(|| {
            let whole = self.presentation();
            // Once a call has ended, its content is its result.
            Json::of(&Presentation { content: whole.content.filter(|_| !self.has_ended()), ..whole }).ok()
        })
    }

    fn presentation(&self) -> Presentation<'_> {
        let [locations, content] =
            [&self.locations, &self.content].map(|list| list.as_ref().filter(|list| is_filled(list)));
        Presentation { kind: None, title: self.title.as_ref(), locations, content, other_inputs: &[] }
    }

    fn diffs(&self) -> Vec<Json> {
        #[derive(Deserialize)]
        struct Item {
            r#type: String,
        }
        let items = self.content.iter().flat_map(|content| content.read::<Vec<Json>>().unwrap_or_default());
        items.filter(|item| item.read::<Item>().is_ok_and(|item| item.r#type == "diff")).collect()
    }

    pub fn content_text(&self) -> Option<String> {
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
    !matches!(value.as_str(), "{}" | "[]" | r#""""#)
}

/// As the ledger compares arguments: a value's hash does not depend on the order of its keys.
fn is_same(one: &Json, other: &Json) -> bool {
    let keyed = RandomState::new();
    one == other || keyed.hash_one(one) == keyed.hash_one(other)
}

pub(super) fn is_among(value: &Json, known: &[Json]) -> bool {
    known.iter().any(|known| is_same(known, value))
}
