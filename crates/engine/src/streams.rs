//! What all streams and waits share: a heartbeat, and an end when the ledger drains.

use std::time::Duration;

use futures_util::stream::BoxStream;
use interlog_core::model::Result;
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// A stream of frames. An error is its last item.
pub type FrameStream<T> = BoxStream<'static, Result<T>>;

#[derive(Clone)]
pub(crate) struct Streams {
    pub heartbeat: Duration,
    pub draining: CancellationToken,
}

impl Streams {
    pub fn new(config: &Config) -> Self {
        Self { heartbeat: config.heartbeat, draining: CancellationToken::new() }
    }

    /// Waits for news or for the ledger to drain. True if it is time for a heartbeat instead.
    pub async fn is_silent(&self, news: impl Future) -> bool {
        tokio::time::timeout(self.heartbeat, self.draining.run_until_cancelled(news)).await.is_err()
    }
}
