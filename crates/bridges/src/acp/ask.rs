//! A request of the agent's that waits for a person.

use agent_client_protocol_schema::v1::PROTOCOL_LEVEL_METHOD_NAMES;
use serde_json::{Value, json};

use super::elicitation::Reply;
use super::permission::{self, Gate};
use super::wire::Peer;

pub(super) struct Ask {
    /// The agent's id for its request.
    pub id: Value,
    pub thread: usize,
    pub part: u64,
    /// The bridge's name for it, and its id towards the editor.
    pub key: Value,
    /// None for an elicitation.
    pub gate: Option<Gate>,
    /// The editor has it on show.
    pub shown: bool,
}

impl Ask {
    pub fn cancel(&self, agent: &Peer, editor: &Peer) {
        match self.gate {
            Some(_) => agent.reply(&self.id, &permission::cancelled()),
            None => agent.reply(&self.id, &Reply::CANCEL),
        }
        self.take_from(editor);
    }

    pub fn take_from(&self, editor: &Peer) {
        if self.shown {
            editor.notify(PROTOCOL_LEVEL_METHOD_NAMES.cancel_request, &json!({ "requestId": self.key }));
        }
    }
}
