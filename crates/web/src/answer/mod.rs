//! From a posted form to an event. Whether the answer is a good one is for the ledger to say.

mod arguments;
mod content;
mod edit;
mod preset;
mod submit;

use std::str::FromStr;

use interlog_core::UnknownName;
use interlog_core::model::{
    Action, Answer, ApprovalRevoked, Data, Error, Json, NewEvent, Part, PartKind, PermissionOption, Reason,
    Result,
};
use maud::{Markup, html};
use serde::Deserialize;

pub use arguments::fields as argument_fields;
pub use edit::{ARGS, BASIS, Edit, HAS_FIELDS, REVIEWED, basis, editable};
pub use preset::{Filling, OTHER, field_input, is_checkbox, is_same, other_input};
pub use submit::submit;

use crate::digest::digest;
use crate::piece::volatile;

/// The name of the buttons. A value is an action, an option's index, or one of the four below.
pub const INTENT: &str = "intent";
pub const ONCE: &str = "once";
pub const REVOKE: &str = "revoke";
pub const REVIEW: &str = "review";
pub const DISCARD: &str = "discard";
/// The name of the input with a reason or a note.
pub const MESSAGE: &str = "message";
/// The name of the input with a client tool's result.
pub const RESULT: &str = "result";
/// The name of the input with the seq as of which the card was rendered.
pub const SEEN_SEQ: &str = "seen_seq";
/// The name of the input with the history that this seq belongs to.
pub const EPOCH: &str = "epoch";
const NONCE: &str = "nonce";

/// A form's inputs, in order.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Posted(Vec<(String, String)>);

/// A post that settled nothing, to be shown again.
#[derive(Default)]
pub struct Attempt {
    pub posted: Posted,
    pub error: Option<Error>,
    /// The ledger has an earlier answer from the same form.
    pub was_recorded: bool,
}

/// What a post asks for.
pub enum Step {
    Append(Box<Data>),
    /// The card again, with the edit's diff or without the edit.
    Show,
}

/// What every form that appends starts with.
pub fn preamble() -> Markup {
    html! {
        // Enter in an input presses a form's first button. Outside a dialog this one does nothing. It cannot
        // simply be disabled: from a checkbox, Chromium would go on to the next.
        button.unseen formmethod="dialog" tabindex="-1" aria-hidden="true" {}
        (volatile(NONCE, uuid::Uuid::new_v4().to_string()))
    }
}

impl Posted {
    /// The form of one of several parts that were decided together: the inputs for all, and those whose name is
    /// followed by `suffix`.
    pub fn share(&self, suffix: &str) -> Self {
        let own = self.0.iter().filter_map(|(name, value)| {
            let is_common = [INTENT, MESSAGE, NONCE, EPOCH].contains(&name.as_str());
            let own = name.strip_suffix(suffix).filter(|name| [SEEN_SEQ, BASIS].contains(name));
            Some((own.or(is_common.then_some(name))?.to_owned(), value.clone()))
        });
        Self(own.collect())
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// An input's text, with the line breaks that were typed: browsers post each as CR LF.
    pub fn text(&self, name: &str) -> String {
        self.get(name).unwrap_or_default().replace("\r\n", "\n")
    }

    /// An input's text, unless it is blank.
    pub fn words(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|text| !text.trim().is_empty())
    }

    /// An input that names a variant.
    pub fn choice<T: FromStr<Err = UnknownName>>(&self, name: &str) -> Result<T> {
        let parsed = self.get(name).unwrap_or_default().parse();
        parsed.map_err(|unknown: UnknownName| Error::field(Reason::InvalidRequest, name, unknown.to_string()))
    }

    /// The same form sent twice has the same id, so a double click or a retry is a duplicate and not a lost race.
    pub fn event(&self, data: impl Into<Data>) -> NewEvent {
        let data = data.into();
        let id = self.id_prefix().map(|prefix| format!("{prefix}{}", digest(&format!("{data:?}"))));
        NewEvent { id, ..NewEvent::new(data) }
    }

    /// How the id of every event from this form begins.
    fn id_prefix(&self) -> Option<String> {
        Some(format!("web-{}-", digest(self.get(NONCE)?)))
    }

    fn option<'a>(&self, part: &'a Part) -> Option<&'a PermissionOption> {
        part.options.get(self.get(INTENT)?.parse::<usize>().ok()?)
    }

    fn action(&self, part: &Part) -> Result<Action> {
        match self.option(part) {
            Some(option) if option.kind.allows() => Ok(Action::Accept),
            Some(_) => Ok(Action::Decline),
            None if self.get(INTENT) == Some(ONCE) => Ok(Action::Accept),
            None => self.choice(INTENT),
        }
    }

    pub fn step(&self, part: &Part) -> Result<Step> {
        let intent = self.get(INTENT).unwrap_or_default();
        // Its text would undo the other person's edit, and its options may have other places by now.
        if edit::is_overtaken(part, self) && intent != Action::Decline.as_str() {
            return Err(Error::new(Reason::StaleAnswer, "the arguments were edited after this was shown"));
        }
        match intent {
            DISCARD => return Ok(Step::Show),
            REVOKE => return Ok(Step::Append(Box::new(ApprovalRevoked::new(part.part).into()))),
            REVIEW => return Edit::of(part, self).map(|_| Step::Show),
            _ => {}
        }
        let (action, option) = (self.action(part)?, self.option(part));
        let content = match part.kind {
            _ if action != Action::Accept => None,
            PartKind::Tool if part.client => self.words(RESULT).map(|text| Json::or_string(&text)),
            PartKind::Tool => match Edit::of(part, self)? {
                // An approval covers what the person saw, so an edit is approved only from beside its diff.
                Some(edit) if self.get(REVIEWED) != Some(&edit.stamp()) => return Ok(Step::Show),
                edit => edit.map(|edit| edit.args),
            },
            PartKind::Text | PartKind::Url => None,
            PartKind::Form | PartKind::Questions | PartKind::Prompt => Some(content::of(&part.fields, self)?),
        };
        let not_a_seq =
            |_| Error::field(Reason::InvalidRequest, SEEN_SEQ, "is not a number; reload the page");
        let seen_seq = self.get(SEEN_SEQ).map(str::parse).transpose().map_err(not_a_seq)?;
        let mut answer =
            Answer { content, message: self.words(MESSAGE), seen_seq, ..part.answer(action, option) };
        answer.once |= intent == ONCE;
        Ok(Step::Append(Box::new(answer.into())))
    }
}

#[cfg(test)]
mod tests;
