//! Starting and stopping a ledger.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use futures_util::stream::BoxStream;
use interlog_core::{Error, Limits, Reason, Result, Time};
use interlog_store::Store;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Config;
use crate::cache::Cache;
use crate::failure::{OrError, stopping};
use crate::family::Chores;
use crate::import::LastImport;
use crate::metrics::Metrics;
use crate::queue::Queue;
use crate::scan::SCANS_AT_A_TIME;

/// A stream of frames. An error is its last item.
pub type Frames<T> = BoxStream<'static, Result<T>>;

/// A running ledger. Clones share it.
#[derive(Clone)]
pub struct Ledger(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub store: Arc<dyn Store>,
    pub config: Config,
    pub cache: Arc<Cache>,
    pub queue: Queue,
    pub queue_room: Arc<Semaphore>,
    pub stream_room: Arc<Semaphore>,
    /// Bounds the memory and the threads that statistics take.
    pub scan_room: Semaphore,
    /// Whoever holds this is the one writer.
    pub writing: tokio::sync::Mutex<()>,
    pub last_import: LastImport,
    /// Changes whenever the feed grows. It only wakes readers; they read the log.
    pub feed: watch::Sender<()>,
    pub new_deadline: Notify,
    pub chores: Chores,
    pub metrics: Metrics,
    pub clock: Clock,
    /// Ends streams, waits and background work.
    pub draining: CancellationToken,
    pub tasks: TaskTracker,
}

impl Shared {
    /// Wakes the feed's readers.
    pub fn announce(&self) {
        // Waking nobody takes eight locks.
        self.feed.send_if_modified(|()| self.feed.receiver_count() > 0);
    }
}

impl Ledger {
    /// The timers and the writer run on the current runtime. Call [`Ledger::close`] to stop them.
    pub async fn start(store: Arc<dyn Store>, config: Config) -> Self {
        let ledger = Self(Arc::new(Shared {
            store,
            cache: Arc::new(Cache::new(config.cache_bytes)),
            queue: Queue::new(),
            queue_room: Arc::new(Semaphore::new(config.queue_bytes.min(Semaphore::MAX_PERMITS))),
            stream_room: Arc::new(Semaphore::new(config.max_streams.min(Semaphore::MAX_PERMITS))),
            scan_room: Semaphore::new(SCANS_AT_A_TIME),
            writing: tokio::sync::Mutex::new(()),
            last_import: LastImport::default(),
            feed: watch::Sender::new(()),
            new_deadline: Notify::new(),
            chores: Chores::default(),
            metrics: Metrics::new(),
            clock: Clock::default(),
            draining: CancellationToken::new(),
            tasks: TaskTracker::new(),
            config,
        }));
        ledger.close_queue_with_runtime();
        // So that the first reader does not see a question whose deadline passed while the ledger was down.
        ledger.expire_due().await;
        ledger.in_background(|ledger| async move { ledger.keep_deadlines().await });
        ledger.in_background(|ledger| async move { ledger.do_chores().await });
        ledger.in_background(|ledger| async move { ledger.follow_changes().await });
        ledger.in_background(|ledger| async move { ledger.keep_retention().await });
        ledger.in_background(|ledger| ledger.0.cache.clone().keep_budget());
        ledger
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.config.limits
    }

    /// How the ledger runs.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Fails unless the ledger can take appends.
    pub async fn check_health(&self) -> Result<()> {
        if self.0.draining.is_cancelled() {
            return Err(stopping());
        }
        // Not logged: the failure was when it happened, and health is polled.
        let failed =
            |_| Error::new(Reason::Unavailable, "the store takes no writes; the server's log says why");
        self.0.store.check().await.map_err(failed)
    }

    /// Ends every stream and wait. Other calls go on working, so that those under way can finish.
    pub fn drain(&self) {
        self.0.draining.cancel();
    }

    /// Finishes the queued batches and closes the store.
    pub async fn close(&self) -> Result<()> {
        self.drain();
        self.0.queue.close();
        self.0.tasks.close();
        self.0.tasks.wait().await;
        self.0.store.close().await.or_error()
    }

    fn in_background<F: Future<Output = ()> + Send + 'static>(&self, task: impl FnOnce(Self) -> F) {
        self.0.tasks.spawn(self.0.draining.clone().run_until_cancelled_owned(task(self.clone())));
    }

    /// A place for one stream or wait, until the permit is dropped.
    pub(crate) fn stream_permit(&self) -> Result<OwnedSemaphorePermit> {
        self.0.stream_room.clone().try_acquire_owned().map_err(|_| {
            let limit = self.0.config.max_streams;
            Error::new(
                Reason::ResourceExhausted,
                format!("the server has its limit of {limit} open streams and waits; try again"),
            )
        })
    }
}

/// The time for decisions. It stands still while the system's clock is set back.
#[derive(Default)]
pub(crate) struct Clock(AtomicU64);

impl Clock {
    pub fn now(&self) -> Time {
        let millis = now().as_millis();
        Time::from_millis(self.0.fetch_max(millis, Relaxed).max(millis))
    }
}

pub(crate) fn now() -> Time {
    SystemTime::now().into()
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
