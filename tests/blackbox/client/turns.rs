use std::sync::Mutex;

use futures_util::future;
use interlog_client::{Call, Claim, Json, Question, RunError, Turn};
use interlog_core::{Action, Answer, PartState, Reason, SessionConfigured};
use interlog_tests::Server;
use serde_json::{Value, json};

use super::relay::Relay;
use super::*;

/// The world outside the ledger.
#[derive(Default)]
struct Bank(Mutex<Vec<u64>>);

impl Bank {
    async fn pay(&self, args: Value, _: Claim) -> Result<String, String> {
        let amount = args["amount"].as_u64().ok_or("no amount")?;
        self.0.lock().unwrap().push(amount);
        Ok(format!("paid {amount}"))
    }

    async fn refund(&self, turn: &Turn, call: Call) -> Result<String, RunError> {
        turn.run(call, |args, claim| self.pay(args, claim)).await
    }

    fn paid(&self) -> Vec<u64> {
        self.0.lock().unwrap().clone()
    }
}

fn refund(amount: u64) -> Call {
    Call::new("refund", &json!({ "amount": amount })).unwrap()
}

/// A program's pass through the turn, from its start.
async fn pass(client: &Client) -> Turn {
    client.session("s").turn("message-1").await.unwrap()
}

/// Answers the part as soon as it is there.
async fn person(client: &Client, part: u64, action: Action, content: Option<&str>) {
    stored(client, "s", part).await;
    let answer = Answer {
        content: content.map(Json::or_string),
        message: Some("because".into()),
        ..Answer::new(part, action)
    };
    client.record("s", answer).await.unwrap();
}

