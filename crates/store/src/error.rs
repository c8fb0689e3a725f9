//! How a store fails.

use std::path::PathBuf;

/// The result of a call to a store.
pub type StoreResult<T> = Result<T, StoreError>;

/// A failure of a store. Its message names the cause and the cure, and holds no value of any session.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The session was erased.
    #[error("the session was erased")]
    Erased,
    /// Stored bytes are not what was written.
    #[error("{} is damaged at byte {offset}: {cause}. Restore a backup with `interlog restore`", .file.display())]
    Damaged {
        /// The file.
        file: PathBuf,
        /// Where the damage starts.
        offset: u64,
        /// What is wrong there.
        cause: String,
    },
    /// An earlier write or sync failed, or the store was closed, so nothing was tried.
    #[error("the store takes no more writes: {0}")]
    Stopped(String),
}
