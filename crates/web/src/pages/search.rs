//! The search above the list of sessions: its address, its form, and what it asks of the ledger.

use axum::http::StatusCode;
use interlog_core::model::{ListSessionsRequest, PartState, Reason, Result, SessionState};
use maud::{Markup, html};

use crate::links;
use crate::params::Params;
use crate::text::{exact, prose, sentence};
use crate::widgets::{form, words};

/// The parameters with a control in the form's fold.
const FOLDED: [&str; 7] = ["text", "prefix", "labels", "tool", "parent", "since", "until"];

/// Those that only a link sets, such as one from the statistics.
const LINKED: [&str; 6] =
    ["root", "kind", "require_confirmation", "degradation", "feedback_on", "requested_tool"];

/// The longest text that the ledger searches for.
const PHRASE_CHARS: usize = 200;

/// The results, or what is wrong with the search. Its form stays, so that the person can mend what they typed.
pub fn or_problem(results: Result<Markup>) -> Result<(StatusCode, Markup)> {
    match results {
        Err(error) if error.reason == Reason::InvalidRequest => Ok((
            StatusCode::BAD_REQUEST,
            html! { p #problem.notice.warning role="alert" { (prose(&sentence(&error.message))) } },
        )),
        results => Ok((StatusCode::OK, results?)),
    }
}

/// The parameters are those of the API, but for `prefix` and `page`; `state` may be a session's.
pub struct Search(pub Params);

impl Search {
    pub fn request(&self) -> Result<ListSessionsRequest> {
        let params = &self.0;
        let session_state = self.session_state();
        let state = match session_state {
            Some(_) => None,
            None => params.read("state", |name| words::state_named(name).ok_or("no state is called that"))?,
        };
        Ok(ListSessionsRequest {
            session_prefix: params.text("prefix").unwrap_or_default(),
            page_token: params.text("page"),
            search: params.text("search"),
            text: params.text("text"),
            labels: params.list("labels"),
            parent: params.name("parent"),
            root: params.name("root"),
            session_state: session_state.or(params.choice("session_state")?),
            tool: params.text("tool"),
            state,
            kind: params.aliased("kind", &words::KIND_ALIASES).choice("kind")?,
            require_confirmation: params.flag("require_confirmation"),
            degradation: params.text("degradation"),
            // Feedback that names no tool is on the tool with no name.
            feedback_on: params.verbatim("feedback_on").next().map(str::to_owned),
            requested_tool: params.name("requested_tool"),
            since: params.time("since")?,
            until: params.time("until")?,
            ..Default::default()
        })
    }

    /// The box also finds text. That is a search of its own, which the first page shows below the other.
    pub fn for_text(&self) -> Option<Self> {
        let phrase = self
            .0
            .get("search")
            .filter(|it| !self.0.has_any(&["text", "page"]) && it.chars().count() <= PHRASE_CHARS)?;
        Some(Self(self.0.without("search").with("text", Some(phrase))))
    }

    fn session_state(&self) -> Option<SessionState> {
        self.0.choice("state").ok().flatten()
    }

    pub fn has_conditions(&self) -> bool {
        self.0.has_any(&["search", "state"])
            || self.0.has_any(&FOLDED)
            || self.0.only(&LINKED).pairs().next().is_some()
    }

    /// The same search at another page.
    pub fn link(&self, page: Option<&str>) -> String {
        self.0.with("page", page).on(&links::to("/sessions"))
    }

    pub fn form(&self) -> Markup {
        let (params, linked) = (&self.0, self.0.only(&LINKED));
        let session_state = self.session_state();
        let part_state = params.get("state").and_then(words::state_named).filter(|_| session_state.is_none());
        let of_session = [
            (SessionState::Open, "Open"),
            (SessionState::Waiting, "Waiting for a person"),
            (SessionState::Closed, "Closed"),
        ];
        html! {
            form.filters role="search" action=(links::to("/sessions")) {
                (form::search(params, "search", "Search text, names, titles and labels"))
                select name="state" aria-label="State" {
                    option value="" { "Any state" }
                    optgroup label="The session is" {
                        @for (state, name) in of_session { option value=(state) selected[session_state == Some(state)] { (name) } }
                    }
                    optgroup label="A call or question is" {
                        @for &state in PartState::ALL { option value=(state) selected[part_state == Some(state)] { (words::state(state)) } }
                    }
                }
                button { "Search" }
                @if self.has_conditions() { a.clear href=(links::to("/sessions")) { "Clear" } }
                details.more open[params.has_any(&FOLDED)] {
                    summary { "Filters" }
                    .fields {
                        (form::text(params, "text", "Has the text", "order 88213"))
                        (form::text(params, "prefix", "Name starts with", ""))
                        (form::text(params, "labels", "Label", "team: red"))
                        (form::text(params, "tool", "Tool", "refund"))
                        (form::text(params, "parent", "Subagents of", "A session’s name"))
                        (form::range(params))
                    }
                }
                (linked.hidden())
                p.facts { @for (name, value) in linked.pairs() { span { (name.replace('_', " ")) " " b { (exact(value)) } } } }
            }
        }
    }
}
