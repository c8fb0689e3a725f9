//! The Model Context Protocol: a server that asks a person, or a proxy in front of any server.
//!
//! `wire` reads and writes messages without altering them, on stdio or over `http`. Each request that the bridge
//! concerns itself with becomes a `job`, which `bridge` runs against the `ledger`. `docs/guides/mcp.md` is the manual.

mod bridge;
mod host;
mod http;
mod job;
mod ledger;
mod notes;
mod proxy;
mod results;
mod server;
mod tasks;
mod tools;
mod turn;
mod wire;

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use glob::Pattern;
use interlog_client::Client;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::bridge::Bridge;
use self::host::Host;
pub use self::http::listener::{Endpoint, Listening};
pub use self::http::remote::{Remote, RemoteError};
use self::ledger::Ledger;
use self::turn::Turn;

const SERVER_NAME: &str = "interlog";
/// The attribute that says which server a part belongs to.
const SERVER_ATTRIBUTE: &str = "mcp.server";
/// How long each step of leaving may take, and how long once the bridge is told to stop.
const GRACE: Duration = Duration::from_secs(10);
const SHORT_GRACE: Duration = Duration::from_millis(500);

/// What both modes need.
#[derive(Clone)]
pub struct Options {
    /// The ledger, with an `agent` token if it has tokens.
    pub client: Client,
    /// The session to record in and to ask in.
    pub session: String,
    /// How long a question or an approval may wait.
    pub expires_in: Option<Duration>,
    /// Shows a remark to whoever runs the bridge, anywhere but on the protocol's stream.
    pub note: fn(&str),
    /// Tells the bridge to stop. What waits for a person stays open.
    pub stop: CancellationToken,
}

/// [`Options`], and the choices that have a default.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setup {
    /// What has no default.
    pub options: Options,
    /// Whether to offer `request_tool` and `agent_feedback`, as is the default. A host may refuse two
    /// servers that list the same name.
    pub meta_tools: bool,
    /// Whether [`serve`] turns the `display` tool on in its session.
    pub display: bool,
    /// The person for whom the host acts, as the session's `requester`.
    pub requester: Option<String>,
    /// A proxy runs no call that the ledger has not taken whole, even before it has seen a policy.
    pub require_policy: bool,
    /// Set if other bridges in this process may use the same session.
    turn: Option<Arc<Turn>>,
}

impl From<Options> for Setup {
    fn from(options: Options) -> Self {
        Self { options, meta_tools: true, display: false, requester: None, require_policy: false, turn: None }
    }
}

/// The server behind a proxy.
#[derive(Clone)]
pub struct Upstream {
    /// The program to start.
    pub program: OsString,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// The names of the tools whose calls wait for approval.
    pub confirm: Vec<Pattern>,
}

/// What stands behind a bridge.
#[derive(Clone)]
#[non_exhaustive]
pub enum Backend {
    /// Only the ledger, whose built-in tools the bridge offers.
    Ledger,
    /// A server that the bridge starts.
    Program(Upstream),
    /// A server that it reaches by URL.
    Remote(Box<Remote>),
}

/// Why a proxy could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProxyError {
    /// The program did not start.
    #[error(
        "cannot start the MCP server {program:?}: {cause}. Check the command after `--`, and the host's PATH"
    )]
    Start {
        /// The program's name.
        program: OsString,
        /// What the system said.
        cause: io::Error,
    },
    /// It left while the host was still there, or with a failure.
    #[error("the MCP server ended ({0})")]
    Exit(String),
    /// Never returned: a line that is not JSON-RPC is logged and dropped.
    #[error("the MCP server wrote a line that {0}. A server must keep its logs on stderr")]
    Garbage(String),
}

/// Offers the ledger's built-in tools to the host at the other end of these streams, until it leaves.
pub async fn serve(
    setup: impl Into<Setup>,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
) {
    let (bridge, leaving) = set_up(setup.into(), false, output);
    let listening = bridge.listen(input, |message| server::handle(&bridge, message));
    leaving.stop.run_until_cancelled(listening).await;
    leaving.finish_jobs().await;
    leaving.flush().await;
}

/// Stands between the host and a server that it starts, until either leaves.
pub async fn proxy(
    setup: impl Into<Setup>,
    upstream: Upstream,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
) -> Result<(), ProxyError> {
    let (bridge, leaving) = set_up(setup.into(), true, output);
    let _greeting = greet(&bridge);
    proxy::run(bridge, &leaving, upstream, input).await
}

/// Stands between the host at the other end of these streams and any backend, until either leaves.
pub async fn run(
    setup: Setup,
    backend: Backend,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
) -> Result<(), ProxyError> {
    match backend {
        Backend::Ledger => serve(setup, input, output).await,
        Backend::Program(upstream) => proxy(setup, upstream, input, output).await?,
        Backend::Remote(remote) => {
            let (bridge, leaving) = set_up(setup, true, output);
            let _greeting = greet(&bridge);
            proxy::remote::run(bridge, &leaving, *remote, input).await;
        }
    }
    Ok(())
}

fn greet(bridge: &Bridge) -> AbortOnDropHandle<()> {
    let ledger = bridge.ledger.clone();
    AbortOnDropHandle::new(tokio::spawn(async move { ledger.greet().await }))
}

fn set_up(
    setup: Setup,
    is_proxy: bool,
    output: impl AsyncWrite + Unpin + Send + 'static,
) -> (Arc<Bridge>, Leaving) {
    let (note, stop) = (setup.options.note, setup.options.stop.clone());
    let turn = setup.turn.clone().unwrap_or_default();
    let bridge = Bridge::new(Host::new(output), Ledger::new(setup, is_proxy), turn, note);
    (bridge.clone(), Leaving { bridge, stop })
}

/// The steps by which a bridge leaves. None of them waits for ever.
struct Leaving {
    bridge: Arc<Bridge>,
    stop: CancellationToken,
}

impl Leaving {
    async fn step<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let limit = async {
            self.stop.run_until_cancelled(sleep(GRACE)).await;
            sleep(SHORT_GRACE).await;
        };
        tokio::select! {
            outcome = work => Some(outcome),
            () = limit => None,
        }
    }

    /// Lets the jobs finish that do not wait for a person.
    async fn finish_jobs(&self) {
        self.bridge.stopping.cancel();
        self.bridge.work.close();
        self.step(self.bridge.work.wait()).await;
    }

    /// Gets the last records to the ledger, and the last responses to the host.
    async fn flush(&self) {
        let writes = &self.bridge.ledger.writes;
        writes.close();
        // A signal does not hurry this: a record that is lost here is lost for good.
        if timeout(GRACE, writes.wait()).await.is_err() {
            (self.bridge.note)(&format!("{} events never reached the ledger, and are lost.", writes.len()));
        }
        self.step(self.bridge.host.outbox.close()).await;
    }
}
