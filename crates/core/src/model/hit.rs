//! Where a search found its text, for people.

use super::{Hit, HitPlace};

impl HitPlace {
    /// What follows the word "in".
    pub const fn in_words(self) -> &'static str {
        match self {
            Self::Prompt => "the user's message",
            Self::Message => "an agent's message",
            Self::Arguments => "a call's arguments",
            Self::Result => "a call's result",
            Self::Question => "a question",
            Self::Answer => "an answer",
            Self::Feedback => "feedback",
            Self::Unrecognized => "an event",
        }
    }
}

impl Hit {
    /// The parameter with which its session's page opens at it.
    pub fn anchor(&self) -> (&'static str, u64) {
        match (self.place, self.part) {
            (HitPlace::Prompt, _) => ("turn", self.turn),
            // Feedback has a place of its own, apart from the part that it is about.
            (HitPlace::Feedback, _) | (_, None) => ("part", self.seq),
            (_, Some(part)) => ("part", part),
        }
    }
}
