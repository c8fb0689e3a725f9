//! One session's place in memory: its state, and how much of that is on disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use interlog_core::{Result, Session};
use interlog_store::{Budget, Presence, Store};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::cache::Usage;
use crate::failure::{OrError, erased, off_thread};

pub(crate) const LOAD_STEP: Budget = Budget { items: 4_096, bytes: 4 << 20 };

/// The writer changes the state ahead of the disk. Readers go by [`Progress`].
pub(crate) struct Slot {
    pub name: String,
    /// `None` until it is loaded, and again after it proves wrong.
    state: Mutex<Option<Session>>,
    /// Lets one task load while the others wait.
    loading: tokio::sync::Mutex<()>,
    progress: watch::Sender<Progress>,
    pub last_used: AtomicU64,
    bytes: AtomicUsize,
    usage: Arc<Usage>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Progress {
    /// The last seq that is synced. Always the end of a batch.
    pub durable: u64,
    /// Goes up each time that the state is thrown away.
    pub generation: u64,
}

impl Slot {
    pub fn new(name: &str, usage: Arc<Usage>) -> Self {
        let slot = Self {
            name: name.to_owned(),
            state: Mutex::new(None),
            loading: tokio::sync::Mutex::new(()),
            progress: watch::Sender::default(),
            last_used: AtomicU64::new(0),
            bytes: AtomicUsize::new(0),
            usage,
        };
        slot.weigh(None);
        slot
    }

    /// Runs `look` on the state, loading it if need be. The state may be ahead of the disk.
    pub async fn with<T>(
        &self,
        store: &dyn Store,
        mut look: impl FnMut(&mut Session, Progress) -> T,
    ) -> Result<T> {
        loop {
            if let Some(session) = self.state.lock().as_mut() {
                let progress = *self.progress.borrow();
                return Ok(look(session, progress));
            }
            Box::pin(self.load(store)).await?;
        }
    }

    /// Runs `look` on the state, and returns only once all that it saw is on disk.
    pub async fn settled<T>(&self, store: &dyn Store, look: impl Fn(&Session) -> T) -> Result<T> {
        loop {
            let (found, seq, seen) =
                self.with(store, |session, progress| (look(session), session.last_seq(), progress)).await?;
            let mut progress = self.subscribe();
            let outcome =
                progress.wait_for(|now| now.durable >= seq || now.generation != seen.generation).await;
            if outcome.is_ok_and(|now| now.generation == seen.generation) {
                return Ok(found);
            }
        }
    }

    pub fn subscribe(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    /// Tells readers that the state of this generation is on disk.
    pub fn publish(&self, generation: u64) {
        let mut state = self.state.lock();
        let Some(session) = state.as_mut() else { return };
        self.progress.send_if_modified(|progress| {
            let is_news = progress.generation == generation && progress.durable < session.last_seq();
            if is_news {
                progress.durable = session.last_seq();
            }
            is_news
        });
        self.weigh(Some(session));
    }

    /// Throws the state away, because the store disagrees with it or might.
    pub fn invalidate(&self) {
        let mut state = self.state.lock();
        *state = None;
        self.progress.send_modify(|progress| progress.generation += 1);
        self.weigh(None);
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    async fn load(&self, store: &dyn Store) -> Result<()> {
        let _only_loader = self.loading.lock().await;
        let generation = self.progress.borrow().generation;
        if self.state.lock().is_some() {
            return Ok(());
        }
        let mut session = replay(store, &self.name).await?;
        let mut state = self.state.lock();
        if self.progress.borrow().generation == generation {
            self.progress.send_modify(|progress| progress.durable = session.last_seq());
            self.weigh(Some(&mut session));
            *state = Some(session);
        }
        Ok(())
    }

    fn weigh(&self, session: Option<&mut Session>) {
        // The channel and the cache's entry are not seen by `size_of`.
        let bytes = 2 * size_of::<Self>() + session.map_or(0, Session::bytes);
        self.usage.change(self.bytes.swap(bytes, Relaxed), bytes);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.usage.change(self.bytes(), 0);
    }
}

pub(crate) async fn replay(store: &dyn Store, name: &str) -> Result<Session> {
    let last_seq = match store.session(name).await.or_error()? {
        Presence::Absent => 0,
        Presence::Live(summary) => summary.last_seq,
        Presence::Erased => return Err(erased()),
    };
    let mut session = Session::new(name);
    while session.last_seq() < last_seq {
        let events = store.read(name, session.last_seq() + 1..=last_seq, LOAD_STEP).await.or_error()?;
        if events.is_empty() {
            return Err(erased());
        }
        session = off_thread(move || {
            session.replay(&events);
            session
        })
        .await?;
    }
    Ok(session)
}
