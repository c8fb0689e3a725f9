//! The throwaway ledger that the client offers for its users' tests.

use interlog_client::model::{Action, Answer, Reason};
use interlog_client::testing::{TemporaryLedger, next_waiting};
use interlog_client::{Call, Claim};
use interlog_tests::binary;

#[tokio::test]
async fn a_refund_waits_for_a_person() {
    let ledger = TemporaryLedger::start_binary(binary(), &[]).unwrap();
    let client = ledger.client().unwrap();
    let agent = async {
        let turn = client.session("ticket-42").turn("message-1").await.unwrap();
        let pay = async |amount: u64, _: Claim| Ok::<_, std::io::Error>(format!("paid {amount}"));
        turn.run(Call::new("refund", &40).unwrap().confirm(), pay).await.unwrap()
    };
    let person = async {
        let part = next_waiting(&client).await.unwrap();
        client.api().record(&part.session, Answer::new(part.part, Action::Accept)).await.unwrap();
    };
    assert_eq!(tokio::join!(agent, person).0, "paid 40");
}

#[test]
fn that_is_the_example_of_the_guide() {
    let example = include_str!("../../../docs/guides/testing.md").split("#[tokio::test]").nth(1).unwrap();
    let example = example.split("```").next().unwrap().replace("start()", "start_binary(binary(), &[])");
    assert!(include_str!("fixture.rs").contains(&example));
}

#[tokio::test]
async fn a_token_closes_the_ledger_and_a_drop_removes_it() {
    let ledger = TemporaryLedger::start_binary(binary(), &[]).unwrap();
    let agent = ledger.client_with(&ledger.token("bot", "agent").unwrap()).unwrap();
    assert_eq!(agent.api().get_caller().await.unwrap().actor, "bot");
    let refusal = ledger.client().unwrap().api().get_caller().await.unwrap_err();
    assert_eq!(refusal.reason, Reason::Unauthenticated);
    assert!(ledger.token("x", "king").unwrap_err().to_string().contains("not one of"));
    let data = ledger.data().to_owned();
    assert!(data.join("ledger.json").exists());
    drop(ledger);
    assert!(!data.exists());
}

#[test]
fn a_start_that_fails_says_why() {
    let fault = |binary, flags| TemporaryLedger::start_binary(binary, flags).unwrap_err().to_string();
    assert!(fault(binary().with_extension("missing"), &[]).contains("INTERLOG_BIN"));
    assert!(fault(binary(), &["--heartbeat", "0s"]).contains("did not start"));
}
