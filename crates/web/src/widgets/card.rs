//! A part as an item of a list: a text, a card while it waits, a chip afterwards.

use interlog_core::{Action, Answer, Channel, Error, Part, PartKind, PartState, Reason, Role, SessionInfo};
use maud::{Markup, html};

use super::text::{exact, prose, sentence};
use super::{chip, controls, registry, time};
use crate::answer::Attempt;
use crate::digest::digest;
use crate::links;
use crate::viewer::Viewer;

/// A part, and what its look depends on.
pub struct Card<'a> {
    pub part: &'a Part,
    /// Its session, where the page does not already say that.
    pub origin: Option<&'a SessionInfo>,
    /// What the person just sent.
    pub attempt: Option<&'a Attempt>,
    /// Why it has no buttons.
    pub lock: Option<Lock>,
    /// A chip shows its details from the start.
    pub is_open: bool,
}

/// Why a waiting part cannot be answered here.
#[derive(Clone, Copy)]
pub enum Lock {
    Role(Role),
    Past,
}

/// The id of a part's element, the same on every page.
pub fn part_id(session: &str, part: u64) -> String {
    format!("p{}-{part}", digest(session))
}

/// Stands in for a part that can no longer be read.
pub fn gone(session: &str, part: u64, error: &Error) -> Markup {
    html! { li.item id=(part_id(session, part)) data-state="gone" { p.notice { (prose(&sentence(&error.message))) } } }
}

impl<'a> Card<'a> {
    pub fn new(part: &'a Part, viewer: &Viewer) -> Self {
        let may_answer = viewer.may_append(Answer::new(part.part, Action::Accept));
        let lock = (!may_answer).then_some(Lock::Role(viewer.caller.role));
        Self { part, origin: None, attempt: None, lock, is_open: false }
    }

    pub const fn in_the_past(self) -> Self {
        Self { lock: Some(Lock::Past), ..self }
    }

    pub fn id(&self) -> String {
        part_id(&self.part.session, self.part.part)
    }

    /// The ledger's refusal of what the person just sent.
    pub fn error(&self) -> Option<&'a Error> {
        self.attempt?.error.as_ref()
    }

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
                p.facts { span { "Asked by " b { (exact(part.agent.as_ref().unwrap_or(&part.opened_by))) } } (self.whence()) }
                (registry::body(part))
                (controls::render(self))
            }
        }
    }

    /// Which session it is in, as items of a line of facts.
    pub fn whence(&self) -> Markup {
        html! {
            @if let Some(info) = self.origin {
                span.origin {
                    a href={ (links::session(&info.session)) "#" (self.id()) } title=(info.session) {
                        @if let Some(title) = &info.title { bdi { (prose(title)) } } @else { (exact(&info.session)) }
                    }
                }
                @if let Some(parent) = &info.parent {
                    span.origin { "subagent of " a href=(links::session(parent)) { (exact(parent)) } }
                }
            }
        }
    }

    fn too_late(&self) -> Markup {
        use PartState::{Cancelled, Declined, Submitted};
        let part = self.part;
        let answered = matches!(part.state, Some(Submitted | Declined | Cancelled));
        let winner = part.approved_by.as_ref().or(part.settled_by.as_ref().filter(|_| answered));
        let other = self.error().filter(|error| error.reason == Reason::PermissionDenied);
        html! {
            p.notice.warning.too-late role="alert" {
                b { "Your answer was not recorded. " }
                @if let Some(error) = other {
                    (sentence(&error.message))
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
