//! A program that was written for the first release, with a ledger in its own process and on a store of its own.
//! It must compile and pass as it is.

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use interlog_core::*;
use interlog_engine::{Config, FeedFrame, Ledger};
use interlog_store::embedded::Embedded;
use interlog_store::*;
use interlog_tests::batch;
use serde_json::json;
use tokio::sync::mpsc;

/// Has only the methods that the trait requires.
pub struct OwnStore(pub Embedded);

#[async_trait]
impl Store for OwnStore {
    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        let same = |Write { session, after_seq, events }| Write { session, after_seq, events };
        self.0.commit(writes.into_iter().map(same).collect()).await
    }
    fn identity(&self) -> Identity {
        self.0.identity()
    }
    async fn session(&self, session: &str) -> StoreResult<Presence> {
        self.0.session(session).await
    }
    async fn read(
        &self,
        session: &str,
        seqs: RangeInclusive<u64>,
        budget: Budget,
    ) -> StoreResult<Vec<Event>> {
        self.0.read(session, seqs, budget).await
    }
    async fn fetch(&self, session: &str, seqs: Vec<u64>) -> StoreResult<Vec<Event>> {
        self.0.fetch(session, seqs).await
    }
    async fn sessions(&self, query: SessionQuery) -> StoreResult<Vec<Summary>> {
        self.0.sessions(query).await
    }
    async fn children(&self, parent: &str) -> StoreResult<Vec<String>> {
        self.0.children(parent).await
    }
    async fn waiting(&self, query: WaitingQuery) -> StoreResult<Vec<Waiting>> {
        self.0.waiting(query).await
    }
    async fn deadlines(&self, limit: usize) -> StoreResult<Vec<(Time, String)>> {
        self.0.deadlines(limit).await
    }
    async fn head(&self) -> StoreResult<Position> {
        self.0.head().await
    }
    async fn feed(&self, after: &Position, budget: Budget) -> StoreResult<FeedPage> {
        self.0.feed(after, budget).await
    }
    async fn checkpoints(&self) -> StoreResult<Vec<(String, Position)>> {
        self.0.checkpoints().await
    }
    async fn set_checkpoint(&self, name: &str, position: Option<Position>) -> StoreResult<()> {
        self.0.set_checkpoint(name, position).await
    }
    async fn tokens(&self) -> StoreResult<Arc<[Token]>> {
        self.0.tokens().await
    }
    async fn erase(&self, erasures: Vec<Erase>) -> StoreResult<Vec<bool>> {
        self.0.erase(erasures).await
    }
    async fn backup(&self, chunks: mpsc::Sender<Bytes>) -> StoreResult<()> {
        self.0.backup(chunks).await
    }
    async fn health(&self) -> StoreResult<Health> {
        self.0.health().await
    }
    async fn close(&self) -> StoreResult<()> {
        self.0.close().await
    }
}

#[tokio::test]
async fn a_released_program_runs_its_own_ledger() {
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [first, second] = folders.each_ref().map(|folder| Embedded::open(folder.path()).unwrap());
    for store in [Arc::new(first) as Arc<dyn Store>, Arc::new(OwnStore(second))] {
        let (ledger, caller) = (Ledger::start(store.clone(), Config::DEFAULT).await, Caller::local());
        let call = ToolStarted {
            call_id: "c".into(),
            tool: "pay".into(),
            require_confirmation: true,
            ..Default::default()
        };
        let events = vec![NewEvent { id: None, data: Data::ToolStarted(call) }];
        let request = AppendRequest { session: "s".into(), events, expected_seq: Some(0), turn: None };
        let AppendResponse { results, last_seq } = ledger.append(&caller, request).await.unwrap();
        assert_eq!((results[0].state, last_seq), (Some(PartState::Pending), 1));

        let answer = || Ok(batch("s", json!([{"type": "answer", "data": {"part": 1, "action": "accept"}}])));
        let replies: Vec<_> =
            ledger.append_stream(caller.clone(), stream::iter([answer(), answer()])).unwrap().collect().await;
        let [Ok(_), Err(Error { reason: Reason::AlreadySettled, part: Some(part), .. })] = &replies[..]
        else {
            panic!("{replies:?}");
        };
        let waited = ledger.wait_part(&caller, WaitPartRequest { session: "s".into(), part: 1, wait_ms: 0 });
        assert_eq!(waited.await.unwrap(), **part);

        let request = ReadEventsRequest { session: "s".into(), after_seq: 0, limit: None };
        let ReadEventsResponse { events, last_seq: _ } = ledger.read_events(&caller, request).await.unwrap();
        assert_eq!(store.fetch("s", vec![1, 2]).await.unwrap(), events);
        let mut frames =
            ledger.watch(&caller, WatchRequest { session: "s".into(), after_seq: Some(1) }).await.unwrap();
        assert!(
            matches!(frames.next().await, Some(Ok(WatchFrame::Update(update))) if update.event == events[1])
        );

        ledger.erase_session(&caller, "s").await.unwrap();
        let feed = ledger.tail_encoded(&caller, TailRequest::default()).await.unwrap();
        let is_tombstone =
            |frame| matches!(frame, FeedFrame::Decoded(TailFrame { item: TailItem::Erased(_), .. }));
        assert!(feed.any(async |frame| is_tombstone(frame.unwrap())).await);
        assert_eq!(store.session("s").await.unwrap(), Presence::Erased);
        ledger.close().await.unwrap();
    }
}
