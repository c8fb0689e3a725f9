//! What went wrong with the database, in words.

use std::error::Error as _;

use tokio_postgres::Error;

/// The driver's own text leaves the cause out. The server's details are left out here: they may quote a row.
pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => format!("{} (SQLSTATE {})", refusal.message(), refusal.code().code()),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Whether `interlog.require_schema` raised it.
pub(super) fn is_newer_schema(error: &Error) -> bool {
    error.code().is_some_and(|state| state.code() == "IL001")
}
