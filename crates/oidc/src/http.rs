//! Asking the provider for JSON. No redirect is followed.

use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use hyper::{Method, Request, StatusCode};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use interlog_core::model::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};
use url::{Host, Url};

use crate::{refused, unavailable};

const PATIENCE: Duration = Duration::from_secs(10);
const REPLY_BYTES: usize = 1 << 20;
const ERROR_CHARS: usize = 64;

#[derive(Clone)]
pub(crate) struct Http(Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

/// Its description is left out, since that may quote what was sent.
#[derive(Deserialize)]
struct Refusal {
    error: String,
}

/// Whoever could change a reply on its way could sign in as anyone.
pub(crate) fn check_address(address: &str) -> Result<Url, String> {
    let url = Url::parse(address).map_err(|error| format!("is not a URL ({error}): {address:?}"))?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback => Ok(url),
        _ => Err(format!("must begin with https://, unless it is on this machine: {address:?}")),
    }
}

impl Http {
    pub fn new() -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        #[allow(deprecated, reason = "the same provider as the server's, which needs no large C build")]
        let tls = ClientConfig::builder_with_provider(Arc::new(crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| unavailable(format!("cannot be reached by TLS: {error}")))?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
        // Requests are rare, and a code cannot be sent twice if a kept connection turns out to be dead.
        Ok(Self(Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).build(connector)))
    }

    /// A GET, or with a form a POST.
    pub async fn json<T: DeserializeOwned>(
        &self,
        address: &str,
        authorization: Option<String>,
        form: Option<String>,
    ) -> Result<T> {
        let url =
            check_address(address).map_err(|fault| unavailable(format!("has an address that {fault}")))?;
        let reply = tokio::time::timeout(PATIENCE, self.send(&url, authorization, form)).await;
        let (status, body) = reply.unwrap_or_else(|elapsed| Err(elapsed.into())).map_err(|error| {
            let root = std::iter::successors(Some(&*error as &dyn StdError), |&error| error.source()).last();
            unavailable(format!("cannot be reached at {url}: {}", root.unwrap_or(&*error)))
        })?;
        match serde_json::from_slice(&body) {
            _ if status.is_success() => serde_json::from_slice(&body).map_err(|_| {
                unavailable(format!("sent something other than OpenID Connect's JSON from {url}"))
            }),
            Ok(Refusal { error }) if status.is_client_error() => Err(refused(format!(
                "the identity provider refused the ledger's request: {error:.ERROR_CHARS$}"
            ))),
            _ => Err(unavailable(format!("answered {status} at {url}"))),
        }
    }

    async fn send(
        &self,
        url: &Url,
        authorization: Option<String>,
        form: Option<String>,
    ) -> Result<(StatusCode, Bytes), Box<dyn StdError + Send + Sync>> {
        let mut request =
            Request::get(url.as_str()).header(ACCEPT, "application/json").header(USER_AGENT, "interlog");
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        if form.is_some() {
            request = request.method(Method::POST).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        }
        let reply = self.0.request(request.body(form.unwrap_or_default().into())?).await?;
        Ok((reply.status(), Limited::new(reply.into_body(), REPLY_BYTES).collect().await?.to_bytes()))
    }
}
