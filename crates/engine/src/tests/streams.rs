//! Pipelined appends.

use interlog_store::backend::Budget;

use super::*;

#[tokio::test]
async fn a_stream_may_answer_a_question_that_is_not_yet_stored() {
    let (engine, _store) = start(Config::DEFAULT).await;
    let requests =
        [question(), answer("accept"), answer("decline")].map(|event| Ok(batch("s", &json!([event]))));
    let outcomes = engine.append_stream(Principal::local(), stream::iter(requests)).unwrap();
    let states = outcomes
        .map(|outcome| outcome.map(|reply| reply.results[0].state.unwrap()).map_err(|error| error.reason));
    assert_eq!(
        states.collect::<Vec<_>>().await,
        [Ok(PartState::Pending), Err(Reason::InvalidAnswer), Ok(PartState::Declined)]
    );
}

#[tokio::test]
async fn any_question_that_is_not_yet_stored_checks_its_answers() {
    let (engine, _store) = start(Config::DEFAULT).await;
    let mut large = question();
    large["data"]["payload"]["question"] = "?".repeat(10_000).into();
    let batches = [json!([large, question()]), json!([answer("accept")]), json!([answer("decline")])];
    let outcomes =
        engine.append_stream(Principal::local(), stream::iter(batches.map(|events| Ok(batch("s", &events)))));
    let seqs =
        outcomes.unwrap().map(|outcome| outcome.map(|reply| reply.last_seq).map_err(|error| error.reason));
    assert_eq!(seqs.collect::<Vec<_>>().await, [Ok(2), Err(Reason::InvalidAnswer), Ok(3)]);
}

#[tokio::test]
async fn no_batch_of_a_stream_overtakes_one_whose_commit_failed() {
    let (engine, store) = start(Config::DEFAULT).await;
    let (requests, mut queued) = mpsc::unbounded_channel();
    let outcomes =
        engine.append_stream(Principal::local(), stream::poll_fn(move |context| queued.poll_recv(context)));
    let send = || requests.send(Ok(batch("s", &json!([question()])))).unwrap();

    let closed = store.commit_gate.write().await;
    store.failures.lock().push_back(Failure::Partly(0));
    send();
    until(|| store.commits.load(SeqCst) == 1).await;
    let before = queued_bytes(&engine);
    send();
    until(|| queued_bytes(&engine) > before).await;
    drop((closed, requests));
    let reasons: Vec<_> = outcomes.unwrap().map(|outcome| outcome.unwrap_err().reason).collect().await;
    assert_eq!(reasons, [Reason::OutcomeUnknown, Reason::Unavailable]);
    assert_eq!(append(&engine, "s", json!([question()])).await.unwrap().last_seq, 1);
}

#[tokio::test]
async fn each_batch_of_a_run_is_decided_as_if_it_had_come_alone() {
    let call = json!({"id": "start", "type": "tool_started", "data": {"call_id": "c", "tool": "pay"}});
    let end = json!({"type": "tool_ended", "data": {"call_id": "c", "ok": true}});
    let malformed = json!({"type": "text", "data": {"message_id": "", "delta": "."}});
    let close = json!({"type": "session_closed"});
    let events = [
        [question(), call.clone(), malformed, end.clone(), call, end],
        [answer("accept"), answer("decline"), answer("cancel"), text(), close, text()],
    ];
    let requests: Vec<_> = events.as_flattened().iter().map(|event| batch("s", &json!([event]))).collect();
    let told = |reply: Result<AppendResponse>| reply.map_err(|error| (error.reason, error.message));
    let stored = async |store: &Memory| {
        let log = store.read("s", 1..=u64::MAX, Budget { items: 99, bytes: usize::MAX }).await.unwrap();
        Vec::from_iter(log.into_iter().map(|event| (event.data, event.part, event.state, event.continues)))
    };

    let ((engine, alone), mut expected) = (start(Config::DEFAULT).await, Vec::new());
    for request in requests.clone() {
        expected.push(told(engine.append(&Principal::local(), request).await));
    }
    assert_eq!(expected.iter().filter(|reply| reply.is_ok()).count(), 7);

    let (engine, together) = start(Config::DEFAULT).await;
    let replies = engine.append_stream(Principal::local(), stream::iter(requests).map(Ok)).unwrap();
    assert_eq!(replies.map(told).collect::<Vec<_>>().await, expected);
    assert_eq!(stored(&together).await, stored(&alone).await);
    assert_eq!(queued_bytes(&engine), 0);
}

#[tokio::test]
async fn each_batch_of_a_run_hears_that_its_commit_failed() {
    let (engine, store) = start(Config::DEFAULT).await;
    store.failures.lock().push_back(Failure::Partly(0));
    let requests = stream::repeat(Ok(batch("s", &json!([text()])))).take(3);
    let outcomes = engine.append_stream(Principal::local(), requests).unwrap();
    let reasons: Vec<_> = outcomes.map(|outcome| outcome.unwrap_err().reason).collect().await;
    assert_eq!(reasons, [Reason::OutcomeUnknown; 3]);
}
