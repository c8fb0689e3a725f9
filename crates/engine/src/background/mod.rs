//! What goes on with no caller. Each task writes as any caller does, and keeps nothing that a restart would lose.

mod deadlines;
mod erasure;
mod orphans;
mod peers;

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::write::Writer;

pub(crate) struct Background(TaskTracker);

impl Background {
    /// The tasks run until the ledger drains.
    pub async fn start(writer: Arc<Writer>, retain: Option<Duration>, draining: CancellationToken) -> Self {
        // So that the first reader does not see a question whose deadline passed while the ledger was down.
        deadlines::expire_due(&writer).await;
        let tasks = TaskTracker::new();
        tasks.spawn(draining.run_until_cancelled_owned(async move {
            tokio::join!(
                deadlines::run(&writer),
                orphans::run(&writer),
                peers::run(&writer),
                erasure::retain(&writer, retain),
                erasure::purge(&writer),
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
