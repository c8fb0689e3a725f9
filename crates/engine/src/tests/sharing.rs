//! Two ledgers on one store, and two runtimes on one ledger.

use super::*;

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

#[tokio::test]
async fn a_decision_on_a_stale_state_is_made_again() {
    let (first, store) = start(Decider::Writer, Config::DEFAULT).await;
    let second = Ledger::start(store, Config::DEFAULT).await;
    append(&first, "s", json!([question()])).await.unwrap();
    append(&second, "s", json!([answer("decline")])).await.unwrap();
    let refusal = append(&first, "s", json!([answer("cancel")])).await.unwrap_err();
    assert_eq!(refusal.part.unwrap().state, Some(PartState::Declined));
}

#[tokio::test]
async fn after_a_conflict_an_answer_is_checked_against_the_question_that_was_stored() {
    let (here, store) = start(Decider::Writer, Config::DEFAULT).await;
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
async fn a_callers_decision_on_a_stale_state_must_be_sent_again() {
    let (first, store) = start(Decider::Caller, Config::DEFAULT).await;
    let second = Ledger::start(store, Config::DEFAULT).await;
    append(&first, "s", json!([question()])).await.unwrap();
    append(&second, "s", json!([answer("decline")])).await.unwrap();
    for reason in [Reason::Unavailable, Reason::AlreadySettled] {
        assert_eq!(append(&first, "s", json!([answer("cancel")])).await.unwrap_err().reason, reason);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_caller_whose_runtime_ends_in_the_middle_of_a_commit_holds_up_nobody() {
    let (ledger, store) = start(Decider::Caller, Config::DEFAULT).await;
    let closed = store.gate.write().await;
    let impatient = || {
        runtime().block_on(async {
            let _appending = append(&ledger, "s", json!([question()]));
            until(|| store.commits.load(SeqCst) == 1).await;
        });
    };
    std::thread::scope(|scope| scope.spawn(impatient).join().unwrap());
    drop(closed);
    let stored = tokio::time::timeout(Duration::from_secs(60), part(&ledger, "s", 1, 0));
    assert!(stored.await.unwrap().is_waiting());
}

#[test]
fn once_the_ledgers_own_runtime_has_ended_nobody_waits_for_a_writer() {
    let (home, other) = (runtime(), runtime());
    let (ledger, _store) = home.block_on(start(Decider::Caller, Config::DEFAULT));
    let (stranded,) = other.block_on(queued(&ledger, "s", json!([question()])));
    drop(home);
    other.block_on(async {
        let calls = async {
            for refusal in [stranded.await, append(&ledger, "s", json!([question()])).await] {
                assert_eq!(refusal.unwrap_err().reason, Reason::Unavailable);
            }
            ledger.list_tools(&Caller::local(), "s").await.unwrap();
        };
        tokio::time::timeout(Duration::from_secs(60), calls).await.unwrap();
    });
}

#[test]
fn no_reader_waits_for_a_commit_that_ended_with_the_ledgers_own_runtime() {
    let (home, other) = (runtime(), runtime());
    let (ledger, store) = home.block_on(start(Decider::Caller, Config::DEFAULT));
    let _closed = store.gate.try_write().unwrap();
    let (stranded,) = other.block_on(queued(&ledger, "s", json!([question()])));
    home.block_on(until(|| store.commits.load(SeqCst) == 1));
    drop(home);
    other.block_on(async {
        assert_eq!(stranded.await.unwrap_err().reason, Reason::OutcomeUnknown);
        let caller = Caller::local();
        tokio::time::timeout(Duration::from_secs(60), ledger.list_tools(&caller, "s"))
            .await
            .unwrap()
            .unwrap();
    });
}
