//! Who is looking.

use axum::extract::FromRequestParts;
use axum::http::Method;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use interlog_core::model::{Data, Reason, Result};
use interlog_core::{Permission, Principal};
use interlog_engine::Engine;

use crate::cookies::Cookie;
use crate::links;
use crate::problem::Problem;

/// The person behind a request. Taking one as a handler's argument sends everyone else to sign in.
pub struct Viewer {
    pub engine: Engine,
    pub caller: Principal,
    token: Option<String>,
}

impl Viewer {
    /// Whether a page or a form with this epoch is from before a restore.
    pub fn is_outdated(&self, epoch: Option<&str>) -> bool {
        epoch.is_some_and(|epoch| epoch != self.engine.epoch())
    }

    /// Whether the ledger would take such an event from this person.
    pub fn may_append(&self, data: impl Into<Data>) -> bool {
        self.caller.may(Permission::Append(&data.into())).is_ok()
    }

    /// Fails if the token has been revoked or has expired since the request began.
    pub async fn confirm(&self) -> Result<()> {
        self.engine.authenticate(self.token.as_deref()).await.map(drop)
    }
}

impl FromRequestParts<Engine> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, engine: &Engine) -> Result<Self, Response> {
        let token = Cookie::credential(request).value;
        match admit(engine, token.as_deref()).await {
            Ok(caller) => Ok(Self { engine: engine.clone(), caller, token }),
            Err(error) if error.reason == Reason::Unauthenticated && request.method == Method::GET => {
                let wanted = request.uri.path_and_query().map(|wanted| links::to(wanted.as_str()));
                Err(Redirect::to(&links::with("/sign-in", &[("next", wanted.as_deref())])).into_response())
            }
            Err(error) => Err(Problem::from(error).into_response()),
        }
    }
}

/// The pages show whole sessions, so they are not for a guest.
pub async fn admit(engine: &Engine, token: Option<&str>) -> Result<Principal> {
    let caller = engine.authenticate(token).await?;
    caller.may(Permission::Read).map(|()| caller)
}
