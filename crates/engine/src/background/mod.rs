//! What goes on with no caller. Each task writes as any caller does, and keeps nothing that a restart would lose.

mod clock_watch;
mod deadlines;
mod erasure;
mod extracting;
mod orphans;
mod peers;
mod revoked;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::clock_watch::ClockWatch;
use crate::extracts::Extracts;
use crate::policies::Policies;
use crate::write::Writer;

/// Other servers open parts too, and a restart forgets the counts.
const CENSUS_PAUSE: Duration = Duration::from_secs(30);

const POLICY_PAUSE: Duration = Duration::from_secs(2);

const SESSIONS_AT_A_TIME: usize = 256;

pub(crate) struct Background(TaskTracker);

impl Background {
    /// The tasks run until the ledger drains.
    pub async fn start(
        writer: Arc<Writer>,
        policies: Arc<Policies>,
        extracts: Arc<Extracts>,
        retain: Option<Duration>,
        draining: CancellationToken,
    ) -> Self {
        // The first reader must not see what fell due while the ledger was down. The tasks make good any failure.
        let mut clock = ClockWatch::default();
        clock.read(writer.sessions().store()).await.ok();
        policies.refresh().await.ok();
        close_restored(&writer).await;
        revoked::withdraw(&writer).await.ok();
        deadlines::expire_due(&writer, &mut Default::default()).await;
        let tasks = TaskTracker::new();
        tasks.spawn(draining.run_until_cancelled_owned(async move {
            tokio::join!(
                deadlines::run(&writer),
                orphans::run(&writer),
                peers::run(&writer),
                revoked::run(&writer),
                keep_census(&writer),
                follow_policy(&policies),
                erasure::retain(&writer, clock, retain),
                erasure::purge(&writer),
                extracting::run(writer.sessions(), &extracts),
                writer.sessions().clone().keep_budget(),
            )
        }));
        tasks.close();
        Self(tasks)
    }

    pub async fn stopped(&self) {
        self.0.wait().await;
    }
}

/// Has the calls that were approved at a restore show as unknown. Where this fails, the next decision does it.
async fn close_restored(writer: &Writer) {
    let restoration = writer.sessions().store().restoration();
    let sessions: Vec<_> = restoration
        .sessions
        .iter()
        .filter(|(_, restored)| restored.had_approvals)
        .map(|(name, _)| name)
        .collect();
    for sessions in sessions.chunks(SESSIONS_AT_A_TIME) {
        join_all(sessions.iter().map(|session| writer.sweep(session, false))).await;
    }
    if let Some(time) = restoration.time {
        tracing::info!(%time, sessions = restoration.sessions.len(), "parts that were held at a restore are in doubt");
    }
}

async fn keep_census(writer: &Writer) {
    loop {
        writer.take_census().await.ok();
        tokio::time::sleep(CENSUS_PAUSE).await;
    }
}

/// An append looks for itself. This is for a server that only shows inboxes.
async fn follow_policy(policies: &Arc<Policies>) {
    while policies.may_be_stale() {
        tokio::time::sleep(POLICY_PAUSE).await;
        policies.refresh().await.ok();
    }
}