#[tokio::test]
async fn a_replay_asks_nothing_twice_and_pays_what_was_approved_once() {
    let server = Server::start();
    let (client, bank) = (server.client(), Bank::default());
    let script = async || {
        let turn = pass(&client).await;
        let form =
            Question::form("How much?", &Json::or_string(r#"{"properties":{"amount":{"type":"integer"}}}"#));
        let args: Value = turn.ask(form).await.unwrap().value().unwrap().unwrap();
        let result = bank.refund(&turn, Call::new("refund", &args).unwrap().confirm()).await.unwrap();
        turn.end().await.unwrap();
        result
    };
    let answers = async {
        person(&client, 2, Action::Accept, Some(r#"{"amount":40}"#)).await;
        person(&client, 4, Action::Accept, Some(r#"{"amount":25}"#)).await;
    };
    assert_eq!(tokio::join!(script(), answers).0, "paid 25");
    let after_first = client.view("s", None).await.unwrap();
    assert_eq!(script().await, "paid 25");
    assert_eq!(client.view("s", None).await.unwrap(), after_first);
    assert_eq!(bank.paid(), [25]);
}

#[tokio::test]
async fn workers_that_resume_one_approval_pay_once() {
    let server = Server::start();
    let (client, bank) = (server.client(), Bank::default());
    let worker = async |_| bank.refund(&pass(&client).await, refund(40).confirm()).await;
    let (results, ()) =
        tokio::join!(future::join_all((0..16).map(worker)), person(&client, 2, Action::Accept, None));
    assert_eq!(bank.paid(), [40]);
    assert!(results.iter().any(Result::is_ok));
    assert!(
        results.iter().all(|result| matches!(result, Ok(_) | Err(RunError::OutcomeUnknown(_)))),
        "{results:?}"
    );
}

#[tokio::test]
async fn work_that_died_halfway_is_never_done_again() {
    let server = Server::start();
    let (client, bank) = (server.client(), Bank::default());
    for (call, gated) in [(refund(1).confirm(), true), (refund(2), false)] {
        let open = pass(&client).await.start(call.clone()).await.unwrap();
        if gated {
            person(&client, open.part().part, Action::Accept, None).await;
        }
        let (begun, has_begun) = tokio::sync::oneshot::channel();
        let work = |_: Value, _| {
            begun.send(()).unwrap();
            future::pending::<Result<(), String>>()
        };
        tokio::select! {
            result = open.run(work) => panic!("{result:?}"),
            _ = has_begun => {}
        }
        let replay = pass(&client).await;
        for _try in 0..2 {
            assert!(matches!(bank.refund(&replay, call.clone()).await, Err(RunError::OutcomeUnknown(_))));
        }
    }
    assert!(bank.paid().is_empty());
}

#[tokio::test]
async fn a_winner_whose_replies_are_lost_still_does_the_work() {
    let server = Server::start();
    let relay = Relay::to(server.url(), usize::MAX).await;
    let (direct, bank) = (server.client(), Bank::default());
    let lose_reply_to = async |seq| {
        stored(&direct, "s", seq).await;
        relay.cut();
    };
    let client = patient(&relay.url);
    let turn = pass(&client).await;
    relay.mute();
    assert_eq!(tokio::join!(bank.refund(&turn, refund(1)), lose_reply_to(2)).0.unwrap(), "paid 1");

    let asked = turn.start(refund(2).confirm()).await.unwrap().part().part;
    person(&direct, asked, Action::Accept, None).await;
    let approved = pass(&client).await.start(refund(2).confirm()).await.unwrap();
    relay.mute();
    let claiming = approved.run(|args, claim| bank.pay(args, claim));
    assert_eq!(tokio::join!(claiming, lose_reply_to(asked + 2)).0.unwrap(), "paid 2");
    assert_eq!(bank.paid(), [1, 2]);
}

#[tokio::test]
async fn nothing_runs_without_its_own_approval() {
    let server = Server::start();
    let (client, bank) = (server.client(), Bank::default());
    let turn = pass(&client).await;
    for (part, action) in [(2, Action::Decline), (4, Action::Cancel)] {
        let (result, ()) =
            tokio::join!(bank.refund(&turn, refund(40).confirm()), person(&client, part, action, None));
        assert!(matches!(result, Err(RunError::Declined(part)) if part.reason.as_deref() == Some("because")));
    }
    let closed = |result, state| matches!(result, Err(RunError::Closed(part)) if part.state == Some(state));
    let brief = refund(1).confirm().expires_in(Duration::from_millis(1));
    assert!(closed(bank.refund(&turn, brief).await, PartState::Expired));

    let shown = turn.start(refund(41).confirm()).await.unwrap();
    person(&client, shown.part().part, Action::Accept, None).await;
    let recomputed = pass(&client).await.start(refund(4_100).confirm()).await.unwrap();
    assert!(recomputed.part().is_waiting(), "other arguments need another approval");
    turn.end().await.unwrap();
    assert!(closed(shown.run(|args, claim| bank.pay(args, claim)).await, PartState::Withdrawn));

    let next = client.session("s").turn("message-2").await.unwrap();
    assert!(
        matches!(bank.refund(&turn, refund(3)).await, Err(RunError::Ledger(error)) if error.reason == Reason::StaleTurn)
    );
    next.record(SessionConfigured { headless: Some(true), ..SessionConfigured::default() }).await.unwrap();
    assert!(closed(bank.refund(&next, refund(41).confirm()).await, PartState::Unavailable));
    assert!(bank.paid().is_empty());
}

#[tokio::test]
async fn equal_calls_are_counted_as_the_ledger_counts_them() {
    let server = Server::start();
    let client = server.client();
    let spellings = [r#"{"a":[1]}"#, r#"{"a":[1.0]}"#, r#"{"a":"[1]"}"#, r#"{"a":[1]}"#];
    for first_result in [0, 100] {
        let (turn, mut results) = (pass(&client).await, Vec::new());
        for (args, result) in spellings.into_iter().zip(first_result..) {
            let call = Call::new("roll", &Json::or_string(args)).unwrap();
            results.push(turn.run(call, async |_: Json, _| Ok::<u32, String>(result)).await.unwrap());
        }
        assert_eq!(results, [0, 1, 2, 3]);
    }
}

#[tokio::test]
async fn a_failure_is_replayed_and_an_unrecorded_end_is_handed_back() {
    let mut server = Server::start();
    let client = Client::builder(server.url()).retry_time(Duration::ZERO).build().unwrap();
    for message in ["card refused", "another fault"] {
        let result = pass(&client).await.run(refund(1), async |_: Json, _| Err::<(), _>(message)).await;
        assert!(
            matches!(result, Err(RunError::Failed(part)) if part.error.as_deref() == Some("card refused"))
        );
    }
    let work = async |_: Json, _| {
        server.kill();
        Ok::<_, String>("paid 2".to_owned())
    };
    let Err(RunError::Unrecorded { end, .. }) = pass(&client).await.run(refund(2), work).await else {
        panic!("the end cannot have been recorded");
    };
    server.restart();
    let client = server.client();
    client.append_event("s", *end).await.unwrap();
    assert_eq!(Bank::default().refund(&pass(&client).await, refund(2)).await.unwrap(), "paid 2");
}

#[tokio::test]
async fn a_result_that_cannot_be_kept_is_still_a_success() {
    let server = Server::start_with(&["--max-event-bytes", "1KiB"]);
    let client = server.client();
    for length in [2_000, 1] {
        let result =
            pass(&client).await.run(refund(1), async |_: Json, _| Ok::<_, String>("x".repeat(length))).await;
        assert!(
            matches!(result, Err(RunError::ResultLost(part)) if part.state == Some(PartState::Succeeded))
        );
    }
}

#[tokio::test]
async fn a_turn_names_the_approval_that_it_drops_and_a_standing_one_can_be_taken_back() {
    let server = Server::start();
    let (client, reusing) = (server.client(), || refund(40).confirm_or_reuse());
    let session = client.session("s");
    let part = pass(&client).await.start(reusing()).await.unwrap().part().part;
    person(&client, part, Action::Accept, None).await;
    let careful = interlog_client::model::TurnStarted { keep_approved: true, ..Default::default() };
    assert_eq!(session.start_turn("careful", careful).await.unwrap_err().reason, Reason::AwaitingClaim);

    let turn = session.turn(&"m".repeat(4_096)).await.unwrap();
    assert_eq!(turn.dropped(), [part]);
    turn.say(&"t".repeat(4_096), "Hello").await.unwrap();
    let reused = turn.start(reusing()).await.unwrap();
    session.revoke_approval(reused.part().part).await.unwrap();
    let bank = Bank::default();
    assert!(matches!(reused.run(|args, claim| bank.pay(args, claim)).await, Err(RunError::Closed(_))));
    assert!(turn.start(reusing()).await.unwrap().part().is_waiting() && bank.paid().is_empty());
}

#[tokio::test]
async fn usage_is_exact_counts_once_and_never_costs_an_end() {
    let server = Server::start();
    let client = server.client();
    let fail = async |_: Value, claim: Claim| {
        [0.1, 0.2, -1.0, f64::NAN].into_iter().for_each(|cost| claim.progress.add_usage("cost_usd", cost));
        Err::<(), _>("no route")
    };
    let overdo = async |_: Value, claim: Claim| {
        (0..33).for_each(|n| claim.progress.add_usage(format!("n{n}"), 1));
        Ok::<_, String>(7)
    };
    for tokens in [9_007_199_254_740_993_u64, 5] {
        let turn = pass(&client).await;
        assert!(matches!(turn.run(refund(1), fail).await, Err(RunError::Failed(_))));
        assert_eq!(turn.run(refund(2), overdo).await.unwrap(), 7);
        turn.add_usage("input_tokens", tokens);
        turn.end().await.unwrap();
    }
    let events = server.http().get("/v1/sessions/s/events");
    let usages =
        Vec::from_iter(events["events"].as_array().unwrap().iter().filter_map(|it| it["data"].get("usage")));
    assert_eq!(json!(usages), json!([{"cost_usd": 0.3}, {"input_tokens": 9_007_199_254_740_993_u64}]));
}
