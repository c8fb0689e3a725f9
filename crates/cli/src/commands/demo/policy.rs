//! The ledger's policy asks two people for one call and denies another. The agent gates neither.

use interlog_client::Call;
use interlog_core::Principal;
use interlog_core::model::Role;
use interlog_core::model::{
    Action, Answer, AppendRequest, Json, NewEvent, PutPolicyRequest, SessionConfigured,
};
use interlog_engine::Engine;

use super::stage::{Suggestion, Theatre};
use crate::output::part;

/// Everyone who reaches the demo's open ledger is `local`, so the second approver is a script inside it.
const SECOND_APPROVER: &str = "scripted-approver";

const POLICY: &str = r#"[groups]
finance = ["local", "scripted-approver"]

[[rule]]
name = "large vouchers"
tool = "issue_voucher"
when = "args.amount > 100"
then = "ask"
approvers = ["group:finance"]
approvals = 2

[[rule]]
name = "no deletions"
tool = "delete_customer_*"
then = "deny"
message = "Open a ticket with the privacy team instead."
"#;

pub async fn tell(theatre: &Theatre, engine: &Engine, session: &str) -> anyhow::Result<()> {
    // A folder that is kept may have a policy of its own, which must stay.
    let first = PutPolicyRequest { expected_version: Some(0), ..PutPolicyRequest::new(POLICY) };
    if theatre.client.put_policy(first).await.is_err() {
        return Ok(());
    }
    let settings = SessionConfigured { title: Some("Goodwill, under a policy".into()), ..Default::default() };
    let request = "Give the customer of order 1042 a voucher, and delete their old account.";
    let stage = theatre.enter(&format!("{session}-policy"), Some(settings), request).await?;
    stage.aside(
        "The agent asks for no approval now. The ledger's policy decides; its page shows the rules.",
    )?;

    let voucher = Call::new("issue_voucher", &Json::or_string(r#"{"order": "1042", "amount": 250}"#))?;
    let voucher = stage.turn.start(voucher).await?;
    let number = voucher.details().part;
    stage.aside("It needs two people. A script stands in for the first.")?;
    let vote = AppendRequest::new(stage.session(), [NewEvent::new(Answer::new(number, Action::Accept))]);
    engine.append(&Principal::new(SECOND_APPROVER, Role::Responder), vote).await?;
    stage.invite(&theatre.client.part(stage.session(), number).await?, Some(Suggestion::Accept)).await?;
    let issued = super::stage::ended(voucher.run(|args: Json, _| async { Ok::<_, String>(args) }).await)?;
    stage.show(number, part::outcome).await?;

    let deletion = Call::new("delete_customer_record", &Json::or_string(r#"{"order": "1042"}"#))?;
    stage.gated(deletion, Suggestion::Accept, Ok).await?;
    let voucher = if issued.is_some() { "The voucher is issued." } else { "No voucher was issued." };
    stage.say(&format!("{voucher} I may not delete the account, so that needs a ticket.")).await?;
    Ok(stage.turn.end().await?)
}
