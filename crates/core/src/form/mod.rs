//! Questions: reading a payload into fields, and checking an answer against them.
//!
//! [`read`] runs once, on entry, and its [`Form`] is stored. [`settle`] works from that alone.

pub(crate) mod answer;
mod ecma;
mod formats;
mod keywords;
mod kinds;
mod look_around;
mod output;
pub(crate) mod pattern;
mod payload;
pub(crate) mod pointer;
mod schema;
mod secret;
mod shape;
mod value;
pub(crate) mod walk;

use std::borrow::Cow;

pub use crate::model::{Choice, ElicitationKind, Field, FieldFormat, FieldType, Form};
pub use output::settle;

use self::pattern::Patterns;
use crate::Limits;
use crate::limits::{within, within_depth};
use crate::model::json::{Flaw, Node};
use crate::model::{CheckFormRequest, CheckFormResponse, Error, Json};

/// Starts the error of a degraded part, and no other error.
pub const DEGRADED_PREFIX: &str = "elicitation: unsupported payload — ";

/// Why a payload is no form.
#[derive(Debug, Clone, PartialEq)]
pub enum Unreadable {
    /// It cannot be shown. The reason is for the model, and goes after [`DEGRADED_PREFIX`].
    Unsupported(String),
    /// It has more fields or choices than the limits allow.
    TooLarge(Error),
}

impl Unreadable {
    /// Says where in the payload the fault is.
    fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Unsupported(reason) => Self::Unsupported(format!("{place} {reason}")),
            too_large @ Self::TooLarge(_) => too_large,
        }
    }
}

type Reading<T> = Result<T, Unreadable>;

fn unsupported<T>(reason: impl Into<String>) -> Reading<T> {
    Err(Unreadable::Unsupported(reason.into()))
}

/// Reads the payload of an elicitation.
pub fn read(kind: ElicitationKind, payload: &Json, limits: &Limits) -> Result<Form, Unreadable> {
    read_parsed(kind, payload, payload.node(), limits, &mut Patterns::default())
}

/// As [`read`], given what [`Json::node`] made of the payload, and the patterns of its batch so far.
pub(crate) fn read_parsed(
    kind: ElicitationKind,
    payload: &Json,
    tree: Result<Node, Flaw>,
    limits: &Limits,
    patterns: &mut Patterns,
) -> Result<Form, Unreadable> {
    let tree = payload::decode(tree)?;
    let form = match kind {
        ElicitationKind::Form => schema::read(&tree, payload.as_str().len(), limits, patterns),
        ElicitationKind::Questions => kinds::questions(&tree),
        ElicitationKind::Prompt => kinds::prompt(&tree),
        ElicitationKind::Url => kinds::url(&tree),
    }?;
    fields_within(form.fields.len(), limits)?;
    form.fields.iter().try_for_each(|field| choices_within(&field.name, field.choices.len(), limits))?;
    Ok(form)
}

/// Says how a payload would be shown, or why it would degrade.
pub fn check(request: &CheckFormRequest, limits: &Limits) -> Result<CheckFormResponse, Error> {
    within("payload", request.payload.as_str().len(), limits.event_bytes, "bytes")?;
    within_depth("payload", &request.payload, limits, "levels")?;
    match read(request.kind.unwrap_or_default(), &request.payload, limits) {
        Ok(form) => Ok(CheckFormResponse { form: Some(form), error: None }),
        Err(Unreadable::Unsupported(reason)) => {
            Ok(CheckFormResponse { form: None, error: Some(format!("{DEGRADED_PREFIX}{reason}")) })
        }
        Err(Unreadable::TooLarge(error)) => Err(error),
    }
}

fn fields_within(count: usize, limits: &Limits) -> Reading<()> {
    within("payload", count, limits.form_fields, "fields").map_err(Unreadable::TooLarge)
}

fn choices_within(field: &str, count: usize, limits: &Limits) -> Reading<()> {
    within(field, count, limits.field_choices, "choices").map_err(Unreadable::TooLarge)
}

/// At most this many characters of the text, so that no message grows with its input.
pub fn clipped(text: &str, characters: usize) -> Cow<'_, str> {
    match text.char_indices().nth(characters).and_then(|(end, _)| text.get(..end)) {
        Some(start) => format!("{start}…").into(),
        None => text.into(),
    }
}

/// A name or a value as a message quotes it.
pub(crate) fn quoted(text: &str) -> Json {
    Json::string(&clipped(text, 64))
}

#[cfg(test)]
mod tests;
