//! A part as an item of a list: a text, a card while it waits, a chip afterwards.

use interlog_core::model::{Channel, Part, PartKind, PartState, Reason};
use maud::{Markup, html};

use super::card::Card;
use super::{chip, controls, registry, time};
use crate::answer::{INTENT, REVOKE};
use crate::links;
use crate::text::{exact, prose, sentence};

impl Card<'_> {
    pub fn render(&self) -> Markup {
        let part = self.part;
        html! {
            li.item id=(self.id()) data-state=[part.state] data-waiting[part.is_waiting()] tabindex="-1" {
                @if part.kind == PartKind::Text {
                    (text(part))
                } @else if part.is_waiting() {
                    (self.waiting())
                } @else {
                    @if self.attempt.is_some() { (self.too_late()) }
                    (chip::render(self))
                }
            }
        }
    }

    fn waiting(&self) -> Markup {
        let (part, widget) = (self.part, registry::widget(self.part));
        let title = format!("{}-title", self.id());
        html! {
            article.card data-widget=(widget.name) aria-labelledby=(title) {
                header {
                    span.kind { (kind(part)) }
                    @if let Some(expires_at) = part.expires_at { (time::deadline(expires_at)) }
                    a.age href=(links::part(&part.session, part.part)) title="Link to this request" { (time::ago(part.opened_at)) }
                }
                h2 id=(title) { (heading(part)) }
                p.facts { (self.asker("Asked by")) (self.whence()) }
                (self.alterations())
                (registry::body(part))
                (self.policy())
                (controls::render(self))
            }
        }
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

    fn too_late(&self) -> Markup {
        use PartState::{Cancelled, Declined, Submitted};
        let part = self.part;
        let answered = matches!(part.state, Some(Submitted | Declined | Cancelled));
        let winner = part.approved_by.as_ref().or(part.settled_by.as_ref().filter(|_| answered));
        let is_revocation = self.attempt.is_some_and(|attempt| attempt.posted.get(INTENT) == Some(REVOKE));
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

fn kind(part: &Part) -> &'static str {
    match part.kind {
        _ if part.state == Some(PartState::Parked) => "Parked",
        PartKind::Tool if part.client => "Client tool",
        PartKind::Tool => "Approval",
        PartKind::Form => "Form",
        PartKind::Url => "Link",
        PartKind::Questions if part.fields.len() > 1 => "Questions",
        PartKind::Questions | PartKind::Prompt | PartKind::Text => "Question",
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

fn text(part: &Part) -> Markup {
    let agent = html! { @if let Some(agent) = &part.agent { span.speaker { (exact(agent)) } } };
    let text = html! { .prose dir="auto" data-text { (prose(part.text.as_deref().unwrap_or_default())) } };
    html! {
        @if part.channel == Some(Channel::Reasoning) {
            details.reasoning open { summary { "Reasoning" (agent) } (text) }
        } @else {
            .speech { (agent) (text) }
        }
    }
}
