//! Subagents and their parents.

use super::*;

fn under(parent: &str) -> Value {
    json!([{"type": "session_configured", "data": {"parent": parent}}])
}

#[tokio::test]
async fn start_up_finishes_a_withdrawal_that_a_crash_cut_short() {
    let (before, store) = start(Config::DEFAULT).await;
    append(&before, "child", json!([question(), {"type": "session_configured", "data": {"parent": "root"}}]))
        .await
        .unwrap();
    // With no background work and no caller left to do it, the root closes alone.
    before.drain();
    let closed = store.commit_gate.write().await;
    let caller = Principal::local();
    let mut closing = Box::pin(before.append(&caller, batch("root", &json!([{"type": "session_closed"}]))));
    tokio::select! {
        _ = &mut closing => panic!("the gate is shut"),
        () = until(|| store.commits.load(SeqCst) == 2) => drop((closing, closed)),
    }
    before.list_tools(&caller, "root").await.unwrap();
    assert!(part(&before, "child", 1, 0).await.is_waiting());

    let after = Engine::start(store, Config::DEFAULT).await;
    assert_eq!(part(&after, "child", 1, 60_000).await.state, Some(PartState::Withdrawn));
}

#[tokio::test]
async fn a_refused_change_of_parent_withdraws_nothing() {
    let (engine, _store) = start(Config::DEFAULT).await;
    append(&engine, "root", json!([{"type": "session_closed"}])).await.unwrap();
    append(&engine, "s", json!([question()])).await.unwrap();
    let adoption = json!([{"type": "session_configured", "data": {"parent": "root"}}, answer("accept")]);
    assert_eq!(append(&engine, "s", adoption).await.unwrap_err().reason, Reason::InvalidAnswer);
    assert!(part(&engine, "s", 1, 0).await.is_waiting());
}

/// Queues a change of parent and then these events, before either is stored.
async fn right_behind_a_move(
    (engine, store): &(Engine, Arc<Memory>),
    parent: &str,
    events: Value,
) -> Result<AppendResponse> {
    let closed = store.commit_gate.write().await;
    let (moving,) = queued(engine, "s", under(parent)).await;
    let (following,) = queued(engine, "s", events).await;
    drop(closed);
    moving.await.unwrap();
    following.await
}

#[tokio::test]
async fn a_question_right_behind_a_change_of_parent_goes_by_the_new_parent() {
    for (from, to, state) in [("ended", "live", PartState::Pending), ("live", "ended", PartState::Withdrawn)]
    {
        let (engine, store) = start(Config::DEFAULT).await;
        append(&engine, "ended", json!([{"type": "session_closed"}])).await.unwrap();
        append(&engine, "s", under(from)).await.unwrap();
        let asked = right_behind_a_move(&(engine, store), to, json!([question()])).await;
        assert_eq!(asked.unwrap().results[0].state, Some(state));
    }
}

#[tokio::test]
async fn no_answer_gets_in_right_behind_a_move_to_an_ended_parent() {
    let (engine, store) = start(Config::DEFAULT).await;
    append(&engine, "ended", json!([{"type": "session_closed"}])).await.unwrap();
    append(&engine, "s", json!([question()])).await.unwrap();
    let refusal =
        right_behind_a_move(&(engine, store), "ended", json!([answer("decline")])).await.unwrap_err();
    assert_eq!(refusal.part.unwrap().state, Some(PartState::Withdrawn));
}

#[tokio::test]
async fn retention_spares_an_idle_root_while_its_subagent_works() {
    let (before, store) = start(Config::DEFAULT).await;
    append(&before, "child", under("root")).await.unwrap();
    let request = ReadEventsRequest { session: "child".into(), ..Default::default() };
    let recent = before.read_events(&Principal::local(), request).await.unwrap().events.remove(0);
    let long_ago = |session: &str| {
        let (data, time) = (TurnEnded::default().into(), Time::default());
        let events = vec![Event { session: session.into(), data, time, ruling: None, ..recent.clone() }];
        store.prepare(Write::Events { session: session.into(), after_seq: 0, events })
    };
    store.commit(vec![long_ago("root"), long_ago("loner")]).await.unwrap();

    let engine =
        Engine::start(store.clone(), Config { retain: Some(Duration::from_secs(3_600)), ..Config::DEFAULT })
            .await;
    let feed = engine.tail(&Principal::local(), TailRequest::default()).await.unwrap();
    feed.any(async |frame| matches!(frame.unwrap().item, TailItem::Erased(_))).await;
    assert_eq!(store.session("loner").await.unwrap(), Presence::Erased);
    assert!(matches!(store.session("root").await.unwrap(), Presence::Live(_)));
}
