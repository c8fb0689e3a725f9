//! The editor's part, for a host that has only prompts to give.

use std::io;
use std::path::PathBuf;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    Implementation, InitializeRequest, NewSessionRequest, PromptRequest, SessionId,
};
use agent_client_protocol::{Agent, Client, ErrorCode, Lines, UntypedMessage};
use futures_util::{StreamExt, future, sink};
use tokio_util::sync::CancellationToken;

use super::{Bridge, Error, MESSAGE_BYTES};
use crate::lines;

const PIPE_BYTES: usize = 64 << 10;

/// A connection to the agent. It offers no files and no terminal, so the agent uses its own.
pub struct Conversation {
    connection: ConnectionTo<Agent>,
    session: Option<SessionId>,
}

impl Bridge {
    /// Starts the agent and runs `talk`. If `stop` is cancelled first, there is no result.
    pub async fn converse<T>(
        self,
        stop: &CancellationToken,
        talk: impl AsyncFnOnce(Conversation) -> T,
    ) -> Result<Option<T>, Error> {
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        let ((from_editor, to_editor), (from_bridge, to_bridge)) =
            (tokio::io::split(far), tokio::io::split(near));
        let outgoing = sink::unfold(lines::write(to_bridge).0, |lines, line: String| {
            future::ready(lines.send(line).map(|()| lines.clone()).map_err(io::Error::other))
        });
        let incoming = lines::read(from_bridge, MESSAGE_BYTES).map(|line| line.map_err(io::Error::other));
        let talking = Client
            .v1()
            // The ledger has the updates. Unclaimed, they would be kept for a handler that never comes.
            .on_receive_notification(
                async |_: UntypedMessage, _| Ok(()),
                agent_client_protocol::on_receive_notification!(),
            )
            .on_receive_request(
                async |_: UntypedMessage, responder: agent_client_protocol::v1::Responder<_>, _| {
                    responder.respond_with_error(agent_client_protocol::Error::method_not_found())
                },
                agent_client_protocol::on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |connection| {
                Ok(talk(Conversation { connection, session: None }).await)
            });
        let over = stop.child_token();
        let relaying = async {
            let _guard = over.drop_guard_ref();
            self.run(from_editor, to_editor, &over).await
        };
        let talking = async {
            let _guard = over.drop_guard_ref();
            over.run_until_cancelled(talking).await
        };
        let (relayed, talked) = tokio::join!(relaying, talking);
        relayed?;
        talked.transpose().map_err(refused)
    }
}

impl Conversation {
    /// Shakes hands, and opens the agent's session in this folder with the connector's model and mode.
    pub async fn open(&mut self, folder: PathBuf) -> Result<(), Error> {
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("interlog", env!("CARGO_PKG_VERSION")));
        self.connection.send_request(hello).block_task().await.map_err(refused)?;
        let opened = self.connection.send_request(NewSessionRequest::new(folder)).block_task().await;
        self.session = Some(opened.map_err(refused)?.session_id);
        Ok(())
    }

    /// Runs one turn to its end.
    pub async fn prompt(&self, text: &str) -> Result<(), Error> {
        let session = self.session.clone().ok_or_else(|| Error::Refused("no session is open".into()))?;
        let prompt = PromptRequest::new(session, vec![text.into()]);
        self.connection.send_request(prompt).block_task().await.map(drop).map_err(refused)
    }
}

fn refused(error: agent_client_protocol::Error) -> Error {
    let cure = if error.code == ErrorCode::AUTH_REQUIRED {
        ". Sign in with the agent's own command first"
    } else {
        ""
    };
    Error::Refused(format!("{error}{cure}"))
}
