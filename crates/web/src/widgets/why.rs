//! What led to a request, and what in its session should give a person pause.

use std::collections::VecDeque;

use interlog_core::model::{Channel, Part, PartKind, PartState, Result, Time};
use maud::{Markup, html};

use super::{time, words};
use crate::reading::{Entry, What};
use crate::text::{exact, prose};
use crate::viewer::Viewer;
use crate::{links, markdown};

/// How many events before a request are looked at.
const REACH: u64 = 5_000;
const CALLS: usize = 3;

/// A call has just run if it is of the same turn, or ended no longer than this before the request.
const RECENT_MS: u64 = 60 * 60 * 1_000;

/// The most characters of the user's and of the agent's words. The session has them all.
const QUOTED: usize = 400;

#[derive(Default)]
pub struct Why {
    request: Option<String>,
    last_words: Option<String>,
    calls: VecDeque<Part>,
    /// The latest call of the same tool that has run, unless an earlier one had the same arguments.
    has_run: Option<Part>,
    unknown: Option<Part>,
    /// The first other call that waits with the same arguments.
    waiting: Option<Part>,
}

impl Why {
    pub async fn read(viewer: &Viewer, part: &Part, last_seq: u64) -> Result<Self> {
        let (mut why, after) = (Self::default(), part.part.saturating_sub(REACH));
        viewer.scan(&part.session, after, last_seq.max(part.part), |entry| why.see(part, entry)).await?;
        Ok(why)
    }

    fn see(&mut self, asked: &Part, entry: Entry) {
        let What::Part(part) = entry.what else { return };
        if part.part == asked.part {
            return self.request.clone_from(&entry.turn.text);
        }
        if part.kind == PartKind::Tool && asked.kind == PartKind::Tool && part.tool == asked.tool {
            self.see_twin(asked, &part);
        }
        match part.kind {
            _ if part.part > asked.part || part.turn != asked.turn => {}
            PartKind::Text if part.channel != Some(Channel::Reasoning) => self.last_words = part.text,
            PartKind::Tool => {
                self.calls.drain(..self.calls.len().saturating_sub(CALLS - 1));
                self.calls.push_back(*part);
            }
            _ => {}
        }
    }

    fn see_twin(&mut self, asked: &Part, twin: &Part) {
        use PartState::{Approved, Failed, Pending, Running, Succeeded, Unknown};
        let is_recent =
            twin.turn == asked.turn || asked.opened_at.millis_since(last_active(twin)) <= RECENT_MS;
        let says_more =
            is_repeat(asked, twin) || !self.has_run.as_ref().is_some_and(|it| is_repeat(asked, it));
        match twin.state {
            Some(Pending) if self.waiting.is_none() && is_repeat(asked, twin) => {
                self.waiting = Some(twin.clone())
            }
            Some(Unknown) => self.unknown = Some(twin.clone()),
            Some(Approved | Running | Succeeded | Failed) if is_recent && says_more => {
                self.has_run = Some(twin.clone())
            }
            _ => {}
        }
    }

    /// An identical call was asked before this one, and still waits.
    pub fn is_duplicate(&self, asked: &Part) -> bool {
        self.waiting.as_ref().is_some_and(|twin| twin.part < asked.part)
    }

    pub fn story(&self) -> Markup {
        html! {
            @if self.request.is_some() || self.last_words.is_some() || !self.calls.is_empty() {
                dl.why.story {
                    @if let Some(request) = &self.request { dt { "The user asked" } dd.prose dir="auto" { (prose(&start_of(request))) } }
                    @if !self.calls.is_empty() { dt { "Calls before it" } dd { @for call in &self.calls { (call_line(call)) } } }
                    @if let Some(words) = &self.last_words { dt { "The agent said" } dd.markdown { (markdown::render(&end_of(words))) } }
                }
            }
        }
    }

    pub fn warnings(&self, asked: &Part) -> Markup {
        let link =
            |call: &Part| html! { a href=(links::in_session(&call.session, call.part)) { "See that call" } };
        let tool = html! { code { (exact(asked.tool.as_deref().unwrap_or_default())) } };
        html! {
            @if let Some(call) = &self.unknown {
                p.why.notice.warning {
                    b { "Another call of " (tool) " in this session has an unknown outcome." }
                    " It may have run. Check that before you approve this one. " (link(call))
                }
            }
            @if let Some(call) = &self.waiting {
                p.why.notice.warning {
                    b { "An identical call of " (tool) " also waits in this session." }
                    " If you approve both, it may run twice. " (link(call))
                }
            }
            @if let Some(call) = &self.has_run {
                p.why.notice.warning {
                    b {
                        (tool)
                        @match call.state {
                            Some(PartState::Approved) => " is already approved in this session",
                            Some(PartState::Running) => " is already running in this session",
                            Some(PartState::Failed) => " has just run in this session, and failed",
                            _ => " has just run in this session",
                        }
                        @if is_repeat(asked, call) { ", with the same arguments" } "."
                    }
                    " That was " (time::ago(last_active(call))) ". " (link(call))
                }
            }
        }
    }
}

fn last_active(call: &Part) -> Time {
    call.ended_at.or(call.claimed_at).or(call.approved_at).unwrap_or(call.opened_at)
}

fn is_repeat(asked: &Part, earlier: &Part) -> bool {
    asked.current_args().is_some()
        && asked.current_args() == earlier.approved_args.as_ref().or(earlier.current_args())
}

fn call_line(call: &Part) -> Markup {
    let (word, tone) = words::outcome(call);
    html! {
        a.call href=(links::in_session(&call.session, call.part)) {
            code { (exact(&words::subject(call))) }
            span.gist { (prose(&words::arguments(call).unwrap_or_default())) }
            span class={ "outcome " (tone) } { (word) }
        }
    }
}

fn start_of(text: &str) -> String {
    text.char_indices()
        .nth(QUOTED)
        .and_then(|(end, _)| text.get(..end))
        .map_or(text.to_owned(), |start| format!("{start}…"))
}

/// From the start of a paragraph where one is near, so that the Markdown holds together.
fn end_of(text: &str) -> String {
    let text = text.trim_end();
    let Some(end) = text.char_indices().nth_back(QUOTED).and_then(|(start, _)| text.get(start..)) else {
        return text.to_owned();
    };
    end.split_once("\n\n").map_or(format!("…{end}"), |(_, paragraphs)| format!("…\n\n{paragraphs}"))
}
