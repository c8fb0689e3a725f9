//! What a caller hears when the fault is not the caller's.

use interlog_core::{Error, Reason, Result};
use interlog_store::{StoreError, StoreResult};
use tokio::sync::Semaphore;

/// Turns a store's failure into the caller's error. The details, such as paths, go to the log alone.
pub(crate) trait OrError<T> {
    fn or_error(self) -> Result<T>;
}

impl<T> OrError<T> for StoreResult<T> {
    fn or_error(self) -> Result<T> {
        self.map_err(|error| {
            let (reason, message) = match error {
                StoreError::Erased => return erased(),
                StoreError::Damaged { .. } => {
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

pub(crate) fn stopping() -> Error {
    Error::new(Reason::Unavailable, "the ledger is stopping; try again")
}

pub(crate) fn outcome_unknown() -> Error {
    Error::new(Reason::OutcomeUnknown, "the store failed, so the outcome is unknown; retry with the same ids")
}

/// Runs work that would hold up the other tasks of a runtime thread.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    // Commits use the same pool of threads, and must never queue behind this work.
    static THREADS: Semaphore = Semaphore::const_new(32);
    let thread = THREADS.acquire().await;
    joined(tokio::task::spawn_blocking(move || (work(), thread).0)).await
}

pub(crate) async fn joined<T>(task: tokio::task::JoinHandle<T>) -> Result<T> {
    task.await.map_err(|_| Error::new(Reason::Internal, "a task of the ledger failed"))
}
