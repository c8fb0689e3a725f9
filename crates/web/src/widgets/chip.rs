//! A call or question that no longer waits: what came of it, who decided and when.

use interlog_core::LEDGER_ACTOR;
use interlog_core::form::DEGRADED_PREFIX;
use interlog_core::json::Node;
use interlog_core::model::{Field, Json, Part, PartKind, PartState};
use maud::{Markup, html};

use super::card::Card;
use super::{body, controls, time, usage, words};
use crate::answer::is_same;
use crate::links;
use crate::text::{exact, gist, prose};

pub fn render(card: &Card) -> Markup {
    let part = &*card.part.as_it_was_answered();
    let (word, tone) = words::outcome(part);
    let answers = answers(part);
    let said = answers.iter().map(|(_, answer)| answer.as_str()).collect::<Vec<_>>().join(" · ");
    let remark =
        part.error.as_ref().filter(|_| matches!(part.state, Some(PartState::Failed | PartState::Degraded)));
    let remark = remark.or(Some(&said).filter(|said| !said.is_empty())).or(part.reason.as_ref());
    html! {
        details class={ "chip " (tone) } open[card.is_open] {
            summary {
                span.what { (title(part)) @if let Some(args) = words::arguments(part) { " " span.gist { (prose(&args)) } } }
                span.facts { span { b.outcome { (word) } (how(part)) } (who_and_when(part)) }
                @if let Some(remark) = remark { span.remark dir="auto" { (prose(&gist(remark.trim_start_matches(DEGRADED_PREFIX)))) } }
                (body::progress(part))
            }
            .stack {
                (controls::revocation(card))
                @if let Some(message) = part.message.as_ref().filter(|&message| gist(message) != *message) {
                    p.prose dir="auto" { (prose(message)) }
                }
                (body::render(part))
                (body::attributes(part))
                (card.policy())
                (result(part, &answers))
                p.facts {
                    (card.asker("From"))
                    (card.whence())
                    (session_then(card))
                    @if let Some(via) = &part.via { span { "via " (exact(via)) } }
                    @if let Some(worker) = &part.worker { span { "run by " (exact(worker)) } }
                    @if let Some(wait) = part.wait_ms { span { "waited " (time::duration(wait)) } }
                    (usage(&part.usage))
                    @if let Some(earlier) = part.reused_from {
                        span { a href=(links::part(&part.session, earlier)) { "the approval that was reused" } }
                    }
                    span { a href=(links::part(&part.session, part.part)) { "Part " (part.part) } }
                    span { (card.replay_link()) }
                }
            }
        }
    }
}

/// What came of it and who decided, as facts for a list.
pub fn standing(part: &Part) -> Markup {
    let (word, tone) = words::outcome(part);
    let voters = Vec::from_iter(part.standing_votes().filter(|_| part.approved_by.is_none()));
    html! {
        span { b class={ "outcome " (tone) } { (word) } (how(part)) }
        @if part.approved_by.is_some() && part.state != Some(PartState::Approved) { span { "approved" (approver(part)) } }
        @for vote in voters { span { "a vote from " (exact(&vote.actor)) } }
    }
}

fn title(part: &Part) -> Markup {
    html! {
        @match &part.message {
            Some(message) => bdi { (prose(&gist(message))) },
            None => code { (exact(part.tool.as_deref().unwrap_or_default())) },
        }
    }
}

/// The session's title and labels when a person answered. A card with an origin has that title there.
fn session_then(card: &Card) -> Markup {
    html! {
        @if let Some(then) = &card.part.as_answered {
            @if let (None, Some(title)) = (card.origin, &then.title) { span { "in " bdi { (prose(title)) } } }
            @for (label, value) in &then.labels { span { (exact(label)) ": " (exact(value)) } }
        }
    }
}

/// What follows the word: how long it ran, or who settled it.
fn how(part: &Part) -> Markup {
    let settler = part.settled_by.as_ref().filter(|&by| by != LEDGER_ACTOR && part.approved_by.is_none());
    html! {
        @if let Some(millis) = part.duration_ms {
            " in " (time::duration(millis))
        } @else if part.state == Some(PartState::Approved) {
            (approver(part))
        } @else if let Some(by) = settler {
            " by " (exact(by))
        }
    }
}

fn who_and_when(part: &Part) -> Markup {
    html! {
        @if part.approved_by.is_some() && part.state != Some(PartState::Approved) { span { "approved" (approver(part)) } }
        @if let Some(via) = &part.settled_via { span { "through " (exact(via)) } }
        @if let Some(note) = part.oversight_note() { span { b { (note) } } }
        @if part.standing { span { "also covers identical calls" } }
        @if let Some(by) = &part.revoked_by { span { "taken back by " (exact(by)) } }
        @if let Some(option) = part.chosen_option() { span { bdi { (prose(&option.name)) } } }
        span { (time::clock(part.settled_at.unwrap_or(part.opened_at))) }
    }
}

fn approver(part: &Part) -> Markup {
    html! {
        @if part.edited { " with changes" }
        @if part.reused_from.is_some() { " earlier" }
        @if part.is_decided_by_policy() { " by the policy" }
        @for (index, by) in part.approvers().into_iter().enumerate() { @if index == 0 { " by " } @else { " and " } (exact(by)) }
    }
}

fn result(part: &Part, answers: &[(&str, String)]) -> Markup {
    html! {
        @if !answers.is_empty() {
            dl.values { @for (label, answer) in answers { dt { (prose(label)) } dd.prose dir="auto" { (prose(answer)) } } }
        }
        @if let Some(reason) = &part.reason { section { h3 { "Reason" } p.prose dir="auto" { (prose(reason)) } } }
        (body::output(part))
        @if let Some(error) = &part.error {
            section { h3 { "The agent was told" } p.prose dir="auto" { (prose(error)) } }
        }
    }
}

/// Each answered field's label, and its value in words.
fn answers(part: &Part) -> Vec<(&str, String)> {
    let Some(output) = part.output.as_ref().and_then(|output| output.node().ok()) else { return Vec::new() };
    let answer = |index: usize, field: &Field| match (part.kind, output.get("answers")) {
        (PartKind::Questions, Some(Node::Array(answers))) => {
            let picks = ["selectedLabels", "otherText"].iter().filter_map(|key| answers.get(index)?.get(key));
            let picks: Vec<_> = picks.map(|pick| in_words(field, pick)).filter(|it| !it.is_empty()).collect();
            Some(picks.join(", "))
        }
        (PartKind::Form, _) => Some(in_words(field, output.get("content")?.get(&field.name)?)),
        _ => Some(in_words(field, output.get(&field.name)?)),
    };
    (0..)
        .zip(&part.fields)
        .filter_map(|(index, field)| Some((&*field.label, answer(index, field)?)))
        .collect()
}

fn in_words(field: &Field, value: &Node) -> String {
    match (field.choices.iter().find(|choice| is_same(&choice.value, value)), value) {
        (Some(choice), _) => choice.label.clone(),
        (_, Node::Array(items)) => {
            items.iter().map(|item| in_words(field, item)).collect::<Vec<_>>().join(", ")
        }
        (_, Node::Bool(true)) => "Yes".to_owned(),
        (_, Node::Bool(false)) => "No".to_owned(),
        (_, Node::Null) => "No answer".to_owned(),
        _ => Json::from(value).to_plain_text(),
    }
}
