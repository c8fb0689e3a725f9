//! Calls and questions across sessions, newest first.

use axum::response::IntoResponse;
use interlog_core::model::{ListPartsRequest, ListPartsResponse, Part, PartKind, PartState, Result};
use maud::{Markup, html};

use super::search::or_problem;
use crate::layout::{PARTS, Page};
use crate::links;
use crate::params::Params;
use crate::problem::Reply;
use crate::text::{exact, prose};
use crate::viewer::Viewer;
use crate::widgets::{damage_notice, form, standing, time, usage, words};

const PAGE: usize = 50;

/// The parameters with a control in the form's fold, and the others.
const FOLDED: [&str; 7] = ["agent", "actor", "rule", "labels", "prefix", "since", "until"];
const PLAIN: [&str; 5] = ["tool", "decided_by", "action", "state", "kind"];

pub async fn show(viewer: Viewer, params: Params) -> Reply {
    let params = params.aliased("action", &words::ACTION_ALIASES).aliased("kind", &words::KIND_ALIASES);
    let (status, results) = or_problem(find(&viewer, &params).await.map(|listed| results(&params, &listed)))?;
    let content = html! { .heading { h1 { "Calls and questions" } } (filters(&params)) (results) };
    Ok((status, Page::new("Calls and questions").within(PARTS, &viewer.caller).render(content))
        .into_response())
}

/// The parameters are those of the API, but for `prefix` and `page`.
async fn find(viewer: &Viewer, params: &Params) -> Result<ListPartsResponse> {
    let request = ListPartsRequest {
        session_prefix: params.text("prefix").unwrap_or_default(),
        tool: params.text("tool"),
        state: params.read("state", |name| words::state_named(name).ok_or("no state is called that"))?,
        kind: params.choice("kind")?,
        actor: params.text("actor"),
        agent: params.text("agent"),
        decided_by: params.text("decided_by"),
        action: params.choice("action")?,
        rule: params.text("rule"),
        labels: params.list("labels"),
        since: params.time("since")?,
        until: params.time("until")?,
        limit: viewer.limit(PAGE),
        page_token: params.text("page"),
        ..Default::default()
    };
    viewer.engine.list_parts(&viewer.caller, request).await
}

fn has_conditions(params: &Params) -> bool {
    params.has_any(&PLAIN) || params.has_any(&FOLDED)
}

fn filters(params: &Params) -> Markup {
    let state = params.get("state").and_then(words::state_named).map(PartState::as_str);
    let states = PartState::ALL.iter().map(|&state| (state.as_str(), words::state(state)));
    let kinds =
        words::KINDS.map(|(kind, name)| (kind.as_str(), if kind == PartKind::Tool { "Call" } else { name }));
    html! {
        form #part-filters.filters role="search" action=(links::to("/parts")) {
            (form::search(params, "tool", "Tool"))
            input type="search" name="decided_by" value=[params.get("decided_by")] placeholder="Decided by" aria-label="Decided by" autocapitalize="off";
            (form::select("action", "Decision", params.get("action"), words::ACTIONS))
            (form::select("state", "State", state, [("", "Any state")].into_iter().chain(states)))
            (form::select("kind", "Kind", params.get("kind"), [("", "Any kind")].into_iter().chain(kinds)))
            button { "Search" }
            @if has_conditions(params) { a.clear href=(links::to("/parts")) { "Clear" } }
            details.more open[params.has_any(&FOLDED)] {
                summary { "Filters" }
                .fields {
                    (form::text(params, "agent", "Agent", ""))
                    (form::text(params, "actor", "Opened by the token", ""))
                    (form::text(params, "rule", "Rule", ""))
                    (form::text(params, "labels", "Label", "team: red"))
                    (form::text(params, "prefix", "Session starts with", ""))
                    (form::range(params))
                }
            }
        }
    }
}

fn results(params: &Params, listed: &ListPartsResponse) -> Markup {
    let at = |page: Option<&String>| params.with("page", page).on(&links::to("/parts"));
    html! {
        (damage_notice(&listed.damaged_sessions))
        @if !listed.parts.is_empty() {
            ol #parts.sessions { @for part in &listed.parts { (row(part)) } }
        } @else if has_conditions(params) {
            .empty { h2 { @if listed.next_page_token.is_some() { "No match so far" } @else { "No call or question matches" } } }
        } @else {
            .empty { h2 { "No calls or questions yet" } p { "They show up here as agents record them." } }
        }
        nav.pager aria-label="Pages" {
            @if params.get("page").is_some() { a.button href=(at(None)) { "Back to the newest" } }
            @if let Some(page) = &listed.next_page_token { a.button href=(at(Some(page))) { "Older" } }
        }
    }
}

fn row(part: &Part) -> Markup {
    let subject = words::subject(part);
    html! {
        li {
            a href=(links::in_session(&part.session, part.part)) {
                b.subject { @if part.message.is_some() { bdi { (prose(&subject)) } } @else { code { (exact(&subject)) } } }
                span.hint { (time::ago(part.opened_at)) }
                @if let Some(args) = words::arguments(part) { span.gist { (prose(&args)) } }
                span.facts {
                    (standing(part))
                    span { "in " (exact(&part.session)) }
                    span { "from " (exact(part.agent.as_ref().unwrap_or(&part.opened_by))) }
                    @if let Some(policy) = &part.policy { span { "rule " (exact(&policy.rule)) } }
                    (usage(&part.usage))
                    @if let Some(import) = &part.imported { span { b { "imported by " (exact(&import.by)) } } }
                }
            }
        }
    }
}
