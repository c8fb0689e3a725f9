//! What stands beside a session: the outline of its turns, and its subagents.

use interlog_core::analysis::family_tree;
use interlog_core::model::{ListPendingRequest, ListSessionsRequest, Part, Result, SessionInfo};
use maud::{Markup, html};

use super::address::Address;
use super::window::{TurnLine, Window};
use crate::links;
use crate::piece::Sieve;
use crate::text::{counted, exact, gist, prose};
use crate::viewer::Viewer;
use crate::widgets::{session_state, words};

/// The most turns in the outline, which are those around the page.
const TURNS: usize = 300;
const SUBAGENTS: usize = 50;
const REQUESTS: usize = 3;

pub fn turns(sieve: &mut Sieve, address: &Address, window: &Window) -> Markup {
    let first = window.items.front().map_or(0, |first| first.place.turn);
    let start = window.turns.partition_point(|line| line.turn < first).saturating_sub(TURNS / 3);
    let start = start.min(window.turns.len().saturating_sub(TURNS));
    html! {
        ol #turns data-list="ordered" {
            @for line in window.turns.iter().skip(start).take(TURNS) { (sieve.piece(turn(address, line))) }
        }
    }
}

fn turn(address: &Address, line: &TurnLine) -> Markup {
    html! {
        li id={ "outline-" (line.turn) } {
            a href={ (address.with("turn", Some(line.turn))) "#turn-" (line.turn) } {
                span.subject {
                    @if line.turn == 0 { "Before the first turn" } @else { b { (line.turn) } " " bdi { (prose(&line.request)) } }
                }
                span.facts {
                    span { (counted(line.calls, "call")) }
                    @if line.failed > 0 { span.outcome.bad { (line.failed) " failed" } }
                    @if line.waiting > 0 { span.outcome.busy { (line.waiting) " waiting" } }
                }
            }
        }
    }
}

/// A session's subagents at any depth, and what waits in them.
pub struct Family {
    tree: Vec<(usize, SessionInfo)>,
    waiting: Vec<Part>,
    has_more: bool,
}

impl Family {
    pub async fn read(viewer: &Viewer, name: &str) -> Result<Self> {
        let request = ListSessionsRequest {
            root: Some(name.to_owned()),
            limit: viewer.limit(SUBAGENTS + 1),
            ..Default::default()
        };
        let listed = viewer.engine.list_sessions(&viewer.caller, request).await?;
        let (tree, has_more) = (family_tree(name, listed.sessions), listed.next_page_token.is_some());
        let mut waiting = Vec::new();
        for (_, info) in tree.iter().filter(|(_, info)| info.waiting > 0) {
            let (root, session_prefix) = (Some(info.session.clone()), info.session.clone());
            let request = ListPendingRequest {
                root,
                session_prefix,
                limit: viewer.limit(REQUESTS),
                ..Default::default()
            };
            let parts = viewer.engine.list_pending(&viewer.caller, request).await?.parts;
            waiting.extend(parts.into_iter().filter(|part| part.session == info.session));
        }
        Ok(Self { tree, waiting, has_more })
    }

    pub fn render(&self, name: &str) -> Markup {
        html! {
            section #subagents aria-label="Subagents" hidden[self.tree.is_empty() && !self.has_more] {
                h2 { a href=(links::with("/sessions", &[("parent", Some(name))])) { "Subagents" } }
                ol { @for (depth, info) in &self.tree { (self.member(*depth, info)) } }
                @if self.has_more { a.hint href=(links::with("/sessions", &[("root", Some(name))])) { "All of them" } }
            }
        }
    }

    fn member(&self, depth: usize, info: &SessionInfo) -> Markup {
        html! {
            li data-depth=(depth.min(3)) {
                a.member href=(links::session(&info.session)) {
                    span.subject { @if let Some(title) = &info.title { bdi { (prose(&gist(title))) } } @else { (exact(&info.session)) } }
                    (session_state(info))
                }
                @for part in self.waiting.iter().filter(|part| part.session == info.session) {
                    a.subject.waits href=(links::part(&part.session, part.part)) { bdi { (prose(&words::subject(part))) } }
                }
            }
        }
    }
}
