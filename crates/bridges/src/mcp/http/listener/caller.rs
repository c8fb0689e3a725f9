//! Who a host is. The ledger says, at each request, and the host's bridge acts there with the host's token.

use std::time::Duration;

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use interlog_client::Client;
use interlog_core::access::Reach;
use interlog_core::model::{Error, GetCallerResponse, Reason, ToolStarted};
use interlog_core::{LOCAL_ACTOR, Permission, Principal};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::Listening;
use super::reply::Refusal;
use crate::mcp::http::header;

const PATIENCE: Duration = Duration::from_secs(5);

pub struct Caller {
    pub key: Key,
    pub client: Client,
    /// In the ledger.
    pub session: String,
}

/// A digest of a token, which is safe to compare.
pub type Key = [u8; 32];

/// Empty if there is none.
pub fn token(headers: &HeaderMap) -> &str {
    let credential = header(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
    credential
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim())
}

pub fn key(token: &str) -> Key {
    Sha256::digest(token).into()
}

pub async fn identify(client: &Client) -> Result<GetCallerResponse, Error> {
    let silent = |_| Error::new(Reason::Unavailable, "it gave no answer");
    timeout(PATIENCE, client.api().get_caller()).await.map_err(silent)?
}

impl Caller {
    /// Most messages pass without a word to the ledger, so it must be clear here that this host could record a call.
    pub async fn admit(
        listening: &Listening,
        key: Key,
        client: Client,
        is_local: bool,
    ) -> Result<Self, Refusal> {
        let forbidden = |why: String| Refusal::new(StatusCode::FORBIDDEN, why);
        let options = &listening.setup.options;
        let who = identify(&client).await.map_err(|error| {
            if error.reason == Reason::Unauthenticated {
                return Refusal::new(StatusCode::UNAUTHORIZED, error.message);
            }
            (options.note)(&format!("Refused a host, since the ledger could not check its token: {error}"));
            Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the ledger cannot check the token; nothing was run",
            )
        })?;
        let is_open = who.actor == LOCAL_ACTOR;
        if is_open && !is_local {
            return Err(forbidden(
                "with a ledger that has no token, only hosts on this machine are served, by a loopback name \
                 and through no proxy; make one with `interlog token create`"
                    .into(),
            ));
        }
        if !listening.allowed_tokens.is_empty() && !listening.allowed_tokens.contains(&who.actor) {
            return Err(forbidden(format!("--allow-token does not name {:?}", who.actor)));
        }
        let session =
            if is_open { options.session.clone() } else { format!("{}/{}", options.session, who.actor) };
        let mut principal = Principal::new(who.actor, who.role);
        principal.reach = Reach::Prefix(who.session_prefix);
        let allowed = principal.may(Permission::Append(&ToolStarted::default().into()));
        allowed.and_then(|()| principal.may_reach(&session)).map_err(|error| forbidden(error.message))?;
        Ok(Self { key, client, session })
    }
}
