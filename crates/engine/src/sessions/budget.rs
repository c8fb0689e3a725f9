//! The bytes that all cached sessions take.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Notify;

const SECOND_LOOK: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// About what the loads that are under way may add.
const HEADROOM: usize = 2 << 20;

pub(super) struct Budget {
    used: AtomicUsize,
    limit: usize,
    grown: Notify,
    /// The last try at making room succeeded, so the next is worth waiting for.
    can_shrink: AtomicBool,
    shrunk: Notify,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self {
            used: AtomicUsize::new(0),
            limit,
            grown: Notify::new(),
            can_shrink: false.into(),
            shrunk: Notify::new(),
        }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn change(&self, from: usize, to: usize) {
        let difference = to.wrapping_sub(from);
        if difference != 0 && self.used.fetch_add(difference, Relaxed).wrapping_add(difference) > self.alarm()
        {
            self.grown.notify_one();
        }
    }

    /// Making room begins below the limit, since sessions go on growing meanwhile.
    fn alarm(&self) -> usize {
        self.limit - (self.limit / 20).max(HEADROOM.min(self.limit / 8))
    }

    /// Whether making room should go on.
    pub fn is_short(&self) -> bool {
        self.used() > self.alarm() - self.limit / 20
    }

    pub fn note_try(&self, has_room: bool) {
        self.can_shrink.store(has_room, Relaxed);
        self.shrunk.notify_waiters();
    }

    /// Holds a load back while room is being made, or loads would outrun that.
    pub async fn room(&self) {
        let until_there_is_room = async {
            loop {
                let shrunk = self.shrunk.notified();
                if self.used() <= self.alarm() || !self.can_shrink.load(Relaxed) {
                    break;
                }
                shrunk.await;
            }
        };
        tokio::time::timeout(LONGEST_WAIT, until_there_is_room).await.ok();
    }

    /// Waits until it is worth trying to make room.
    pub async fn exceeded(&self) {
        if self.used() > self.alarm() {
            // What was in use may be let go without any change in size.
            tokio::time::timeout(SECOND_LOOK, self.grown.notified()).await.ok();
        } else {
            self.grown.notified().await;
        }
    }
}
