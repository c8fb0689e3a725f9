//! A part, and what its look depends on.

use std::time::SystemTime;

use interlog_core::model::{Action, Answer, Error, Imported, Part, Role, SessionInfo, TextMap, Time, View};
use maud::{Markup, html};

use super::time;
use crate::answer::Attempt;
use crate::digest::digest;
use crate::links;
use crate::text::{exact, prose, sentence};
use crate::viewer::Viewer;

/// A part, and what its look depends on.
pub struct Card<'a> {
    pub part: &'a Part,
    pub as_of: AsOf<'a>,
    /// Its session, where the page does not already say that.
    pub origin: Option<&'a SessionInfo>,
    /// What the person just sent.
    pub attempt: Option<&'a Attempt>,
    /// Why it has no buttons.
    pub lock: Option<Lock>,
    pub voting: Voting,
    /// A chip shows its details from the start.
    pub is_open: bool,
    pub epoch: String,
}

/// Where a call stands under its rule, for the person who looks.
#[derive(Debug)]
pub struct Voting {
    pub notes: Vec<String>,
    /// They have accepted it, and it needs others too.
    pub has_voted: bool,
    is_for_others: bool,
}

impl Voting {
    pub fn of(part: &Part, viewer: &Viewer) -> Self {
        // Someone whom the ledger cannot name gets the buttons, and is told why when they answer.
        let (part, person) = (viewer.engine.regrouped(part), viewer.engine.person(&viewer.caller).ok());
        let rule = part.policy.as_ref().filter(|rule| rule.asks());
        Self {
            notes: part.policy_notes(now()),
            has_voted: part.votes_needed() > 0
                && person.as_ref().is_some_and(|it| part.has_vote_of(&it.name)),
            is_for_others: rule
                .zip(person)
                .is_some_and(|(rule, person)| !rule.may_decide(person.voter(), now())),
        }
    }
}

fn now() -> Time {
    SystemTime::now().into()
}

/// The session as the person sees it. The part is as of this seq or a later one.
#[derive(Clone, Copy)]
pub struct AsOf<'a> {
    pub seq: u64,
    pub title: Option<&'a str>,
    pub labels: &'a TextMap,
    pub is_closed: bool,
}

impl<'a> From<&'a SessionInfo> for AsOf<'a> {
    fn from(info: &'a SessionInfo) -> Self {
        Self {
            seq: info.last_seq,
            title: info.title.as_deref(),
            labels: &info.labels,
            is_closed: info.closed,
        }
    }
}

impl<'a> From<&'a View> for AsOf<'a> {
    fn from(view: &'a View) -> Self {
        Self {
            seq: view.last_seq,
            title: view.settings.title.as_deref(),
            labels: &view.settings.labels,
            is_closed: view.closed,
        }
    }
}

/// Why a waiting part cannot be answered here.
#[derive(Clone, Copy)]
pub enum Lock {
    Role(Role),
    NotAnApprover,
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

/// Says that a session was imported, if it was. It is always there, since an import may come while a page is open.
pub fn import_notice(imported: Option<&Imported>) -> Markup {
    html! {
        p #imported.notice.warning hidden[imported.is_none()] {
            @if let Some(Imported { by, at, .. }) = imported {
                "Imported by " b { (exact(by)) } " at " (time::clock(*at)) ". This ledger did not witness the imported events."
            }
        }
    }
}

/// Says that a list or a figure is not complete, if it is not.
pub fn damage_notice(sessions: &[String]) -> Markup {
    html! {
        @if let Err(error) = Error::unless_whole(sessions.iter().cloned()) {
            p.notice.warning { (prose(&sentence(&error.message))) }
        }
    }
}

impl<'a> Card<'a> {
    pub fn new(part: &'a Part, as_of: AsOf<'a>, viewer: &Viewer) -> Self {
        let may_answer = viewer.may_append(Answer::new(part.part, Action::Accept));
        let voting = Voting::of(part, viewer);
        let by_rule = voting.is_for_others.then_some(Lock::NotAnApprover);
        let lock = (!may_answer).then_some(Lock::Role(viewer.caller.role)).or(by_rule);
        Self {
            part,
            as_of,
            origin: None,
            attempt: None,
            lock,
            voting,
            is_open: false,
            epoch: viewer.engine.epoch(),
        }
    }

    pub fn in_the_past(self) -> Self {
        let voting = Voting { notes: self.part.policy_notes(now()), ..self.voting };
        Self { lock: Some(Lock::Past), voting, ..self }
    }

    pub fn id(&self) -> String {
        part_id(&self.part.session, self.part.part)
    }

    /// The ledger's refusal of what the person just sent.
    pub fn error(&self) -> Option<&'a Error> {
        self.attempt?.error.as_ref()
    }

    /// Its rule, its votes and who is still needed.
    pub fn policy(&self) -> Markup {
        html! {
            @if !self.voting.notes.is_empty() {
                .notice.policy.warning[self.part.policy.as_ref().is_some_and(|rule| rule.breach)] {
                    @for note in &self.voting.notes { p { bdi { (prose(note)) } } }
                }
            }
        }
    }

    /// Who opened it, as items of a line of facts. Only the token's name is the ledger's word.
    pub fn asker(&self, lead: &str) -> Markup {
        html! {
            span { (lead) " " b { (exact(&self.part.opened_by)) } }
            @if let Some(agent) = &self.part.agent { span.claimed { "says it is " (exact(agent)) } }
        }
    }

    /// Which session it is in, as items of a line of facts.
    pub fn whence(&self) -> Markup {
        html! {
            @if let Some(info) = self.origin {
                span.origin {
                    a href={ (links::session(&info.session)) "#" (self.id()) } title=(info.session) {
                        @if let Some(title) = self.part.as_answered.as_ref().map_or(&info.title, |then| &then.title) { bdi { (prose(title)) } } @else { (exact(&info.session)) }
                    }
                }
                @if let Some(import) = &info.imported { span.origin { b { "imported by " (exact(&import.by)) } } }
                @if let Some(parent) = &info.parent {
                    span.origin { "subagent of " a href=(links::session(parent)) { (exact(parent)) } }
                }
            }
        }
    }
}
