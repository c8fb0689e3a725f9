//! What stands above a session's items. Each piece has an id, so that it can be replaced alone.

use interlog_core::model::{Event, Rating, Settings};
use maud::{Markup, html};

use super::address::Address;
use super::window::Window;
use crate::answer::preamble;
use crate::links;
use crate::text::{exact, grouped, prose};
use crate::widgets::time;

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
            @for (label, value) in &settings.labels {
                span { a href=(links::with("/sessions", &[("labels", Some(&format!("{label}={value}")))])) { (exact(label)) ": " (exact(value)) } }
            }
        }
    }
}

/// The script keeps it at the moment that is shown.
pub fn slider(name: &str, at: u64, last_seq: u64) -> Markup {
    html! {
        button #play type="button" aria-label="Play" {}
        input #at type="range" name="at" min="1" max=(last_seq) value=(at) aria-label="Replay to event" aria-describedby="moment";
        noscript { button { "Go" } }
        a #now href=(links::session(name)) { "Latest" }
    }
}

/// `past` is the event that the page is as of, unless the page is live.
pub fn moment(past: Option<&Event>, last_seq: u64) -> Markup {
    html! {
        p #moment.facts data-at=(past.map_or(last_seq, |event| event.seq)) data-last=(last_seq) {
            @if let Some(event) = past {
                span { b { "Event " (event.seq) } " of " (last_seq) }
                span { code { (event.data.event_type()) } " by " (exact(event.voter().name)) }
                span { (time::clock(event.time)) }
            } @else {
                span { b { "Event " (last_seq) } }
            }
        }
    }
}

/// With the script, each leads to the next such part, and without it to a list of them.
pub fn counts(address: &Address, window: &Window) -> Markup {
    let count = |id: &str, parts: &[u64]| {
        html! {
            @if !parts.is_empty() {
                a id=(id) class={ "badge " (id) } href=(address.unfiltered("show", id)) title="Go to the next"
                    data-parts=(Vec::from_iter(parts.iter().map(u64::to_string)).join(" ")) { (grouped(parts.len() as u64)) " " (id) }
            }
        }
    };
    html! { p #counts { (count("failed", &window.failed)) (count("waiting", &window.waiting)) } }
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

pub const fn rating(rating: Rating) -> &'static str {
    match rating {
        Rating::Worked => "Worked",
        Rating::Partly => "Partly worked",
        Rating::Failed => "Failed",
    }
}
