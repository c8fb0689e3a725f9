//! Holding a session for long, as a watch or a wait does, without keeping its state in memory.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::SessionEntry;

/// It keeps the entry, and so hears of all progress. The state may be trimmed or unloaded at any time.
pub(crate) struct Follower(Arc<SessionEntry>);

impl Follower {
    pub fn new(entry: Arc<SessionEntry>) -> Self {
        entry.followers.fetch_add(1, SeqCst);
        Self(entry)
    }
}

impl Deref for Follower {
    type Target = Arc<SessionEntry>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.0.followers.fetch_sub(1, SeqCst);
    }
}
