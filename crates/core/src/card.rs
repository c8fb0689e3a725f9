//! What every inbox says of a part and sends with an answer, whatever it looks like.

use std::borrow::Cow;

use crate::LEDGER_ACTOR;
use crate::digest::Digest;
use crate::form::clipped;
use crate::model::{
    Action, Answer, Json, OptionKind, Part, PartState, PermissionOption, Presentation, TextMap,
};

const QUOTED_CHARS: usize = 400;

/// Something that a runtime has changed about how a part is presented.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Alteration {
    /// In words that follow "the".
    pub what: &'static str,
    /// As it was, if there was any.
    pub was: Option<String>,
    /// As it is, if there is any.
    pub now: Option<String>,
}

impl std::fmt::Display for Alteration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let pairs = self.was.iter().zip(&self.now).flat_map(|(was, now)| was.chars().zip(now.chars()));
        // Of long values, the stretch in which they begin to differ.
        let skipped = pairs.take_while(|(was, now)| was == now).count().saturating_sub(QUOTED_CHARS / 2);
        let quote = |value: &String| {
            let rest: String = value.chars().skip(skipped).take(QUOTED_CHARS + 1).collect();
            format!("“{}{}”", if skipped > 0 { "…" } else { "" }, clipped(&rest, QUOTED_CHARS))
        };
        let [was, now] =
            [&self.was, &self.now].map(|value| value.as_ref().map_or("nothing".to_owned(), quote));
        write!(f, "The {} changed from {was} to {now}.", self.what)
    }
}

impl Part {
    /// The option that its answer chose.
    pub fn chosen_option(&self) -> Option<&PermissionOption> {
        self.options.iter().find(|option| Some(&option.id) == self.option.as_ref())
    }

    /// The arguments that an accept is for: a person's edit that is not approved yet, or else the call's own.
    pub fn current_args(&self) -> Option<&Json> {
        self.edited_args.as_ref().or(self.args.as_ref())
    }

    /// Everyone who approved it, if people did.
    pub fn approvers(&self) -> Vec<&str> {
        match self.approved_by.as_deref().filter(|by| *by != LEDGER_ACTOR) {
            Some(by) if self.votes.is_empty() => vec![by],
            Some(_) => self.standing_votes().map(|vote| vote.actor.as_str()).collect(),
            None => Vec::new(),
        }
    }

    /// The policy allowed or denied it, and no person was asked.
    pub fn is_decided_by_policy(&self) -> bool {
        let is_denied =
            self.state == Some(PartState::Declined) && self.settled_by.as_deref() == Some(LEDGER_ACTOR);
        is_denied || self.approved_by.as_deref() == Some(LEDGER_ACTOR)
    }

    /// It was approved, and it ended before any worker claimed it.
    pub fn never_ran(&self) -> bool {
        use PartState::{Expired, Superseded, Withdrawn};
        self.approved_by.is_some() && matches!(self.state, Some(Expired | Superseded | Withdrawn))
    }

    /// Whether a plain Approve stands, so that "only this once" goes beside it. Options make that offer themselves.
    pub fn offers_standing(&self) -> bool {
        self.reuse_approval && self.options.is_empty()
    }

    /// What a person must be told before they can give a standing approval.
    pub fn standing_note(&self) -> Option<&'static str> {
        if self.offers_standing() {
            return Some(
                "Approve also covers identical calls in this session, which then run without asking.",
            );
        }
        let has_always = self.options.iter().any(|option| option.kind == OptionKind::AllowAlways);
        has_always.then_some("To allow always also covers identical calls in this session.")
    }

    /// What a person must be told before they answer a part that was waiting when the ledger was restored.
    pub fn restore_note(&self) -> Option<String> {
        Some(format!(
            "The ledger was restored at {}, so this may have been answered and run since it was asked. \
             Check that before you answer.",
            self.restored_at?
        ))
    }

    /// Whether its approval may still let a call run. Only the ledger knows whether a later decision has replaced it.
    pub fn is_revocable(&self) -> bool {
        self.standing || self.reused_from.is_some() || self.state == Some(PartState::Approved)
    }

    /// An inbox's answer. An approval is given once, unless the person was told that it stands.
    pub fn answer(&self, action: Action, option: Option<&PermissionOption>) -> Answer {
        let stands = option.map_or(self.offers_standing(), |option| option.kind == OptionKind::AllowAlways);
        Answer {
            option: option.map(|option| option.id.clone()),
            once: action == Action::Accept && self.require_confirmation && !stands,
            ..Answer::new(self.part, action)
        }
    }

    /// The part with the render that its answer was given to, which a later hint does not change.
    pub fn as_it_was_answered(&self) -> Cow<'_, Self> {
        match self.as_answered.as_ref().filter(|then| self.is_rendered_otherwise(then)) {
            Some(Presentation { render, .. }) => {
                let render_kind = render.as_ref().and_then(Json::render_kind);
                Cow::Owned(Self { render: render.clone(), render_kind, ..self.clone() })
            }
            None => Cow::Borrowed(self),
        }
    }

    /// What has changed since it was asked or, once it is answered, since then. It needs the session's title and labels.
    pub fn alterations(&self, title: Option<&str>, labels: &TextMap) -> Vec<Alteration> {
        let Some(then) = self.as_asked.as_ref().or(self.as_answered.as_ref()) else { return Vec::new() };
        let mut found = Vec::new();
        if then.title.as_deref() != title {
            found.push(Alteration {
                what: "session’s title",
                was: then.title.clone(),
                now: title.map(str::to_owned),
            });
        }
        if then.labels != *labels {
            found.push(Alteration {
                what: "session’s labels",
                was: in_words(&then.labels),
                now: in_words(labels),
            });
        }
        // A settled call's render often moves on to show its progress, and a card goes on showing the old one.
        if self.is_waiting() && self.is_rendered_otherwise(then) {
            let [was, now] = [&then.render, &self.render].map(|render| render.as_ref().map(Json::to_string));
            found.push(Alteration { what: "description", was, now });
        }
        found
    }

    /// The order of keys does not count.
    fn is_rendered_otherwise(&self, then: &Presentation) -> bool {
        then.render != self.render && Digest::of(&then.render) != Digest::of(&self.render)
    }
}

fn in_words(labels: &TextMap) -> Option<String> {
    let pairs: Vec<_> = labels.iter().map(|(name, value)| format!("{name}={value}")).collect();
    (!pairs.is_empty()).then(|| pairs.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_far_into_a_value_is_quoted() {
        let [was, now] = ["old", "new"].map(|word| Some(format!("{0}{word}{0}", "é".repeat(5_000))));
        let told = Alteration { what: "description", was, now }.to_string();
        assert!(told.contains("éoldé") && told.contains("énewé") && told.chars().count() < 1_000, "{told}");
    }
}
