//! One session's place in memory: its state, and how that stands to the store.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use interlog_core::model::{Part, Reason, Result};
use interlog_core::{Projection, Session};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::watch;

use super::budget::Budget;
use super::load;
use super::log::SessionLog;
use super::questions::Questions;
use super::spill::Spill;
use crate::errors::not_found;
use crate::tasks::unstalled;

/// What `size_of` does not see of an entry: its channel, its place in the cache, and its session's settings.
const UNSEEN_BYTES: usize = 700;

/// How much larger a state is in memory than frozen.
const THAWED_FACTOR: usize = 3;

/// What all entries have in common.
pub(super) struct Shared {
    pub log: SessionLog,
    /// Locked before the cache and any state.
    pub spill: Mutex<Spill>,
    pub budget: Budget,
    /// The newest epoch of any session.
    pub epoch: AtomicU64,
}

pub(crate) struct SessionEntry {
    pub name: String,
    /// `None` until it is loaded, while it is checked out or spilled, and after it proves wrong.
    state: Mutex<Option<Box<Loaded>>>,
    /// Changed only with `state` locked.
    progress: watch::Sender<Progress>,
    /// Held by whoever has the state checked out.
    checkout: tokio::sync::Mutex<()>,
    /// In milliseconds of the cache's life.
    pub(super) last_used: AtomicU64,
    /// Somebody has needed its earlier turns since the cache last thought of trimming them.
    pub(super) is_looked_back_on: AtomicBool,
    /// How many of its holders are a [`Follower`](super::Follower).
    pub(super) followers: AtomicUsize,
    bytes: AtomicUsize,
    shared: Arc<Shared>,
}

pub(crate) struct Loaded {
    pub session: Session,
    pub questions: Questions,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Progress {
    /// The last seq that is synced. Always the end of a batch.
    pub durable: u64,
    /// The last seq that is decided.
    decided: u64,
    /// How many decisions wait for their commit, refusals and duplicates included.
    unconfirmed: usize,
    /// A new one begins whenever decisions are taken back. Those of an earlier one are never sent to the store.
    pub epoch: u64,
    /// The store may have events that the state lacks.
    is_stale: bool,
}

/// Decisions that the state has taken in, and the store has not. Dropping this takes them back, with all that rest
/// on them, so it must not be dropped with the state locked.
pub(crate) struct Unconfirmed {
    entry: Arc<SessionEntry>,
    epoch: u64,
    last_seq: u64,
    /// None are left once they are confirmed, or handed on.
    decisions: usize,
}

/// A state that one task has to itself, for work that is too slow to do under the lock. Others wait without
/// blocking their threads. If it is dropped, the state is loaded again.
pub(crate) struct Checkout<'a> {
    entry: &'a SessionEntry,
    epoch: u64,
    durable: u64,
    _exclusive: tokio::sync::MutexGuard<'a, ()>,
}

impl SessionEntry {
    pub(super) fn new(name: &str, shared: Arc<Shared>) -> Self {
        let entry = Self {
            name: name.to_owned(),
            state: Mutex::new(None),
            progress: watch::Sender::default(),
            checkout: tokio::sync::Mutex::new(()),
            last_used: AtomicU64::new(0),
            is_looked_back_on: AtomicBool::new(false),
            followers: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
            shared,
        };
        entry.weigh(None);
        entry
    }

    pub fn progress(&self) -> Progress {
        *self.progress.borrow()
    }

    /// Changes whenever there may be more to read.
    pub fn subscribe(&self) -> watch::Receiver<Progress> {
        self.progress.subscribe()
    }

