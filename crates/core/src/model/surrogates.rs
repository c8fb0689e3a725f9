//! A character that is split across two text deltas, as a runtime with UTF-16 strings may cut it.

use std::ops::RangeInclusive;

use super::{Error, Json, Reason, Result, Text};

const HIGH: RangeInclusive<u32> = 0xD800..=0xDBFF;
const LOW: RangeInclusive<u32> = 0xDC00..=0xDFFF;

impl Text {
    /// Takes the halves at the ends of a JSON string, for which `delta` has U+FFFD.
    pub(super) fn with_halves_of(mut self, sent: &Json) -> Self {
        let escapes = sent.as_str().trim_matches('"');
        let unit = |escape: Option<&str>| u32::from_str_radix(escape?.strip_prefix(r"\u")?, 16).ok();
        let (first, last) = (unit(escapes.get(..6)), unit(escapes.get(escapes.len().saturating_sub(6)..)));
        self.low_surrogate = first.filter(|unit| LOW.contains(unit));
        self.high_surrogate =
            last.filter(|unit| HIGH.contains(unit) && self.delta.ends_with(char::REPLACEMENT_CHARACTER));
        if self.high_surrogate.is_some() {
            self.delta.pop();
        }
        self
    }

    pub(crate) fn check_halves(&self) -> Result<()> {
        let invalid = |field, fault| Err(Error::field(Reason::InvalidEvent, field, fault));
        match (self.low_surrogate, self.high_surrogate) {
            (Some(low), _) if !LOW.contains(&low) => {
                invalid("low_surrogate", "must be from 0xDC00 to 0xDFFF")
            }
            (Some(low), _) if !self.delta.starts_with(|first| stands_for(first, low)) => {
                invalid("delta", "must start with U+FFFD for `low_surrogate`")
            }
            (_, Some(high)) if !HIGH.contains(&high) => {
                invalid("high_surrogate", "must be from 0xD800 to 0xDBFF")
            }
            _ => Ok(()),
        }
    }

    /// Completes its first character with the half at which its part stopped.
    pub(crate) fn join(&mut self, high: u16) {
        let low = self.low_surrogate.filter(|_| HIGH.contains(&high.into()));
        let whole = low.and_then(|low| char::decode_utf16([high, low as u16]).next()?.ok());
        if let Some(whole) = whole {
            self.delta = format!("{whole}{}", self.delta_as_sent());
        }
    }

    /// The delta without the character that [`Text::join`] may replace.
    pub(crate) fn delta_as_sent(&self) -> &str {
        let mut characters = self.delta.chars();
        if self.low_surrogate.is_some() {
            characters.next();
        }
        characters.as_str()
    }
}

/// U+FFFD does as it is sent, and the whole character as it is stored.
fn stands_for(character: char, low: u32) -> bool {
    character == char::REPLACEMENT_CHARACTER
        || character.encode_utf16(&mut [0; 2]).get(1) == Some(&(low as u16))
}
