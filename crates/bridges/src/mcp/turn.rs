//! What the bridges in one session of the ledger must know of each other, since any of them may end its turn.

use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

#[derive(Default)]
pub struct Turn {
    /// Has a token for each job of theirs.
    pub jobs: TaskTracker,
    /// Why the outcome of a remote call is unknown, until the ledger has marked it so.
    pub lost: Mutex<Option<String>>,
    /// Held by the bridge that sees to that.
    pub marking: tokio::sync::Mutex<()>,
}
