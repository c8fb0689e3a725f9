//! What only the engine can get wrong, on a store in memory that keeps the real stores' contract.

mod cache;
mod commits;
mod conflicts;
mod fairness;
mod families;
mod runtimes;
mod simulation;
mod streams;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::{join_all, poll_immediate};
use futures_util::{FutureExt, StreamExt, stream};
use interlog_core::Principal;
use interlog_core::model::*;
use interlog_store::backend::{Erase, Log, Presence, Write};
use interlog_store::memory::{Failure, Memory};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::sessions::Sessions;
use crate::{Config, Engine};

async fn start(config: Config) -> (Engine, Arc<Memory>) {
    let store = Arc::new(Memory::default());
    (Engine::start(store.clone(), config).await, store)
}

fn sessions(engine: &Engine) -> &Sessions {
    engine.0.writer.sessions()
}

fn queued_bytes(engine: &Engine) -> usize {
    engine.0.writer.committer().queued_bytes()
}

fn text() -> Value {
    json!({"type": "text", "data": {"message_id": "m", "delta": "."}})
}

fn batch(session: &str, events: &Value) -> AppendRequest {
    AppendRequest::new(
        session,
        events.as_array().unwrap().iter().map(|event| NewEvent::from_json(&event.to_string()).unwrap()),
    )
}

/// The append goes on whether or not it is awaited.
fn append(
    engine: &Engine,
    session: &str,
    events: Value,
) -> impl Future<Output = Result<AppendResponse>> + Unpin + use<> {
    let (engine, request) = (engine.clone(), batch(session, &events));
    tokio::spawn(async move { engine.append(&Principal::local(), request).await }).map(Result::unwrap)
}

async fn part(engine: &Engine, session: &str, part: u64, wait_ms: u64) -> Part {
    engine
        .wait_part(
            &Principal::local(),
            WaitPartRequest { session: session.into(), part, wait_ms, ..Default::default() },
        )
        .await
        .unwrap()
}

async fn until(holds: impl Fn() -> bool) {
    let polling = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), polling).await.unwrap();
}

fn question() -> Value {
    json!({"type": "elicitation", "data": {"call_id": "q", "kind": "prompt", "payload": {"question": "?"}}})
}

fn answer(action: &str) -> Value {
    json!({"type": "answer", "data": {"part": 1, "action": action}})
}

/// As [`append`], but only returns once the batch is in the queue.
async fn queued(
    engine: &Engine,
    session: &str,
    events: Value,
) -> (impl Future<Output = Result<AppendResponse>> + use<>,) {
    let (before, appending) = (queued_bytes(engine), append(engine, session, events));
    until(|| queued_bytes(engine) > before).await;
    (appending,)
}
