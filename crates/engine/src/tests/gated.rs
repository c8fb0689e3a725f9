//! The real embedded store, behind a gate.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use async_trait::async_trait;
use bytes::Bytes;
use interlog_store::embedded::Embedded;
use tempfile::TempDir;
use tokio::sync::RwLock;

use super::*;

/// Whose task decides a batch. That follows from whether the store says that it is exclusive.
#[derive(Clone, Copy, PartialEq)]
pub enum Decider {
    Caller,
    Writer,
}

/// A store whose next commit can be held back or made to fail, and whose replays can be held back.
pub struct Gated {
    inner: Embedded,
    pub gate: RwLock<()>,
    pub read_gate: RwLock<()>,
    pub commits: AtomicUsize,
    pub fails: AtomicBool,
    decider: Decider,
    _folder: TempDir,
}

#[async_trait]
impl Store for Gated {
    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        self.commit_staged(writes.into_iter().map(Staged::from).collect()).await
    }
    fn stage(&self, write: Write) -> Staged {
        self.inner.stage(write)
    }
    fn is_exclusive(&self) -> bool {
        self.decider == Decider::Caller
    }
    async fn commit_staged(&self, writes: Vec<Staged>) -> StoreResult<Vec<Written>> {
        self.commits.fetch_add(1, SeqCst);
        let _open = self.gate.read().await;
        if self.fails.swap(false, SeqCst) {
            Err(StoreError::Stopped("a test".into()))
        } else {
            self.inner.commit_staged(writes).await
        }
    }
    fn identity(&self) -> Identity {
        self.inner.identity()
    }
    async fn session(&self, session: &str) -> StoreResult<Presence> {
        self.inner.session(session).await
    }
    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        let _open = self.read_gate.read().await;
        self.inner.read(session, seqs, budget).await
    }
    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        self.inner.fetch(session, seqs).await
    }
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        self.inner.sessions(query).await
    }
    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        self.inner.children(parent).await
    }
    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        self.inner.waiting(query).await
    }
    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        self.inner.deadlines(limit).await
    }
    async fn head(&self) -> StoreResult<Position> {
        self.inner.head().await
    }
    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        self.inner.feed(after, budget).await
    }
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        self.inner.checkpoints().await
    }
    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        self.inner.set_checkpoint(name, position).await
    }
    async fn tokens(&self) -> StoreResult<Arc<[Token]>> {
        self.inner.tokens().await
    }
    async fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
        self.inner.erase(erasures).await
    }
    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()> {
        self.inner.backup(chunks).await
    }
    async fn health(&self) -> StoreResult<Health> {
        self.inner.health().await
    }
    async fn close(&self) -> StoreResult<()> {
        self.inner.close().await
    }
}

pub async fn start(decider: Decider, config: Config) -> (Ledger, Arc<Gated>) {
    let folder = TempDir::new().unwrap();
    let inner = Embedded::open(folder.path()).unwrap();
    let store = Arc::new(Gated {
        inner,
        gate: RwLock::new(()),
        read_gate: RwLock::new(()),
        commits: 0.into(),
        fails: false.into(),
        decider,
        _folder: folder,
    });
    (Ledger::start(store.clone(), config).await, store)
}
