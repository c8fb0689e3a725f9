//! The sessions in memory, under a budget of bytes.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::slot::Slot;

/// Keeps eviction from spinning while every session is in use.
const EVICTION_PAUSE: Duration = Duration::from_millis(50);

/// There is never more than one slot for a session: one is dropped only when nobody else holds it.
pub(crate) struct Cache {
    slots: Mutex<HashMap<String, Arc<Slot>>>,
    clock: AtomicU64,
    usage: Arc<Usage>,
}

/// The bytes that all slots take.
pub(crate) struct Usage {
    bytes: AtomicUsize,
    budget: usize,
    over_budget: Notify,
}

impl Usage {
    pub fn change(&self, from: usize, to: usize) {
        let difference = to.wrapping_sub(from);
        if self.bytes.fetch_add(difference, Relaxed).wrapping_add(difference) > self.budget {
            self.over_budget.notify_one();
        }
    }
}

impl Cache {
    pub fn new(budget: usize) -> Self {
        let usage = Arc::new(Usage { bytes: AtomicUsize::new(0), budget, over_budget: Notify::new() });
        Self { slots: Mutex::default(), clock: AtomicU64::new(0), usage }
    }

    pub fn slot(&self, name: &str) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        let slot = slots.get(name).cloned().unwrap_or_else(|| {
            let slot = Arc::new(Slot::new(name, self.usage.clone()));
            slots.insert(name.to_owned(), slot.clone());
            slot
        });
        slot.last_used.store(self.clock.fetch_add(1, Relaxed), Relaxed);
        slot
    }

    /// The session's slot if it has one. This does not count as a use.
    pub fn peek(&self, name: &str) -> Option<Arc<Slot>> {
        self.slots.lock().get(name).cloned()
    }

    pub fn bytes(&self) -> usize {
        self.usage.bytes.load(Relaxed)
    }

    pub async fn keep_budget(&self) {
        loop {
            self.usage.over_budget.notified().await;
            let evicted = self.evict();
            tokio::task::spawn_blocking(|| drop(evicted));
            tokio::time::sleep(EVICTION_PAUSE).await;
        }
    }

    /// Takes out the least recently used idle slots, with a tenth of the budget to spare.
    fn evict(&self) -> Vec<Arc<Slot>> {
        let mut excess = self.bytes().saturating_sub(self.usage.budget / 10 * 9);
        let mut slots = self.slots.lock();
        let mut idle: Vec<_> = slots.values().filter(|slot| Arc::strong_count(slot) == 1).cloned().collect();
        idle.sort_unstable_by_key(|slot| slot.last_used.load(Relaxed));
        idle.retain(|slot| {
            let goes = excess > 0;
            excess = excess.saturating_sub(slot.bytes());
            goes && slots.remove(&slot.name).is_some()
        });
        idle
    }
}
