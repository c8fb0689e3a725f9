//! Many clients at once, and one winner.

use std::time::Duration;

use futures_util::future::join_all;
use interlog_client::Client;
use interlog_core::{AppendResponse, Error, PartState, Reason, Result};
use interlog_tests::{Server, batch};
use serde_json::{Value, json};

const RACERS: usize = 64;

fn pay(expires_in_ms: Option<u64>) -> Value {
    let call = json!({"call_id": "c", "tool": "pay", "args": {"n": 40}, "require_confirmation": true, "expires_in_ms": expires_in_ms});
    json!({"type": "tool_started", "data": call})
}

fn approve(racer: usize) -> Value {
    json!({"type": "answer", "data": {"part": 1, "action": "accept", "message": racer.to_string()}})
}

/// A connection for each racer, already open, spread over the servers.
pub async fn racers(servers: &[&Server]) -> Vec<Client> {
    let clients: Vec<_> = servers.iter().cycle().take(RACERS).map(|server| server.client()).collect();
    join_all(clients.iter().map(|client| async { client.check_health().await.unwrap() })).await;
    clients
}

/// Returns the racers who won, and the refusals of the others.
async fn race(clients: &[Client], session: &str, event: impl Fn(usize) -> Value) -> (Vec<usize>, Vec<Error>) {
    let outcomes: Vec<Result<AppendResponse>> = join_all(
        clients
            .iter()
            .enumerate()
            .map(|(racer, client)| client.append(batch(session, json!([event(racer)])))),
    )
    .await;
    (
        (0..RACERS).filter(|&racer| outcomes[racer].is_ok()).collect(),
        outcomes.into_iter().filter_map(Result::err).collect(),
    )
}

pub async fn answers_and_claims_have_one_winner(clients: &[Client]) {
    for round in 0..5 {
        let session = &format!("race-{round}");
        clients[0].append(batch(session, json!([pay(None)]))).await.unwrap();

        let (winners, refusals) = race(clients, session, approve).await;
        assert_eq!((winners.len(), refusals.len()), (1, RACERS - 1));
        for refusal in refusals {
            let part = refusal.part.unwrap();
            assert_eq!((refusal.reason, part.state), (Reason::AlreadySettled, Some(PartState::Approved)));
            assert_eq!(
                (part.reason, part.settled_by.as_deref()),
                (Some(winners[0].to_string()), Some("local"))
            );
        }

        let claim =
            |racer: usize| json!({"type": "tool_claimed", "data": {"part": 1, "worker": racer.to_string()}});
        let (winners, refusals) = race(clients, session, claim).await;
        assert_eq!((winners.len(), refusals.len()), (1, RACERS - 1));
        for refusal in refusals {
            assert_eq!(
                (refusal.reason, refusal.part.unwrap().worker),
                (Reason::AlreadyClaimed, Some(winners[0].to_string()))
            );
        }
    }
}

#[tokio::test]
async fn of_64_answers_and_of_64_claims_one_wins_and_the_rest_see_it() {
    let server = Server::start();
    answers_and_claims_have_one_winner(&racers(&[&server]).await).await;
}

#[tokio::test]
async fn an_answer_and_its_deadline_never_both_win() {
    let server = Server::start();
    let clients = racers(&[&server]).await;
    // From a deadline that has passed to one that cannot, with the close calls in between.
    for (expires_in_ms, must_be_answered) in
        [0, 2, 5, 10, 20, 40, 80].map(|millis| (millis, None)).into_iter().chain([(600_000, Some(true))])
    {
        let session = &format!("deadline-{expires_in_ms}");
        let question = json!({"call_id": "q", "kind": "prompt", "payload": {"question": "?"}, "expires_in_ms": expires_in_ms});
        clients[0].append(batch(session, json!([{"type": "elicitation", "data": question}]))).await.unwrap();
        let (winners, refusals) =
            race(&clients, session, |_| json!({"type": "answer", "data": {"part": 1, "action": "decline"}}))
                .await;
        tokio::time::sleep(Duration::from_millis(expires_in_ms.min(80))).await;

        let part = clients[0].part(session, 1).await.unwrap();
        let is_answered = part.settled_at < part.expires_at;
        assert_eq!(part.state, Some(if is_answered { PartState::Declined } else { PartState::Expired }));
        assert_eq!(
            (winners.len(), must_be_answered.unwrap_or(is_answered)),
            (usize::from(is_answered), is_answered)
        );
        assert!(refusals.iter().all(
            |refusal| refusal.reason == Reason::AlreadySettled && refusal.part.as_deref() == Some(&part)
        ));
        assert_eq!(server.http().get(&format!("/v1/sessions/{session}"))["last_seq"], 2);
    }
}
