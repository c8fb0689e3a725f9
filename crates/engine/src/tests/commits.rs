//! The queue and the commit.

use super::*;

#[tokio::test]
async fn no_reply_refusal_read_or_frame_gets_out_before_the_sync() {
    let (engine, store) = start(Config::DEFAULT).await;
    append(&engine, "s", json!([question()])).await.unwrap();
    let mut frames = engine
        .watch(
            &Principal::local(),
            WatchRequest { session: "s".into(), after_seq: Some(1), ..Default::default() },
        )
        .await
        .unwrap();
    assert_eq!(frames.next().await, Some(Ok(WatchFrame::CaughtUp { seq: 1 })));

    let closed = store.commit_gate.write().await;
    let (mut winner, mut loser) =
        (append(&engine, "s", json!([answer("decline")])), append(&engine, "s", json!([answer("cancel")])));
    until(|| store.commits.load(SeqCst) == 2).await;
    let mut read = Box::pin(part(&engine, "s", 1, 0));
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
    let (engine, store) = start(Config::DEFAULT).await;
    append(&engine, "s", json!([question()])).await.unwrap();
    store.failures.lock().push_back(Failure::Partly(0));
    assert_eq!(
        append(&engine, "s", json!([answer("decline")])).await.unwrap_err().reason,
        Reason::OutcomeUnknown
    );
    assert!(part(&engine, "s", 1, 0).await.is_waiting());
}

#[tokio::test]
async fn all_that_queues_behind_a_commit_shares_the_next() {
    let (engine, store) = start(Config::DEFAULT).await;
    let closed = store.commit_gate.write().await;
    let first = append(&engine, "first", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    let one = queued_bytes(&engine);
    let caller = Principal::local();
    let sessions: Vec<_> = (0..50).map(|n| n.to_string()).collect();
    join_all(sessions.iter().map(|session| engine.list_tools(&caller, session).map(Result::unwrap))).await;
    let rest = join_all(sessions.iter().map(|session| append(&engine, session, json!([question()]))));
    until(|| queued_bytes(&engine) == 51 * one).await;
    drop(closed);
    assert!(first.await.is_ok() && rest.await.iter().all(Result::is_ok));
    assert_eq!(store.commits.load(SeqCst), 2);
}

#[tokio::test]
async fn a_full_queue_refuses_and_recovers() {
    let (engine, store) = start(Config { queue_bytes: 1, ..Config::DEFAULT }).await;
    let closed = store.commit_gate.write().await;
    let queued = append(&engine, "s", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    assert_eq!(
        append(&engine, "s", json!([question()])).await.unwrap_err().reason,
        Reason::ResourceExhausted
    );
    drop(closed);
    queued.await.unwrap();
    assert_eq!(append(&engine, "s", json!([question()])).await.unwrap().last_seq, 2);
}

#[tokio::test]
async fn a_decision_that_rests_on_a_failed_commit_is_never_stored() {
    let (engine, store) = start(Config::DEFAULT).await;
    let closed = store.commit_gate.write().await;
    store.failures.lock().push_back(Failure::Partly(0));
    let asking = append(&engine, "s", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    let (answering,) = queued(&engine, "s", json!([answer("decline")])).await;
    drop(closed);
    assert_eq!(asking.await.unwrap_err().reason, Reason::OutcomeUnknown);
    assert_eq!(answering.await.unwrap_err().reason, Reason::Unavailable);
    assert_eq!(append(&engine, "s", json!([question()])).await.unwrap().last_seq, 1);
}

#[tokio::test]
async fn closing_finishes_what_is_queued_and_takes_no_more() {
    let (engine, store) = start(Config::DEFAULT).await;
    let closed = store.commit_gate.write().await;
    let first = append(&engine, "s", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    let (second,) = queued(&engine, "s", json!([question()])).await;
    let mut closing = Box::pin(engine.close());
    assert!(poll_immediate(&mut closing).await.is_none());
    assert_eq!(append(&engine, "s", json!([question()])).await.unwrap_err().reason, Reason::Unavailable);
    drop(closed);
    closing.await.unwrap();
    assert_eq!([first.await, second.await].map(|outcome| outcome.unwrap().last_seq), [1, 2]);
}

#[tokio::test]
async fn a_commit_that_was_never_tried_is_no_unknown_outcome() {
    let (engine, store) = start(Config::DEFAULT).await;
    store.failures.lock().push_back(Failure::Unreachable);
    assert_eq!(append(&engine, "s", json!([question()])).await.unwrap_err().reason, Reason::Unavailable);
}

#[tokio::test]
async fn a_commit_that_failed_in_part_shows_what_was_stored() {
    let (engine, store) = start(Config::DEFAULT).await;
    let closed = store.commit_gate.write().await;
    store.failures.lock().extend([Failure::Partly(1), Failure::Partly(0b10)]);
    let mut appends = Vec::new();
    for session in ["first", "lost", "stored"] {
        appends.push(queued(&engine, session, json!([question()])).await.0);
    }
    drop(closed);
    assert!(
        join_all(appends).await.into_iter().all(|reply| reply.unwrap_err().reason == Reason::OutcomeUnknown)
    );
    for (session, last_seq) in [("first", 2), ("lost", 1), ("stored", 2)] {
        assert_eq!(append(&engine, session, json!([question()])).await.unwrap().last_seq, last_seq);
    }
}

#[tokio::test]
async fn an_erasure_and_an_import_wait_their_turn_in_the_queue() {
    let (engine, store) = start(Config::DEFAULT).await;
    append(&engine, "s", json!([question()])).await.unwrap();
    let (caller, request) =
        (Principal::local(), ReadEventsRequest { session: "s".into(), ..Default::default() });
    let mut copy = engine.read_events(&caller, request).await.unwrap().events;
    copy[0].session = "copy".into();

    let closed = store.commit_gate.write().await;
    let (answering,) = queued(&engine, "s", json!([answer("decline")])).await;
    let (erasing, importing) =
        (engine.erase_session(&caller, "s"), engine.import(&caller, stream::iter([Ok(copy)])));
    let open = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(store.commits.load(SeqCst), 2);
        drop(closed);
    };
    let (erased, imported, ()) = tokio::join!(erasing, importing, open);
    assert!(answering.await.is_ok() && erased.is_ok() && imported.is_ok());
    assert_eq!(store.session("s").await.unwrap(), Presence::Erased);
    assert!(part(&engine, "copy", 1, 0).await.is_waiting());
}
