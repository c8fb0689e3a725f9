//! Finding a call again: by its effect key in the session, or by its key or its occurrence in the turn.

use super::{Effect, PartRow, Session};
use crate::digest::{Digest, Prints};
use crate::model::{Data, KEY_ATTRIBUTE, Subject};

/// What a replay knows a call or question by.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Identity<'a> {
    tool: Digest,
    loose_args: Digest,
    pub occurrence: Option<u64>,
    pub has_key: bool,
    /// The `key`, or what a released SDK sends in its place, with an occurrence.
    key_attribute: Option<&'a str>,
    pub effect_key: Option<&'a str>,
}

impl<'a> Identity<'a> {
    pub fn of(data: &'a Data, prints: &Prints) -> Option<Self> {
        let (occurrence, key, attributes, effect_key) = match data.subject() {
            Subject::NewCall(call) => {
                (call.occurrence, &call.key, &call.attributes, call.effect_key.as_deref())
            }
            Subject::NewQuestion(question) => {
                (question.occurrence, &question.key, &question.attributes, None)
            }
            Subject::Session | Subject::Text(_) | Subject::Part { .. } => return None,
        };
        Some(Self {
            tool: Digest::of(data.call()?.1),
            loose_args: prints.args.unwrap_or_default().loose,
            occurrence,
            has_key: key.is_some(),
            key_attribute: attributes.get(KEY_ATTRIBUTE).map(String::as_str),
            effect_key,
        })
    }

    pub const fn tool(&self) -> Digest {
        self.tool
    }

    /// Its name in the table of effects.
    pub fn effect(&self) -> Option<Digest> {
        self.effect_key.map(|key| Digest::of((self.tool, key)))
    }

    const fn named(&self) -> Series<'a> {
        Series::Named(self.key_attribute, self.effect_key)
    }
}

/// Which of a turn's calls with one tool and the same arguments are counted together.
#[derive(Hash)]
enum Series<'a> {
    All,
    /// Those with this key and this effect key.
    Named(Option<&'a str>, Option<&'a str>),
}

impl Session {
    /// The turn's nth call that is counted with this one, or else how many there are.
    pub(crate) fn repeat(&self, call: &Identity, nth: u64) -> Result<&PartRow, u64> {
        let series = if call.has_key || call.effect_key.is_some() { call.named() } else { Series::All };
        self.nth(self.series(call.tool, call.loose_args, series), nth)
    }

    /// The turn's nth call with this tool and these arguments, whatever its keys.
    pub(crate) fn occurrence(&self, tool: Digest, loose_args: Digest, nth: u64) -> Option<&PartRow> {
        self.nth(self.series(tool, loose_args, Series::All), nth).ok()
    }

    /// The call that has, or may yet have, the effect that this one names, with the arguments that it runs with.
    pub(crate) fn live_effect(&self, call: &Identity) -> Option<Effect> {
        use crate::model::PartState::{Approved, Pending, Running, Submitted, Succeeded, Unknown};
        let Effect { part, args } = *self.effects.get(call.effect()?)?;
        let args = self.gates.get(part).and_then(|gate| gate.approved_args).or(args);
        // A client tool that has succeeded is `Submitted`.
        matches!(self.state_of(part)?, Pending | Approved | Running | Unknown | Succeeded | Submitted)
            .then_some(Effect { part, args })
    }

    /// `exact_args` is absent if they were dropped, and then only the effect key can find the call.
    pub(super) fn index_call(&mut self, part: u64, call: &Identity, exact_args: Option<Digest>) {
        if let Some(effect) = call.effect() {
            self.effects.set(effect, Effect { part, args: exact_args });
        }
        if exact_args.is_none() {
            return;
        }
        self.count(part, call, Series::All);
        if call.key_attribute.or(call.effect_key).is_some() {
            self.count(part, call, call.named());
        }
    }

    fn count(&mut self, part: u64, call: &Identity, series: Series) {
        let series = self.series(call.tool, call.loose_args, series);
        let (newest, count) = self.repeats.get(series).copied().unwrap_or_default();
        if let Some(nth) = count.checked_sub(1) {
            self.occurrences.set((series, nth), newest);
        }
        self.repeats.set(series, (part, count + 1));
    }

    fn nth(&self, series: Digest, nth: u64) -> Result<&PartRow, u64> {
        let (newest, count) = self.repeats.get(series).copied().ok_or(0_u64)?;
        let number =
            if nth == count - 1 { Some(newest) } else { self.occurrences.get((series, nth)).copied() };
        number.and_then(|number| self.part(number)).ok_or(count)
    }

    /// The turn is part of it, so no lookup can reach an earlier turn's output.
    fn series(&self, tool: Digest, loose_args: Digest, series: Series) -> Digest {
        Digest::of((self.turn(), tool, loose_args, series))
    }
}
