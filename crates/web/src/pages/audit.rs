//! An admin's page of who has changed what.

use axum::extract::Query;
use interlog_core::model::{AuditAction, AuditRecord, ListAuditRequest};
use maud::{Markup, html};
use serde::Deserialize;

use crate::layout::{ADMIN, Page};
use crate::links;
use crate::problem::Reply;
use crate::text::{exact, prose};
use crate::viewer::Viewer;
use crate::widgets::time;

const PAGE: usize = 100;

#[derive(Deserialize)]
pub struct Place {
    before: Option<u64>,
}

pub async fn show(viewer: Viewer, Query(Place { before }): Query<Place>) -> Reply {
    let request = ListAuditRequest { before, limit: viewer.limit(PAGE), ..Default::default() };
    let listed = viewer.engine.access().list_audit(&viewer.caller, request).await?;
    let older =
        listed.next_before.map(|number| links::with("/audit", &[("before", Some(&number.to_string()))]));
    Ok(Page::new("Audit log").within(ADMIN, &viewer.caller).render(html! {
        .heading { h1 { "Audit log" } a href=(links::to("/tokens")) { "Tokens" } }
        @if listed.records.is_empty() {
            .empty {
                h2 { "Nothing is recorded yet" }
                p { "Tokens, sign-ins, policies, erasures, backups, restores and imports are listed here." }
            }
        }
        ol.rows aria-label="Records" { @for record in &listed.records { (row(record)) } }
        nav.pager aria-label="Pages" {
            @if before.is_some() { a.button href=(links::to("/audit")) { "Back to the newest" } }
            @if let Some(older) = older { a.button href=(older) { "Older records" } }
        }
    }))
}

fn row(record: &AuditRecord) -> Markup {
    let subject = &record.subject;
    let (deed, link) = match record.action {
        AuditAction::TokenCreated => ("made the token", None),
        AuditAction::TokenRotated => ("rotated the token", None),
        AuditAction::TokenRevoked => ("revoked the token", None),
        AuditAction::SignedIn => ("signed in", None),
        AuditAction::PolicyApplied => {
            ("applied policy", Some(links::with("/policy", &[("version", Some(subject))])))
        }
        AuditAction::SessionErased => ("erased the session", None),
        AuditAction::SessionsExpired => ("erased sessions by retention", None),
        AuditAction::SessionImported => ("imported the session", Some(links::session(subject))),
        AuditAction::BackupTaken => ("took a backup", None),
        AuditAction::LedgerRestored => ("restored the ledger", None),
        AuditAction::Lost | AuditAction::Unrecognized => {
            return html! { li { p.notice.warning { "Record " (record.number) " cannot be read." } } };
        }
    };
    html! {
        li {
            p {
                b { (exact(&record.actor)) } " " (deed) " "
                @if let Some(link) = link { a href=(link) { (exact(subject)) } } @else { b { (exact(subject)) } }
            }
            p.facts {
                span { (time::clock(record.time)) }
                @if !record.detail.is_empty() { span { (detail(&record.detail)) } }
            }
        }
    }
}

/// A time at its end is shown in the reader's zone, as the record's own is.
fn detail(text: &str) -> Markup {
    match text.rsplit_once(' ').and_then(|(lead, last)| Some((lead, last.parse().ok()?))) {
        Some((lead, end)) => html! { bdi { (prose(lead)) } " " (time::clock(end)) },
        None => html! { bdi { (prose(text)) } },
    }
}
