//! Posting JSON, and opening a WebSocket. No redirect is followed, and no error names more of a URL than its host.

use std::error::Error as StdError;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use hyper::{Request, StatusCode};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore, crypto};
use tokio_tungstenite::WebSocketStream;
use tower::ServiceExt;
use url::{Position, Url};

use crate::failure::{Extent, Failure};

pub(super) const PATIENCE: Duration = Duration::from_secs(20);
const IDLE_TIME: Duration = Duration::from_secs(4);
const REPLY_BYTES: usize = 8 << 20;

pub(super) type Socket = WebSocketStream<TokioIo<MaybeHttpsStream<TokioIo<TcpStream>>>>;

type AnyError = Box<dyn StdError + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Http {
    connector: HttpsConnector<HttpConnector>,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// Empty if it could not be read.
    pub body: Bytes,
}

impl Http {
    pub fn new() -> Result<Self, rustls::Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        #[allow(deprecated, reason = "the same provider as the server's, which needs no large C build")]
        let tls = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIME);
        Ok(Self { client: client.build(connector.clone()), connector })
    }

    pub(super) async fn post(
        &self,
        url: &Url,
        headers: &[(&str, String)],
        body: Vec<u8>,
        patience: Duration,
    ) -> Result<Reply, Failure> {
        within(url, patience, async {
            let json = Request::post(url.as_str()).header(CONTENT_TYPE, "application/json; charset=utf-8");
            let request = headers.iter().fold(json, |request, (name, value)| request.header(*name, value));
            let reply =
                self.client.request(request.header(USER_AGENT, "interlog").body(body.into())?).await?;
            let retry_after = reply.headers().get(RETRY_AFTER).and_then(|value| pause(value.to_str().ok()?));
            let (status, body) =
                (reply.status(), Limited::new(reply.into_body(), REPLY_BYTES).collect().await);
            Ok(Reply { status, retry_after, body: body.map(|body| body.to_bytes()).unwrap_or_default() })
        })
        .await
    }

    pub(super) async fn socket(&self, url: &Url) -> Result<Socket, Failure> {
        within(url, PATIENCE, async {
            let stream =
                self.connector.clone().oneshot(url.as_str().replacen("ws", "http", 1).parse()?).await?;
            Ok(tokio_tungstenite::client_async(url.as_str(), TokioIo::new(stream)).await?.0)
        })
        .await
    }
}

impl Reply {
    /// For a reply that says no more than its status.
    pub fn failure(&self, url: &Url) -> Failure {
        let cause = format!("{} answered {}", host(url), self.status);
        match self.status.as_u16() {
            300..400 => Failure::outage(format!("{cause}, and redirects are not followed")),
            408 | 429 | 502..=504 => Failure::new(Extent::Service(self.retry_after), cause),
            _ if self.retry_after.is_some() => Failure::new(Extent::Service(self.retry_after), cause),
            _ => Failure::new(Extent::Message, cause),
        }
    }
}

pub(super) fn host(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// The URL with more at the end of its path.
pub(super) fn below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

async fn within<T>(
    url: &Url,
    patience: Duration,
    work: impl Future<Output = Result<T, AnyError>>,
) -> Result<T, Failure> {
    let silent = |_| Failure::outage(format!("{} gave no answer in {} s", host(url), patience.as_secs()));
    let outcome = tokio::time::timeout(patience, work).await.map_err(silent)?;
    outcome.map_err(|error| Failure::unreachable(host(url), &*error))
}

fn pause(retry_after: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(retry_after).ok()?.duration_since(SystemTime::now()).ok();
    retry_after.parse().ok().map(Duration::from_secs).or_else(until)
}
