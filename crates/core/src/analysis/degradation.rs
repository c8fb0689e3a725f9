//! Why a part could not be shown, as a kind of fault that quotes nothing.

use crate::model::{Data, Event, PartState};
use crate::named::named_enum;

named_enum! {
    /// A kind of fault that degrades or parks a part.
    Degradation {
        InvalidJson = "invalid_json",
        MissingKey = "missing_key",
        BlankText = "blank_text",
        WrongType = "wrong_type",
        Nested = "nested",
        Secret = "secret",
        BadDefault = "bad_default",
        BadChoices = "bad_choices",
        BadBounds = "bad_bounds",
        BadReference = "bad_reference",
        BadUrl = "bad_url",
        WrongSize = "wrong_size",
        Client = "client",
        Other = "other",
    }
}

/// The log holds a fault as its message, so a phrase here must stay even if the form reader stops using it.
/// The first kind with a phrase in the message is the one.
const PHRASES: &[(Degradation, &[&str])] = &[
    (Degradation::Secret, &["asks for a secret"]),
    (
        Degradation::InvalidJson,
        &["as complete JSON", "send the whole character", "is repeated in one object"],
    ),
    (Degradation::WrongSize, &["items, not", "characters; shorten", "too large", "needs a name of"]),
    (Degradation::Nested, &["nested object", "list of lists", "a tuple", "too deeply", "send a flat one"]),
    (Degradation::BadReference, &["`$ref`", "which is no property"]),
    (Degradation::BadDefault, &["has a `default`"]),
    (Degradation::BadChoices, &["bad choices", "has a choice", "allows no value", "make each differ"]),
    (Degradation::BadBounds, &["no value satisfies", "must be a number", "must be a whole number"]),
    (Degradation::BadUrl, &["http or https", "user name or password"]),
    (Degradation::MissingKey, &["is missing", "has no `properties`"]),
    (Degradation::BlankText, &["is blank"]),
    (Degradation::WrongType, &["must be", "type"]),
];

impl Degradation {
    /// The fault for which this event degrades or parks its part, if it does. It needs the event's values.
    pub(super) fn of(event: &Event) -> Option<Self> {
        match (&event.data, event.state?) {
            (Data::Elicitation(_), PartState::Degraded | PartState::Parked) => {
                Some(Self::named_in(event.ruling().error.as_deref().unwrap_or_default()))
            }
            (Data::PartClosed(_), PartState::Degraded) => Some(Self::Client),
            _ => None,
        }
    }

    pub(super) fn named_in(message: &str) -> Self {
        let own_words = without_quotations(message);
        let found =
            PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| own_words.contains(phrase)));
        found.map_or(Self::Other, |&(kind, _)| kind)
    }

    /// The fault in a few words.
    pub const fn meaning(self) -> &'static str {
        match self {
            Self::InvalidJson => "The payload is not sound JSON",
            Self::MissingKey => "A key that must be there is missing",
            Self::BlankText => "A text for the person is blank",
            Self::WrongType => "A value has the wrong type, or a field has no usable one",
            Self::Nested => "The form is not flat",
            Self::Secret => "The form asks for a secret",
            Self::BadDefault => "A default does not fit its field",
            Self::BadChoices => "Choices are malformed, repeated or missing",
            Self::BadBounds => "Bounds are malformed, or allow no value",
            Self::BadReference => "A $ref or a required name leads nowhere",
            Self::BadUrl => "The link is not a plain web address",
            Self::WrongSize => "There are too many or too few items, or one is too long",
            Self::Client => "The client could not show it",
            Self::Other => "Another fault",
        }
    }
}

/// A message quotes the payload in JSON strings, whose words must not count.
fn without_quotations(message: &str) -> String {
    let (mut in_quotes, mut escaped) = (false, false);
    let is_outside = |&character: &char| {
        let was_escaped = std::mem::replace(&mut escaped, false);
        match character {
            '"' if !was_escaped => in_quotes = !in_quotes,
            '\\' if in_quotes && !was_escaped => escaped = true,
            _ => {}
        }
        !in_quotes
    };
    message.chars().filter(is_outside).collect()
}