    /// Locks the state, loading it or catching up first if need be. It may be ahead of the disk.
    pub async fn lock(self: &Arc<Self>) -> Result<MappedMutexGuard<'_, Loaded>> {
        // Once is enough, or another server that never pauses would keep this one from ever getting its turn.
        let mut has_caught_up = false;
        loop {
            if let Some(state) = self.try_lock().filter(|_| has_caught_up || !self.progress().is_stale) {
                return Ok(state);
            }
            unstalled(self.clone().catch_up(false)).await?;
            has_caught_up = true;
        }
    }

    /// Runs `look` on the state, and returns only once all that it saw is on disk.
    pub async fn read<T>(self: &Arc<Self>, look: impl Fn(&Session) -> T) -> Result<T> {
        loop {
            let (found, seen) = {
                let state = self.lock().await?;
                (look(&state.session), self.progress())
            };
            let is_settled = |now: &Progress| now.durable >= seen.decided || now.epoch != seen.epoch;
            if is_settled(&seen)
                || self.subscribe().wait_for(is_settled).await.is_ok_and(|now| now.epoch == seen.epoch)
            {
                return Ok(found);
            }
        }
    }

    pub async fn build<T>(&self, projection: Projection<T>) -> Result<T> {
        load::build(&self.shared.log, &self.name, projection).await
    }

    /// Plans a view on the state of a session that must have an event, and builds it from the log.
    pub async fn project_existing<T>(
        self: &Arc<Self>,
        plan: impl Fn(&Session) -> Result<Projection<T>>,
    ) -> Result<T> {
        let plan = |session: &Session| {
            if session.last_seq() == 0 { Err(not_found(&self.name)) } else { plan(session) }
        };
        self.build(self.read(plan).await??).await
    }

    pub async fn part(self: &Arc<Self>, part: u64) -> Result<Part> {
        self.project_existing(|session| session.project_part(part)).await
    }

    /// As [`SessionEntry::read`], but first gets the earlier turns back for as long as `look` finds that it needs them.
    pub async fn read_back<T>(self: &Arc<Self>, look: impl Fn(&Session) -> Option<T>) -> Result<T> {
        loop {
            match self.read(&look).await? {
                Some(found) => return Ok(found),
                None => self.untrim().await?,
            }
        }
    }

    /// Has the state whole for as long as the entry is held.
    pub async fn untrim(self: &Arc<Self>) -> Result<()> {
        self.is_looked_back_on.store(true, Relaxed);
        while !self.lock().await?.session.is_whole() {
            unstalled(self.clone().catch_up(true)).await?;
        }
        Ok(())
    }

    /// Has the next read hold all that any server had acknowledged before this call.
    pub(super) async fn refresh(&self) -> Result<()> {
        if !self.shared.log.store.is_shared() {
            return Ok(());
        }
        let durable = self.progress().durable;
        match load::last_seq(&*self.shared.log.store, &self.name).await {
            Ok(last_seq) if last_seq < durable => self.discard(),
            Ok(last_seq) => self.note_stored(last_seq),
            Err(error) => {
                if error.reason == Reason::SessionErased {
                    self.discard();
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// The store has this seq. If it has been decided here too, either that is the same event or it will conflict.
    pub fn note_stored(&self, last_seq: u64) {
        let _state = self.state.lock();
        if last_seq > self.progress().decided {
            self.advance(|progress| progress.is_stale = true);
        }
    }

    /// Throws the state away, because the store disagrees with it or might.
    pub fn discard(&self) {
        let mut state = self.state.lock();
        *state = None;
        self.begin_epoch();
        self.weigh(None);
    }

    /// Takes note of a decision that began with a savepoint. Call it before `state` is unlocked.
    pub fn decided(self: &Arc<Self>, state: &Loaded) -> Unconfirmed {
        let last_seq = state.session.last_seq();
        self.progress.send_if_modified(|progress| {
            progress.decided = last_seq;
            progress.unconfirmed += 1;
            false
        });
        Unconfirmed { entry: self.clone(), epoch: self.progress().epoch, last_seq, decisions: 1 }
    }

    /// The whole state, as the store has it now.
    pub async fn check_out(&self) -> Result<(Checkout<'_>, Session)> {
        self.is_looked_back_on.store(true, Relaxed);
        self.check_out_with(self.checkout.lock().await, true).await
    }

    /// Lets go of earlier turns. `exclusion` keeps others from taking the entry until the state is locked, so that
    /// nobody sees a state shrink while they hold it.
    pub(crate) fn trim(&self, exclusion: impl Sized) {
        let mut state = self.state.lock();
        drop(exclusion);
        if let Some(state) = state.as_deref_mut() {
            state.session.trim();
            state.questions = Questions::default();
            self.weigh(Some(state));
        }
    }

    /// Gives up the state, which the next use loads again. `exclusion` is as for [`SessionEntry::trim`].
    pub(super) fn unload(&self, exclusion: impl Sized) -> Option<Session> {
        let mut state = self.state.lock();
        drop(exclusion);
        let session = state.take()?.session;
        self.weigh(None);
        Some(session)
    }

    async fn thaw(&self, whole: bool) -> Result<Option<Session>> {
        self.shared.budget.room().await;
        let frozen = self.shared.spill.lock().take(&self.name).filter(|_| !whole);
        // Counted at once, or every load that has waited would find the same room.
        self.charge(frozen.as_ref().map_or(0, |bytes| THAWED_FACTOR * bytes.len()));
        let Some(projection) = frozen.and_then(|bytes| Session::thaw(&self.name, &bytes)) else {
            return Ok(None);
        };
        self.build(projection).await.map(Some)
    }

    fn try_lock(&self) -> Option<MappedMutexGuard<'_, Loaded>> {
        MutexGuard::try_map(self.state.lock(), Option::as_deref_mut).ok()
    }

    async fn catch_up(self: Arc<Self>, whole: bool) -> Result<()> {
        let exclusive = self.checkout.lock().await;
        let will_do = |state: &Loaded| !self.progress().is_stale && (!whole || state.session.is_whole());
        if !self.try_lock().is_some_and(|state| will_do(&state)) {
            let (checkout, session) = self.check_out_with(exclusive, whole).await?;
            checkout.put_back(session);
        }
        Ok(())
    }

    async fn check_out_with<'a>(
        &'a self,
        _exclusive: tokio::sync::MutexGuard<'a, ()>,
        whole: bool,
    ) -> Result<(Checkout<'a>, Session)> {
        let mut changes = self.subscribe();
        let (state, epoch) = loop {
            {
                // Decisions that are under way are stored or taken back first. Being stale holds off new ones.
                let (mut state, Progress { unconfirmed, epoch, .. }) = (self.state.lock(), self.progress());
                self.progress.send_if_modified(|progress| {
                    progress.is_stale = unconfirmed > 0;
                    false
                });
                if unconfirmed == 0 {
                    self.weigh(None);
                    break (state.take(), epoch);
                }
            }
            changes.changed().await.ok();
        };
        let known = state.map(|state| state.session).filter(|session| !whole || session.is_whole());
        let known = if known.is_some() { known } else { self.thaw(whole).await? };
        let session =
            load::catch_up(&self.shared.log, known.unwrap_or_else(|| Session::new(&self.name))).await?;
        Ok((Checkout { entry: self, epoch, durable: session.last_seq(), _exclusive }, session))
    }

    fn begin_epoch(&self) {
        let epoch = self.shared.epoch.fetch_add(1, Relaxed) + 1;
        self.advance(|progress| {
            *progress =
                Progress { decided: progress.durable, unconfirmed: 0, epoch, is_stale: true, ..*progress }
        });
    }

    fn advance(&self, change: impl FnOnce(&mut Progress)) {
        self.progress.send_if_modified(|progress| {
            change(progress);
            // Waking nobody takes eight locks.
            self.progress.receiver_count() > 0
        });
    }

    fn weigh(&self, state: Option<&mut Loaded>) {
        let of_state = |state: &mut Loaded| state.session.bytes() + state.questions.bytes();
        self.charge(state.map_or(0, of_state));
    }

    fn charge(&self, state_bytes: usize) {
        let bytes = size_of::<Self>() + UNSEEN_BYTES + state_bytes;
        self.shared.budget.change(self.bytes.swap(bytes, Relaxed), bytes);
    }
}

impl Drop for SessionEntry {
    fn drop(&mut self) {
        self.shared.budget.change(*self.bytes.get_mut(), 0);
    }
}

impl<'a> Checkout<'a> {
    /// Returns the state, locked, unless it was discarded meanwhile.
    pub fn put_back(self, session: Session) -> Option<MappedMutexGuard<'a, Loaded>> {
        let Self { entry, epoch, durable, .. } = self;
        let state = Some(entry.state.lock()).filter(|_| entry.progress().epoch == epoch)?;
        let mut state = MutexGuard::map(state, |state| {
            &mut **state.insert(Box::new(Loaded { session, questions: Questions::default() }))
        });
        entry.advance(|progress| (progress.durable, progress.decided) = (durable, durable));
        entry.weigh(Some(&mut state));
        Some(state)
    }
}

