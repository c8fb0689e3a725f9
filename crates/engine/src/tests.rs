//! What only the engine can get wrong, over the real embedded store behind a gate.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use interlog_core::*;
use interlog_store::embedded::Embedded;
use interlog_store::*;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{RwLock, mpsc};

use crate::{Config, Ledger};

/// A store whose next commit can be held back or made to fail, and whose replays can be held back.
struct Gated {
    inner: Embedded,
    gate: RwLock<()>,
    read_gate: RwLock<()>,
    commits: AtomicUsize,
    fails: AtomicBool,
    _folder: TempDir,
}

#[async_trait]
impl Store for Gated {
    async fn commit(&self, writes: Vec<Write>) -> StoreResult<Vec<Written>> {
        self.commits.fetch_add(1, SeqCst);
        let _open = self.gate.read().await;
        if self.fails.swap(false, SeqCst) {
            Err(StoreError::Stopped("a test".into()))
        } else {
            self.inner.commit(writes).await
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

async fn start(config: Config) -> (Ledger, Arc<Gated>) {
    let folder = TempDir::new().unwrap();
    let inner = Embedded::open(folder.path()).unwrap();
    let store = Arc::new(Gated {
        inner,
        gate: RwLock::new(()),
        read_gate: RwLock::new(()),
        commits: 0.into(),
        fails: false.into(),
        _folder: folder,
    });
    (Ledger::start(store.clone(), config).await, store)
}

fn batch(session: &str, events: &Value) -> AppendRequest {
    AppendRequest::new(
        session,
        events.as_array().unwrap().iter().map(|event| NewEvent::from_json(&event.to_string()).unwrap()),
    )
}

/// The append goes on whether or not it is awaited.
fn append(
    ledger: &Ledger,
    session: &str,
    events: Value,
) -> impl Future<Output = Result<AppendResponse>> + Unpin + use<> {
    let (ledger, request) = (ledger.clone(), batch(session, &events));
    tokio::spawn(async move { ledger.append(&Caller::local(), request).await }).map(Result::unwrap)
}

async fn part(ledger: &Ledger, session: &str, part: u64, wait_ms: u64) -> Part {
    ledger
        .wait_part(&Caller::local(), WaitPartRequest { session: session.into(), part, wait_ms })
        .await
        .unwrap()
}

async fn until(holds: impl Fn() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), polling).await.unwrap();
}

fn question() -> Value {
    json!({"type": "elicitation", "data": {"call_id": "q", "kind": "prompt", "payload": {"question": "?"}}})
}

fn answer(action: &str) -> Value {
    json!({"type": "answer", "data": {"part": 1, "action": action}})
}

#[tokio::test]
async fn no_reply_refusal_read_or_frame_gets_out_before_the_sync() {
    let (ledger, store) = start(Config::DEFAULT).await;
    append(&ledger, "s", json!([question()])).await.unwrap();
    let mut frames = ledger
        .watch(&Caller::local(), WatchRequest { session: "s".into(), after_seq: Some(1) })
        .await
        .unwrap();
    assert_eq!(frames.next().await, Some(Ok(WatchFrame::CaughtUp { seq: 1 })));

    let closed = store.gate.write().await;
    let (mut winner, mut loser) =
        (append(&ledger, "s", json!([answer("decline")])), append(&ledger, "s", json!([answer("cancel")])));
    until(|| store.commits.load(SeqCst) == 2).await;
    let mut read = Box::pin(part(&ledger, "s", 1, 0));
    tokio::select! {
        _ = &mut winner => panic!("a reply got out"),
        _ = &mut loser => panic!("a refusal got out"),
        _ = &mut read => panic!("a read got out"),
        _ = frames.next() => panic!("a frame got out"),
        () = tokio::time::sleep(Duration::from_millis(200)) => {}
    }
    drop(closed);
    assert_ne!(winner.await.is_ok(), loser.await.is_ok());
    assert!(!read.await.is_waiting());
    assert!(matches!(frames.next().await, Some(Ok(WatchFrame::Update(_)))));
}

#[tokio::test]
async fn a_failed_commit_is_an_unknown_outcome_and_is_never_seen() {
    let (ledger, store) = start(Config::DEFAULT).await;
    append(&ledger, "s", json!([question()])).await.unwrap();
    store.fails.store(true, SeqCst);
    assert_eq!(
        append(&ledger, "s", json!([answer("decline")])).await.unwrap_err().reason,
        Reason::OutcomeUnknown
    );
    assert!(part(&ledger, "s", 1, 0).await.is_waiting());
}

#[tokio::test]
async fn all_that_queues_behind_a_commit_shares_the_next() {
    let (ledger, store) = start(Config::DEFAULT).await;
    let closed = store.gate.write().await;
    let first = append(&ledger, "first", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    let room = || ledger.0.queue_room.available_permits();
    let one = Config::DEFAULT.queue_bytes - room();
    let caller = Caller::local();
    let sessions: Vec<_> = (0..50).map(|n| n.to_string()).collect();
    join_all(sessions.iter().map(|session| ledger.list_tools(&caller, session).map(Result::unwrap))).await;
    let rest = join_all(sessions.iter().map(|session| append(&ledger, session, json!([question()]))));
    until(|| Config::DEFAULT.queue_bytes - room() == 51 * one).await;
    drop(closed);
    assert!(first.await.is_ok() && rest.await.iter().all(Result::is_ok));
    assert_eq!(store.commits.load(SeqCst), 2);
}

#[tokio::test]
async fn a_full_queue_refuses_and_recovers() {
    let (ledger, store) = start(Config { queue_bytes: 1, ..Config::DEFAULT }).await;
    let closed = store.gate.write().await;
    let queued = append(&ledger, "s", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    assert_eq!(
        append(&ledger, "s", json!([question()])).await.unwrap_err().reason,
        Reason::ResourceExhausted
    );
    drop(closed);
    queued.await.unwrap();
    assert_eq!(append(&ledger, "s", json!([question()])).await.unwrap().last_seq, 2);
}

#[tokio::test]
async fn a_stream_may_answer_a_question_that_is_not_yet_stored() {
    let (ledger, _store) = start(Config::DEFAULT).await;
    let requests =
        [question(), answer("accept"), answer("decline")].map(|event| Ok(batch("s", &json!([event]))));
    let outcomes = ledger.append_stream(Caller::local(), stream::iter(requests)).unwrap();
    let states = outcomes
        .map(|outcome| outcome.map(|reply| reply.results[0].state.unwrap()).map_err(|error| error.reason));
    assert_eq!(
        states.collect::<Vec<_>>().await,
        [Ok(PartState::Pending), Err(Reason::InvalidAnswer), Ok(PartState::Declined)]
    );
}

#[tokio::test]
async fn a_decision_on_a_stale_state_is_made_again() {
    let (first, store) = start(Config::DEFAULT).await;
    let second = Ledger::start(store, Config::DEFAULT).await;
    append(&first, "s", json!([question()])).await.unwrap();
    append(&second, "s", json!([answer("decline")])).await.unwrap();
    let refusal = append(&first, "s", json!([answer("cancel")])).await.unwrap_err();
    assert_eq!(refusal.part.unwrap().state, Some(PartState::Declined));
}

#[tokio::test]
async fn an_evicted_session_comes_back_whole() {
    let (ledger, _store) = start(Config { cache_bytes: 0, ..Config::DEFAULT }).await;
    let mut retried = question();
    retried["id"] = "q".into();
    append(&ledger, "s", json!([retried])).await.unwrap();
    until(|| ledger.0.cache.bytes() == 0).await;
    assert!(append(&ledger, "s", json!([retried, answer("decline")])).await.unwrap().results[0].duplicate);
}

#[tokio::test]
async fn start_up_finishes_a_withdrawal_that_a_crash_cut_short() {
    let (before, store) = start(Config::DEFAULT).await;
    append(&before, "child", json!([question(), {"type": "session_configured", "data": {"parent": "root"}}]))
        .await
        .unwrap();
    // With no background work and no caller left to do it, the root closes alone.
    before.drain();
    let closed = store.gate.write().await;
    let caller = Caller::local();
    let mut closing = Box::pin(before.append(&caller, batch("root", &json!([{"type": "session_closed"}]))));
    tokio::select! {
        _ = &mut closing => panic!("the gate is shut"),
        () = until(|| store.commits.load(SeqCst) == 2) => drop((closing, closed)),
    }
    before.list_tools(&caller, "root").await.unwrap();
    assert!(part(&before, "child", 1, 0).await.is_waiting());

    let after = Ledger::start(store, Config::DEFAULT).await;
    assert_eq!(part(&after, "child", 1, 60_000).await.state, Some(PartState::Withdrawn));
}

#[tokio::test]
async fn a_session_that_is_slow_to_load_holds_up_no_other() {
    let (before, store) = start(Config::DEFAULT).await;
    append(&before, "huge", json!([{"type": "turn_started"}])).await.unwrap();
    let ledger = Ledger::start(store.clone(), Config::DEFAULT).await;
    let closed = store.read_gate.write().await;
    let mut loading = append(&ledger, "huge", json!([question()]));
    append(&ledger, "small", json!([question(), answer("decline")])).await.unwrap();
    assert!((&mut loading).now_or_never().is_none());
    drop(closed);
    assert_eq!(loading.await.unwrap().last_seq, 2);
}

#[tokio::test]
async fn a_refused_change_of_parent_withdraws_nothing() {
    let (ledger, _store) = start(Config::DEFAULT).await;
    append(&ledger, "root", json!([{"type": "session_closed"}])).await.unwrap();
    append(&ledger, "s", json!([question()])).await.unwrap();
    let adoption = json!([{"type": "session_configured", "data": {"parent": "root"}}, answer("accept")]);
    assert_eq!(append(&ledger, "s", adoption).await.unwrap_err().reason, Reason::InvalidAnswer);
    assert!(part(&ledger, "s", 1, 0).await.is_waiting());
}

#[tokio::test]
async fn retention_spares_an_idle_root_while_its_subagent_works() {
    let (before, store) = start(Config::DEFAULT).await;
    append(&before, "child", json!([{"type": "session_configured", "data": {"parent": "root"}}]))
        .await
        .unwrap();
    let request = ReadEventsRequest { session: "child".into(), ..Default::default() };
    let recent = before.read_events(&Caller::local(), request).await.unwrap().events.remove(0);
    let long_ago = |session: &str| {
        let (data, time) = (TurnEnded::default().into(), Time::default());
        let events = vec![Event { session: session.into(), data, time, ruling: None, ..recent.clone() }];
        Write { session: session.into(), after_seq: 0, events }
    };
    store.commit(vec![long_ago("root"), long_ago("loner")]).await.unwrap();

    let ledger =
        Ledger::start(store.clone(), Config { retain: Some(Duration::from_secs(3_600)), ..Config::DEFAULT })
            .await;
    let feed = ledger.tail(&Caller::local(), TailRequest::default()).await.unwrap();
    feed.any(async |frame| matches!(frame.unwrap().item, TailItem::Erased(_))).await;
    assert_eq!(store.session("loner").await.unwrap(), Presence::Erased);
    assert!(matches!(store.session("root").await.unwrap(), Presence::Live(_)));
}

#[tokio::test]
async fn no_batch_of_a_stream_overtakes_one_whose_commit_failed() {
    let (ledger, store) = start(Config::DEFAULT).await;
    let (requests, mut queued) = mpsc::unbounded_channel();
    let outcomes =
        ledger.append_stream(Caller::local(), stream::poll_fn(move |context| queued.poll_recv(context)));
    let room = || ledger.0.queue_room.available_permits();
    let send = || requests.send(Ok(batch("s", &json!([question()])))).unwrap();

    let closed = store.gate.write().await;
    store.fails.store(true, SeqCst);
    send();
    until(|| store.commits.load(SeqCst) == 1).await;
    let before = room();
    send();
    until(|| room() < before).await;
    drop((closed, requests));
    let reasons: Vec<_> = outcomes.unwrap().map(|outcome| outcome.unwrap_err().reason).collect().await;
    assert_eq!(reasons, [Reason::OutcomeUnknown, Reason::Unavailable]);
    assert_eq!(append(&ledger, "s", json!([question()])).await.unwrap().last_seq, 1);
}

#[tokio::test]
async fn a_session_is_trimmed_before_it_is_dropped_and_gets_its_past_back_on_demand() {
    let (ledger, _store) = start(Config { cache_bytes: 20_000, ..Config::DEFAULT }).await;
    let mut first = question();
    first["id"] = "first".into();
    append(&ledger, "s", json!([first, answer("decline")])).await.unwrap();
    append(&ledger, "s", Value::Array(vec![json!({"type": "turn_started"}); 500])).await.unwrap();
    let (caller, trim) = (Caller::local(), || ledger.0.cache.slot("s").trim(()));
    until(|| ledger.0.cache.bytes() < 20_000).await;
    assert_eq!(append(&ledger, "s", json!([question()])).await.unwrap().last_seq, 503);
    assert!(ledger.0.cache.peek("s").unwrap().is_trimmed());
    assert!(append(&ledger, "s", json!([first])).await.unwrap().results[0].duplicate);
    trim();
    assert_eq!(part(&ledger, "s", 1, 0).await.state, Some(PartState::Declined));
    trim();
    let view = ledger.get_session(&caller, GetSessionRequest { session: "s".into(), ..Default::default() });
    assert_eq!(view.await.unwrap().parts.len(), 2);
    trim();
    let mut frames =
        ledger.watch(&caller, WatchRequest { session: "s".into(), after_seq: Some(0) }).await.unwrap();
    assert!(matches!(frames.next().await, Some(Ok(WatchFrame::Update(update))) if update.event.seq == 1));
}

#[tokio::test]
async fn after_a_conflict_an_answer_is_checked_against_the_question_that_was_stored() {
    let (here, store) = start(Config::DEFAULT).await;
    let there = Ledger::start(store.clone(), Config::DEFAULT).await;
    let form = |field: &str| {
        let schema = json!({"properties": {field: {"type": "string"}}, "required": [field]});
        json!([{"type": "elicitation", "data": {"call_id": field, "kind": "form", "payload": {"message": "?", "requestedSchema": schema}}}])
    };
    here.list_tools(&Caller::local(), "s").await.unwrap();
    append(&there, "s", form("amount")).await.unwrap();

    // Both are in one group, where the answer meets the other form as part 1.
    let accept =
        json!([{"type": "answer", "data": {"part": 1, "action": "accept", "content": {"note": "hi"}}}]);
    let requests = stream::iter([form("note"), accept].map(|events| Ok(batch("s", &events))));
    let outcomes: Vec<_> = here.append_stream(Caller::local(), requests).unwrap().collect().await;
    assert_eq!(outcomes[0].as_ref().unwrap().last_seq, 2);
    assert_eq!(outcomes[1].as_ref().unwrap_err().reason, Reason::InvalidAnswer);
}

#[tokio::test]
async fn a_reader_that_stalls_in_the_middle_of_a_load_holds_up_nobody() {
    let (ledger, store) = start(Config::DEFAULT).await;
    append(&ledger, "s", json!([question()])).await.unwrap();
    for after_seq in [None, Some(0)] {
        let request = WatchRequest { session: "s".into(), after_seq };
        let mut stalled = ledger.watch(&Caller::local(), request).await.unwrap();
        ledger.0.cache.slot("s").invalidate();
        let closed = store.read_gate.write().await;
        assert!(stalled.next().now_or_never().is_none());
        drop(closed);
        let appending = append(&ledger, "s", json!([question()]));
        tokio::time::timeout(Duration::from_secs(60), appending).await.unwrap().unwrap();
    }
}
