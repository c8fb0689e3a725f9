//! The bytes that all cached sessions take.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::Notify;

const SECOND_LOOK: Duration = Duration::from_secs(1);

pub(super) struct Budget {
    used: AtomicUsize,
    limit: usize,
    grown: Notify,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { used: AtomicUsize::new(0), limit, grown: Notify::new() }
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
    const fn alarm(&self) -> usize {
        self.limit - self.limit / 20
    }

    /// Whether less than a tenth is free.
    pub fn is_short(&self) -> bool {
        self.used() > self.limit / 10 * 9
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
