//! Drives the SDK for the cases in `tests/replay`, whose README gives the lines that it reads and writes.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use interlog_client::{Call, Client, Json, Question, RunError, Turn};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Order {
    op: String,
    call: u64,
    id: String,
    tool: String,
    args: Option<Json>,
    confirm: bool,
    key: Option<String>,
    effect_key: Option<String>,
    grace_ms: Option<u64>,
    message: String,
    pieces: Vec<String>,
    result: Value,
    error: Option<String>,
    oversized: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let session = Client::from_env()?.session(std::env::args().nth(1).ok_or("name a session")?);
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let mut turn = None;
    let mut tasks = HashMap::<u64, JoinHandle<()>>::new();
    let mut finishers = HashMap::<u64, oneshot::Sender<Order>>::new();
    while let Some(line) = lines.next_line().await? {
        let order: Order = serde_json::from_str(&line)?;
        let call = order.call;
        match order.op.as_str() {
            "turn" => println!("{}", json!({"turn": turn.insert(session.turn(&order.id).await?).number()})),
            "finish" => {
                if let Some(finisher) = finishers.remove(&call) {
                    finisher.send(order).ok();
                }
            }
            "drop" => {
                let task = tasks.remove(&call).ok_or("no such call")?;
                task.abort();
                task.await.ok();
                println!("{}", json!({"call": call, "outcome": "dropped"}));
            }
            _ => {
                let (finisher, finish) = oneshot::channel();
                finishers.insert(call, finisher);
                tasks.insert(call, tokio::spawn(carry_out(turn.clone().ok_or("no turn")?, order, finish)));
            }
        }
    }
    Ok(())
}

async fn carry_out(turn: Turn, order: Order, finish: oneshot::Receiver<Order>) {
    let call = order.call;
    let report = match order.op.as_str() {
        "run" => run(&turn, order, finish).await,
        "ask" => {
            let question = order.key.into_iter().fold(Question::confirm(&order.message), Question::key);
            turn.ask(question).await.map(|reply| json!({"call": call, "outcome": reply.part().state}))
        }
        _ => {
            let streamed = turn.stream_text(&order.id, futures_util::stream::iter(order.pieces)).await;
            streamed.map(|_| json!({"call": call, "outcome": "succeeded"}))
        }
    };
    let refusal =
        |error: interlog_client::Error| json!({"call": call, "outcome": "error", "reason": error.reason});
    println!("{}", report.unwrap_or_else(refusal));
}

async fn run(turn: &Turn, order: Order, finish: oneshot::Receiver<Order>) -> interlog_client::Result<Value> {
    let mut call = Call::new(order.tool, &order.args)?;
    call = if order.confirm { call.confirm() } else { call };
    call = order.key.into_iter().fold(call, Call::key);
    call = order.effect_key.into_iter().fold(call, Call::effect_key);
    call = order.grace_ms.map(Duration::from_millis).into_iter().fold(call, Call::grace);
    let work = async |args: Value, _| {
        println!("{}", json!({"call": order.call, "ran": args}));
        let Order { result, error, oversized, .. } = finish.await.unwrap_or_default();
        error.map_or(Ok(if oversized { "x".repeat(5 << 20).into() } else { result }), Err)
    };
    let open = turn.start(call).await?;
    let args_differ = open.args_differ();
    let (outcome, value) = match open.run(work).await {
        Ok(value) => ("succeeded", value),
        Err(RunError::Ledger(error)) => return Err(error),
        Err(RunError::ResultLost(_) | RunError::Unrecorded { .. }) => ("result_lost", Value::Null),
        Err(RunError::Failed(_)) => ("failed", Value::Null),
        Err(RunError::Declined(_)) => ("declined", Value::Null),
        Err(RunError::Closed(_)) => ("not_run", Value::Null),
        Err(_) => ("unknown", Value::Null),
    };
    Ok(json!({"call": order.call, "outcome": outcome, "value": value, "args_differ": args_differ}))
}
