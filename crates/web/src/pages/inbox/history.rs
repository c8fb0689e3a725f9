//! What people have decided, newest first.

use interlog_core::model::{Action, Decision, ListDecisionsRequest, PartKind};
use maud::{Markup, html};

use super::tabs;
use crate::layout::{INBOX, Page};
use crate::links;
use crate::params::Params;
use crate::problem::Reply;
use crate::text::{exact, gist, prose};
use crate::viewer::Viewer;
use crate::widgets::{damage_notice, form, time, words};

const PAGE: usize = 50;
const FOLDED: [&str; 6] = ["person", "tool", "labels", "prefix", "since", "until"];

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    let params = params.aliased("action", &words::ACTION_ALIASES);
    let request = ListDecisionsRequest {
        session_prefix: params.text("prefix").unwrap_or_default(),
        person: params.text("person"),
        mine: params.flag("mine"),
        action: params.choice("action")?,
        tool: params.text("tool"),
        labels: params.list("labels"),
        since: params.time("since")?,
        until: params.time("until")?,
        limit: viewer.limit(PAGE),
        page_token: params.text("page"),
        ..Default::default()
    };
    let listed = viewer.engine.list_decisions(&viewer.caller, request).await?;
    let here = links::to("/inbox/history");
    let content = html! {
        .heading { h1 { "History" } (tabs(true)) }
        form.filters role="search" action=(here) {
            (form::select("action", "Decision", params.get("action"), words::ACTIONS))
            (form::checkbox(&params, "mine", "Only mine"))
            details.more open[params.has_any(&FOLDED)] {
                summary { "Filters" }
                .fields {
                    (form::text(&params, "person", "Person", ""))
                    (form::text(&params, "tool", "Tool", "refund"))
                    (form::text(&params, "labels", "Label", "team: red"))
                    (form::text(&params, "prefix", "Session starts with", ""))
                    (form::range(&params))
                    button { "Filter" }
                }
            }
        }
        (damage_notice(&listed.damaged_sessions))
        @if listed.decisions.is_empty() {
            .empty { h2 { @if listed.next_page_token.is_some() { "No decision so far" } @else { "No decisions" } } }
        } @else {
            ol #decisions.sessions { @for decision in &listed.decisions { (row(decision)) } }
        }
        nav.pager aria-label="Pages" {
            @if params.get("page").is_some() { a.button href=(params.without("page").on(&here)) { "Back to the newest" } }
            @if let Some(page) = &listed.next_page_token { a.button href=(params.with("page", Some(page)).on(&here)) { "Older decisions" } }
        }
    };
    Ok(Page::new("History").within(INBOX, &viewer.caller).render(content))
}

fn row(decision: &Decision) -> Markup {
    let part = &decision.part;
    let (verb, tone) = match (decision.action, part.kind == PartKind::Tool && !part.client) {
        (Action::Accept, true) if decision.edited => ("approved with changes", "good"),
        (Action::Accept, true) => ("approved", "good"),
        (Action::Accept, false) => ("answered", "good"),
        (Action::Decline, true) => ("rejected", "bad"),
        (Action::Decline, false) => ("declined", "plain"),
        _ => ("dismissed", "plain"),
    };
    let subject = words::subject(part);
    html! {
        li {
            a href=(links::part(&part.session, part.part)) {
                span {
                    b { (exact(&decision.person)) } " " span class={ "outcome " (tone) } { (verb) } " "
                    @if part.message.is_some() { bdi { (prose(&subject)) } } @else { code { (exact(&subject)) } }
                }
                span.hint { (time::clock(decision.time)) }
                @if let Some(args) = words::arguments(part) { span.gist { (prose(&args)) } }
                @if let Some(message) = &decision.message { span.reason { "“" bdi { (prose(&gist(message))) } "”" } }
                span.facts {
                    span { bdi { (prose(&gist(decision.title.as_ref().unwrap_or(&part.session)))) } }
                    @if let Some(via) = &decision.via { span { "through " (exact(via)) } }
                    @if let Some(import) = &part.imported { span { b { "imported by " (exact(&import.by)) } } }
                    @if part.kind == PartKind::Tool && decision.action == Action::Accept { span { "now: " (words::outcome(part).0) } }
                }
            }
        }
    }
}
