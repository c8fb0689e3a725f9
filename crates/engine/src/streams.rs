//! What all streams and waits share: a limit on their number, a heartbeat, and an end when the ledger drains.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use interlog_core::model::{Error, Reason, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// A stream of frames. An error is its last item.
pub type FrameStream<T> = BoxStream<'static, Result<T>>;

#[derive(Clone)]
pub(crate) struct Streams {
    room: Arc<Semaphore>,
    limit: usize,
    pub heartbeat: Duration,
    pub draining: CancellationToken,
}

impl Streams {
    pub fn new(config: &Config) -> Self {
        let room = Arc::new(Semaphore::new(config.max_streams.min(Semaphore::MAX_PERMITS)));
        Self {
            room,
            limit: config.max_streams,
            heartbeat: config.heartbeat,
            draining: CancellationToken::new(),
        }
    }

    /// A place for one stream or wait, until the permit is dropped.
    pub fn permit(&self) -> Result<OwnedSemaphorePermit> {
        self.room.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("the server has its limit of {} open streams and waits; try again", self.limit);
            Error::new(Reason::ResourceExhausted, message)
        })
    }

    /// Waits for news or for the ledger to drain. True if it is time for a heartbeat instead.
    pub async fn is_silent(&self, news: impl Future) -> bool {
        tokio::time::timeout(self.heartbeat, self.draining.run_until_cancelled(news)).await.is_err()
    }
}
