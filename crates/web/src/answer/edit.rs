//! A person's change to a call's arguments.

use interlog_core::check_edit;
use interlog_core::model::{Error, Json, Part, Reason, Result};

use super::{DISCARD, INTENT, Posted, arguments};
use crate::digest::digest;
use crate::json;

/// The name of the editor.
pub const ARGS: &str = "args";
/// The name of the input that says which arguments the editor started with.
pub const BASIS: &str = "basis";
/// The name of the input that says which edit the person has seen as a diff.
pub const REVIEWED: &str = "reviewed";

/// The name of the input that says that the form has fields for the arguments, so that a missing one was cleared.
pub const HAS_FIELDS: &str = "fields";

/// Arguments that differ from the call's own.
pub struct Edit {
    pub args: Json,
}

/// The text with which the editor starts.
pub fn editable(part: &Part) -> String {
    json::source(part.current_args().unwrap_or(&Json::empty_object()))
}

/// Names that text.
pub fn basis(part: &Part) -> String {
    digest(part.current_args().map_or("", Json::as_str))
}

/// Whether someone has edited the arguments since the form was shown.
pub fn is_overtaken(part: &Part, posted: &Posted) -> bool {
    part.is_waiting() && posted.get(BASIS).is_some_and(|shown| shown != basis(part))
}

impl Edit {
    /// The edit that a form holds, if any.
    pub fn of(part: &Part, posted: &Posted) -> Result<Option<Self>> {
        let Some(text) =
            posted.get(ARGS).filter(|_| posted.get(INTENT) != Some(DISCARD) && !is_overtaken(part, posted))
        else {
            return Ok(None);
        };
        let args: Json = text.parse().map_err(|flaw| {
            Error::field(Reason::InvalidAnswer, "content", format!("this is not valid JSON: {flaw}"))
        })?;
        let args =
            if posted.get(HAS_FIELDS).is_some() { arguments::changed(part, args, posted)? } else { args };
        if json::source(&args) == editable(part) {
            return Ok(None);
        }
        check_edit(&args).map(|()| Some(Self { args }))
    }

    pub fn stamp(&self) -> String {
        digest(self.args.as_str())
    }
}
