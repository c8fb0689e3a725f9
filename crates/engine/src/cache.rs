//! The sessions in memory, under a budget of bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

use crate::slot::Slot;

/// Keeps eviction from spinning while every session is in use.
const EVICTION_PAUSE: Duration = Duration::from_millis(50);

const SECOND_LOOK: Duration = Duration::from_secs(1);

/// Longer than a person usually takes to answer.
const DORMANT_MILLIS: u64 = 5 * 60_000;

/// There is never more than one slot for a session: one is dropped only when nobody else holds it.
pub(crate) struct Cache {
    slots: Mutex<HashMap<String, Arc<Slot>>>,
    started: Instant,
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
        Self { slots: Mutex::default(), started: Instant::now(), usage }
    }

    pub fn slot(&self, name: &str) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        let slot = slots.get(name).cloned().unwrap_or_else(|| {
            let slot = Arc::new(Slot::new(name, self.usage.clone()));
            slots.insert(name.to_owned(), slot.clone());
            slot
        });
        slot.last_used.store(self.now(), Relaxed);
        slot
    }

    /// The session's slot if it has one. This does not count as a use.
    pub fn peek(&self, name: &str) -> Option<Arc<Slot>> {
        self.slots.lock().get(name).cloned()
    }

    pub fn slots(&self) -> Vec<Arc<Slot>> {
        self.slots.lock().values().cloned().collect()
    }

    pub fn bytes(&self) -> usize {
        self.usage.bytes.load(Relaxed)
    }

    pub async fn keep_budget(self: Arc<Self>) {
        loop {
            let grown = self.usage.over_budget.notified();
            if self.bytes() > self.usage.budget {
                // What was in use may be let go without any change in size.
                tokio::time::timeout(SECOND_LOOK, grown).await.ok();
            } else {
                grown.await;
            }
            let cache = self.clone();
            tokio::task::spawn_blocking(move || cache.make_room()).await.ok();
            tokio::time::sleep(EVICTION_PAUSE).await;
        }
    }

    /// Gets a tenth of the budget free, least recently used first, and in the order of what is least missed:
    /// dormant sessions, the earlier turns of the others, and only then those others.
    fn make_room(&self) {
        let mut slots = self.slots();
        slots.sort_by_cached_key(|slot| slot.last_used.load(Relaxed));
        let is_short = || self.bytes() > self.usage.budget / 10 * 9;
        let dormant_since = self.now().saturating_sub(DORMANT_MILLIS);
        let active =
            slots.split_off(slots.partition_point(|slot| slot.last_used.load(Relaxed) < dormant_since));
        slots.into_iter().take_while(|_| is_short()).for_each(|slot| self.evict(&slot));
        let mut idle = Vec::new();
        for slot in active.into_iter().take_while(|_| is_short()) {
            let Some(slots) = self.lock_if_idle(&slot) else { continue };
            if !slot.is_looked_back_on.swap(false, Relaxed) {
                slot.trim(slots);
            }
            idle.push(slot);
        }
        idle.into_iter().take_while(|_| is_short()).for_each(|slot| self.evict(&slot));
    }

    fn evict(&self, slot: &Arc<Slot>) {
        if let Some(mut slots) = self.lock_if_idle(slot) {
            slots.remove(&slot.name);
        }
    }

    /// While the lock is held, a slot that only the cache and the caller have stays so.
    fn lock_if_idle(&self, slot: &Arc<Slot>) -> Option<MutexGuard<'_, HashMap<String, Arc<Slot>>>> {
        Some(self.slots.lock()).filter(|_| Arc::strong_count(slot) == 2)
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}
