//! JSON-RPC messages, read no deeper than their envelope.
//!
//! The protocol crate's own reader rounds big numbers and sorts a form's fields. An approval must cover
//! exactly what was asked, so values stay text here.

use agent_client_protocol_schema::v1::Error;
use interlog_core::model::read_object;
use interlog_core::model::{Json, Reason};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

pub(super) enum Message {
    Request { id: Value, method: String, params: Json },
    Notification { method: String, params: Json },
    Response { id: Value, outcome: Result<Json, Error> },
}

#[derive(Deserialize)]
struct Envelope {
    jsonrpc: String,
    #[serde(default, deserialize_with = "present")]
    id: Option<Value>,
    method: Option<String>,
    params: Option<Json>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Json>,
    error: Option<Json>,
}

impl Message {
    /// None for anything but one JSON-RPC message. Version 1 of ACP has no batches.
    pub fn read(line: &str) -> Option<Self> {
        let Envelope { id, method, params, result, error, .. } =
            read_object(line, Reason::InvalidRequest).ok().filter(|read: &Envelope| read.jsonrpc == "2.0")?;
        let params = params.unwrap_or_else(Json::empty_object);
        Some(match (id, method, error) {
            (Some(id), Some(method), _) => Self::Request { id, method, params },
            (None, Some(method), _) => Self::Notification { method, params },
            (Some(id), None, Some(error)) => {
                Self::Response { id, outcome: Err(error.read().unwrap_or_else(|_| Error::internal_error())) }
            }
            (Some(id), None, None) => Self::Response { id, outcome: Ok(result?) },
            (None, None, _) => return None,
        })
    }
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// For a field whose value may be of a later version, or wrong.
pub(super) fn if_known<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Ok(Json::deserialize(from)?.read().ok())
}

/// The agent or the editor. Once it has gone, what is sent is dropped: the end of its output says so.
pub(super) struct Peer(pub UnboundedSender<String>);

impl Peer {
    pub fn send(&self, line: String) {
        let _ = self.0.send(line);
    }

    pub fn request(&self, id: &Value, method: &str, params: &impl Serialize) {
        self.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{}}}"#,
            json!(method),
            text(params)
        ));
    }

    pub fn notify(&self, method: &str, params: &impl Serialize) {
        self.send(format!(r#"{{"jsonrpc":"2.0","method":{},"params":{}}}"#, json!(method), text(params)));
    }

    pub fn reply(&self, id: &Value, result: &impl Serialize) {
        self.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{}}}"#, text(result)));
    }

    pub fn fail(&self, id: &Value, error: &Error) {
        self.send(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{}}}"#, text(error)));
    }
}

fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| "null".into())
}

/// An error of the bridge's own.
pub(super) fn failure(message: impl ToString) -> Error {
    let mut error = Error::internal_error();
    error.message = message.to_string();
    error
}

/// The params of a message that concerns one of the agent's sessions.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scoped {
    session_id: Option<String>,
}

/// The agent's session that these params name.
pub(super) fn session_of(params: &Json) -> Option<String> {
    params.read::<Scoped>().unwrap_or_default().session_id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_unambiguous_message_is_read() {
        let twice = r#"{"jsonrpc":"2.0","id":1,"method":"x","method":"session/request_permission"}"#;
        let (batch, log) = (r#"[{"jsonrpc":"2.0","id":1,"method":"x"}]"#, r#"{"id":1,"method":"GET"}"#);
        for line in ["ready", "7", "{}", r#"{"jsonrpc":"2.0","id":1}"#, batch, log, twice] {
            assert!(Message::read(line).is_none(), "{line}");
        }
        let request = Message::read(r#"{"jsonrpc":"2.0","id":null,"method":"x"}"#);
        assert!(matches!(request, Some(Message::Request { .. })));
        let null = Message::read(r#"{"jsonrpc":"2.0","id":1,"result":null}"#);
        assert!(matches!(null, Some(Message::Response { outcome: Ok(_), .. })));
    }
}
