//! An admin's page of tokens.

use std::collections::BTreeMap;

use axum::Form;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use interlog_core::access::Credential;
use interlog_core::model::{
    CreateTokenRequest, Result, RevokeTokenRequest, Role, RotateTokenRequest, TokenInfo, TokenState,
};
use maud::{Markup, html};
use serde::Deserialize;

use crate::layout::{ADMIN, Page};
use crate::links;
use crate::problem::{Reply, status};
use crate::text::{counted, exact, prose, sentence};
use crate::viewer::Viewer;
use crate::widgets::{secret, time};

const DAY_MS: u64 = 24 * 60 * 60 * 1_000;
const LIVES: [(u64, &str); 5] =
    [(1, "In a day"), (30, "In 30 days"), (90, "In 90 days"), (365, "In a year"), (0, "Never")];

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    #[default]
    Create,
    Rotate,
    Revoke,
}

/// Any of the page's forms.
#[derive(Deserialize)]
#[serde(default)]
pub struct Posted {
    step: Step,
    name: String,
    role: Role,
    prefix: String,
    days: u64,
    own_sessions: bool,
    withdraw: bool,
}

impl Default for Posted {
    fn default() -> Self {
        let (name, prefix) = Default::default();
        Self {
            step: Step::Create,
            name,
            role: Role::Responder,
            prefix,
            days: 90,
            own_sessions: false,
            withdraw: false,
        }
    }
}

pub async fn show(viewer: Viewer) -> Reply {
    let role = if viewer.caller.credential == Credential::None { Role::Admin } else { Role::Responder };
    page(&viewer, None, &Posted { role, ..Posted::default() }).await
}

pub async fn change(viewer: Viewer, Form(posted): Form<Posted>) -> Reply {
    let (status, notice, draft) = match carry_out(&viewer, &posted).await {
        Ok(notice) => (StatusCode::OK, notice, None),
        Err(error) => {
            let notice = html! { p.notice.warning role="alert" { (prose(&sentence(&error.message))) } };
            (status(&error), notice, (posted.step == Step::Create).then_some(posted))
        }
    };
    Ok((status, page(&viewer, Some(notice), &draft.unwrap_or_default()).await?).into_response())
}

async fn carry_out(viewer: &Viewer, posted: &Posted) -> Result<Markup> {
    let (tokens, caller, name) = (viewer.engine.access().tokens(), &viewer.caller, posted.name.clone());
    Ok(match posted.step {
        Step::Create => {
            let request = CreateTokenRequest {
                session_prefix: Some(posted.prefix.trim().to_owned()),
                expires_in_ms: (posted.days > 0).then(|| posted.days.saturating_mul(DAY_MS)),
                own_sessions: posted.own_sessions,
                ..CreateTokenRequest::new(name.trim(), posted.role)
            };
            made(&tokens.create(caller, request).await?.token, name.trim(), "")
        }
        Step::Rotate => {
            let rotated = tokens.rotate(caller, RotateTokenRequest { name, ..Default::default() }).await?;
            made(&rotated.token, &posted.name, " The old secret works for another hour.")
        }
        Step::Revoke => {
            tokens
                .revoke(caller, RevokeTokenRequest { name, withdraw: posted.withdraw, ..Default::default() })
                .await?;
            html! { p.notice role="status" { b { (exact(&posted.name)) } " is revoked." } }
        }
    })
}

fn made(token: &str, name: &str, more: &str) -> Markup {
    html! {
        .card role="status" {
            p { "This is the secret of " b { (exact(name)) } ". Copy it now, since it is not shown again." (more) }
            (secret(token))
        }
    }
}

