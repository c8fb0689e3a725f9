//! Making extracts ahead of their readers, with the time that appends leave.

use std::time::Duration;

use interlog_core::model::Result;
use interlog_store::backend::Log;
use tokio::time::{Instant, sleep};

use crate::errors::OrError;
use crate::extracts::Extracts;
use crate::sessions::Sessions;

const PAUSE: Duration = Duration::from_secs(2);

/// A reader makes up for fewer entries in a few milliseconds.
const SLACK: u64 = 1_024;

/// While appends come faster than this each second, it rests so many times as long as it has worked.
const BUSY_RATE: f64 = 2_000.0;
const REST: u32 = 30;
const LONGEST_REST: Duration = Duration::from_secs(10);

pub(super) async fn run(sessions: &Sessions, extracts: &Extracts) {
    loop {
        sleep(PAUSE).await;
        // A failure is in the log already, and the next round tries again.
        if let Ok(true) = catch_up(sessions.store(), extracts).await {
            // It subscribes only now, so that a busy ledger's commits have nobody to wake.
            sessions.subscribe().changed().await.ok();
        }
    }
}

/// Returns whether nothing has been appended meanwhile.
async fn catch_up(log: &dyn Log, extracts: &Extracts) -> Result<bool> {
    let first_head = log.head().await.or_error()?;
    loop {
        let (started, head) = (Instant::now(), log.head().await.or_error()?);
        let is_done = extracts.step(&head, SLACK).await?.is_some();
        let (took, now) = (started.elapsed(), log.head().await.or_error()?);
        if is_done {
            return Ok(now == first_head);
        }
        if now.entries_since(&head) as f64 > BUSY_RATE * took.as_secs_f64() {
            sleep((took * REST).min(LONGEST_REST)).await;
        }
    }
}
