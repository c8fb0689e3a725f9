//! The editor's part, for a host that has only prompts to give.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self, AGENT_METHOD_NAMES, ClientCapabilities, ErrorCode, Implementation, InitializeRequest,
    InitializeResponse, NewSessionRequest, NewSessionResponse, PromptRequest, PromptResponse, SessionId,
    SubagentCapabilities,
};
use futures_util::stream::{self, BoxStream, StreamExt};
use interlog_core::model::{Json, Part};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::wire::{Message, Peer, failure};
use super::{Bridge, Error, MESSAGE_BYTES, Setup};
use crate::lines::{self, Lines};

const PIPE_BYTES: usize = 64 << 10;

/// A connection to the agent. It offers no files and no terminal, so the agent uses its own.
pub struct Conversation {
    connection: Arc<Connection>,
    session: Option<SessionId>,
    subagent_requests: Option<mpsc::UnboundedReceiver<Part>>,
}

struct Connection {
    bridge: Peer,
    /// By the ids of their requests.
    awaited: Mutex<HashMap<Value, oneshot::Sender<Result<Json, v1::Error>>>>,
}

impl Bridge {
    /// Starts the agent and runs `talk`. If `stop` is cancelled first, there is no result.
    pub async fn converse<T>(
        self,
        stop: &CancellationToken,
        talk: impl AsyncFnOnce(Conversation) -> T,
    ) -> Result<Option<T>, Error> {
        Setup::from(self).converse(stop, talk).await
    }
}

impl Setup {
    /// As [`Bridge::converse`].
    pub async fn converse<T>(
        self,
        stop: &CancellationToken,
        talk: impl AsyncFnOnce(Conversation) -> T,
    ) -> Result<Option<T>, Error> {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        let ((from_editor, to_editor), (from_bridge, to_bridge)) =
            (tokio::io::split(far), tokio::io::split(near));
        let connection =
            Arc::new(Connection { bridge: Peer(lines::write(to_bridge).0), awaited: Mutex::default() });
        let (asked, requests) = mpsc::unbounded_channel();
        let conversation =
            Conversation { connection: connection.clone(), session: None, subagent_requests: Some(requests) };
        let over = stop.child_token();
        let relaying = async {
            let _guard = over.drop_guard_ref();
            self.relay(from_editor, to_editor, Some(asked), &over).await
        };
        let talking = async {
            let _guard = over.drop_guard_ref();
            over.run_until_cancelled(talk(conversation)).await
        };
        let listening = over.run_until_cancelled(connection.listen(lines::read(from_bridge, MESSAGE_BYTES)));
        let (relayed, talked, _) = tokio::join!(relaying, talking, listening);
        relayed.map(|_| talked)
    }
}

impl Conversation {
    /// Shakes hands, and opens the agent's session in this folder with the connector's model and mode.
    pub async fn open(&mut self, folder: PathBuf) -> Result<(), Error> {
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(ClientCapabilities::new().subagents(SubagentCapabilities::new()))
            .client_info(Implementation::new("interlog", env!("CARGO_PKG_VERSION")));
        let _: InitializeResponse = self.connection.call(AGENT_METHOD_NAMES.initialize, hello).await?;
        let opened: NewSessionResponse =
            self.connection.call(AGENT_METHOD_NAMES.session_new, NewSessionRequest::new(folder)).await?;
        self.session = Some(opened.session_id);
        Ok(())
    }

    /// The parts that subagents' requests open, which a watch of the bridge's session does not show.
    /// Only the first caller gets them.
    pub fn subagent_requests(&mut self) -> BoxStream<'static, Part> {
        let Some(mut requests) = self.subagent_requests.take() else { return stream::empty().boxed() };
        stream::poll_fn(move |context| requests.poll_recv(context)).boxed()
    }

    /// Runs one turn to its end.
    pub async fn prompt(&self, text: &str) -> Result<(), Error> {
        let session = self.session.clone().ok_or_else(|| Error::Refused("no session is open".into()))?;
        let prompt = PromptRequest::new(session, vec![text.into()]);
        self.connection.call(AGENT_METHOD_NAMES.session_prompt, prompt).await.map(|_: PromptResponse| ())
    }
}

impl Connection {
    async fn call<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T, Error> {
        let (id, (sender, response)) = (Value::from(Uuid::new_v4().to_string()), oneshot::channel());
        self.awaited.lock().insert(id.clone(), sender);
        self.bridge.request(&id, method, &params);
        let result = response.await.unwrap_or_else(|closed| Err(failure(closed)));
        result.and_then(|result| result.read().map_err(failure)).map_err(refused)
    }

    async fn listen(&self, mut lines: Lines) {
        while let Some(line) = lines.next().await {
            match line.ok().and_then(|line| Message::read(&line)) {
                Some(Message::Response { id, outcome }) => {
                    self.awaited.lock().remove(&id).and_then(|caller| caller.send(outcome).ok());
                }
                Some(Message::Request { id, .. }) => self.bridge.fail(&id, &v1::Error::method_not_found()),
                // The ledger has the updates.
                Some(Message::Notification { .. }) | None => {}
            }
        }
    }
}

fn refused(error: v1::Error) -> Error {
    let cure = if error.code == ErrorCode::AuthRequired {
        ". Sign in with the agent's own command first"
    } else {
        ""
    };
    Error::Refused(format!("{error}{cure}"))
}
