//! Loading, trimming and evicting sessions.

use super::*;

#[tokio::test]
async fn an_evicted_session_comes_back_whole() {
    let (engine, _store) = start(Config { cache_bytes: 0, ..Config::DEFAULT }).await;
    let mut retried = question();
    retried["id"] = "q".into();
    append(&engine, "s", json!([retried])).await.unwrap();
    until(|| sessions(&engine).bytes() == 0).await;
    assert!(append(&engine, "s", json!([retried, answer("decline")])).await.unwrap().results[0].duplicate);
}

#[tokio::test]
async fn a_session_that_is_slow_to_load_holds_up_no_other() {
    let (before, store) = start(Config::DEFAULT).await;
    append(&before, "huge", json!([{"type": "turn_started"}])).await.unwrap();
    let engine = Engine::start(store.clone(), Config::DEFAULT).await;
    let closed = store.read_gate.write().await;
    let mut loading = append(&engine, "huge", json!([question()]));
    append(&engine, "small", json!([question(), answer("decline")])).await.unwrap();
    assert!((&mut loading).now_or_never().is_none());
    drop(closed);
    assert_eq!(loading.await.unwrap().last_seq, 2);
}

#[tokio::test]
async fn a_session_counts_for_its_size_and_for_that_of_the_question_it_keeps() {
    let (engine, _store) = start(Config::DEFAULT).await;
    let growth = async |session: &str, event: Value| {
        let before = sessions(&engine).bytes() as i64;
        append(&engine, session, json!([event])).await.unwrap();
        sessions(&engine).bytes() as i64 - before
    };
    let mut long = question();
    long["data"]["payload"]["question"] = "?".repeat(500).into();
    let (short, long) = (growth("a", question()).await, growth("b", long).await);
    assert!((3_000..6_000).contains(&short), "{short}");
    assert!(long > short + 1_000, "{long}");
    assert!(growth("b", answer("decline")).await < -2_000);
}

#[tokio::test]
async fn a_session_is_trimmed_before_it_is_dropped_and_gets_its_past_back_on_demand() {
    let (engine, _store) = start(Config { cache_bytes: 20_000, ..Config::DEFAULT }).await;
    let mut first = question();
    first["id"] = "first".into();
    append(&engine, "s", json!([first, answer("decline")])).await.unwrap();
    append(&engine, "s", Value::Array(vec![json!({"type": "turn_started"}); 500])).await.unwrap();
    let (caller, trim) = (Principal::local(), || sessions(&engine).entry("s").trim(()));
    until(|| sessions(&engine).bytes() < 20_000).await;
    assert_eq!(append(&engine, "s", json!([question()])).await.unwrap().last_seq, 503);
    assert!(!sessions(&engine).entry("s").read(|session| session.is_whole()).await.unwrap());
    assert!(append(&engine, "s", json!([first])).await.unwrap().results[0].duplicate);
    trim();
    assert_eq!(part(&engine, "s", 1, 0).await.state, Some(PartState::Declined));
    trim();
    let view = engine.get_session(&caller, GetSessionRequest { session: "s".into(), ..Default::default() });
    assert_eq!(view.await.unwrap().parts.len(), 2);
    trim();
    let mut frames = engine
        .watch(&caller, WatchRequest { session: "s".into(), after_seq: Some(0), ..Default::default() })
        .await
        .unwrap();
    assert!(matches!(frames.next().await, Some(Ok(WatchFrame::Update(update))) if update.event.seq == 1));
}

#[tokio::test]
async fn a_reader_that_stalls_in_the_middle_of_a_load_holds_up_nobody() {
    let (engine, store) = start(Config::DEFAULT).await;
    append(&engine, "s", json!([question()])).await.unwrap();
    for after_seq in [None, Some(0)] {
        let request = WatchRequest { session: "s".into(), after_seq, ..Default::default() };
        let mut stalled = engine.watch(&Principal::local(), request).await.unwrap();
        sessions(&engine).entry("s").discard();
        let closed = store.read_gate.write().await;
        assert!(stalled.next().now_or_never().is_none());
        drop(closed);
        let appending = append(&engine, "s", json!([question()]));
        tokio::time::timeout(Duration::from_secs(60), appending).await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn getting_the_past_back_loses_nothing_that_waits_for_its_commit() {
    let (engine, store) = start(Config::DEFAULT).await;
    let turn = || json!([{"type": "turn_started"}]);
    for _ in 0..2 {
        append(&engine, "s", turn()).await.unwrap();
    }
    sessions(&engine).entry("s").trim(());
    let closed = store.commit_gate.write().await;
    let third = append(&engine, "s", turn());
    until(|| store.commits.load(SeqCst) == 3).await;
    let (fourth,) = queued(&engine, "s", turn()).await;
    let entry = sessions(&engine).entry("s");
    let mut untrimming = Box::pin(entry.untrim());
    assert!(poll_immediate(&mut untrimming).await.is_none());
    let fifth = append(&engine, "s", turn());
    drop(closed);
    untrimming.await.unwrap();
    let seqs = [third.await, fourth.await, fifth.await].map(|outcome| outcome.unwrap().last_seq);
    assert_eq!(seqs, [3, 4, 5]);
}

fn turn(title: Option<&str>) -> Value {
    let configured = title.map(|title| json!({"type": "session_configured", "data": {"title": title}}));
    configured.into_iter().chain([json!({"type": "turn_started"})]).chain(vec![text(); 9]).collect()
}

#[tokio::test]
async fn sessions_that_do_not_fit_come_back_without_a_replay_even_while_they_are_watched() {
    const BUDGET: usize = 150_000;
    let (engine, store) = start(Config { cache_bytes: BUDGET, ..Config::DEFAULT }).await;
    let (names, mut watches) = (Vec::from_iter((0..100).map(|number| format!("s{number}"))), Vec::new());
    for name in &names {
        let request = WatchRequest { session: name.clone(), after_seq: Some(0), ..Default::default() };
        watches.push(engine.watch(&Principal::local(), request).await.unwrap());
    }
    for round in 0..5 {
        for (name, watch) in names.iter().zip(&mut watches) {
            let last_seq = append(&engine, name, turn((round == 0).then_some(name))).await.unwrap().last_seq;
            assert_eq!(last_seq, 11 + 10 * round);
            while watch.next().await.unwrap().unwrap().resume_point() != Some(last_seq) {}
        }
        until(|| sessions(&engine).bytes() <= BUDGET).await;
    }
    // A watcher that is behind when its session is trimmed has it loaded again, so this is not always zero.
    let replayed = store.events_read.load(SeqCst);
    assert!(replayed < 2_000, "{replayed} events were replayed, where loading each time takes 10,000");
    let title = sessions(&engine).entry("s0").read(|session| session.settings().title.clone()).await;
    assert_eq!(title.unwrap().as_deref(), Some("s0"));
}

#[tokio::test]
async fn a_wait_keeps_no_state_in_memory_and_still_hears_the_answer() {
    let (engine, _store) = start(Config { cache_bytes: 2_000, ..Config::DEFAULT }).await;
    append(&engine, "s", json!([question()])).await.unwrap();
    let answering = async {
        until(|| sessions(&engine).bytes() < 2_000).await;
        append(&engine, "s", json!([answer("decline")])).await.unwrap();
    };
    assert_eq!(tokio::join!(part(&engine, "s", 1, 60_000), answering).0.state, Some(PartState::Declined));
}
