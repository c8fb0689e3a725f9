//! Written for the released client. `postgres/released_sdks.rs` says what it must print.

mod shapes;

use futures_util::{StreamExt, TryStreamExt, future};
use interlog_client::types::{TailItem, TailRequest, WatchFrame, WatchRequest};
use interlog_client::{Call, Claim, Client, Json, RunError};

type Outcome = Result<String, Box<dyn std::error::Error>>;

async fn never(_: Json, _: Claim) -> Result<String, &'static str> {
    Err("a finished call was run again")
}

async fn replay(client: Client) -> Outcome {
    let turn = client.session("s").turn("m1").await?;
    let paid = turn.run(Call::new("pay", &Json::empty_object())?, never).await?;
    match turn.run(Call::new("dump", &Json::empty_object())?, never).await {
        Err(RunError::ResultLost(_)) => Ok(format!("{paid}, result lost")),
        other => Ok(format!("{paid}, {other:?}")),
    }
}

async fn read(client: Client) -> Outcome {
    let last = client.view("s", None).await?.last_seq as usize;
    let events: Vec<_> = client.events("s", 0).try_collect().await?;
    let frames = client.watch(WatchRequest { session: "s".into(), after_seq: Some(0) });
    let updates = frames.try_filter(|frame| future::ready(matches!(frame, WatchFrame::Update(_))));
    let feed = client.tail(TailRequest::default());
    let feed = feed.try_filter(|frame| future::ready(matches!(frame.item, TailItem::Event(_))));
    let (watch, feed): (Vec<_>, Vec<_>) =
        (updates.take(last).try_collect().await?, feed.take(last).try_collect().await?);
    Ok(format!("view {last}, events {}, watch {}, feed {}", events.len(), watch.len(), feed.len()))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = Client::from_env()?;
    let is_replay = std::env::args().nth(1).is_some_and(|step| step == "replay");
    println!("{}", if is_replay { replay(client).await? } else { read(client).await? });
    Ok(())
}
