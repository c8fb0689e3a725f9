//! One session's place in memory: its state, and how much of that is on disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed};

use interlog_core::{Event, Result, Session};
use interlog_store::{Budget, Presence, Store};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::watch;

use crate::cache::Usage;
use crate::decision::Span;
use crate::failure::{OrError, erased, lost_events, off_thread};
use crate::question::Questions;

pub(crate) const LOAD_STEP: Budget = Budget { items: 4_096, bytes: 4 << 20 };

/// How many looks in a row must find no news before a session counts as this server's alone again.
const CONTESTED_LOOKS: u8 = 16;

/// What `size_of` does not see of a slot: its channel, its entry in the cache, and its session's settings.
const UNSEEN_BYTES: usize = 700;

/// Decisions change the state ahead of the disk. Readers go by [`Progress`].
pub(crate) struct Slot {
    pub name: String,
    /// `None` until it is loaded, and again after it proves wrong.
    state: Mutex<Option<Session>>,
    /// Lets one task load while the others wait.
    loading: tokio::sync::Mutex<()>,
    /// The last seq of a state that was let go, which the next must not be loaded without.
    unloaded_at: AtomicU64,
    questions: Mutex<Questions>,
    progress: watch::Sender<Progress>,
    /// In milliseconds of the cache's life.
    pub last_used: AtomicU64,
    /// Somebody has needed its earlier turns since the cache last thought of trimming them.
    pub is_looked_back_on: AtomicBool,
    /// Above zero while other servers write to the session too.
    contested: AtomicU8,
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
            unloaded_at: AtomicU64::new(0),
            questions: Mutex::default(),
            progress: watch::Sender::default(),
            last_used: AtomicU64::new(0),
            is_looked_back_on: AtomicBool::new(false),
            contested: AtomicU8::new(0),
            bytes: AtomicUsize::new(0),
            usage,
        };
        slot.weigh(None);
        slot
    }

    /// Locks the state, loading it if need be. It may be ahead of the disk.
    pub async fn state(&self, store: &dyn Store) -> Result<MappedMutexGuard<'_, Session>> {
        loop {
            if let Ok(session) = MutexGuard::try_map(self.state.lock(), Option::as_mut) {
                return Ok(session);
            }
            Box::pin(self.load(store)).await?;
        }
    }

    /// Runs `look` on the [state](Slot::state).
    pub async fn with<T>(&self, store: &dyn Store, look: impl FnOnce(&Session, Progress) -> T) -> Result<T> {
        let session = self.state(store).await?;
        let progress = *self.progress.borrow();
        Ok(look(&session, progress))
    }

    /// Runs `look` on the state, and returns only once all that it saw is on disk.
    pub async fn settled<T>(&self, store: &dyn Store, look: impl Fn(&Session) -> T) -> Result<T> {
        loop {
            let (found, seq, seen) =
                self.with(store, |session, progress| (look(session), session.last_seq(), progress)).await?;
            if seen.durable >= seq || self.is_stored(seq, seen.generation).await {
                return Ok(found);
            }
        }
    }

    /// Waits until the state is on disk up to this seq, or has been thrown away.
    async fn is_stored(&self, seq: u64, generation: u64) -> bool {
        let mut progress = self.subscribe();
        let outcome = progress.wait_for(|now| now.durable >= seq || now.generation != generation).await;
        outcome.is_ok_and(|now| now.generation == generation)
    }

    pub fn subscribe(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    pub fn durable(&self) -> u64 {
        self.progress.borrow().durable
    }

    pub fn generation(&self) -> u64 {
        self.progress.borrow().generation
    }

    /// Whether it has a state, and that ends before this seq.
    pub fn is_behind(&self, last_seq: u64) -> bool {
        self.state.lock().as_ref().is_some_and(|session| session.last_seq() < last_seq)
    }

    /// Whether something has been decided that is not on disk.
    pub fn is_ahead(&self) -> bool {
        let state = self.state.lock();
        state.as_ref().map_or(self.unloaded_at.load(Relaxed), Session::last_seq) > self.durable()
    }

    pub fn is_contested(&self) -> bool {
        self.contested.load(Relaxed) > 0
    }

    /// Only a guide to when looking first is cheaper than a conflict, so a lost update does no harm.
    pub fn note_contest(&self, has_news: bool) {
        let looks = if has_news { CONTESTED_LOOKS } else { self.contested.load(Relaxed).saturating_sub(1) };
        self.contested.store(looks, Relaxed);
    }

    /// Takes in what other servers have stored, up to a seq that ends a batch.
    pub async fn catch_up(&self, store: &dyn Store, last_seq: u64) -> Result<()> {
        loop {
            // Waits out a commit of our own: it is among those events, or else it conflicts.
            let known = self.settled(store, Session::last_seq).await?;
            if known >= last_seq {
                return Ok(());
            }
            let _only_loader = self.loading.lock().await;
            if self.durable() == known {
                let generation = self.generation();
                self.take_in(generation, &whole_batches(store, &self.name, known, last_seq).await?);
            }
        }
    }

    fn take_in(&self, generation: u64, events: &[Event]) {
        let mut state = self.state.lock();
        let follows_on = |session: &&mut Session| {
            self.generation() == generation
                && events.first().is_some_and(|first| first.seq == session.last_seq() + 1)
        };
        let Some(session) = state.as_mut().filter(follows_on) else { return };
        if !events.iter().filter_map(|event| event.part).all(|part| session.knows_part(part)) {
            drop(state);
            return self.invalidate();
        }
        session.replay(events);
        self.progress.send_modify(|progress| progress.durable = session.last_seq());
        self.weigh(Some(session));
    }

    /// Tells readers that these events are on disk.
    pub fn publish(&self, Span { generation, last_seq, .. }: Span) {
        let mut state = self.state.lock();
        if self.generation() != generation {
            // It was thrown away meanwhile, and may have been loaded again too early to have them.
            drop(state);
            return self.invalidate();
        }
        self.progress.send_if_modified(|progress| {
            let is_news = progress.durable < last_seq;
            progress.durable = progress.durable.max(last_seq);
            // Waking nobody takes eight locks.
            is_news && self.progress.receiver_count() > 0
        });
        self.questions.lock().stored_until(last_seq);
        self.weigh(state.as_mut());
    }

    /// Call it with the state locked, as with [`Slot::question`].
    pub fn note_questions(&self, session: &Session, events: &[Event]) {
        self.questions.lock().note(session, events);
    }

    /// The event that opened this waiting part. If it is not at hand, it is in the store.
    pub fn question(&self, part: u64) -> Option<Arc<Event>> {
        self.questions.lock().get(part)
    }

    /// Takes back a decision that will not be stored.
    pub fn retract(&self, span: Span) {
        if span.generation == self.generation() && span.last_seq > span.after_seq {
            self.invalidate();
        }
    }

    /// Has the next use load the whole state. What has been decided on this one stands.
    pub fn unload_if_trimmed(&self) {
        let mut state = self.state.lock();
        if let Some(session) = state.take_if(|session| !session.is_whole()) {
            self.unloaded_at.store(session.last_seq(), Relaxed);
            self.weigh(None);
        }
    }

    /// Throws the state away, because the store disagrees with it or might.
    pub fn invalidate(&self) {
        let mut state = self.state.lock();
        (*state, *self.questions.lock()) = (None, Questions::default());
        self.unloaded_at.store(0, Relaxed);
        self.progress.send_modify(|progress| progress.generation += 1);
        self.weigh(None);
    }

    /// Lets go of earlier turns. `exclusion` keeps others from taking the slot until the state is locked, so that
    /// nobody sees a state shrink while they hold it.
    pub fn trim(&self, exclusion: impl Sized) {
        let mut state = self.state.lock();
        drop(exclusion);
        if let Some(session) = state.as_mut() {
            session.trim();
            *self.questions.lock() = Questions::default();
            self.weigh(Some(session));
        }
    }

    pub fn is_trimmed(&self) -> bool {
        self.state.lock().as_ref().is_some_and(|session| !session.is_whole())
    }

    async fn load(&self, store: &dyn Store) -> Result<()> {
        let _only_loader = self.loading.lock().await;
        let generation = self.generation();
        if self.state.lock().is_some() || !self.is_stored(self.unloaded_at.load(Relaxed), generation).await {
            return Ok(());
        }
        let mut session = replay(store, &self.name).await?;
        let mut state = self.state.lock();
        if self.generation() == generation {
            self.progress.send_modify(|progress| progress.durable = session.last_seq());
            self.weigh(Some(&mut session));
            *state = Some(session);
        }
        Ok(())
    }

    fn weigh(&self, session: Option<&mut Session>) {
        // A state lies inside its slot, and counts that room too.
        let state = session.map_or(0, |session| session.bytes().saturating_sub(size_of::<Session>()));
        let bytes = size_of::<Self>() + UNSEEN_BYTES + self.questions.lock().bytes() + state;
        let before = self.bytes.swap(bytes, Relaxed);
        if before != bytes {
            self.usage.change(before, bytes);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.usage.change(*self.bytes.get_mut(), 0);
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
            return Err(lost_events());
        }
        session = off_thread(move || {
            session.replay(&events);
            session
        })
        .await?;
    }
    Ok(session)
}

/// The next events after a seq: about a step's worth, and never part of a batch.
async fn whole_batches(store: &dyn Store, name: &str, after_seq: u64, last_seq: u64) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    loop {
        let first = after_seq + 1 + events.len() as u64;
        let more = store.read(name, first..=last_seq, LOAD_STEP).await.or_error()?;
        if more.is_empty() {
            return Err(lost_events());
        }
        events.extend(more);
        if let Some(end) = events.iter().rposition(|event: &Event| !event.continues || event.seq == last_seq)
        {
            events.truncate(end + 1);
            return Ok(events);
        }
    }
}
