//! Signing in with a token, and out.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use interlog_core::Operation;
use interlog_core::model::{Error, Result};
use interlog_engine::Engine;
use maud::html;
use serde::Deserialize;

use crate::layout::Page;
use crate::links;
use crate::problem::status;
use crate::text::sentence;
use crate::viewer::Cookie;

#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub struct Credential {
    token: String,
}

pub async fn show(State(engine): State<Engine>, Query(wanted): Query<Wanted>, request: Parts) -> Response {
    let token = Cookie::of(&request).token;
    match admit(&engine, token.as_deref()).await {
        Ok(()) => Redirect::to(links::local(&wanted.next)).into_response(),
        Err(error) => page(&wanted, token.map(|_| error).as_ref()),
    }
}

pub async fn enter(
    State(engine): State<Engine>,
    Query(wanted): Query<Wanted>,
    request: Parts,
    Form(credential): Form<Credential>,
) -> Response {
    let token = Some(credential.token.trim());
    match admit(&engine, token).await {
        Ok(()) => with_cookie(&request, token, links::local(&wanted.next)),
        Err(error) => (status(&error), page(&wanted, Some(&error))).into_response(),
    }
}

pub async fn leave(request: Parts) -> Response {
    with_cookie(&request, None, "/sign-in")
}

async fn admit(engine: &Engine, token: Option<&str>) -> Result<()> {
    engine.authenticate(token).await?.may(Operation::Read)
}

fn with_cookie(request: &Parts, token: Option<&str>, next: &str) -> Response {
    ([(SET_COOKIE, Cookie::of(request).set(token))], Redirect::to(next)).into_response()
}

fn page(wanted: &Wanted, error: Option<&Error>) -> Response {
    let next = links::local(&wanted.next);
    Page::new("Sign in").render(html! {
        form #sign-in.card method="post" action=(links::with("/sign-in", &[("next", Some(next))])) data-next=(next) {
            h1 { "Sign in" }
            p.lede { "This ledger records who answers, so it needs your token." }
            .field {
                label for="token" { "Token" }
                input #token type="password" name="token" required autofocus autocomplete="current-password"
                    aria-invalid=[error.map(|_| "true")] aria-describedby="token-fault";
                p #token-fault.fault role="alert" { @if let Some(error) = error { (sentence(&error.message)) } }
            }
            button.primary { "Sign in" }
            p.hint { "An operator makes one with " code { "interlog token create --role responder" } "." }
        }
    })
}
