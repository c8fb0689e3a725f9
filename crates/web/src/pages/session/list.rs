//! The items of a page, and the ways to the pages around it.

use interlog_core::model::{Data, Event, Turn};
use maud::{Markup, html};

use super::head::rating;
use super::{Session, timeline};
use crate::links;
use crate::piece::Sieve;
use crate::reading::{Entry, What};
use crate::text::{counted, exact, prose};
use crate::viewer::Viewer;
use crate::widgets::{Card, part_id, time, usage};

pub fn id(session: &str, entry: &Entry) -> String {
    match entry.what {
        What::Turn => format!("turn-{}", entry.place.turn),
        What::Part(_) | What::Meta(_) => part_id(session, entry.place.seq),
    }
}

pub fn items(sieve: &mut Sieve, session: &Session, viewer: &Viewer) -> Markup {
    let (window, filter) = (&session.window, &session.address.filter);
    let draw = |entry: &Entry| match &entry.what {
        What::Turn => turn(&entry.turn, false),
        What::Meta(event) => meta_event(event),
        What::Part(part) => {
            let card = Card::new(part, (&session.view).into(), viewer);
            if session.is_past() { card.in_the_past() } else { card }.render()
        }
    };
    let mut pieces = Vec::new();
    if !window.pinned().is_empty() && !filter.is_timeline {
        pieces.push(html! { li.item.turn #still-open { h2.facts { span { b { "From earlier, and still going on" } } } } });
        pieces.extend(window.pinned().iter().map(draw));
    }
    let entries = Vec::from_iter(&window.items);
    for of_turn in entries.chunk_by(|one, next| one.place.turn == next.place.turn) {
        // A page may begin in the middle of a turn, and a filter may leave out its start.
        let lacks_start =
            |first: &&&Entry| first.part().is_some() || first.place.turn > 0 && first.place.seq > 0;
        let is_continued = |first: &Entry| {
            !filter.is_set()
                && window.earlier > 0
                && Some(first.place) == window.items.front().map(|it| it.place)
        };
        pieces
            .extend(of_turn.first().filter(lacks_start).map(|first| turn(&first.turn, is_continued(first))));
        if filter.is_timeline {
            pieces.extend(timeline::rows(session, of_turn));
        } else {
            pieces.extend(of_turn.iter().copied().map(draw));
        }
    }
    html! {
        ol #items.conversation[!filter.is_timeline].timeline[filter.is_timeline] aria-label="History" data-list="ordered"
            data-past[session.is_past()] data-latest[window.later == 0] data-target=[session.target()]
            data-first=[window.items.front().map(|first| first.place.to_string())] {
            @for piece in pieces { (sieve.piece(piece)) }
        }
    }
}

pub fn earlier(session: &Session) -> Markup {
    let window = &session.window;
    html! {
        nav #earlier.pager aria-label="Earlier" {
            @if window.earlier > 0 {
                a.button.quiet href=(session.address.with("from", Some("0-0"))) { "The start" }
                a.button href=(session.address.with("before", window.items.front().map(|first| first.place))) {
                    "Earlier: " (counted(window.earlier, "item"))
                }
            }
        }
    }
}

pub fn later(session: &Session) -> Markup {
    let window = &session.window;
    html! {
        nav #later.pager aria-label="Later" {
            @if let Some(next) = window.next {
                a.button href=(session.address.with("from", Some(next))) { "Later: " (counted(window.later, "item")) }
                a.button.quiet href=(session.address.with("from", None::<&str>)) { "The end" }
            } @else if window.items.is_empty() && (session.address.filter.is_set() || session.address.filter.is_timeline) {
                p.lede { "Nothing in this session matches." }
            }
        }
    }
}

fn turn(turn: &Turn, is_continued: bool) -> Markup {
    html! {
        li.item.turn id={ "turn-" (turn.turn) } data-continued[is_continued] {
            h2.facts {
                span { b { @if turn.turn == 0 { "Before the first turn" } @else { "Turn " (turn.turn) } @if is_continued { ", continued" } } }
                @if let Some(start) = turn.started_at {
                    span { (time::clock(start)) }
                    @if let Some(end) = turn.ended_at { span { "took " (time::duration(end.millis_since(start))) } }
                }
                @if let Some(reason) = &turn.end_reason { span { "ended: " bdi { (prose(reason)) } } }
                (usage(&turn.usage))
            }
            @if let Some(text) = &turn.text { p.request.prose dir="auto" { (prose(text)) } }
        }
    }
}

/// Feedback, or a request for a tool.
fn meta_event(event: &Event) -> Markup {
    let byline = html! { span { "from " (exact(event.voter().name)) } span { (time::clock(event.time)) } };
    html! {
        li.item.aside id=(part_id(&event.session, event.seq)) tabindex="-1" {
            @match &event.data {
                Data::Feedback(feedback) => {
                    p.facts {
                        span { b { "Feedback: " (rating(feedback.rating)) } }
                        @if let Some(tool) = &feedback.tool { span { code { (exact(tool)) } } }
                        @if let Some(part) = feedback.part { span { a href=(links::part(&event.session, part)) { "Part " (part) } } }
                        (byline)
                    }
                    @if let Some(note) = &feedback.note { p.prose dir="auto" { (prose(note)) } }
                }
                Data::ToolRequested(wish) => {
                    p.facts { span { b { "Missing tool" } } span { code { (exact(&wish.name)) } } (byline) }
                    p.prose dir="auto" { (prose(&wish.description)) }
                    @if let Some(example) = &wish.example_call { p.code { (prose(example)) } }
                }
                _ => {}
            }
        }
    }
}
