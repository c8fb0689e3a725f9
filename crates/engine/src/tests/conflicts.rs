//! Two ledgers on one store.

use super::*;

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
