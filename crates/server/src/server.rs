//! Taking a port, and serving a ledger on it.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::http::HeaderValue;
use futures_util::future::BoxFuture;
use interlog_engine::Ledger;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::Handle;
use tokio_rustls::TlsAcceptor;

use crate::connections::Connections;
use crate::{StartError, TlsFiles, guard, other, router};

/// Enough for a thousand clients that all reconnect at once.
const BACKLOG: u32 = 4_096;

/// How a server listens.
#[derive(Debug, Clone)]
pub struct Config {
    /// The address. Port 0 takes a free one.
    pub listen: SocketAddr,
    /// Serve TLS, and nothing else.
    pub tls: Option<TlsFiles>,
    /// Web origins, such as `https://app.example.com`, whose pages may call the API.
    pub allowed_origins: Vec<String>,
    /// Further connections wait to be accepted.
    pub max_connections: usize,
}

/// A port that is taken and not yet served. Binding comes first, so that a failure leaves the data untouched.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    allowed_origins: Vec<HeaderValue>,
    max_connections: usize,
    runtimes: Vec<Handle>,
    allows_proxy: bool,
    idle_timeout: Duration,
    path: String,
}

impl Server {
    /// How long an HTTP/1 connection may be idle, unless it is changed. Common load balancers keep theirs for up to ten minutes.
    pub const IDLE_TIMEOUT: Duration = Duration::from_secs(11 * 60);

    /// Checks the settings and takes the port. Needs a tokio runtime.
    pub fn bind(config: Config) -> Result<Self, StartError> {
        let tls = config.tls.as_ref().map(TlsFiles::acceptor).transpose()?;
        let origin = |text: String| guard::parse_origin(&text).ok_or(StartError::Origin(text));
        let allowed_origins = config.allowed_origins.into_iter().map(origin).collect::<Result<_, _>>()?;
        let (listener, address) =
            listen(config.listen).map_err(|cause| StartError::Listen { address: config.listen, cause })?;
        Ok(Self {
            listener,
            address,
            tls,
            allowed_origins,
            max_connections: config.max_connections,
            runtimes: Vec::new(),
            allows_proxy: false,
            idle_timeout: Self::IDLE_TIMEOUT,
            path: String::new(),
        })
    }

    /// Shares the connections out among the serving runtime and these, which must run until the ledger is closed.
    #[must_use]
    pub fn helped_by(self, runtimes: Vec<Handle>) -> Self {
        Self { runtimes, ..self }
    }

    /// Whether a ledger with no token serves requests that a proxy on this machine has passed on.
    #[must_use]
    pub fn allowing_proxy(self, allows_proxy: bool) -> Self {
        Self { allows_proxy, ..self }
    }

    /// It must be longer than a load balancer's, or that may send a request just as the connection closes.
    #[must_use]
    pub fn with_idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// Serves every route under this path too, such as `/interlog`. So a proxy may take the path off, or leave it on.
    #[must_use]
    pub fn under(self, path: &str) -> Self {
        Self { path: path.trim_end_matches('/').to_owned(), ..self }
    }

    /// Where clients reach it.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves the API, and `pages` beside it, until `stop`. Then it ends the streams and lets calls finish.
    pub async fn serve(self, ledger: Ledger, pages: Router, stop: impl Future<Output = ()>) {
        let (router, health) = router::build(ledger.engine(), pages, self.allowed_origins, self.allows_proxy);
        ledger.add_runtimes(&self.runtimes);
        let connections = Connections::new(
            router::under(self.path, router),
            self.tls,
            self.max_connections,
            self.idle_timeout,
        );
        tokio::select! {
            () = accept(&connections, self.listener, self.runtimes) => {}
            () = health => {}
            () = stop => {}
        }
        ledger.drain();
        connections.finish().await;
    }

    /// Serves another service in place of a ledger, until `stop`. No request from a foreign `Origin` reaches it,
    /// and each that does has an [`IsLocal`](crate::IsLocal).
    pub async fn serve_other(self, service: Router, stop: impl Future<Output = ()>) {
        let router =
            router::under(self.path, other::guarded(service, self.allowed_origins, self.allows_proxy));
        let connections = Connections::new(router, self.tls, self.max_connections, self.idle_timeout);
        tokio::select! {
            () = accept(&connections, self.listener, self.runtimes) => {}
            () = stop => {}
        }
        connections.finish().await;
    }
}

/// Boxed, so that HTTP is compiled here and with this crate's optimisation, and not in each caller of `serve`.
fn accept(connections: &Connections, listener: TcpListener, runtimes: Vec<Handle>) -> BoxFuture<'_, ()> {
    Box::pin(connections.accept(listener, runtimes))
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the last run's connections to time out.
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let listener = socket.listen(BACKLOG)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}
