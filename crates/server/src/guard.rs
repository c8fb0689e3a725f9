//! Keeping an open ledger to its own machine.
//!
//! Binding to loopback is not enough: any web page can send requests there, or have its own name resolve to it, and a
//! proxy on the same machine passes on anybody's.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Once};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Uri, Version, header};
use axum::middleware::Next;
use axum::response::Response;
use interlog_core::model::{Error, Reason};
use interlog_engine::Engine;

use crate::refusal::refuse;

const PROXY_HEADERS: [&str; 3] = ["forwarded", "via", "x-real-ip"];

#[derive(Clone)]
pub(crate) struct Guard {
    engine: Engine,
    allowed_origins: Arc<[HeaderValue]>,
    allows_proxy: bool,
    warning: Arc<Once>,
}

impl Guard {
    pub fn new(engine: &Engine, allowed_origins: &[HeaderValue], allows_proxy: bool) -> Self {
        Self {
            engine: engine.clone(),
            allowed_origins: allowed_origins.into(),
            allows_proxy,
            warning: Once::new().into(),
        }
    }
}

/// What makes a request one from elsewhere, if anything does.
pub(crate) fn foreign_trait(
    request: &Request,
    origins: &[HeaderValue],
    allows_proxy: bool,
) -> Option<&'static str> {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    if !peer.is_some_and(|peer| peer.ip().to_canonical().is_loopback()) {
        return Some("callers on its own machine");
    }
    if !allows_proxy && is_proxied(request) {
        return Some("requests that come through no proxy, unless it is given --allow-proxy");
    }
    if loopback_host(request).is_none() {
        return Some("requests whose Host is a loopback name");
    }
    has_foreign_origin(request, origins).then_some("its own Origin and those of --allow-origin")
}

/// Only a loopback name is known to be the server's own. A page may have had any other resolve to it.
pub(crate) fn has_foreign_origin(request: &Request, allowed: &[HeaderValue]) -> bool {
    let is_own = |origin: &HeaderValue| {
        let origin = Uri::try_from(origin.as_bytes());
        loopback_host(request).is_some_and(|host| origin.is_ok_and(|uri| uri.authority() == Some(&host)))
    };
    request.headers().get(header::ORIGIN).is_some_and(|origin| !is_own(origin) && !allowed.contains(origin))
}

fn loopback_host(request: &Request) -> Option<Authority> {
    let named = || request.headers().get(header::HOST)?.as_bytes().try_into().ok();
    request.uri().authority().cloned().or_else(named).filter(is_loopback)
}

pub(crate) async fn guard(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let Some(served) = foreign_trait(&request, &guard.allowed_origins, guard.allows_proxy) else {
        return next.run(request).await;
    };
    match guard.engine.is_open().await {
        Ok(true) => {
            let message =
                format!("a ledger with no token serves only {served}; make one with `interlog token create`");
            guard.warning.call_once(|| tracing::warn!("refused a request: {message}"));
            guard.engine.note_foreign_request();
            refuse(request.headers(), Error::new(Reason::PermissionDenied, message))
        }
        Ok(false) => next.run(request).await,
        Err(error) => refuse(request.headers(), error),
    }
}

/// A bare `proxy_pass` of nginx adds no header. It shows only by speaking HTTP/1.0 with `Connection: close`.
fn is_proxied(request: &Request) -> bool {
    let headers = request.headers();
    headers
        .keys()
        .any(|name| PROXY_HEADERS.contains(&name.as_str()) || name.as_str().starts_with("x-forwarded-"))
        || request.version() == Version::HTTP_10
            && headers.get(header::CONNECTION).is_some_and(|it| it == "close")
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host().trim_start_matches('[').trim_end_matches(']');
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

/// An origin as a browser would send it.
pub(crate) fn parse_origin(text: &str) -> Option<HeaderValue> {
    let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?);
    let is_bare = uri.path() == "/" && uri.query().is_none() && !authority.as_str().contains(['*', '@']);
    is_bare.then(|| format!("{scheme}://{authority}").try_into().ok())?
}
