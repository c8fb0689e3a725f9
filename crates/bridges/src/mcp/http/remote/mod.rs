//! A server that is reached by URL. No remark names more of the URL than its host, or any header's value.

mod reply;
mod session;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use glob::Pattern;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, USER_AGENT};
use hyper::{HeaderMap, Method, Request, Response, Uri};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
pub use session::{Arrival, Session};
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use url::{Host, Position, Url};

use super::{EVENTS, JSON};
use crate::mcp::job::Halt;

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A call may be silent for hours, so only TCP can tell that its server has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const OWN_HEADERS: [&str; 7] =
    ["accept", "connection", "content-length", "content-type", "host", "last-event-id", "transfer-encoding"];

/// The remote server behind a proxy.
#[derive(Clone)]
pub struct Remote {
    url: Url,
    uri: Uri,
    headers: HeaderMap,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    /// The names of the tools whose calls wait for approval.
    pub confirm: Vec<Pattern>,
}

/// Why a URL or a header cannot be used. It quotes neither, since either may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RemoteError(String);

impl Remote {
    /// The server whose Streamable HTTP endpoint this is. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self, RemoteError> {
        let unusable = |fault: &str| RemoteError(format!("the MCP server's URL {fault}"));
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| unusable("must be one like https://example.com/mcp"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(unusable("must hold no user or password; send those in a header"));
        }
        let uri = url.as_str().parse().map_err(|error| unusable(&format!("cannot be used: {error}")))?;
        let tls =
            tls(&url).map_err(|error| unusable(&format!("needs TLS, which cannot be set up: {error}")))?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIME));
        tcp.set_keepalive(Some(KEEP_ALIVE));
        tcp.set_keepalive_interval(Some(KEEP_ALIVE));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        // A kept connection that turns out to be dead would leave a call's outcome unknown.
        let client = Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector);
        let headers = HeaderMap::from_iter([(USER_AGENT, HeaderValue::from_static("interlog"))]);
        Ok(Self { url, uri, headers, client, confirm: Vec::new() })
    }

    /// Sends this header with every request.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), RemoteError> {
        let name = HeaderName::try_from(name)
            .map_err(|_| RemoteError("a header's name must be one word, such as X-Api-Key".into()))?;
        let unusable = |fault: &str| RemoteError(format!("the header {name} {fault}"));
        if OWN_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("mcp-") {
            return Err(unusable("is the bridge's own to write"));
        }
        if self.url.scheme() != "https" && !self.is_loopback() {
            return Err(unusable("would cross the network in the clear; use an https:// URL"));
        }
        let mut value =
            HeaderValue::try_from(value.trim()).map_err(|_| unusable("has a control character"))?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }

    fn is_loopback(&self) -> bool {
        self.url.host().is_some_and(|host| match host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(ip) => ip.is_loopback(),
            Host::Ipv6(ip) => ip.is_loopback(),
        })
    }

    /// With its port, if the URL names one.
    pub(crate) fn host(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    pub(crate) fn url(&self) -> &str {
        self.url.as_str()
    }

    /// One try, which follows no redirect.
    async fn send(&self, method: Method, headers: HeaderMap, body: &str) -> Result<Response<Incoming>, Halt> {
        let mut request = Request::new(Full::from(body.to_owned()));
        let all = request.headers_mut();
        all.extend(self.headers.clone());
        all.extend(headers);
        if method == Method::POST {
            all.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
            all.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        } else {
            all.insert(ACCEPT, HeaderValue::from_static(EVENTS));
        }
        (*request.method_mut(), *request.uri_mut()) = (method, self.uri.clone());
        self.client.request(request).await.map_err(|error| {
            if error.is_connect() {
                Halt::NotTaken(format!("{} cannot be reached: {}", self.host(), root_cause(&error)))
            } else {
                self.broken(&error)
            }
        })
    }

    fn broken(&self, error: &(dyn Error + 'static)) -> Halt {
        Halt::Lost(format!("the connection to {} broke: {}", self.host(), root_cause(error)))
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

fn tls(url: &Url) -> Result<ClientConfig, Box<dyn Error>> {
    #[allow(deprecated, reason = "the same provider as the server's, which needs no large C build")]
    let builder = ClientConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()?;
    let builder = match url.scheme() {
        "https" => builder.with_native_roots()?,
        // A plain URL must work on a machine that has no certificates.
        _ => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_not_sent_in_the_clear() {
        let refusal = |url| Remote::new(url).unwrap().set_header("X-Key", "s3cret").err();
        assert!(refusal("http://example.invalid/mcp").unwrap().to_string().contains("use an https:// URL"));
        assert!(refusal("http://[::1]:1/mcp").is_none());
    }
}
