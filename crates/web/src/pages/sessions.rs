//! The list of sessions.

use axum::http::Uri;
use interlog_core::model::{ListSessionsRequest, SessionInfo, SessionOrder};
use maud::{Markup, html};

use super::page_limit;
use super::search::Search;
use crate::layout::{Page, SESSIONS};
use crate::links;
use crate::problem::Reply;
use crate::text::{counted, exact, prose};
use crate::viewer::Viewer;
use crate::widgets::damage_notice;
use crate::widgets::time::ago;

const PAGE: usize = 50;

pub async fn show(viewer: Viewer, uri: Uri) -> Reply {
    let search = Search::of(&uri)?;
    let (order, limit) = (Some(SessionOrder::Newest), page_limit(&viewer, PAGE));
    let request = ListSessionsRequest { order, limit, ..search.request()? };
    let listed = viewer.engine.list_sessions(&viewer.caller, request).await?;
    let content = html! {
        .heading { h1 { "Sessions" } }
        (search.form())
        (damage_notice(&listed.damaged_sessions))
        @if listed.sessions.is_empty() && search.has_conditions() {
            .empty {
                h2 { @if listed.next_page_token.is_some() { "No match so far" } @else { "No session matches" } }
            }
        } @else if listed.sessions.is_empty() {
            .empty {
                h2 { @if search.get("prefix").is_some() { "No session’s name starts with that" } @else { "No sessions yet" } }
                p { "A session begins with the first event that an agent appends to it." }
            }
        } @else {
            ol.sessions { @for info in &listed.sessions { (row(info)) } }
        }
        nav.pager aria-label="Pages" {
            @if search.get("page").is_some() { a.button href=(search.link(None)) { "Back to the newest" } }
            @if let Some(page) = &listed.next_page_token { a.button href=(search.link(Some(page))) { "Older sessions" } }
        }
    };
    Ok(Page::new("Sessions").within(SESSIONS, &viewer.caller).render(content))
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
                    @if let Some(import) = &info.imported { span { b { "imported by " (exact(&import.by)) } } }
                    span { (counted(info.turn, "turn")) }
                    span { (counted(info.last_seq, "event")) }
                    span { (ago(info.updated_at)) }
                }
            }
        }
    }
}
