//! The pieces of a session's page other than its parts. Each has an id, so that it can be replaced alone.

use interlog_core::model::{Data, Event, Rating, Settings, Turn};
use maud::{Markup, html};

use super::time;
use crate::answer::preamble;
use crate::links;
use crate::text::{exact, prose};

pub fn title(name: &str, settings: &Settings) -> Markup {
    html! { h1 #title { @if let Some(title) = &settings.title { (prose(title)) } @else { (exact(name)) } } }
}

pub fn state(name: &str, is_closed: bool, awaiting_human: bool, resume_due: bool) -> Markup {
    html! {
        p #state {
            @if is_closed {
                span.badge { "Closed" }
            } @else if awaiting_human {
                a.badge.waiting href=(links::inbox_under(name)) { "Waiting for a person" }
            } @else if resume_due {
                span.badge { "Waiting for the agent" }
            }
        }
    }
}

pub fn about(name: &str, settings: &Settings) -> Markup {
    html! {
        p #about.facts {
            @if settings.title.is_some() { span { code { (exact(name)) } } }
            @if let Some(parent) = &settings.parent {
                span { "subagent of " a href=(links::session(parent)) { (exact(parent)) } }
            }
            @if let Some(mode) = &settings.mode { span { (exact(mode)) " mode" } }
            @if settings.headless { span { "headless" } }
            @for (label, value) in &settings.labels { span { (exact(label)) ": " (exact(value)) } }
        }
    }
}

/// `past` is the event that the page is as of, unless the page is live.
pub fn slider(name: &str, past: Option<&Event>, last_seq: u64) -> Markup {
    html! {
        form #replay action=(links::session(name)) autocomplete="off" {
            button #play type="button" aria-label="Play" {}
            input #at type="range" name="at" min="1" max=(last_seq) value=(past.map_or(last_seq, |event| event.seq))
                aria-label="Replay to event" aria-describedby="moment";
            noscript { button { "Go" } }
            a #now href=(links::session(name)) { "Latest" }
            p #moment.facts {
                @if let Some(event) = past {
                    span { b { "Event " (event.seq) } " of " span #last { (last_seq) } }
                    span { code { (event.data.event_type()) } " by " (exact(event.voter().name)) }
                    span { (time::clock(event.time)) }
                } @else {
                    span { b { "Event " span #last { (last_seq) } } }
                }
            }
        }
    }
}

pub fn turn(turn: &Turn) -> Markup {
    html! {
        li.item.turn id={ "turn-" (turn.turn) } {
            h2.facts {
                span { b { @if turn.turn == 0 { "Before the first turn" } @else { "Turn " (turn.turn) } } }
                @if let Some(start) = turn.started_at {
                    span { (time::clock(start)) }
                    @if let Some(end) = turn.ended_at { span { "took " (time::duration(end.millis_since(start))) } }
                }
                @if let Some(reason) = &turn.end_reason { span { "ended: " bdi { (prose(reason)) } } }
            }
            @if let Some(text) = &turn.text { p.request.prose dir="auto" { (prose(text)) } }
        }
    }
}

/// Feedback, or a request for a tool.
pub fn meta_event(event: &Event) -> Markup {
    let byline = html! { span { "from " (exact(event.voter().name)) } span { (time::clock(event.time)) } };
    html! {
        li.item.aside id={ "event-" (event.seq) } {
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
                Data::SessionConfigured(_) | Data::TurnStarted(_) | Data::TurnEnded(_) | Data::Text(_)
                | Data::RenderHint(_) | Data::ToolStarted(_) | Data::ToolClaimed(_)
                | Data::ToolEnded(_) | Data::Elicitation(_) | Data::Answer(_)
                | Data::PartClosed(_) | Data::SessionClosed(_) | Data::ApprovalRevoked(_) | Data::ToolProgress(_) | Data::Unrecognized(_) => {}
            }
        }
    }
}

pub fn feedback_form(name: &str, is_offered: bool) -> Markup {
    html! {
        #feedback.item tabindex="-1" {
            @if is_offered {
                details.more {
                    summary { "Give feedback" }
                    form.actions.small method="post" action=(links::session(name)) autocomplete="off" data-draft={ "feedback " (name) } {
                        (preamble())
                        input type="text" name="note" placeholder="How did it go? (optional)" aria-label="Feedback note";
                        @for &given in Rating::ALL { button name="rating" value=(given) { (rating(given)) } }
                        .fault.faults role="alert" {}
                    }
                }
            }
        }
    }
}

const fn rating(rating: Rating) -> &'static str {
    match rating {
        Rating::Worked => "Worked",
        Rating::Partly => "Partly worked",
        Rating::Failed => "Failed",
    }
}
