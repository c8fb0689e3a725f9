//! The names of people and programs. They share one space, so none may pass for another.

use crate::Limits;
use crate::hidden::is_hidden;
use crate::model::{Error, Reason, Result};

/// The actor of the ledger's own events. No token may have this name.
pub const LEDGER_ACTOR: &str = "ledger";

/// The actor of every request to a ledger with no token. No token may have this name.
pub const LOCAL_ACTOR: &str = "local";

/// Checks a name that someone is to go by.
pub fn check_name(field: &str, name: &str) -> Result<()> {
    Limits::DEFAULT.check_name(field, name)?;
    let fault = if [LEDGER_ACTOR, LOCAL_ACTOR].iter().any(|own| own.eq_ignore_ascii_case(name)) {
        format!("the name {name:?} is the ledger's own; choose another")
    } else if name.trim() != name {
        "must not begin or end with a space".to_owned()
    } else if let Some(hidden) = name.chars().find(|&character| is_hidden(character)) {
        format!("holds the invisible character U+{:04X}", u32::from(hidden))
    } else {
        return Ok(());
    };
    Err(Error::field(Reason::InvalidRequest, field, fault))
}

/// An address is the same in any letter case. Other names are exact.
pub fn same_name(one: &str, other: &str) -> bool {
    one == other || is_address(one) && one.eq_ignore_ascii_case(other)
}

/// What all names that are the [same](same_name) have in common.
pub(super) fn folded(name: &str) -> String {
    if is_address(name) { name.to_ascii_lowercase() } else { name.to_owned() }
}

pub(super) fn is_address(name: &str) -> bool {
    name.contains('@')
}
