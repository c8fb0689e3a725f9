//! What one token can and cannot take from the others.

use std::sync::atomic::AtomicUsize;

use interlog_store::backend::{Budget, Entry};

use super::*;

fn agent(name: &str) -> Principal {
    Principal::new(name, Role::Agent)
}

#[tokio::test]
async fn costly_work_takes_turns_and_is_not_begun_for_a_caller_that_has_gone() {
    let (engine, _store) = start(Config::DEFAULT).await;
    let (gate, begun, noisy) =
        (Arc::new(parking_lot::RwLock::new(())), Arc::new(AtomicUsize::new(0)), agent("noisy"));
    let (release, released) = std::sync::mpsc::channel::<()>();
    let (closed, is_closed) = tokio::sync::oneshot::channel();
    let keeper = gate.clone();
    std::thread::spawn(move || (keeper.write(), closed.send(()), released.recv()).2);
    is_closed.await.unwrap();
    let job = || {
        let (gate, begun) = (gate.clone(), begun.clone());
        Box::pin(engine.in_turn(&noisy, move || drop((begun.fetch_add(1, SeqCst), gate.read()))))
    };
    let mut jobs = Vec::from_iter((0..20).map(|_| job()));
    for job in &mut jobs {
        assert!(poll_immediate(job).await.is_none());
    }
    assert_eq!(engine.in_turn(&agent("quiet"), || 7).await, Ok(7));
    drop((jobs, release));
    job().await.unwrap();
    assert!(begun.load(SeqCst) <= 5);
}

#[tokio::test]
async fn costly_work_whose_caller_is_not_polled_keeps_no_turn() {
    let ((engine, _store), caller) = (start(Config::DEFAULT).await, agent("busy"));
    let turns = std::thread::available_parallelism().unwrap().get();
    let mut parked = Vec::from_iter((0..2 * turns).map(|_| Box::pin(engine.in_turn(&caller, || ()))));
    for job in &mut parked {
        poll_immediate(job).await;
    }
    assert_eq!(tokio::time::timeout(Duration::from_secs(60), engine.in_turn(&caller, || 7)).await, Ok(Ok(7)));
}

#[tokio::test]
async fn each_batch_of_a_run_counts_against_the_rate() {
    let (engine, _store) = start(Config::DEFAULT).await;
    engine.limit_tokens(crate::TokenLimits { events_per_second: 1, ..Default::default() });
    let requests = stream::repeat(Ok(batch("s", &json!([text()])))).take(64);
    let replies: Vec<_> = engine.append_stream(agent("eager"), requests).unwrap().collect().await;
    let stored = replies.iter().take_while(|reply| reply.is_ok()).count();
    assert!(
        (1..32).contains(&stored) && replies[stored..].iter().all(Result::is_err),
        "{stored} were stored"
    );
}

#[tokio::test]
async fn one_token_queues_one_large_batch_at_a_time_and_others_pass_it() {
    let (engine, store) = start(Config::DEFAULT).await;
    let send = |name: &str, session: String, bytes: usize| {
        let events =
            Value::from(vec![json!({"type": "turn_started", "data": {"text": "x".repeat(bytes / 2)}}); 2]);
        let (engine, caller, request) = (engine.clone(), agent(name), batch(&session, &events));
        tokio::spawn(async move { engine.append(&caller, request).await })
    };
    let closed = store.commit_gate.write().await;
    let large = Vec::from_iter((0..4).map(|number| send("noisy", format!("large-{number}"), 5 << 20)));
    until(|| queued_bytes(&engine) > 5 << 20).await;
    let before = queued_bytes(&engine);
    let quiet = send("quiet", "quiet".into(), 10);
    until(|| queued_bytes(&engine) > before).await;
    drop(closed);
    assert!(join_all(large).await.into_iter().chain([quiet.await]).all(|outcome| outcome.unwrap().is_ok()));
    let feed = store
        .feed(&store.head().await.unwrap().beginning(), Budget { items: 3, bytes: usize::MAX })
        .await
        .unwrap();
    let next = feed.entries.into_iter().nth(2).unwrap().1.decode().unwrap();
    assert!(matches!(next, Entry::Event(event) if event.session == "quiet"));
}

#[tokio::test]
async fn one_token_leaves_streams_for_the_others() {
    let (engine, _store) = start(Config { max_streams: 16, ..Config::DEFAULT }).await;
    let tail = async |name: &str| engine.tail(&agent(name), TailRequest::default()).await;
    let mut open = Vec::new();
    while let Ok(frames) = tail("noisy").await {
        open.push(frames);
    }
    assert_eq!(open.len(), 14);
    assert!(tail("quiet").await.is_ok());
}
