//! Accepting connections, and letting go of them.

use std::iter;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::Request;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

/// How long a new connection may take to say something.
const GREETING: Duration = Duration::from_secs(30);
/// How often an idle HTTP/2 peer is pinged, so that a dead one does not hold its streams.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// How long calls get to finish at shutdown. A reader that has stalled would otherwise hold it up for ever.
const GRACE: Duration = Duration::from_secs(3);
const STREAMS_PER_CONNECTION: u32 = 4_096;
/// Most batches then arrive in one piece.
const FRAME_BYTES: u32 = 64 << 10;
/// What is buffered for a reader that has stalled.
const SEND_BUFFER: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Connections {
    router: Router,
    tls: Option<TlsAcceptor>,
    room: Arc<Semaphore>,
    idle_timeout: Duration,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Connections {
    pub fn new(router: Router, tls: Option<TlsAcceptor>, most: usize, idle_timeout: Duration) -> Self {
        let room = Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)));
        Self {
            router,
            tls,
            room,
            idle_timeout,
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }
    }

    /// Each connection goes to the runtime that has the fewest: this one, or one of the `others`.
    pub async fn accept(&self, listener: TcpListener, others: Vec<Handle>) {
        // A connection holds its runtime's `Arc`, which so counts them.
        let (own, others) = (Arc::new(Handle::current()), Vec::from_iter(others.into_iter().map(Arc::new)));
        while let Ok(place) = self.room.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    let emptiest = iter::once(&own).chain(&others).min_by_key(|it| Arc::strong_count(it));
                    let runtime = emptiest.unwrap_or(&own);
                    let (connections, socket, held) =
                        (self.clone(), socket.into_std(), (place, runtime.clone()));
                    let served = async move {
                        connections.greet(socket, peer).await;
                        drop(held);
                    };
                    self.tasks.spawn_on(served, runtime);
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    pub async fn finish(self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn greet(&self, socket: std::io::Result<std::net::TcpStream>, peer: SocketAddr) -> Option<()> {
        // Here, so that it is this runtime that hears from the socket.
        let socket = socket.and_then(TcpStream::from_std).ok()?;
        socket.set_nodelay(true).ok()?;
        match &self.tls {
            Some(tls) => self.serve(self.in_time(tls.accept(socket)).await?, peer).await,
            None => {
                self.in_time(socket.readable()).await?;
                self.serve(socket, peer).await;
            }
        }
        Some(())
    }

    async fn in_time<T>(&self, greeting: impl Future<Output = std::io::Result<T>>) -> Option<T> {
        self.stopping.run_until_cancelled(timeout(GREETING, greeting)).await?.ok()?.ok()
    }

    async fn serve(&self, socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: SocketAddr) {
        let mut builder = Builder::new(TokioExecutor::new());
        builder
            .http1()
            .timer(TokioTimer::new())
            .header_read_timeout(self.idle_timeout)
            .max_buf_size(SEND_BUFFER);
        (builder.http2().timer(TokioTimer::new()).keep_alive_interval(KEEPALIVE))
            .max_concurrent_streams(STREAMS_PER_CONNECTION)
            .max_frame_size(FRAME_BYTES)
            .max_send_buf_size(SEND_BUFFER);
        let router = self.router.clone();
        let service = service_fn(move |mut request: Request<_>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.clone().oneshot(request)
        });
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
        if self.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            timeout(GRACE, connection).await.ok();
        }
    }
}
