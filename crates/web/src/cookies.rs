//! The cookies: one for a credential, and one for each sign-in that is under way.

use std::time::Duration;

use axum::http::header::COOKIE;
use axum::http::request::Parts;
use percent_encoding::percent_decode_str;

use crate::headers::{header, host};
use crate::links;
use crate::site::Site;

/// Tells apart the sign-ins of several tabs.
const STATE_CHARS: usize = 12;

pub struct Cookie {
    name: String,
    is_secure: bool,
    same_site: &'static str,
    pub value: Option<String>,
}

impl Cookie {
    /// The one that holds the credential.
    pub fn credential(request: &Parts) -> Self {
        // Cookies ignore ports, and two ledgers on one host should not sign each other out.
        let port =
            host(&request.headers, &request.uri).and_then(|host| host.rsplit_once(':')?.1.parse().ok());
        let name = port.map_or_else(|| "interlog".to_owned(), |port: u16| format!("interlog-{port}"));
        Self::named(name, "Strict", request)
    }

    /// The one for the sign-in with this `state`. A strict one would not come back with the browser from the provider.
    pub fn attempt(state: &str, request: &Parts) -> Self {
        let tag = String::from_iter(state.chars().filter(char::is_ascii_alphanumeric).take(STATE_CHARS));
        Self::named(format!("interlog-sign-in-{tag}"), "Lax", request)
    }

    /// The `Set-Cookie` value that keeps this for a time.
    pub fn set(&self, value: &str, time: Duration) -> String {
        let Self { name, same_site, .. } = self;
        let (value, seconds) = (links::encode(value), time.as_secs());
        let path = Some(links::to("")).filter(|path| !path.is_empty()).unwrap_or_else(|| "/".into());
        let secure = if self.is_secure { "; Secure" } else { "" };
        format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite={same_site}{secure}")
    }

    /// The `Set-Cookie` value that forgets it.
    pub fn forget(&self) -> String {
        self.set("", Duration::ZERO)
    }

    fn named(name: String, same_site: &'static str, request: &Parts) -> Self {
        let value = (request.headers.get_all(COOKIE).iter())
            .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'))
            .find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(&name)?.strip_prefix('='))
            .map(|value| percent_decode_str(value).decode_utf8_lossy().into_owned());
        // The origin knows about HTTPS even where a proxy ends it.
        let site = Site::current();
        let is_secure = header(&request.headers, "origin")
            .into_iter()
            .chain(site.origin())
            .any(|it| it.starts_with("https:"));
        Self { name, is_secure, same_site, value }
    }
}

#[cfg(test)]
mod tests {
    use axum::http::Request;

    use super::*;

    #[test]
    fn the_cookie_belongs_to_one_port_and_is_secure_under_https() {
        let request = Request::builder()
            .header("host", "ledger.test:8443")
            .header("origin", "https://ledger.test:8443")
            .header("cookie", "é=1; interlog-84431=no; interlog=no; interlog-8443=a%3Bb".as_bytes());
        let cookie = Cookie::credential(&request.body(()).unwrap().into_parts().0);
        assert_eq!(cookie.value.as_deref(), Some("a;b"));
        assert_eq!(
            cookie.set("a;b", Duration::from_secs(60)),
            "interlog-8443=a%3Bb; Path=/; Max-Age=60; HttpOnly; SameSite=Strict; Secure"
        );
    }
}