async fn page(viewer: &Viewer, notice: Option<Markup>, draft: &Posted) -> Reply {
    let tokens = viewer.engine.access().tokens().list(&viewer.caller).await?.tokens;
    // A name that was just rotated has several secrets, of which the newest comes last.
    let mut active = BTreeMap::<_, Vec<_>>::new();
    for token in tokens.iter().filter(|it| it.state == TokenState::Active) {
        active.entry(&token.name).or_default().push(token);
    }
    let ended = Vec::from_iter(tokens.iter().rev().filter(|it| it.state != TokenState::Active));
    let is_open = viewer.caller.credential == Credential::None && tokens.is_empty();
    Ok(Page::new("Tokens").within(ADMIN, &viewer.caller).render(html! {
        .heading { h1 { "Tokens" } a href=(links::to("/audit")) { "Audit log" } }
        @if is_open {
            p.lead.notice.warning { "This ledger is open. Its first token closes it, so make that one an admin’s." }
        }
        @if let Some(notice) = notice { .lead { (notice) } }
        (creation(draft))
        section.figures {
            header { h2 { "Active" } span.hint { (counted(active.len() as u64, "token")) } }
            ol.rows aria-label="Active tokens" {
                @for (token, older) in active.values().filter_map(|secrets| secrets.split_last()) { (row(token, older)) }
            }
        }
        @if !ended.is_empty() {
            section.figures { details.more {
                summary { (counted(ended.len() as u64, "token")) " revoked or expired" }
                ol.rows aria-label="Ended tokens" { @for token in ended { li.token { (facts(token, &[])) } } }
            } }
        }
    }))
}

fn creation(draft: &Posted) -> Markup {
    html! {
        details open[!draft.name.is_empty()] {
            summary.button { "Make a token" }
            form #new-token.card method="post" action=(links::to("/tokens")) {
                .field {
                    label for="name" { "Name" }
                    p.hint { "It is recorded on every event that the token sends." }
                    input #name type="text" name="name" value=(draft.name) required autocomplete="off" autocapitalize="none";
                }
                .field {
                    label for="role" { "Role" }
                    select #role name="role" { @for role in Role::OF_TOKENS { option selected[*role == draft.role] { (role) } } }
                }
                .field {
                    label for="prefix" { "Session prefix " span.optional { "optional" } }
                    p.hint { "It reaches only sessions whose name starts with this." }
                    input #prefix type="text" name="prefix" value=(draft.prefix) autocomplete="off" autocapitalize="none";
                }
                (checkbox("own_sessions", draft.own_sessions, "Only sessions that it creates (for an agent)"))
                .field {
                    label for="days" { "Expires" }
                    select #days name="days" { @for (days, text) in LIVES { option value=(days) selected[days == draft.days] { (text) } } }
                }
                p { button.primary { "Make the token" } }
            }
        }
    }
}

fn row(token: &TokenInfo, older: &[&TokenInfo]) -> Markup {
    html! {
        li { details {
            summary.token { (facts(token, older)) }
            form method="post" action=(links::to("/tokens")) {
                // Enter presses the first button. Outside a dialog, this one does nothing.
                button formmethod="dialog" hidden {}
                input type="hidden" name="name" value=(token.name);
                button name="step" value="rotate" { "Rotate" }
                p.hint { "It gets a new secret, and the old one works for another hour." }
                button.danger name="step" value="revoke" { "Revoke" }
                (checkbox("withdraw", false, "On revoking, also withdraw what it has left waiting"))
            }
        } }
    }
}

fn facts(token: &TokenInfo, older: &[&TokenInfo]) -> Markup {
    html! {
        b { (exact(&token.name)) }
        span.badge { (token.role) }
        span.facts {
            @if token.own_sessions { span { "its own sessions" } }
            @if !token.session_prefix.is_empty() { span { "sessions under " code { (exact(&token.session_prefix)) } } }
            span { "made " (time::ago(token.created_at)) }
            @match (token.state, token.revoked_at.or(token.expires_at)) {
                (TokenState::Active, Some(end)) => span { "expires " (time::clock(end)) },
                (state, Some(end)) => span { (state) " " (time::ago(end)) },
                (_, None) => span { "never expires" },
            }
            @if let Some(end) = older.iter().filter_map(|old| old.expires_at).max() {
                span { "its old secret works until " (time::clock(end)) }
            }
        }
    }
}

fn checkbox(name: &str, is_checked: bool, text: &str) -> Markup {
    html! { .field.check { label { input type="checkbox" name=(name) value="true" checked[is_checked]; (text) } } }
}
