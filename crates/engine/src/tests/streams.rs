//! Pipelined appends.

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
