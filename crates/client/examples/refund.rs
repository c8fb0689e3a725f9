//! Asks how much to refund, and pays it once a person approves.

use std::time::Duration;

use interlog_client::{Call, Claim, Client, Json, Question};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Refund {
    amount: u64,
}

async fn pay(refund: Refund, claim: Claim) -> Result<String, std::io::Error> {
    println!("paying {} under the key {}", refund.amount, claim.idempotency_key);
    Ok(format!("paid {}", refund.amount))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let schema: Json =
        r#"{"properties": {"amount": {"type": "integer", "minimum": 1}}, "required": ["amount"]}"#.parse()?;
    let turn = Client::from_env()?.session("ticket-42").turn("message-1").await?;

    let question = Question::form("How much?", &schema).expires_in(Duration::from_secs(3600));
    if let Some(refund) = turn.ask(question).await?.value::<Refund>()? {
        let call = Call::new("refund", &refund)?.confirm().input_schema(schema);
        println!("{}", turn.run(call, pay).await?);
    }
    Ok(())
}
