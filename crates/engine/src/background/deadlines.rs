//! The timer that expires parts. It keeps nothing of its own, so deadlines hold across restarts.
//!
//! It is only there to tell watchers in time: each decision checks deadlines too.

use std::time::Duration;

use futures_util::future::join_all;

use crate::clock::now;
use crate::errors::OrError;
use crate::write::Writer;

const SESSIONS_AT_A_TIME: usize = 256;

/// The longest sleep, since the wall clock can jump; also the pause after a failure.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(super) async fn run(writer: &Writer) {
    loop {
        let pause = expire_due(writer).await;
        tokio::time::timeout(pause, writer.committer().follow_ups.new_deadline.notified()).await.ok();
    }
}

/// Expires what is due, and returns how long to sleep.
pub(super) async fn expire_due(writer: &Writer) -> Duration {
    let Ok(next) = writer.sessions().store().deadlines(1).await.or_error() else { return LONGEST_SLEEP };
    let now = now();
    match next.first() {
        Some((deadline, _)) if *deadline <= now => {}
        Some((deadline, _)) => {
            return Duration::from_millis(deadline.millis_since(now)).min(LONGEST_SLEEP);
        }
        None => return LONGEST_SLEEP,
    }
    let deadlines =
        writer.sessions().store().deadlines(SESSIONS_AT_A_TIME).await.or_error().unwrap_or_default();
    let due = deadlines.iter().filter(|(deadline, _)| *deadline <= now);
    let outcomes = join_all(due.map(|(_, session)| writer.sweep(session, false))).await;
    if outcomes.iter().any(Result::is_ok) { Duration::ZERO } else { LONGEST_SLEEP }
}
