//! What a caller hears when the fault is not the caller's.

use interlog_core::model::{Error, Reason, Result};
use interlog_store::{StoreError, StoreResult};

/// Turns a store's failure into the caller's error. The details, such as paths, go to the log alone.
pub(crate) trait OrError<T> {
    fn or_error(self) -> Result<T>;
}

impl<T> OrError<T> for StoreResult<T> {
    fn or_error(self) -> Result<T> {
        self.map_err(|error| {
            let (reason, message) = match error {
                StoreError::Erased => return erased(),
                StoreError::Unsupported(what) => return Error::new(Reason::InvalidRequest, what),
                StoreError::NewerSchema => return Error::new(Reason::Unavailable, error.to_string()),
                StoreError::NoRoom { .. } => {
                    tracing::warn!(%error, "an erasure was refused");
                    return Error::new(Reason::ResourceExhausted, error.to_string());
                }
                StoreError::ScrubPending => {
                    tracing::warn!(%error, "an erasure is not finished");
                    return Error::new(Reason::Unavailable, error.to_string());
                }
                // The store has logged why it stopped.
                StoreError::Stopped(_) => return takes_no_writes(),
                // The store logs an outage once, not for each call.
                StoreError::Unreachable { .. } | StoreError::Database { .. } => {
                    return Error::new(
                        Reason::Unavailable,
                        "the ledger's database is not available; try again",
                    );
                }
                StoreError::Damaged { .. } | StoreError::BadRow(_) => {
                    (Reason::DataLoss, "stored data is damaged; the server's log says where")
                }
                _ => (Reason::Unavailable, "the store is not available; the server's log says why"),
            };
            tracing::error!(%error, "the store failed");
            Error::new(reason, message)
        })
    }
}

pub(crate) fn erased() -> Error {
    Error::new(Reason::SessionErased, "the session was erased, and its name cannot be used again")
}

/// As after a failover to a replica that was behind.
pub(crate) fn lost_events() -> Error {
    Error::new(Reason::Unavailable, "the store no longer has events that it had; read the session anew")
}

pub(crate) fn takes_no_writes() -> Error {
    Error::new(Reason::Unavailable, "the store takes no writes; the server's log says why")
}

pub(crate) fn stopping() -> Error {
    Error::new(Reason::Unavailable, "the ledger is stopping; try again")
}

pub(crate) fn outcome_unknown() -> Error {
    Error::new(Reason::OutcomeUnknown, "the store failed, so the outcome is unknown; retry with the same ids")
}

/// A commit that failed may have been stored all the same, unless it was never tried.
pub(crate) fn committed<T>(outcome: StoreResult<T>) -> Result<T> {
    let is_untried = outcome.as_ref().is_err_and(StoreError::is_untried);
    outcome.or_error().map_err(|error| if is_untried { error } else { outcome_unknown() })
}

pub(crate) fn not_found(session: &str) -> Error {
    Error::new(Reason::SessionNotFound, format!("there is no session {session:?}"))
}
