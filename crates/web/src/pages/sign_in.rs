//! The page for signing in, by the identity provider or with a token, and signing out.

use std::time::Duration;

use axum::Form;
use axum::extract::{Query, State};
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use interlog_core::access::Credential;
use interlog_core::model::Error;
use interlog_engine::Engine;
use maud::{Markup, html};
use serde::Deserialize;

use super::provider;
use crate::cookies::Cookie;
use crate::layout::Page;
use crate::links;
use crate::problem::status;
use crate::text::{prose, sentence};
use crate::viewer::admit;

const TOKEN_KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Where someone was going.
#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub struct Typed {
    token: String,
}

impl Wanted {
    /// The inbox takes the place of an address elsewhere.
    fn address(&self) -> String {
        links::local(&self.next).unwrap_or_else(|| {
            tracing::warn!("{}", provider::FOREIGN_ADDRESS);
            links::to("/")
        })
    }
}

pub async fn show(State(engine): State<Engine>, Query(wanted): Query<Wanted>, request: Parts) -> Response {
    let token = Cookie::credential(&request).value;
    match admit(&engine, token.as_deref()).await {
        Ok(_) => Redirect::to(&wanted.address()).into_response(),
        Err(error) => page(&engine, &wanted.address(), token.map(|_| error).as_ref(), false),
    }
}

pub async fn enter(
    State(engine): State<Engine>,
    Query(wanted): Query<Wanted>,
    request: Parts,
    Form(typed): Form<Typed>,
) -> Response {
    let token = typed.token.trim();
    match admit(&engine, Some(token)).await {
        Ok(caller) => {
            if caller.credential != Credential::None {
                engine.access().note_sign_in(&caller).await;
            }
            let cookie = Cookie::credential(&request).set(token, TOKEN_KEPT);
            ([(SET_COOKIE, cookie)], Redirect::to(&wanted.address())).into_response()
        }
        Err(error) => (status(&error), page(&engine, &wanted.address(), Some(&error), true)).into_response(),
    }
}

pub async fn leave(request: Parts) -> Response {
    ([(SET_COOKIE, Cookie::credential(&request).forget())], Redirect::to(&links::to("/sign-in")))
        .into_response()
}

/// The page again, with why the last try failed.
pub fn refusal(engine: &Engine, next: &str, error: &Error) -> Response {
    (status(error), page(engine, next, Some(error), false)).into_response()
}

fn page(engine: &Engine, next: &str, error: Option<&Error>, was_typed: bool) -> Response {
    let action = links::with("/sign-in", &[("next", Some(next))]);
    let fault = html! { p #token-fault.fault role="alert" { @if let Some(error) = error { (prose(&sentence(&error.message))) } } };
    Page::new("Sign in").render(html! {
        form #sign-in.card method="post" action=(action) data-next=(next) {
            h1 { "Sign in" }
            @if engine.access().sign_in().is_some() {
                p.lede { "This ledger records who answers." }
                @if !was_typed { (fault) }
                a #provider.button.primary href=(provider::link(next, false)) { "Sign in with your company account" }
                p.hint { a href=(provider::link(next, true)) { "Use another account" } }
                details.more open[was_typed] {
                    summary { "Use a token instead" }
                    (token_field(was_typed, was_typed, if was_typed { fault } else { html! {} }))
                    button { "Sign in" }
                }
            } @else {
                p.lede { "This ledger records who answers, so it needs your token." }
                (token_field(true, error.is_some(), fault))
                button.primary { "Sign in" }
                p.hint { "An operator makes one with " code { "interlog token create --role responder" } "." }
            }
        }
    })
}

fn token_field(has_focus: bool, is_invalid: bool, fault: Markup) -> Markup {
    html! {
        .field {
            label for="token" { "Token" }
            input #token type="password" name="token" required autofocus[has_focus] autocomplete="current-password"
                aria-invalid=[is_invalid.then_some("true")] aria-describedby="token-fault";
            (fault)
        }
    }
}