impl Unconfirmed {
    pub const fn entry(&self) -> &Arc<SessionEntry> {
        &self.entry
    }

    pub fn is_taken_back(&self) -> bool {
        self.entry.progress().epoch != self.epoch
    }

    /// Whether a later decision of the same session rests on this one.
    pub const fn is_followed_by(&self, later: &Self) -> bool {
        self.epoch == later.epoch
    }

    /// Makes the decision that follows share this one's fate.
    pub fn extend(&mut self, mut later: Self) {
        self.last_seq = later.last_seq;
        self.decisions += std::mem::take(&mut later.decisions);
    }

    /// The store has them. Only now do readers see them.
    pub fn confirm(mut self) {
        let decisions = std::mem::take(&mut self.decisions);
        let (entry, mut state) = (&self.entry, self.entry.state.lock());
        if entry.progress().epoch != self.epoch {
            // The state was discarded meanwhile, and may have been loaded again too early to have them.
            return entry.advance(|progress| progress.is_stale = true);
        }
        if let Some(state) = state.as_deref_mut().filter(|_| self.last_seq > entry.progress().durable) {
            state.session.confirm(self.last_seq);
            state.questions.stored_until(self.last_seq);
            entry.weigh(Some(state));
        }
        entry.progress.send_if_modified(|progress| {
            let has_news = self.last_seq > progress.durable || progress.is_stale;
            (progress.durable, progress.unconfirmed) = (self.last_seq, progress.unconfirmed - decisions);
            has_news && entry.progress.receiver_count() > 0
        });
    }
}

impl Drop for Unconfirmed {
    fn drop(&mut self) {
        if self.decisions == 0 {
            return;
        }
        let (entry, mut state) = (&self.entry, self.entry.state.lock());
        if entry.progress().epoch != self.epoch {
            return entry.advance(|progress| progress.is_stale = true);
        }
        if let Some(state) = state.as_deref_mut() {
            state.session.rewind();
            state.questions.forget_after(state.session.last_seq());
        }
        entry.begin_epoch();
    }
}
