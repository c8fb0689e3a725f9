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
use crate::site::Site;
use crate::text::{prose, sentence};
use crate::viewer::admit;

const TOKEN_KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Where someone was going.
#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    pub next: String,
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
        Err(error) => page(&engine, &wanted.address(), token.map(|_| error).as_ref()),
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
        Err(error) => refusal(&engine, &wanted.address(), &error),
    }
}

pub async fn leave(request: Parts) -> Response {
    ([(SET_COOKIE, Cookie::credential(&request).forget())], Redirect::to(&links::to("/sign-in")))
        .into_response()
}

/// The page again, with why the last try failed.
pub fn refusal(engine: &Engine, next: &str, error: &Error) -> Response {
    (status(error), page(engine, next, Some(error))).into_response()
}

fn page(engine: &Engine, next: &str, error: Option<&Error>) -> Response {
    let action = links::with("/sign-in", &[("next", Some(next))]);
    let fault = html! { p #token-fault.fault role="alert" { @if let Some(error) = error { (prose(&sentence(&error.message))) } } };
    Page::new("Sign in").render(html! {
        form #sign-in.card method="post" action=(action) data-next=(next) {
            h1 { "Sign in" }
            @if engine.access().sign_in().is_some() {
                p.lede { "This ledger records who answers." }
                (fault)
                // At the public address, since that is where the browser will come back with its cookie.
                a #provider.button.primary href={ (Site::current().address(provider::BEGIN)) "?next=" (links::encode(next)) } {
                    "Sign in with your company account"
                }
                details.more { summary { "Use a token instead" } (token_field(false, false, html! {})) button { "Sign in" } }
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
