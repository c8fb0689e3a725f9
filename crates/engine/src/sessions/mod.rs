//! The state of sessions: loaded from the store, caught up with it, and trimmed. Nothing here knows who writes.

mod budget;
mod entry;
pub(crate) mod family;
mod follower;
mod load;
mod log;
mod owners;
mod questions;
mod spill;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

pub(crate) use entry::{Checkout, Loaded, SessionEntry, Unconfirmed};
use foldhash::HashMap;
pub(crate) use follower::Follower;
use interlog_core::Session;
use interlog_core::model::Result;
use interlog_store::backend::Backend;
pub(crate) use load::LOAD_STEP;
pub(crate) use log::{Gathered, SessionLog};
pub(crate) use owners::Sight;
use parking_lot::{Mutex, MutexGuard};
pub(crate) use questions::Questions;
use tokio::sync::watch;

use self::budget::Budget;
use self::entry::Shared;
use self::owners::Ownership;
use self::spill::Spill;
use crate::metrics::Metrics;

/// Keeps eviction from spinning while every session is in use.
const EVICTION_PAUSE: Duration = Duration::from_millis(50);

/// The size of the spill file, in budgets. A state takes about a third of its memory there.
const SPILL_FACTOR: u64 = 4;

/// Longer than a person usually takes to answer.
const DORMANT_MILLIS: u64 = 5 * 60_000;

/// The cache. There is never more than one entry for a session: one is dropped only when nobody else holds it.
pub(crate) struct Sessions {
    entries: Mutex<HashMap<String, Arc<SessionEntry>>>,
    shared: Arc<Shared>,
    /// Changes whenever any session grows. It only wakes readers; they read the log.
    feed: watch::Sender<()>,
    ownership: Ownership,
    started: Instant,
    metrics: Arc<Metrics>,
}

impl Sessions {
    pub fn new(store: Arc<dyn Backend>, budget: usize, metrics: Arc<Metrics>) -> Self {
        let spill = Spill::new((budget as u64).saturating_mul(SPILL_FACTOR)).into();
        let shared = Arc::new(Shared {
            log: SessionLog::new(store),
            spill,
            budget: Budget::new(budget),
            epoch: 0.into(),
        });
        Self {
            entries: Mutex::default(),
            shared,
            feed: watch::Sender::new(()),
            ownership: Ownership::default(),
            started: Instant::now(),
            metrics,
        }
    }

    pub fn store(&self) -> &dyn Backend {
        &*self.shared.log.store
    }

    pub fn log(&self) -> &SessionLog {
        &self.shared.log
    }

    pub fn entry(&self, name: &str) -> Arc<SessionEntry> {
        let mut entries = self.entries.lock();
        let entry = entries.get(name).cloned().unwrap_or_else(|| {
            let entry = Arc::new(SessionEntry::new(name, self.shared.clone()));
            entries.insert(name.to_owned(), entry.clone());
            entry
        });
        entry.last_used.store(self.now(), Relaxed);
        entry
    }

    /// An entry whose reads hold all that any server had acknowledged before this call.
    pub async fn fresh_entry(&self, name: &str) -> Result<Arc<SessionEntry>> {
        let entry = self.entry(name);
        entry.refresh().await.map(|()| entry)
    }

    /// The session's entry if it has one. This does not count as a use.
    pub fn peek(&self, name: &str) -> Option<Arc<SessionEntry>> {
        self.entries.lock().get(name).cloned()
    }

    /// Throws every state away, because the store may have another history by now.
    pub fn discard_all(&self) {
        let mut spill = self.shared.spill.lock();
        spill.clear();
        self.all().iter().for_each(|entry| entry.discard());
    }

    fn all(&self) -> Vec<Arc<SessionEntry>> {
        self.entries.lock().values().cloned().collect()
    }

    /// No session's epoch is later, and every epoch that begins from now on is.
    pub fn epoch(&self) -> u64 {
        self.shared.epoch.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.shared.budget.used()
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.feed.subscribe()
    }

    /// Wakes the feed's readers.
    pub fn announce(&self) {
        // Waking nobody takes eight locks.
        self.feed.send_if_modified(|()| self.feed.receiver_count() > 0);
    }

    pub async fn keep_budget(self: Arc<Self>) {
        loop {
            self.shared.budget.exceeded().await;
            let sessions = self.clone();
            let has_room = tokio::task::spawn_blocking(move || sessions.make_room()).await.unwrap_or(false);
            self.shared.budget.note_try(has_room);
            if !has_room {
                tokio::time::sleep(EVICTION_PAUSE).await;
            }
        }
    }

    /// Gets some of the budget free, least recently used first, and in the order of what is least missed:
    /// dormant sessions, the earlier turns of the others, and only then those others. Returns whether it could.
    fn make_room(&self) -> bool {
        let mut entries = self.all();
        entries.sort_by_cached_key(|entry| entry.last_used.load(Relaxed));
        let is_short = || self.shared.budget.is_short();
        let dormant_since = self.now().saturating_sub(DORMANT_MILLIS);
        let active =
            entries.split_off(entries.partition_point(|entry| entry.last_used.load(Relaxed) < dormant_since));
        entries.into_iter().take_while(|_| is_short()).for_each(|entry| drop(self.evict(&entry)));
        let mut idle = Vec::new();
        for entry in active.into_iter().take_while(|_| is_short()) {
            let Some(entries) = self.lock_if_idle(&entry) else { continue };
            if !entry.is_looked_back_on.swap(false, Relaxed) {
                entry.trim(entries);
            }
            idle.push(entry);
        }
        idle.into_iter().take_while(|_| is_short()).any(|entry| {
            self.spill(&entry);
            !is_short()
        }) || !is_short()
    }

    fn spill(&self, entry: &Arc<SessionEntry>) {
        let mut spill = self.shared.spill.lock();
        if let Some(frozen) = self.evict(entry).filter(|state| state.last_seq() > 0).and_then(Session::freeze)
        {
            spill.put(&entry.name, &frozen);
            self.metrics.spills.inc();
        }
    }

    /// A session that is followed keeps its entry.
    fn evict(&self, entry: &Arc<SessionEntry>) -> Option<Session> {
        let mut entries = self.lock_if_idle(entry)?;
        if entry.followers.load(SeqCst) == 0 {
            entries.remove(&entry.name);
        }
        entry.unload(entries)
    }

    /// While the lock is held, an entry that only the cache, the caller and followers have gets no other holder.
    fn lock_if_idle(
        &self,
        entry: &Arc<SessionEntry>,
    ) -> Option<MutexGuard<'_, HashMap<String, Arc<SessionEntry>>>> {
        Some(self.entries.lock()).filter(|_| Arc::strong_count(entry) == 2 + entry.followers.load(SeqCst))
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}
