//! Two engines on one store.

use super::*;

#[tokio::test]
async fn a_decision_on_a_stale_state_is_made_again() {
    let [(first, _), (second, _)] = two_servers().await;
    append(&first, "s", json!([question()])).await.unwrap();
    append(&second, "s", json!([answer("decline")])).await.unwrap();
    let refusal = append(&first, "s", json!([answer("cancel")])).await.unwrap_err();
    assert_eq!(refusal.part.unwrap().state, Some(PartState::Declined));
}

#[tokio::test]
async fn after_a_conflict_an_answer_is_checked_against_the_question_that_was_stored() {
    let [(_, store), (there, _)] = two_servers().await;
    let here = Engine::start(store.clone(), Config::DEFAULT).await;
    let form = |field: &str| {
        let schema = json!({"properties": {field: {"type": "string"}}, "required": [field]});
        json!([{"type": "elicitation", "data": {"call_id": field, "kind": "form", "payload": {"message": "?", "requestedSchema": schema}}}])
    };

    // Both are decided before the other form is stored, and the answer then meets that as part 1.
    let accept =
        json!([{"type": "answer", "data": {"part": 1, "action": "accept", "content": {"note": "hi"}}}]);
    let requests = stream::iter([form("note"), accept].map(|events| Ok(batch("s", &events))));
    let closed = store.commit_gate.write().await;
    let outcomes = here.append_stream(Principal::local(), requests).unwrap();
    until(|| store.commits.load(SeqCst) == 1).await;
    append(&there, "s", form("amount")).await.unwrap();
    drop(closed);
    let outcomes: Vec<_> = outcomes.collect().await;
    assert_eq!(outcomes[0].as_ref().unwrap().last_seq, 2);
    assert_eq!(outcomes[1].as_ref().unwrap_err().reason, Reason::InvalidAnswer);
    assert!(store.conflicts.load(SeqCst) > 0);
}

#[tokio::test]
async fn on_a_store_that_is_not_shared_a_conflict_goes_back_to_the_sender() {
    let (first, store) = start(Config::DEFAULT).await;
    let second = Engine::start(store, Config::DEFAULT).await;
    append(&first, "s", json!([question()])).await.unwrap();
    append(&second, "s", json!([answer("decline")])).await.unwrap();
    for reason in [Reason::Unavailable, Reason::AlreadySettled] {
        assert_eq!(append(&first, "s", json!([answer("cancel")])).await.unwrap_err().reason, reason);
    }
}

#[tokio::test]
async fn a_batch_that_an_erasure_overtakes_hears_of_it() {
    let (engine, store) = start(Config::DEFAULT).await;
    append(&engine, "s", json!([question()])).await.unwrap();
    let tombstone = Erasure { session: "s".into(), time: Time::default(), actor: "ada".into() };
    store
        .commit(vec![store.prepare(Write::Tombstone(Erase { tombstone, if_last_seq: None }))])
        .await
        .unwrap();
    let refusal = append(&engine, "s", json!([answer("decline")])).await.unwrap_err();
    assert_eq!(refusal.reason, Reason::SessionErased);
}

/// Neither hears of the other's writes until it conflicts or reads.
async fn two_servers() -> [(Engine, Arc<Memory>); 2] {
    let ledger = Memory::shared();
    let server = async || {
        let store = Arc::new(ledger.connect());
        let engine = Engine::start(store.clone(), Config::DEFAULT).await;
        engine.drain();
        (engine, store)
    };
    [server().await, server().await]
}

#[tokio::test]
async fn after_a_conflict_only_the_missing_events_are_read() {
    let [(here, store), (there, _)] = two_servers().await;
    append(&here, "s", Value::Array(vec![text(); 1_000])).await.unwrap();
    append(&there, "s", json!([text(), text(), text()])).await.unwrap();
    assert_eq!(append(&here, "s", json!([text()])).await.unwrap().last_seq, 1_004);
    assert_eq!((store.conflicts.load(SeqCst), store.events_read.load(SeqCst)), (1, 3));
}

#[tokio::test]
async fn a_batch_that_has_lost_a_race_holds_up_no_other_session() {
    let [(here, store), (there, _)] = two_servers().await;
    append(&here, "contested", json!([text()])).await.unwrap();
    append(&there, "contested", json!([text()])).await.unwrap();
    let closed = store.read_gate.write().await;
    let mut loser = append(&here, "contested", json!([text()]));
    until(|| store.conflicts.load(SeqCst) == 1).await;
    append(&here, "unrelated", json!([text()])).await.unwrap();
    assert!((&mut loser).now_or_never().is_none());
    drop(closed);
    assert_eq!(loser.await.unwrap().last_seq, 3);
}

#[tokio::test]
async fn a_refusal_that_waits_for_its_commit_is_not_overtaken_by_a_catch_up() {
    let [(here, store), (there, _)] = two_servers().await;
    append(&here, "s", Value::Array(vec![text(); 100])).await.unwrap();
    let closed = store.commit_gate.write().await;
    let (first,) = queued(&here, "other", json!([text()])).await;
    let (refused,) = queued(&here, "s", json!([answer("decline")])).await;
    append(&there, "s", json!([text()])).await.unwrap();
    sessions(&here).entry("s").note_stored(101);
    let (later, bystander) = (append(&here, "s", json!([text()])), append(&here, "other", json!([text()])));
    tokio::time::sleep(Duration::from_millis(100)).await;
    drop(closed);
    assert!(
        first.await.is_ok() && bystander.await.is_ok() && !refused.await.unwrap_err().reason.is_transient()
    );
    assert_eq!((later.await.unwrap().last_seq, store.events_read.load(SeqCst)), (102, 1));
}
