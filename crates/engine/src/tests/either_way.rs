//! What holds whoever decides.

use super::*;

pub async fn no_reply_refusal_read_or_frame_gets_out_before_the_sync(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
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

pub async fn a_failed_commit_is_an_unknown_outcome_and_is_never_seen(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
    append(&ledger, "s", json!([question()])).await.unwrap();
    store.fails.store(true, SeqCst);
    assert_eq!(
        append(&ledger, "s", json!([answer("decline")])).await.unwrap_err().reason,
        Reason::OutcomeUnknown
    );
    assert!(part(&ledger, "s", 1, 0).await.is_waiting());
}

pub async fn all_that_queues_behind_a_commit_shares_the_next(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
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

pub async fn a_full_queue_refuses_and_recovers(decider: Decider) {
    let (ledger, store) = start(decider, Config { queue_bytes: 1, ..Config::DEFAULT }).await;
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

pub async fn a_stream_may_answer_a_question_that_is_not_yet_stored(decider: Decider) {
    let (ledger, _store) = start(decider, Config::DEFAULT).await;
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

pub async fn an_evicted_session_comes_back_whole(decider: Decider) {
    let (ledger, _store) = start(decider, Config { cache_bytes: 0, ..Config::DEFAULT }).await;
    let mut retried = question();
    retried["id"] = "q".into();
    append(&ledger, "s", json!([retried])).await.unwrap();
    until(|| ledger.0.cache.bytes() == 0).await;
    assert!(append(&ledger, "s", json!([retried, answer("decline")])).await.unwrap().results[0].duplicate);
}

pub async fn start_up_finishes_a_withdrawal_that_a_crash_cut_short(decider: Decider) {
    let (before, store) = start(decider, Config::DEFAULT).await;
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

pub async fn a_session_that_is_slow_to_load_holds_up_no_other(decider: Decider) {
    let (before, store) = start(decider, Config::DEFAULT).await;
    append(&before, "huge", json!([{"type": "turn_started"}])).await.unwrap();
    let ledger = Ledger::start(store.clone(), Config::DEFAULT).await;
    let closed = store.read_gate.write().await;
    let mut loading = append(&ledger, "huge", json!([question()]));
    append(&ledger, "small", json!([question(), answer("decline")])).await.unwrap();
    assert!((&mut loading).now_or_never().is_none());
    drop(closed);
    assert_eq!(loading.await.unwrap().last_seq, 2);
}

pub async fn a_refused_change_of_parent_withdraws_nothing(decider: Decider) {
    let (ledger, _store) = start(decider, Config::DEFAULT).await;
    append(&ledger, "root", json!([{"type": "session_closed"}])).await.unwrap();
    append(&ledger, "s", json!([question()])).await.unwrap();
    let adoption = json!([{"type": "session_configured", "data": {"parent": "root"}}, answer("accept")]);
    assert_eq!(append(&ledger, "s", adoption).await.unwrap_err().reason, Reason::InvalidAnswer);
    assert!(part(&ledger, "s", 1, 0).await.is_waiting());
}

fn under(parent: &str) -> Value {
    json!([{"type": "session_configured", "data": {"parent": parent}}])
}

/// Queues a change of parent and then these events, before the writer has seen either.
async fn right_behind_a_move(ledger: &Ledger, parent: &str, events: Value) -> Result<AppendResponse> {
    let no_writer_yet = ledger.0.writing.lock().await;
    let (moving,) = queued(ledger, "s", under(parent)).await;
    let (following,) = queued(ledger, "s", events).await;
    drop(no_writer_yet);
    moving.await.unwrap();
    following.await
}

pub async fn a_question_right_behind_a_change_of_parent_goes_by_the_new_parent(decider: Decider) {
    for (from, to, state) in [("ended", "live", PartState::Pending), ("live", "ended", PartState::Withdrawn)]
    {
        let (ledger, _store) = start(decider, Config::DEFAULT).await;
        append(&ledger, "ended", json!([{"type": "session_closed"}])).await.unwrap();
        append(&ledger, "s", under(from)).await.unwrap();
        let asked = right_behind_a_move(&ledger, to, json!([question()])).await;
        assert_eq!(asked.unwrap().results[0].state, Some(state));
    }
}

pub async fn no_answer_gets_in_right_behind_a_move_to_an_ended_parent(decider: Decider) {
    let (ledger, _store) = start(decider, Config::DEFAULT).await;
    append(&ledger, "ended", json!([{"type": "session_closed"}])).await.unwrap();
    append(&ledger, "s", json!([question()])).await.unwrap();
    let refusal = right_behind_a_move(&ledger, "ended", json!([answer("decline")])).await.unwrap_err();
    assert_eq!(refusal.part.unwrap().state, Some(PartState::Withdrawn));
}

pub async fn retention_spares_an_idle_root_while_its_subagent_works(decider: Decider) {
    let (before, store) = start(decider, Config::DEFAULT).await;
    append(&before, "child", under("root")).await.unwrap();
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

pub async fn no_batch_of_a_stream_overtakes_one_whose_commit_failed(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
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

pub async fn a_session_counts_for_its_size_and_for_that_of_the_question_it_keeps(decider: Decider) {
    let (ledger, _store) = start(decider, Config::DEFAULT).await;
    let growth = async |session: &str, event: Value| {
        let before = ledger.0.cache.bytes() as i64;
        append(&ledger, session, json!([event])).await.unwrap();
        ledger.0.cache.bytes() as i64 - before
    };
    let mut long = question();
    long["data"]["payload"]["question"] = "?".repeat(500).into();
    let (short, long) = (growth("a", question()).await, growth("b", long).await);
    assert!((3_000..6_000).contains(&short), "{short}");
    assert!(long > short + 1_000, "{long}");
    assert!(growth("b", answer("decline")).await < -2_000);
}

pub async fn a_session_is_trimmed_before_it_is_dropped_and_gets_its_past_back_on_demand(decider: Decider) {
    let (ledger, _store) = start(decider, Config { cache_bytes: 20_000, ..Config::DEFAULT }).await;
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

pub async fn a_reader_that_stalls_in_the_middle_of_a_load_holds_up_nobody(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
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

pub async fn a_decision_that_rests_on_a_failed_commit_is_never_stored(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
    let closed = store.gate.write().await;
    store.fails.store(true, SeqCst);
    let asking = append(&ledger, "s", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    let (answering,) = queued(&ledger, "s", json!([answer("decline")])).await;
    drop(closed);
    assert_eq!(asking.await.unwrap_err().reason, Reason::OutcomeUnknown);
    let reason = if decider == Decider::Caller { Reason::Unavailable } else { Reason::PartNotFound };
    assert_eq!(answering.await.unwrap_err().reason, reason);
    assert_eq!(append(&ledger, "s", json!([question()])).await.unwrap().last_seq, 1);
}

pub async fn any_question_that_is_not_yet_stored_checks_its_answers(decider: Decider) {
    let (ledger, _store) = start(decider, Config::DEFAULT).await;
    let mut large = question();
    large["data"]["payload"]["question"] = "?".repeat(10_000).into();
    let batches = [json!([large, question()]), json!([answer("accept")]), json!([answer("decline")])];
    let outcomes =
        ledger.append_stream(Caller::local(), stream::iter(batches.map(|events| Ok(batch("s", &events)))));
    let seqs =
        outcomes.unwrap().map(|outcome| outcome.map(|reply| reply.last_seq).map_err(|error| error.reason));
    assert_eq!(seqs.collect::<Vec<_>>().await, [Ok(2), Err(Reason::InvalidAnswer), Ok(3)]);
}

pub async fn getting_the_past_back_loses_nothing_that_waits_for_its_commit(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
    let turn = || json!([{"type": "turn_started"}]);
    for _ in 0..2 {
        append(&ledger, "s", turn()).await.unwrap();
    }
    ledger.0.cache.slot("s").trim(());
    let closed = store.gate.write().await;
    let third = append(&ledger, "s", turn());
    until(|| store.commits.load(SeqCst) == 3).await;
    // Locks are fair, so this is the order: the third commit, the recall, a shut gate, the fourth commit.
    let slot = ledger.0.cache.slot("s");
    let (mut recall, mut closed_again) = (Box::pin(ledger.recall(&slot)), Box::pin(store.gate.write()));
    assert!(poll_immediate(&mut recall).await.is_none() && poll_immediate(&mut closed_again).await.is_none());
    let (fourth,) = queued(&ledger, "s", turn()).await;
    drop(closed);
    let ((), closed) = tokio::join!(recall, closed_again);
    let fifth = append(&ledger, "s", turn());
    tokio::time::sleep(Duration::from_millis(100)).await;
    drop(closed);
    let seqs = [third.await, fourth.await, fifth.await].map(|outcome| outcome.unwrap().last_seq);
    assert_eq!(seqs, [3, 4, 5]);
}

pub async fn a_batch_that_an_erasure_overtakes_hears_of_it(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
    append(&ledger, "s", json!([question()])).await.unwrap();
    let tombstone = Erasure { session: "s".into(), time: Time::default(), actor: "ada".into() };
    store.erase(vec![Erase { tombstone, if_last_seq: None }]).await.unwrap();
    let refusal = append(&ledger, "s", json!([answer("decline")])).await.unwrap_err();
    assert_eq!(refusal.reason, Reason::SessionErased);
}

pub async fn closing_finishes_what_is_queued_and_takes_no_more(decider: Decider) {
    let (ledger, store) = start(decider, Config::DEFAULT).await;
    let closed = store.gate.write().await;
    let first = append(&ledger, "s", json!([question()]));
    until(|| store.commits.load(SeqCst) == 1).await;
    let (second,) = queued(&ledger, "s", json!([question()])).await;
    let mut closing = Box::pin(ledger.close());
    assert!(poll_immediate(&mut closing).await.is_none());
    assert_eq!(append(&ledger, "s", json!([question()])).await.unwrap_err().reason, Reason::Unavailable);
    drop(closed);
    closing.await.unwrap();
    assert_eq!([first.await, second.await].map(|outcome| outcome.unwrap().last_seq), [1, 2]);
}
