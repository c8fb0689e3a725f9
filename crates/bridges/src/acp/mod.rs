//! Runs an ACP agent, records what it does, and holds its requests for a person.
//!
//! The bridge always stands between an editor and the agent. With no editor, a [`Conversation`] plays
//! that part. What the bridge has no business with is relayed byte for byte.

mod ask;
mod asking;
mod calls;
mod content;
mod conversation;
mod elicitation;
mod facts;
mod journal;
mod permission;
mod progress;
mod relay;
mod routing;
mod settings;
mod thread;
mod threads;
mod update;
mod usage;
mod wire;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use interlog_client::Client;
use interlog_core::model::{Part, SessionConfigured};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use self::conversation::Conversation;
use self::relay::Relay;
use self::threads::Threads;
use crate::child::{Child, pass_on_log};
use crate::connectors::Connector;
use crate::lines;

/// A prompt may carry images.
const MESSAGE_BYTES: usize = 64 << 20;

/// How long each step of stopping may take while the ledger or the editor does not answer.
const FAREWELL: Duration = Duration::from_secs(5);

/// Who decides on the agent's permission requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Permissions {
    /// A person, through the ledger.
    #[default]
    Ask,
    /// Nobody: each is allowed, once, unless the ledger's policy asks or denies.
    Allow,
    /// Nobody: each is rejected.
    Reject,
}

/// What the bridge tells its host. The texts may hold the agent's own, so escape them for a terminal.
#[derive(Debug)]
pub enum Notice {
    /// The agent has answered `initialize`.
    Connected,
    /// Something was passed over or refused.
    Warning(String),
    /// A line of the agent's stderr.
    AgentLog(String),
}

/// Takes each [`Notice`].
pub type Notify = Arc<dyn Fn(Notice) + Send + Sync>;

/// Why a bridge stopped early.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The agent's program did not start.
    #[error("cannot start `{0}`")]
    Start(String, #[source] io::Error),
    /// The agent left by itself.
    #[error("the agent exited{}", .0.map(|status| format!(" ({status})")).unwrap_or_default())]
    Exited(Option<ExitStatus>),
    /// Never returned: a line that is not ACP is a [`Notice::Warning`]. Released programs may still name it.
    #[error("the agent wrote a line that {0}; its stdout must carry only ACP, and its logs go to stderr")]
    Garbage(String),
    /// A request of a [`Conversation`] failed.
    #[error("{0}")]
    Refused(String),
    /// The ledger is out of reach, or refuses the token or the session.
    #[error(transparent)]
    Ledger(#[from] interlog_core::Error),
}

impl From<interlog_core::model::Error> for Error {
    fn from(error: interlog_core::model::Error) -> Self {
        Self::Ledger(error.into())
    }
}

/// One agent, and where its work is recorded.
pub struct Bridge {
    /// Holds the agent token.
    pub ledger: Client,
    /// Records the editor's answers. With none, the editor is not asked.
    pub responder: Option<Client>,
    /// The ledger's session for the agent's first session.
    pub session: String,
    /// The agent to start.
    pub connector: Connector,
    /// Who decides on permission requests.
    pub permissions: Permissions,
    /// Hears what a person at the host should know.
    pub notify: Notify,
}

/// A [`Bridge`], and the choices that have a default.
#[non_exhaustive]
pub struct Setup {
    /// What has no default.
    pub bridge: Bridge,
    /// The person for whom the agent acts, as the `requester` of each of its sessions.
    pub requester: Option<String>,
    /// Rejects each request whose input the ledger cannot be given whole.
    pub require_policy: bool,
}

impl From<Bridge> for Setup {
    fn from(bridge: Bridge) -> Self {
        Self { bridge, requester: None, require_policy: false }
    }
}

impl Bridge {
    /// Checks that the session takes events, and returns the `seq` after which the bridge's own will come.
    pub async fn check(&self) -> Result<u64, Error> {
        self.configure(None).await
    }

    async fn configure(&self, requester: Option<String>) -> Result<u64, Error> {
        let change = SessionConfigured { requester, ..Default::default() };
        Ok(self.ledger.api().record(&self.session, change).await?.seq)
    }

    /// Starts the agent and relays until the editor's input ends or `stop` is cancelled.
    /// However it ends, open turns are ended and the agent's processes are gone.
    pub async fn run(
        self,
        from_editor: impl AsyncRead + Unpin + Send + 'static,
        to_editor: impl AsyncWrite + Unpin + Send + 'static,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        Setup::from(self).run(from_editor, to_editor, stop).await
    }
}

impl Setup {
    /// As [`Bridge::check`]. It also fails if the session has another requester.
    pub async fn check(&self) -> Result<u64, Error> {
        self.bridge.configure(self.requester.clone()).await
    }

    /// As [`Bridge::run`].
    pub async fn run(
        self,
        from_editor: impl AsyncRead + Unpin + Send + 'static,
        to_editor: impl AsyncWrite + Unpin + Send + 'static,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        self.relay(from_editor, to_editor, None, stop).await
    }

    async fn relay(
        self,
        from_editor: impl AsyncRead + Unpin + Send + 'static,
        to_editor: impl AsyncWrite + Unpin + Send + 'static,
        subagent_requests: Option<UnboundedSender<Part>>,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let Bridge { connector, notify, .. } = &self.bridge;
        let mut command = connector.to_command();
        command.stderr(Stdio::piped());
        let (agent, pipes) =
            Child::spawn(command).map_err(|error| Error::Start(connector.command.clone(), error))?;
        let notify = Arc::clone(notify);
        let logged = pipes
            .stderr
            .map(|stderr| tokio::spawn(pass_on_log(stderr, move |line| notify(Notice::AgentLog(line)))));
        let (to_editor, written) = lines::write(to_editor);
        let threads = Threads::new(self.requester, self.require_policy);
        let mut relay =
            Relay::new(self.bridge, threads, lines::write(pipes.stdin).0, to_editor, subagent_requests);
        let mut from_agent = lines::read(pipes.stdout, MESSAGE_BYTES);
        let work = relay.run(&mut from_agent, lines::read(from_editor, MESSAGE_BYTES));
        let (outcome, reason) = match stop.run_until_cancelled(work).await {
            // A stop also makes the built-in editor hang up, and either may be seen first.
            Some(Ok(())) if !stop.is_cancelled() => (Ok(()), "the editor disconnected".into()),
            None | Some(Ok(())) => (Ok(()), "the bridge was stopped".into()),
            Some(Err(error)) => {
                let error = with_status(error, &agent).await;
                let reason = error.to_string();
                (Err(error), reason)
            }
        };
        // A broken pipe would kill the agent before it has tidied up.
        tokio::spawn(from_agent.count());
        relay.close(&reason).await;
        agent.stop().await;
        for task in logged.into_iter().chain([written]) {
            let _ = timeout(FAREWELL, task).await;
        }
        outcome
    }
}

/// The end of the agent's output comes a moment before its exit status.
async fn with_status(error: Error, agent: &Child) -> Error {
    match error {
        Error::Exited(None) => Error::Exited(timeout(FAREWELL, agent.exited()).await.ok().flatten()),
        other => other,
    }
}
