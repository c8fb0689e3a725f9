//! What only the engine can get wrong.

mod either_way;
mod gated;
mod sharing;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::{join_all, poll_immediate};
use futures_util::{FutureExt, StreamExt, stream};
use interlog_core::*;
use interlog_store::*;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use self::gated::{Decider, start};
use crate::{Config, Ledger};

macro_rules! either_way {
    ($($test:ident)+) => {$(
        mod $test {
            #[tokio::test]
            async fn on_the_caller() {
                super::either_way::$test(super::Decider::Caller).await;
            }

            #[tokio::test]
            async fn on_the_writer() {
                super::either_way::$test(super::Decider::Writer).await;
            }
        }
    )+};
}

either_way! {
    no_reply_refusal_read_or_frame_gets_out_before_the_sync
    a_failed_commit_is_an_unknown_outcome_and_is_never_seen
    all_that_queues_behind_a_commit_shares_the_next
    a_full_queue_refuses_and_recovers
    a_stream_may_answer_a_question_that_is_not_yet_stored
    an_evicted_session_comes_back_whole
    a_session_counts_for_its_size_and_for_that_of_the_question_it_keeps
    start_up_finishes_a_withdrawal_that_a_crash_cut_short
    a_session_that_is_slow_to_load_holds_up_no_other
    a_refused_change_of_parent_withdraws_nothing
    a_question_right_behind_a_change_of_parent_goes_by_the_new_parent
    no_answer_gets_in_right_behind_a_move_to_an_ended_parent
    retention_spares_an_idle_root_while_its_subagent_works
    no_batch_of_a_stream_overtakes_one_whose_commit_failed
    a_session_is_trimmed_before_it_is_dropped_and_gets_its_past_back_on_demand
    a_reader_that_stalls_in_the_middle_of_a_load_holds_up_nobody
    a_decision_that_rests_on_a_failed_commit_is_never_stored
    any_question_that_is_not_yet_stored_checks_its_answers
    getting_the_past_back_loses_nothing_that_waits_for_its_commit
    a_batch_that_an_erasure_overtakes_hears_of_it
    closing_finishes_what_is_queued_and_takes_no_more
}

fn batch(session: &str, events: &Value) -> AppendRequest {
    AppendRequest::new(
        session,
        events.as_array().unwrap().iter().map(|event| NewEvent::from_json(&event.to_string()).unwrap()),
    )
}

/// The append goes on whether or not it is awaited.
fn append(
    ledger: &Ledger,
    session: &str,
    events: Value,
) -> impl Future<Output = Result<AppendResponse>> + Unpin + use<> {
    let (ledger, request) = (ledger.clone(), batch(session, &events));
    tokio::spawn(async move { ledger.append(&Caller::local(), request).await }).map(Result::unwrap)
}

async fn part(ledger: &Ledger, session: &str, part: u64, wait_ms: u64) -> Part {
    ledger
        .wait_part(&Caller::local(), WaitPartRequest { session: session.into(), part, wait_ms })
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
    ledger: &Ledger,
    session: &str,
    events: Value,
) -> (impl Future<Output = Result<AppendResponse>> + use<>,) {
    let room = || ledger.0.queue_room.available_permits();
    let (before, appending) = (room(), append(ledger, session, events));
    until(|| room() < before).await;
    (appending,)
}
