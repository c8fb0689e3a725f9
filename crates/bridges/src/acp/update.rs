//! What `session/update` says.

use agent_client_protocol_schema::v1::{IdleStopReason, StateUpdate};
use interlog_core::model::{Channel, Json};
use serde::Deserialize;

use super::content::{Block, Lossy};
use super::facts::Facts;
use super::usage::Cost;
use super::wire::if_known;

/// An update that the ledger has a place for.
pub(super) enum Update {
    Text(Channel, Chunk),
    /// A `tool_call`.
    Call(Facts),
    /// A `tool_call_update`.
    Progress(Facts),
    Subagent(Subagent),
    Cost(Cost),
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
        #[derive(Deserialize)]
        struct Spending {
            cost: Cost,
        }
        let Params { update } = params.read()?;
        Ok(Some(match update.read::<Tag>()?.session_update.as_str() {
            "agent_message_chunk" => Self::Text(Channel::Text, update.read()?),
            "agent_thought_chunk" => Self::Text(Channel::Reasoning, update.read()?),
            "tool_call" => Self::Call(update.read()?),
            "tool_call_update" => Self::Progress(update.read()?),
            "subagent_update" => Self::Subagent(update.read()?),
            "usage_update" => return Ok(update.read().ok().map(|Spending { cost }| Self::Cost(cost))),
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

/// What a session says of a child of its own.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Subagent {
    pub session_id: String,
    #[serde(default, deserialize_with = "if_known")]
    pub title: Option<Lossy>,
    #[serde(default, deserialize_with = "if_known")]
    pub state: Option<StateUpdate>,
}

/// Why a subagent stopped, in the words in which a prompt's turn ends.
pub(super) fn idle_reason(reason: &IdleStopReason) -> Option<String> {
    match reason {
        IdleStopReason::Error(failed) if let Some(error) = &failed.error => {
            Some(format!("error: {}", error.message))
        }
        _ => stop_reason(&Json::of(reason).ok()?),
    }
}

/// The `stopReason` of an object that has one.
pub(super) fn stop_reason(reply: &Json) -> Option<String> {
    Some(reply.node().ok()?.get("stopReason")?.as_str()?.to_owned())
}
