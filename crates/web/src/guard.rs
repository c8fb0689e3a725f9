//! What every request passes: the check against forged posts, and the headers that confine a page.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use interlog_core::model::{Error, Reason};

use crate::headers::{header, host};
use crate::problem::Problem;
use crate::site::Site;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types interlog";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    // Under `no-referrer` a browser would post with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn protect(State(site): State<Site>, request: Request, next: Next) -> Response {
    site.serve(confine(request, next)).await
}

async fn confine(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || is_from_own_page(request.headers(), request.uri()) {
        next.run(request).await
    } else {
        let message = "this form was not sent from one of this ledger's pages; programs use the API at /v1";
        Problem::from(Error::new(Reason::PermissionDenied, message)).into_response()
    };
    // What axum says of a request that it cannot read is for programmers.
    if response.status() == StatusCode::BAD_REQUEST
        && header(response.headers(), "content-type").is_some_and(|it| it.starts_with("text/plain"))
    {
        let message =
            "the address has a part that this page cannot read; it may have been cut off or mistyped";
        response = Problem::from(Error::new(Reason::InvalidRequest, message)).into_response();
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// A page can set neither header. Unlike a token in the form, this needs no secret, so it also guards an open
/// ledger and the sign-in form, and holds across restarts and servers.
fn is_from_own_page(headers: &HeaderMap, uri: &Uri) -> bool {
    if let Some(site) = header(headers, "sec-fetch-site") {
        return site == "same-origin";
    }
    // Browsers send `Sec-Fetch-Site` only over HTTPS and to loopback.
    let Some(origin) = header(headers, "origin") else { return false };
    let asked_for = origin.split_once("://").zip(host(headers, uri));
    asked_for.is_some_and(|((_, origin), host)| host.eq_ignore_ascii_case(origin))
        || Site::current().origin() == Some(origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(sent: &[(&'static str, &'static str)]) -> bool {
        let mut headers = HeaderMap::new();
        for (name, value) in [("host", "ledger.test:7420")].iter().chain(sent) {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        is_from_own_page(&headers, &Uri::from_static("/"))
    }

    #[test]
    fn only_a_post_from_the_same_origin_passes() {
        assert!(passes(&[("sec-fetch-site", "same-origin"), ("origin", "https://proxy.test")]));
        assert!(passes(&[("origin", "http://ledger.test:7420")]));
        assert!(!passes(&[("sec-fetch-site", "same-site"), ("origin", "http://ledger.test:7420")]));
        assert!(!passes(&[("origin", "http://ledger.test:8000")]));
        assert!(!passes(&[("origin", "null")]));
        assert!(!passes(&[]));
    }
}
