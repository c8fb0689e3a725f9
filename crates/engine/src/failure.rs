//! What a caller hears when the fault is not the caller's.

use futures_util::future::poll_immediate;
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
                StoreError::Unsupported(what) => return Error::new(Reason::InvalidRequest, what),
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

pub(crate) fn stopping() -> Error {
    Error::new(Reason::Unavailable, "the ledger is stopping; try again")
}

pub(crate) fn outcome_unknown() -> Error {
    Error::new(Reason::OutcomeUnknown, "the store failed, so the outcome is unknown; retry with the same ids")
}

/// A commit that failed may have been stored all the same, unless it was never tried.
pub(crate) fn committed<T>(outcome: StoreResult<T>) -> Result<T> {
    let is_untried = matches!(outcome, Err(StoreError::Unreachable { .. }));
    outcome.or_error().map_err(|error| if is_untried { error } else { outcome_unknown() })
}

/// Runs work that would hold up the other tasks of a runtime thread.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    // The store's reads use the same pool of threads, and must not queue behind this work.
    static THREADS: Semaphore = Semaphore::const_new(8);
    let thread = THREADS.acquire().await;
    joined(tokio::task::spawn_blocking(move || (work(), thread).0)).await
}

/// Runs work to its end even if its caller is no longer polled, as a stream is not while its reader stalls. Left
/// half done, the work would keep a lock or a connection from everyone else. If it need not wait, it needs no task.
pub(crate) fn unstalled<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    // Boxed first, or this future and its callers' would each be as large as the work's.
    let mut work = Box::pin(work);
    async move {
        match poll_immediate(&mut work).await {
            Some(outcome) => outcome,
            None => joined(tokio::spawn(work)).await?,
        }
    }
}

pub(crate) async fn joined<T>(task: tokio::task::JoinHandle<T>) -> Result<T> {
    task.await.map_err(|_| Error::new(Reason::Internal, "a task of the ledger failed"))
}
