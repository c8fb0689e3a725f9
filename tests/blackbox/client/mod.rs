//! The Rust client against the real server.

mod fixture;
mod relay;
mod retries;
mod turns;

use std::time::Duration;

use interlog_client::Client;
use interlog_core::{AppendRequest, NewEvent, Text};
use interlog_tests::PATIENCE;

fn patient(url: &str) -> Client {
    Client::builder(url).retry_time(PATIENCE).build().unwrap()
}

fn text(message_id: impl ToString, delta: impl ToString) -> Text {
    Text { message_id: message_id.to_string(), delta: delta.to_string(), ..Text::default() }
}

fn batch(session: &str, texts: impl IntoIterator<Item = Text>) -> AppendRequest {
    AppendRequest::new(session, texts.into_iter().map(NewEvent::new))
}

/// Waits until the session has this many events.
async fn stored(client: &Client, session: &str, events: u64) {
    let mut live = client.live_view(session);
    let reached = async { while live.changed().await.unwrap().unwrap().last_seq < events {} };
    tokio::time::timeout(PATIENCE, reached).await.unwrap();
}
