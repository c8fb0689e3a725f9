//! An admin's page of tokens.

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
use crate::widgets::time;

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
    page(&viewer, html! {}, &Posted::default()).await
}

pub async fn change(viewer: Viewer, Form(posted): Form<Posted>) -> Reply {
    let (status, notice, draft) = match carry_out(&viewer, &posted).await {
        Ok(notice) => (StatusCode::OK, notice, None),
        Err(error) => {
            let notice = html! { p.notice.warning role="alert" { (prose(&sentence(&error.message))) } };
            (status(&error), notice, (posted.step == Step::Create).then_some(posted))
        }
    };
    Ok((status, page(&viewer, notice, &draft.unwrap_or_default()).await?).into_response())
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
            secret(&tokens.create(caller, request).await?.token, name.trim(), "")
        }
        Step::Rotate => {
            let rotated = tokens.rotate(caller, RotateTokenRequest { name, ..Default::default() }).await?;
            secret(&rotated.token, &posted.name, " The old secret works for another hour.")
        }
        Step::Revoke => {
            tokens
                .revoke(caller, RevokeTokenRequest { name, withdraw: posted.withdraw, ..Default::default() })
                .await?;
            html! { p.notice role="status" { b { (exact(&posted.name)) } " is revoked." } }
        }
    })
}

fn secret(token: &str, name: &str, more: &str) -> Markup {
    html! {
        .notice role="status" {
            p { "This is the secret of " b { (exact(name)) } ". Copy it now, since it is not shown again." (more) }
            pre #secret.code.secret { (token) }
        }
    }
}

async fn page(viewer: &Viewer, notice: Markup, draft: &Posted) -> Reply {
    let tokens = viewer.engine.access().tokens().list(&viewer.caller).await?.tokens;
    let (active, ended): (Vec<_>, Vec<_>) =
        tokens.iter().rev().partition(|it| it.state == TokenState::Active);
    Ok(Page::new("Tokens").within(ADMIN, &viewer.caller).render(html! {
        .heading { h1 { "Tokens" } a href=(links::to("/audit")) { "Audit log" } }
        @if viewer.caller.credential == Credential::None && tokens.is_empty() {
            p.notice.warning { "This ledger is open. Its first token closes it, so make that one an admin’s." }
        }
        (notice)
        section.figures { (creation(draft)) }
        section.figures {
            header { h2 { "Active" } }
            @if active.is_empty() { p.hint { "None." } }
            ol.rules aria-label="Active tokens" { @for token in active { (card(token)) } }
        }
        @if !ended.is_empty() {
            section.figures { details.more {
                summary { (counted(ended.len() as u64, "token")) " revoked or expired" }
                ol.rules { @for token in ended { (card(token)) } }
            } }
        }
    }))
}

fn creation(draft: &Posted) -> Markup {
    html! {
        details.more open[!draft.name.is_empty()] {
            summary { "Make a token" }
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
                    label for="prefix" { "Only sessions whose name starts with" }
                    input #prefix type="text" name="prefix" value=(draft.prefix) autocomplete="off" autocapitalize="none";
                }
                (checkbox("own_sessions", draft.own_sessions, "Only sessions that it creates (best for an agent)"))
                .field {
                    label for="days" { "Expires" }
                    select #days name="days" { @for (days, text) in LIVES { option value=(days) selected[days == draft.days] { (text) } } }
                }
                p { button.primary { "Make the token" } }
            }
        }
    }
}

fn card(token: &TokenInfo) -> Markup {
    html! {
        li.card {
            header { h2 { (exact(&token.name)) } span.badge { (token.role) } }
            p.facts {
                @if token.own_sessions { span { "its own sessions" } }
                @if !token.session_prefix.is_empty() { span { "sessions under " code { (exact(&token.session_prefix)) } } }
                span { "made " (time::ago(token.created_at)) }
                @match (token.state, token.revoked_at.or(token.expires_at)) {
                    (TokenState::Active, Some(end)) => span { "expires " (time::clock(end)) },
                    (state, Some(end)) => span { (state) " " (time::ago(end)) },
                    (_, None) => span { "never expires" },
                }
            }
            @if token.state == TokenState::Active {
                details.more {
                    summary { "Rotate or revoke" }
                    form.stack method="post" action=(links::to("/tokens")) {
                        input type="hidden" name="name" value=(token.name);
                        p { button name="step" value="rotate" { "Make a new secret" } }
                        (checkbox("withdraw", false, "On revoking, withdraw what it has left waiting"))
                        p { button name="step" value="revoke" { "Revoke now" } }
                    }
                }
            }
        }
    }
}

fn checkbox(name: &str, is_checked: bool, text: &str) -> Markup {
    html! { label.check { input type="checkbox" name=(name) value="true" checked[is_checked]; (text) } }
}
