//! Running work elsewhere than on its caller's task.

use futures_util::future::poll_immediate;
use interlog_core::model::{Error, Reason, Result};
use tokio::sync::Semaphore;

/// Runs work that would hold up the other tasks of a runtime thread.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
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
