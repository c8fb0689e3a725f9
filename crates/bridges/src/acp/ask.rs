//! A request of the agent's that waits for a person.

use agent_client_protocol_schema::v1::{CLIENT_METHOD_NAMES, PROTOCOL_LEVEL_METHOD_NAMES};
use interlog_core::model::{Json, Result};
use serde_json::{Value, json};

use super::elicitation::Reply;
use super::permission::{self, Gate};
use super::thread::Thread;
use super::wire::Peer;

pub(super) struct Ask {
    /// The agent's id for its request.
    pub id: Value,
    /// As the agent sent them.
    pub params: Json,
    pub thread: usize,
    pub part: u64,
    /// The bridge's name for it, and its id towards the editor. Asking again gives it a new one, so that no
    /// earlier answer can be taken for the new question.
    pub key: Value,
    /// None for an elicitation.
    pub gate: Option<Gate>,
    /// The editor can show this kind of request.
    pub fits_editor: bool,
    /// The editor has it on show.
    pub shown: bool,
}

impl Ask {
    pub fn show(&mut self, editor: &Peer) {
        self.shown = true;
        match &self.gate {
            Some(gate) => {
                let method = CLIENT_METHOD_NAMES.session_request_permission;
                editor.request(&self.key, method, &gate.for_editor(&self.params));
            }
            None => editor.request(&self.key, CLIENT_METHOD_NAMES.elicitation_create, &self.params),
        }
    }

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

    /// Ends its part, even an approved one. False if that had ended already.
    pub async fn retract(&self, thread: &mut Thread, reason: &str) -> Result<bool> {
        if self.gate.as_ref().is_some_and(Gate::is_claimed) {
            return thread.skip(self.part, reason).await.map(|()| true);
        }
        thread.journal.withdraw(self.part, reason).await
    }
}
