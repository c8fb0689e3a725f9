//! The list of sessions.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use interlog_core::analysis::family_tree;
use interlog_core::model::{
    ListSessionsRequest, ListSessionsResponse, Reason, Result, SessionInfo, SessionOrder,
};
use maud::{Markup, html};

use super::search::Search;
use crate::layout::{Page, SESSIONS};
use crate::links;
use crate::params::Params;
use crate::problem::Reply;
use crate::text::{counted, exact, prose, sentence};
use crate::viewer::Viewer;
use crate::widgets::time::ago;
use crate::widgets::{damage_notice, session_state};

const PAGE: usize = 50;

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    let search = Search(params);
    let (status, results) = match find(&viewer, &search).await {
        Ok(listed) => (StatusCode::OK, results(&search, &listed)),
        // The form stays, so that the person can mend what they typed.
        Err(error) if error.reason == Reason::InvalidRequest => (
            StatusCode::BAD_REQUEST,
            html! { p #problem.notice.warning role="alert" { (prose(&sentence(&error.message))) } },
        ),
        Err(error) => return Err(error.into()),
    };
    let content = html! { .heading { h1 { "Sessions" } } (search.form()) (results) };
    Ok((status, Page::new("Sessions").within(SESSIONS, &viewer.caller).render(content)).into_response())
}

async fn find(viewer: &Viewer, search: &Search) -> Result<ListSessionsResponse> {
    let (order, limit) = (Some(SessionOrder::Newest), viewer.limit(PAGE));
    viewer
        .engine
        .list_sessions(&viewer.caller, ListSessionsRequest { order, limit, ..search.request()? })
        .await
}

fn results(search: &Search, listed: &ListSessionsResponse) -> Markup {
    html! {
        (damage_notice(&listed.damaged_sessions))
        @if listed.sessions.is_empty() && search.has_conditions() {
            .empty {
                h2 { @if listed.next_page_token.is_some() { "No match so far" } @else { "No session matches" } }
            }
        } @else if listed.sessions.is_empty() {
            .empty {
                h2 { "No sessions yet" }
                p { "A session begins with the first event that an agent appends to it." }
            }
        } @else {
            ol.sessions { @for (depth, info) in &under_their_parents(&listed.sessions) { (row(*depth, info)) } }
        }
        nav.pager aria-label="Pages" {
            @if search.0.get("page").is_some() { a.button href=(search.link(None)) { "Back to the newest" } }
            @if let Some(page) = &listed.next_page_token { a.button href=(search.link(Some(page))) { "Older sessions" } }
        }
    }
}

/// Each with its depth. A subagent whose parent is not on the page stands by itself.
fn under_their_parents(sessions: &[SessionInfo]) -> Vec<(usize, SessionInfo)> {
    let is_listed = |name: &String| sessions.iter().any(|info| info.session == *name);
    let (children, tops): (Vec<_>, Vec<_>) =
        sessions.iter().partition(|info| info.parent.as_ref().is_some_and(is_listed));
    let mut rows: Vec<(usize, SessionInfo)> = Vec::new();
    for top in tops.into_iter().chain(children) {
        let is_placed = |info: &SessionInfo| rows.iter().any(|(_, placed)| placed.session == info.session);
        if !is_placed(top) {
            let others = sessions.iter().filter(|info| !is_placed(info) && info.session != top.session);
            let family = family_tree(&top.session, others.cloned().collect());
            rows.extend([(0, top.clone())].into_iter().chain(family));
        }
    }
    rows
}

fn row(depth: usize, info: &SessionInfo) -> Markup {
    html! {
        li data-depth=(depth.min(3)) {
            a href=(links::session(&info.session)) {
                strong { @if let Some(title) = &info.title { (prose(title)) } @else { (exact(&info.session)) } }
                (session_state(info))
                span.facts {
                    @if info.title.is_some() { span { (exact(&info.session)) } }
                    @if let Some(parent) = &info.parent { span { "subagent of " (exact(parent)) } }
                    @if let Some(import) = &info.imported { span { b { "imported by " (exact(&import.by)) } } }
                    @for (label, value) in &info.labels { span { (exact(label)) ": " (exact(value)) } }
                    span { (counted(info.turn, "turn")) }
                    span { (counted(info.last_seq, "event")) }
                    span { (ago(info.updated_at)) }
                }
            }
        }
    }
}
