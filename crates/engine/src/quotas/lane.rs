//! How much one token may have between admission and its commit. Others' batches wait for no more than that.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use interlog_core::model::{AppendRequest, Result};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::{Account, Limit, Quotas};

const LANE_BYTES: usize = 8 << 20;

/// Deciding and storing an event costs about as much as this many bytes of its values.
const EVENT_BYTES: usize = 1 << 10;

/// Larger batches have a lane of their own, so that they do not hold up the same token's small ones.
const SMALL_BYTES: usize = 512 << 10;

/// While small batches are coming, a large one has its lane to itself, and keeps it for this many times as long again
/// as it has taken. The disk and the cores are then free of it most of the time.
const REST_FACTOR: u32 = 2;
const LONGEST_REST: Duration = Duration::from_secs(1);
const RECENT: Duration = Duration::from_secs(2);

const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Lanes {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { small: Arc::new(Semaphore::new(LANE_BYTES)), large: Arc::new(Semaphore::new(LANE_BYTES)) }
    }
}

/// Whether anyone is sending small batches.
pub(super) struct Traffic {
    started: Instant,
    /// In milliseconds since then.
    busy_until: AtomicU64,
}

impl Default for Traffic {
    fn default() -> Self {
        Self { started: Instant::now(), busy_until: 0.into() }
    }
}

impl Traffic {
    fn is_busy(&self) -> bool {
        self.busy_until.load(Relaxed) > self.millis_in(Duration::ZERO)
    }

    fn millis_in(&self, time: Duration) -> u64 {
        (self.started.elapsed() + time).as_millis() as u64
    }
}

/// A batch's place in its lane, until it is dropped.
pub(crate) struct Slot {
    room: Option<OwnedSemaphorePermit>,
    /// For a large batch.
    began: Option<(Instant, Arc<Traffic>)>,
}

impl Quotas {
    pub async fn slot(&self, account: &Account, requests: &[AppendRequest]) -> Result<Slot> {
        let bytes: usize = requests.iter().map(AppendRequest::bulk).sum();
        let weight = bytes + requests.iter().map(|request| request.events.len() * EVENT_BYTES).sum::<usize>();
        let is_large = weight > SMALL_BYTES;
        let lane = if is_large { &account.lanes.large } else { &account.lanes.small };
        let permits =
            if is_large && self.traffic.is_busy() { LANE_BYTES } else { weight.min(LANE_BYTES) } as u32;
        let mut room = lane.clone().try_acquire_many_owned(permits).ok();
        if room.is_none() {
            room = Box::pin(timeout(PATIENCE, lane.clone().acquire_many_owned(permits)))
                .await
                .ok()
                .and_then(Result::ok);
        }
        if room.is_none() {
            return Err(
                account.refuse(Limit::Queue, "the token has too many appends under way; retry after a pause")
            );
        }
        if !is_large {
            self.traffic.busy_until.store(self.traffic.millis_in(RECENT), Relaxed);
        }
        account.metrics.bytes.inc_by(bytes as u64);
        Ok(Slot { room, began: is_large.then(|| (Instant::now(), self.traffic.clone())) })
    }
}

impl Account {
    /// Waits until the batches that it has under way are stored or refused.
    pub async fn drain(&self) {
        drop(self.turns.acquire().await);
        for lane in [&self.lanes.small, &self.lanes.large] {
            drop(lane.acquire_many(LANE_BYTES as u32).await);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some((began, traffic)) = &self.began
            && traffic.is_busy()
            && let Ok(runtime) = Handle::try_current()
        {
            let (rest, room) = ((began.elapsed() * REST_FACTOR).min(LONGEST_REST), self.room.take());
            runtime.spawn(async move { (sleep(rest).await, room) });
        }
    }
}
