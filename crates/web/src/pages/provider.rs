//! The way to the identity provider, and back.

use std::time::{Duration, SystemTime};

use axum::extract::{Query, State};
use axum::http::header::SET_COOKIE;
use axum::http::request::Parts;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use interlog_core::model::{Error, Reason, Result};
use interlog_engine::Engine;
use interlog_engine::access::{Attempt, SignIn};
use maud::html;
use serde::Deserialize;

use super::sign_in::refusal;
use crate::cookies::Cookie;
use crate::layout::Page;
use crate::links;
use crate::problem::Reply;
use crate::site::Site;
use crate::viewer::admit;

pub const BEGIN: &str = "/sign-in/provider";
pub const CALLBACK: &str = "/sign-in/callback";
pub const FOREIGN_ADDRESS: &str = "the address to return to after signing in is on another site";

/// How long someone may take at the provider.
const ATTEMPT_KEPT: Duration = Duration::from_secs(15 * 60);
const ERROR_CHARS: usize = 64;

/// What the provider sends a browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    state: String,
    code: Option<String>,
    error: Option<String>,
}

/// How to begin.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Start {
    next: String,
    /// Has the provider ask who this is, even if it remembers someone.
    anew: bool,
}

/// At the public address, since that is where the browser will come back with its cookie.
pub fn link(next: &str, anew: bool) -> String {
    let query = links::query(&[("next", Some(next)), ("anew", anew.then_some("true"))]);
    format!("{}?{query}", Site::current().address(BEGIN))
}

pub fn of(engine: &Engine) -> Result<&SignIn> {
    let none = || Error::new(Reason::NotFound, "this ledger has no identity provider; use a token");
    engine.access().sign_in().ok_or_else(none)
}

pub async fn begin(State(engine): State<Engine>, Query(start): Query<Start>, request: Parts) -> Reply {
    let (sign_in, attempt) = (of(&engine)?, Attempt::random());
    let foreign = || sign_in.refused(Error::new(Reason::InvalidRequest, FOREIGN_ADDRESS));
    let next = links::local(&start.next).ok_or_else(foreign)?;
    let cookie = Cookie::attempt(&attempt.state(), &request)
        .set(&format!("{} {next}", attempt.verifier()), ATTEMPT_KEPT);
    Ok(match sign_in.begin(&attempt).await {
        Ok(address) => {
            let address = if start.anew { format!("{address}&prompt=login") } else { address };
            ([(SET_COOKIE, cookie)], Redirect::to(&address)).into_response()
        }
        Err(error) => refusal(&engine, &next, &error),
    })
}

pub async fn finish(State(engine): State<Engine>, Query(outcome): Query<Outcome>, request: Parts) -> Reply {
    let (sign_in, cookie) = (of(&engine)?, Cookie::attempt(&outcome.state, &request));
    let kept = cookie.value.as_deref().and_then(|value| value.split_once(' '));
    let next = kept.and_then(|(_, next)| links::local(next)).unwrap_or_else(|| links::to("/"));
    let attempt = kept
        .map(|(verifier, _)| Attempt::resumed(verifier.to_owned()))
        .filter(|it| it.state() == outcome.state);
    let refuse = |cause: String| Err(sign_in.refused(Error::new(Reason::Unauthenticated, cause)));
    let signed_in = match (attempt, outcome.code, outcome.error) {
        (None, ..) => {
            refuse("this sign-in's `state` is not one that this browser began, or it took too long".into())
        }
        (Some(attempt), Some(code), None) => sign_in.finish(&code, &attempt).await,
        (_, _, error) => refuse(format!(
            "the identity provider let nobody in: {:.ERROR_CHARS$}",
            error.as_deref().unwrap_or("no code")
        )),
    };
    let admitted = async { admit(&engine, Some(&signed_in.clone()?.0)).await.and(signed_in) };
    let (credential, response) = match admitted.await {
        Ok((pass, end)) => {
            let time = Duration::from_millis(end.millis_since(SystemTime::now().into()));
            (Some(Cookie::credential(&request).set(&pass, time)), onward(&next))
        }
        Err(error) => (None, refusal(&engine, &next, &error)),
    };
    let cookies = credential.into_iter().chain([cookie.forget()]).map(|cookie| (SET_COOKIE, cookie));
    Ok((AppendHeaders(cookies), response).into_response())
}

/// After a redirect, the browser would still count as coming from the provider, and keep the strict cookie back.
fn onward(next: &str) -> Response {
    Page::new("Signed in").leading_to(next).render(html! {
        .empty { h1 { "You are signed in" } a.button href=(next) { "Go on" } }
    })
}
