//! Retention, and finishing erasures whose callers have gone.

use std::time::Duration;

use interlog_core::model::{AuditAction, Erasure, Result, Time};
use interlog_core::{LEDGER_ACTOR, Summary};
use interlog_store::backend::{Backend, Erase, Presence, SessionQuery};
use tokio::time::Instant;

use super::clock_watch::{ClockWatch, Reading};
use crate::errors::OrError;
use crate::sessions::family;
use crate::write::Writer;

const PURGE_PAUSE: Duration = Duration::from_secs(30);

/// How soon a confirmation of the clock is noticed.
const LOOK_PAUSE: Duration = Duration::from_secs(5);

const SCAN_STEP: usize = 1_000;

/// Purging rewrites segments, so many sessions go in one pass.
const ERASURES_AT_A_TIME: usize = 10_000;

pub(super) async fn purge(writer: &Writer) {
    loop {
        match writer.sessions().store().purge().await.or_error() {
            Ok(()) => writer.committer().follow_ups.new_tombstone.notified().await,
            // The failure is in the log already.
            Err(_) => tokio::time::sleep(PURGE_PAUSE).await,
        }
    }
}

/// The clock is watched with no retention too, since a later start may have some.
pub(super) async fn retain(writer: &Writer, mut clock: ClockWatch, retain: Option<Duration>) {
    let period = retain
        .map_or(LOOK_PAUSE, |retain| (retain / 10).clamp(Duration::from_secs(1), Duration::from_secs(3_600)));
    let mut next_round = Instant::now();
    loop {
        // A failure is in the log already, and the next round tries again.
        match (clock.read(writer.sessions().store()).await, retain) {
            (Ok(Reading::Doubted { now, seen }), Some(_)) if writer.metrics.retention_held.set(1) == 0 => {
                tracing::warn!(
                    %now, %seen,
                    "retention holds back: the clock is over seven days past the last time that the ledger has seen. \
                     If the clock is right, run `interlog confirm-clock`"
                )
            }
            (Ok(Reading::Trusted { now, floor }), Some(retain)) => {
                if writer.metrics.retention_held.set(0) == 1 {
                    tracing::info!("retention goes on");
                }
                let may_be_idle =
                    floor.is_none_or(|floor| u128::from(now.millis_since(floor)) >= retain.as_millis());
                if may_be_idle && Instant::now() >= next_round {
                    erase_idle(writer, retain, now).await.ok();
                    next_round = Instant::now() + period;
                }
            }
            _ => {}
        }
        tokio::time::sleep(period.min(LOOK_PAUSE)).await;
    }
}

async fn erase_idle(writer: &Writer, retain: Duration, time: Time) -> Result<()> {
    let (store, mut after, mut idle) = (writer.sessions().store(), None, Vec::new());
    loop {
        let query = SessionQuery { after, limit: SCAN_STEP, ..SessionQuery::default() };
        let page = store.sessions(query).await.or_error()?;
        after = page.last().map(|last| (last.created_at, last.session.clone()));
        let is_idle =
            |summary: &Summary| u128::from(time.millis_since(summary.updated_at)) >= retain.as_millis();
        for summary in page.into_iter().filter(is_idle) {
            if all_below(store, &summary.session, is_idle).await? {
                let tombstone = Erasure { session: summary.session, time, actor: LEDGER_ACTOR.to_owned() };
                idle.push(Erase { tombstone, if_last_seq: Some(summary.last_seq) });
            }
        }
        if idle.len() >= ERASURES_AT_A_TIME || (after.is_none() && !idle.is_empty()) {
            let count = writer.erase(std::mem::take(&mut idle)).await?;
            let detail = format!("{count} erased, with no event for {} seconds", retain.as_secs());
            if count > 0 {
                writer.audit.note(LEDGER_ACTOR, AuditAction::SessionsExpired, "", &detail).await;
            }
        }
        if after.is_none() {
            return Ok(());
        }
    }
}

/// A root is quiet while its subagents work, and erasing it would withdraw their questions.
async fn all_below(store: &dyn Backend, root: &str, holds: impl Fn(&Summary) -> bool) -> Result<bool> {
    for session in family::descendants(store, root).await? {
        if matches!(store.session(&session).await.or_error()?, Presence::Live(summary) if !holds(&summary)) {
            return Ok(false);
        }
    }
    Ok(true)
}
