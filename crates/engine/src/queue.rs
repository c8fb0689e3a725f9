//! The jobs that wait for the writer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use interlog_core::Result;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::failure::stopping;
use crate::job::Job;
use crate::{Ledger, writer};

/// Bounded by `queue_room`, which counts bytes.
pub(crate) struct Queue {
    jobs: Mutex<Vec<Job>>,
    /// Its one permit is held by the task that will take the jobs.
    summons: Arc<Semaphore>,
    is_closed: AtomicBool,
}

impl Queue {
    pub fn new() -> Self {
        Self { jobs: Mutex::default(), summons: Arc::new(Semaphore::new(1)), is_closed: false.into() }
    }

    /// What is queued already is still finished.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
    }
}

impl Ledger {
    /// Queues a job, which is not even made if the queue is closed.
    ///
    /// A group's first job starts the writer on its own runtime. All that is ready there joins the group first, and
    /// a lone caller's batch never changes threads.
    pub(crate) fn queue(&self, job: impl FnOnce() -> Job) -> Result<()> {
        let (queue, _holds_off_closing) = (&self.0.queue, self.0.tasks.token());
        if queue.is_closed.load(SeqCst) {
            return Err(stopping());
        }
        let job = job();
        let mut jobs = queue.jobs.lock();
        jobs.push(job);
        let summons = queue.summons.clone().try_acquire_owned();
        drop(jobs);
        let Ok(summons) = summons else { return Ok(()) };
        let ledger = self.clone();
        self.0.tasks.spawn(async move {
            let _writing = ledger.0.writing.lock().await;
            let jobs = {
                let mut jobs = ledger.0.queue.jobs.lock();
                drop(summons);
                std::mem::take(&mut *jobs)
            };
            Box::pin(writer::write(&ledger, jobs)).await;
        });
        Ok(())
    }
}
