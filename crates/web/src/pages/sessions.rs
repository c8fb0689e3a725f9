//! The list of sessions.

use axum::response::IntoResponse;
use interlog_core::analysis::family_tree;
use interlog_core::model::{
    Hit, ListSessionsRequest, ListSessionsResponse, Result, SessionInfo, SessionOrder,
};
use maud::{Markup, html};

use super::search::{Search, or_problem};
use crate::layout::{Page, SESSIONS};
use crate::links;
use crate::params::Params;
use crate::problem::Reply;
use crate::text::{counted, exact, prose};
use crate::viewer::Viewer;
use crate::widgets::time::ago;
use crate::widgets::{damage_notice, session_state};

const PAGE: usize = 50;

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    let search = Search(params);
    let (status, results) = or_problem(results(&viewer, &search).await)?;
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

async fn results(viewer: &Viewer, search: &Search) -> Result<Markup> {
    let listed = find(viewer, search).await?;
    let in_text = match search.for_text() {
        Some(search) => Some((find(viewer, &search).await?, search)),
        None => None,
    };
    let mut damaged = listed.damaged_sessions.clone();
    damaged.extend(in_text.iter().flat_map(|(found, _)| found.damaged_sessions.clone()));
    damaged.sort();
    damaged.dedup();
    let is_something = |it: &ListSessionsResponse| !it.sessions.is_empty() || it.next_page_token.is_some();
    Ok(html! {
        (damage_notice(&damaged))
        @if let Some((found, of_text)) = in_text.filter(|(found, _)| is_something(found)) {
            @if is_something(&listed) { h2.found { "In a name, a title or a label" } (list(search, &listed, "Pages")) }
            h2.found { "In the text" }
            (list(&of_text, &found, "Pages of text"))
        } @else {
            (list(search, &listed, "Pages"))
        }
    })
}

fn list(search: &Search, listed: &ListSessionsResponse, pager: &str) -> Markup {
    html! {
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
        nav.pager aria-label=(pager) {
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
    let link =
        info.hit.as_ref().map_or_else(|| links::session(&info.session), |hit| links::hit(&info.session, hit));
    html! {
        li data-depth=(depth.min(3)) {
            a href=(link) {
                strong { @if let Some(title) = &info.title { (prose(title)) } @else { (exact(&info.session)) } }
                (session_state(info))
                @if let Some(hit) = &info.hit { (excerpt(hit)) }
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

fn excerpt(hit: &Hit) -> Markup {
    html! {
        span.excerpt {
            span.hint { "In " (hit.place.in_words()) @if hit.turn > 0 { ", turn " (hit.turn) } }
            bdi { (prose(&hit.before)) mark.hit { (prose(&hit.text)) } (prose(&hit.after)) }
        }
    }
}
