//! A part as an item of a list: a text, a card while it waits, a chip afterwards.

use interlog_core::model::{Channel, Part, PartKind, PartState, Reason};
use maud::{Markup, html};

use super::card::Card;
use super::{body, chip, controls, time, words};
use crate::answer::{Attempt, INTENT, REVOKE};
use crate::text::{exact, prose, sentence};
use crate::{links, markdown};

impl Card<'_> {
    pub fn render(&self) -> Markup {
        let part = self.part;
        html! {
            li.item id=(self.id()) data-part=(part.part) data-state=[part.state] data-waiting[part.is_waiting()] tabindex="-1" {
                @if part.kind == PartKind::Text {
                    (self.text())
                } @else if part.is_waiting() {
                    (self.waiting())
                } @else if let Some(shown) = body::display(part) {
                    .speech { (self.speaker()) (shown) (self.replay_link()) }
                } @else {
                    @if let Some(attempt) = self.attempt { (self.too_late(attempt)) }
                    (chip::render(self))
                }
            }
        }
    }

    fn waiting(&self) -> Markup {
        let (part, title) = (self.part, format!("{}-title", self.id()));
        html! {
            article.card aria-labelledby=(title) {
                header {
                    span.kind { (words::kind(part)) }
                    @if let Some(expires_at) = part.expires_at { (time::deadline(expires_at)) }
                    a.age href=(links::part(&part.session, part.part)) title="Link to this request" { (time::ago(part.opened_at)) }
                }
                h2 id=(title) { (heading(part)) }
                p.facts { (self.asker("Asked by")) (self.whence()) span { (self.replay_link()) } }
                @if let Some(why) = self.why.filter(|_| !self.is_in_batch) { (why.story()) }
                (self.alterations())
                (body::render(part))
                (body::attributes(part))
                @if let Some(why) = self.why { (why.warnings(part)) }
                (self.policy())
                (controls::render(self))
            }
        }
    }

    fn text(&self) -> Markup {
        let text = html! { .markdown data-text { (markdown::render(self.part.text.as_deref().unwrap_or_default())) } };
        html! {
            @if self.part.channel == Some(Channel::Reasoning) {
                details.reasoning open { summary { "Reasoning" } (self.speaker()) (text) (self.replay_link()) }
            } @else {
                .speech { (self.speaker()) (text) (self.replay_link()) }
            }
        }
    }

    fn speaker(&self) -> Markup {
        html! { @if let Some(agent) = &self.part.agent { p.speaker { (exact(agent)) } } }
    }

    fn alterations(&self) -> Markup {
        let alterations = self.part.alterations(self.as_of.title, self.as_of.labels);
        html! {
            @if !alterations.is_empty() {
                .notice.warning.altered role="status" {
                    p { b { "This has changed since it was asked." } }
                    @for alteration in alterations { p { bdi { (prose(&alteration.to_string())) } } }
                }
            }
        }
    }

    fn too_late(&self, attempt: &Attempt) -> Markup {
        use PartState::{Cancelled, Declined, Submitted};
        if attempt.was_recorded {
            return html! {
                p.notice.too-late.recorded role="status" { b { "Your earlier answer was recorded. " } "Sending another changed nothing." }
            };
        }
        let part = self.part;
        let answered = matches!(part.state, Some(Submitted | Declined | Cancelled));
        let winner = part.approved_by.as_ref().or(part.settled_by.as_ref().filter(|_| answered));
        let is_revocation = attempt.posted.get(INTENT) == Some(REVOKE);
        let other = self.error().filter(|error| {
            is_revocation || matches!(error.reason, Reason::PermissionDenied | Reason::NotAnApprover)
        });
        html! {
            p.notice.warning.too-late role="alert" {
                b { @if is_revocation { "Nothing was taken back. " } @else { "Your answer was not recorded. " } }
                @if let Some(error) = other {
                    (sentence(&error.message))
                } @else if part.is_decided_by_policy() {
                    "The policy had decided this."
                } @else if let Some(winner) = winner {
                    (exact(winner)) " answered first."
                } @else {
                    "This had stopped waiting."
                }
            }
        }
    }
}

fn heading(part: &Part) -> Markup {
    html! {
        @match (part.kind, &part.message) {
            (PartKind::Tool, _) => code { (exact(part.tool.as_deref().unwrap_or_default())) },
            (PartKind::Questions, _) if part.fields.len() > 1 => { (part.fields.len()) " questions" }
            (_, Some(message)) => span.prose.long[message.len() > 160] dir="auto" { (prose(message)) },
            (_, None) => "A question that cannot be shown",
        }
    }
}
