//! Who is looking, and the cookie that says so.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, header::COOKIE};
use axum::response::{IntoResponse, Redirect, Response};
use interlog_core::model::{Data, Reason, Result};
use interlog_core::{Caller, Operation};
use interlog_engine::Engine;
use percent_encoding::percent_decode_str;

use crate::headers::{header, host};
use crate::links;
use crate::problem::Problem;

const SIGNED_IN_SECONDS: u32 = 30 * 24 * 60 * 60;

/// The person behind a request. Taking one as a handler's argument sends everyone else to sign in.
pub struct Viewer {
    pub engine: Engine,
    pub caller: Caller,
    token: Option<String>,
}

impl Viewer {
    /// Whether a page or a form with this epoch is from before a restore.
    pub fn is_outdated(&self, epoch: Option<&str>) -> bool {
        epoch.is_some_and(|epoch| epoch != self.engine.epoch())
    }

    /// Whether the ledger would take such an event from this person.
    pub fn may_append(&self, data: impl Into<Data>) -> bool {
        self.caller.may(Operation::Append(&data.into())).is_ok()
    }

    /// Fails if the token has been revoked or has expired since the request began.
    pub async fn confirm(&self) -> Result<()> {
        self.engine.authenticate(self.token.as_deref()).await.map(drop)
    }
}

impl FromRequestParts<Engine> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, engine: &Engine) -> Result<Self, Response> {
        let token = Cookie::of(request).token;
        match engine.authenticate(token.as_deref()).await {
            Ok(caller) => Ok(Self { engine: engine.clone(), caller, token }),
            Err(error) if error.reason == Reason::Unauthenticated && request.method == Method::GET => {
                let wanted = request.uri.path_and_query().map(|wanted| wanted.as_str());
                Err(Redirect::to(&links::with("/sign-in", &[("next", wanted)])).into_response())
            }
            Err(error) => Err(Problem::from(error).into_response()),
        }
    }
}

/// The cookie that holds the token.
pub struct Cookie {
    name: String,
    is_secure: bool,
    pub token: Option<String>,
}

impl Cookie {
    pub fn of(request: &Parts) -> Self {
        // Cookies ignore ports, and two ledgers on one host should not sign each other out.
        let port =
            host(&request.headers, &request.uri).and_then(|host| host.rsplit_once(':')?.1.parse().ok());
        let name = port.map_or_else(|| "interlog".to_owned(), |port: u16| format!("interlog-{port}"));
        let token = (request.headers.get_all(COOKIE).iter())
            .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'))
            .find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(&name)?.strip_prefix('='))
            .map(|token| percent_decode_str(token).decode_utf8_lossy().into_owned());
        // The origin knows about HTTPS even where a proxy ends it.
        let is_secure = header(&request.headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
        Self { name, is_secure, token }
    }

    /// The `Set-Cookie` value that keeps this token, or forgets the one that is kept.
    pub fn set(&self, token: Option<&str>) -> String {
        let (value, seconds) =
            token.map(|token| (links::encode(token), SIGNED_IN_SECONDS)).unwrap_or_default();
        let secure = if self.is_secure { "; Secure" } else { "" };
        format!("{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}", self.name)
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
        let cookie = Cookie::of(&request.body(()).unwrap().into_parts().0);
        assert_eq!(cookie.token.as_deref(), Some("a;b"));
        assert_eq!(
            cookie.set(Some("a;b")),
            "interlog-8443=a%3Bb; Path=/; Max-Age=2592000; HttpOnly; SameSite=Strict; Secure"
        );
    }
}
