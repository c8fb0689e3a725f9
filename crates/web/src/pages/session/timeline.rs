//! A turn's calls and questions as bars: how long each waited for a person, and how long it ran.

use std::ops::Range;

use interlog_core::model::{Part, PartKind, PartState};
use maud::{Markup, html};

use super::Session;
use crate::reading::Entry;
use crate::text::{exact, prose};
use crate::widgets::{part_id, time, words};

/// In milliseconds since 1970.
struct Spans {
    wait: Option<Range<u64>>,
    run: Option<Range<u64>>,
}

/// The full width is the time from the first of these parts to the end of the last.
pub fn rows(session: &Session, entries: &[&Entry]) -> Vec<Markup> {
    let now = session.event.time.as_millis();
    let parts = Vec::from_iter(
        entries.iter().filter_map(|entry| entry.part()).map(|part| (part, Spans::of(part, now))),
    );
    let start = parts.iter().map(|(part, _)| part.opened_at.as_millis()).min().unwrap_or_default();
    let ends = parts.iter().flat_map(|(_, spans)| spans.wait.iter().chain(&spans.run)).map(|span| span.end);
    let whole = start..ends.max().unwrap_or(start);
    parts.iter().map(|(part, spans)| row(session, part, spans, &whole)).collect()
}

impl Spans {
    fn of(part: &Part, now: u64) -> Self {
        let opened = part.opened_at.as_millis();
        let waited = part.wait_ms.or(part.is_waiting().then(|| now.saturating_sub(opened)));
        let began = part.claimed_at.map_or(opened, |time| time.as_millis());
        let running = (part.state == Some(PartState::Running)).then(|| now.saturating_sub(began));
        let ran = part.duration_ms.or(running).filter(|_| part.kind == PartKind::Tool);
        let span = |start: u64, millis: u64| start..start.saturating_add(millis);
        Self { wait: waited.map(|millis| span(opened, millis)), run: ran.map(|millis| span(began, millis)) }
    }
}

fn row(session: &Session, part: &Part, spans: &Spans, whole: &Range<u64>) -> Markup {
    const THINNEST: f64 = 0.6;
    let share = |millis: u64| {
        (100.0 - THINNEST) * millis as f64 / whole.end.saturating_sub(whole.start).max(1) as f64
    };
    let bar = |span: &Range<u64>, tone: &str| {
        let (x, width) =
            (share(span.start.saturating_sub(whole.start)), share(span.end - span.start) + THINNEST);
        html! { rect class={ "tone-" (tone) } x=(format!("{x:.1}%")) width=(format!("{width:.1}%")) height="10" rx="2" {} }
    };
    let ((word, tone), subject) = (words::outcome(part), words::subject(part));
    html! {
        li.item.span id=(part_id(session.name, part.part)) data-part=(part.part) tabindex="-1" {
            a href=(session.address.unfiltered("part", part.part)) {
                span.subject { @if part.message.is_some() { bdi { (prose(&subject)) } } @else { code { (exact(&subject)) } } }
                span.facts {
                    span { b class={ "outcome " (tone) } { (word) } }
                    @if let Some(wait) = &spans.wait { span.deadline { "waited " (time::duration(wait.end - wait.start)) } }
                    @if let Some(run) = &spans.run { span { "ran " (time::duration(run.end - run.start)) } }
                }
                svg.track width="100%" height="10" aria-hidden="true" {
                    @if let Some(wait) = &spans.wait { (bar(wait, "warning")) }
                    @if let Some(run) = &spans.run { (bar(run, if words::is_failure(part) { "bad" } else { "accent" })) }
                }
            }
        }
    }
}
