//! How a store fails.

use std::io;
use std::path::{Path, PathBuf};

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
    #[error(
        "{} is damaged at byte {offset}: {cause}. Keep what is left with `interlog salvage`, or use `interlog restore`",
        .file.display()
    )]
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
    /// A later version of Interlog wrote this.
    #[error("{} has format {found}, which is newer than this program reads. Upgrade Interlog", .file.display())]
    NewerFormat {
        /// The file.
        file: PathBuf,
        /// The version of its format.
        found: u32,
    },
    /// Another process has the data folder open.
    #[error("{} is locked by another Interlog process. Stop that one, or choose another data folder", .0.display())]
    Locked(PathBuf),
    /// A file or folder may not be read or changed.
    #[error(
        "{} is read-only, or belongs to another user. Give this user write access, or choose another data folder",
        .0.display()
    )]
    ReadOnly(PathBuf),
    /// The operating system refused.
    #[error("cannot use {}: {cause}. {}", .file.display(), cure(.cause))]
    Io {
        /// The file or folder.
        file: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A folder does not hold what the operation needs.
    #[error("{} {fault}", .dir.display())]
    WrongFolder {
        /// The folder.
        dir: PathBuf,
        /// What is wrong with it, and the cure.
        fault: &'static str,
    },
    /// The index failed. No event is lost.
    #[error("the index failed: {0}. Restart Interlog, which rebuilds it from the log")]
    Index(String),
    /// The tokens cannot be read, so nobody is let in.
    #[error(
        "{} {fault}, so no request is let in. Put a copy back, or remove it and run `interlog token create`",
        .file.display()
    )]
    TokensLost {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        fault: String,
    },
    /// The policy's file cannot be read.
    #[error(
        "{} {fault}, and the ledger will not run without its policy. Put a copy back, or run `interlog salvage`",
        .file.display()
    )]
    PolicyLost {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        fault: String,
    },
    /// A file that the ledger can do without is damaged.
    #[error("{} is damaged: {cause}. Put a copy back, or remove it, which {loss}", .file.display())]
    Dispensable {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
        /// What removing it costs.
        loss: &'static str,
    },
    /// A backup is not whole.
    #[error("the backup cannot be restored: {0}. Use another copy, or take a new one with `interlog backup`")]
    BadBackup(String),
    /// No connection to the database could be had, so nothing was tried.
    #[error("cannot reach the database {database}: {cause}")]
    Unreachable {
        /// Its hosts and its name.
        database: String,
        /// What went wrong.
        cause: String,
    },
    /// The database failed, or went away, during a call.
    #[error("the database {database} failed: {cause}")]
    Database {
        /// Its hosts and its name.
        database: String,
        /// What went wrong.
        cause: String,
    },
    /// A row of the database is not as this version of Interlog writes it.
    #[error("a row of the database cannot be read: {0}. Upgrade Interlog, or restore a backup")]
    BadRow(String),
    /// This kind of store does not do that. The text says what to do instead.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The call itself is wrong. Nothing was changed.
    #[error("{0}")]
    Refused(String),
    /// A later version of Interlog has migrated the database, so nothing was tried.
    #[error(
        "a newer version of Interlog has migrated the database, so this server takes no appends. Upgrade it"
    )]
    NewerSchema,
    /// A call broke off, and may have had its effect.
    #[error("a call to the store broke off: {0}")]
    Interrupted(String),
    /// An erasure would not fit on the disk, so it was not begun.
    #[error(
        "nothing was erased: that needs {} MiB free on the ledger's disk, which has {} MiB. Free some space first",
        .needed.div_ceil(1 << 20), .free >> 20
    )]
    NoRoom {
        /// The bytes that it needs.
        needed: u64,
        /// The bytes that are free.
        free: u64,
    },
    /// Erased sessions are hidden, but the disk has no room for the copy of a segment without them.
    #[error(
        "the session is erased and hidden, but its values are still on the disk, which has no room to scrub them. \
         Free some space, and the ledger finishes by itself"
    )]
    ScrubPending,
}

impl StoreError {
    /// Whether a commit that failed with this is sure to have stored nothing.
    pub const fn is_untried(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::NewerSchema | Self::Unsupported(_) | Self::Stopped(_))
    }

    pub(crate) fn is_full_disk(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if is_full(cause))
    }

    pub(crate) fn io(file: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                Self::ReadOnly(file.into())
            }
            _ => Self::Io { file: file.into(), cause },
        }
    }

    /// The same failure, of a call whose other parts may have had an effect.
    pub(crate) fn after_a_try(self) -> Self {
        match self {
            Self::Unreachable { database, cause } => Self::Database { database, cause },
            other if other.is_untried() => Self::Interrupted(other.to_string()),
            other => other,
        }
    }

    pub(crate) fn damaged(file: &Path, offset: u64, cause: impl Into<String>) -> Self {
        Self::Damaged { file: file.into(), offset, cause: cause.into() }
    }
}

fn is_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn cure(cause: &io::Error) -> &'static str {
    if is_full(cause) { "Free some space, then restart Interlog" } else { "Check the path and the disk" }
}

/// Names the file in an error of the operating system.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> StoreResult<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> StoreResult<T> {
        self.map_err(|cause| StoreError::io(path, cause))
    }
}
