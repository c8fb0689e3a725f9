//! The list of sessions.

use axum::extract::Query;
use interlog_core::{ListSessionsRequest, SessionInfo, SessionOrder};
use maud::{Markup, html};
use serde::Deserialize;

use super::page_limit;
use crate::layout::{Page, SESSIONS};
use crate::links;
use crate::problem::Reply;
use crate::viewer::Viewer;
use crate::widgets::text::{counted, exact, prose};
use crate::widgets::time::ago;

const PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    prefix: String,
    page: Option<String>,
}

pub async fn show(viewer: Viewer, Query(search): Query<Search>) -> Reply {
    let request = ListSessionsRequest {
        session_prefix: search.prefix.clone(),
        order: Some(SessionOrder::Newest),
        limit: page_limit(&viewer, PAGE),
        page_token: search.page.clone(),
    };
    let listed = viewer.ledger.list_sessions(&viewer.caller, request).await?;
    let prefix = Some(search.prefix.as_str()).filter(|prefix| !prefix.is_empty());
    let link = |page| links::with("/sessions", &[("prefix", prefix), ("page", page)]);
    let content = html! {
        .heading {
            h1 { "Sessions" }
            form role="search" action="/sessions" {
                input type="search" name="prefix" value=[prefix] placeholder="Name starts with…" aria-label="Name starts with";
            }
        }
        @if listed.sessions.is_empty() {
            .empty {
                h2 { @if prefix.is_some() { "No session’s name starts with that" } @else { "No sessions yet" } }
                p { "A session begins with the first event that an agent appends to it." }
            }
        } @else {
            ol.sessions { @for info in &listed.sessions { (row(info)) } }
        }
        nav.pager aria-label="Pages" {
            @if search.page.is_some() { a.button href=(link(None)) { "Back to the newest" } }
            @if let Some(page) = &listed.next_page_token { a.button href=(link(Some(page))) { "Older sessions" } }
        }
    };
    Ok(Page::new("Sessions").within(SESSIONS, &viewer).render(content))
}

fn row(info: &SessionInfo) -> Markup {
    html! {
        li {
            a href=(links::session(&info.session)) {
                strong { @if let Some(title) = &info.title { (prose(title)) } @else { (exact(&info.session)) } }
                @if info.waiting > 0 {
                    span.badge.waiting { (info.waiting) " waiting" }
                } @else if info.closed {
                    span.badge { "Closed" }
                }
                span.facts {
                    @if info.title.is_some() { span { (exact(&info.session)) } }
                    @if let Some(parent) = &info.parent { span { "subagent of " (exact(parent)) } }
                    span { (counted(info.turn, "turn")) }
                    span { (counted(info.last_seq, "event")) }
                    span { (ago(info.updated_at)) }
                }
            }
        }
    }
}
