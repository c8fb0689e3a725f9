//! The timer that expires parts. It keeps nothing of its own, so deadlines hold across restarts.
//!
//! It is only there to tell watchers in time: each decision checks deadlines too.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use interlog_core::model::{Reason, Result, Time};
use interlog_store::backend::{Waiting, WaitingQuery};

use crate::clock::now;
use crate::errors::OrError;
use crate::write::Writer;

const SESSIONS_AT_A_TIME: usize = 256;

/// The longest sleep, since the wall clock can jump; also the pause after a failure.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub(super) async fn run(writer: &Writer) {
    // The clock may have been set back while the ledger was down.
    let (mut damaged, mut was_set_back, mut last_look) = (BTreeSet::new(), true, now());
    loop {
        let (before, now) = (std::mem::replace(&mut last_look, now()), last_look);
        if before.is_far_ahead_of(now) {
            tracing::warn!(from = %before, to = %now, "the clock has jumped back; deadlines that were set ahead of it expire");
            writer.metrics.clock_setbacks.inc();
            was_set_back = true;
        }
        was_set_back = was_set_back && expire_premature(writer, now).await.is_err();
        let pause = expire_due(writer, &mut damaged).await;
        tokio::time::timeout(pause, writer.committer().follow_ups.new_deadline.notified()).await.ok();
    }
}

/// Expires what is due, and returns how long to sleep. A damaged session stays due for ever, so it is passed over.
pub(super) async fn expire_due(writer: &Writer, damaged: &mut BTreeSet<String>) -> Duration {
    let earliest = async |count: usize| {
        let found = writer.sessions().store().deadlines(count + damaged.len()).await.or_error();
        Vec::from_iter(
            found.unwrap_or_default().into_iter().filter(|(_, session)| !damaged.contains(session)),
        )
    };
    let (next, now) = (earliest(1).await, now());
    match next.first() {
        Some((deadline, _)) if *deadline <= now => {}
        Some((deadline, _)) => return Duration::from_millis(deadline.millis_since(now)).min(LONGEST_SLEEP),
        None => return LONGEST_SLEEP,
    }
    let mut due = earliest(SESSIONS_AT_A_TIME).await;
    due.retain(|(deadline, _)| *deadline <= now);
    let outcomes = join_all(due.iter().map(|(_, session)| writer.sweep(session, false))).await;
    let is_damaged =
        |outcome: &Result<()>| outcome.as_ref().is_err_and(|error| error.reason == Reason::DataLoss);
    damaged.extend(
        due.into_iter().zip(&outcomes).filter(|(_, it)| is_damaged(it)).map(|((_, session), _)| session),
    );
    if outcomes.iter().any(|it| it.is_ok() || is_damaged(it)) { Duration::ZERO } else { LONGEST_SLEEP }
}

/// Sweeps the sessions in which a part has waited since some time that is yet to come.
async fn expire_premature(writer: &Writer, now: Time) -> Result<()> {
    let mut after = Some(Waiting { since: now.plus_millis(Time::SKEW_MS), session: String::new(), part: 0 });
    while after.is_some() {
        let query = WaitingQuery { after, limit: SESSIONS_AT_A_TIME, ..WaitingQuery::default() };
        let mut page = writer.sessions().store().waiting(query).await.or_error()?;
        let sessions = BTreeSet::from_iter(page.iter().map(|waiting| waiting.session.as_str()));
        // What fails here is expired by the session's next decision.
        join_all(sessions.into_iter().map(|session| writer.sweep(session, false))).await;
        after = page.pop();
    }
    Ok(())
}
