//! The jobs that wait for the writer.

use std::sync::{Arc, Weak};

use interlog_core::Result;
use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::failure::stopping;
use crate::job::Job;
use crate::ledger::Shared;
use crate::{Ledger, writer};

/// Bounded by `queue_room`, which counts bytes.
pub(crate) struct Queue {
    jobs: Mutex<Vec<Job>>,
    /// Its one permit is held by the task that will take the jobs.
    summons: Arc<Semaphore>,
    /// Locked while a job is made and queued, so that none comes after the close.
    is_closed: RwLock<bool>,
    home: Handle,
    /// The other runtimes that are known to run for as long as the ledger does.
    helpers: RwLock<Vec<Handle>>,
}

impl Queue {
    pub fn new() -> Self {
        Self {
            jobs: Mutex::default(),
            summons: Arc::new(Semaphore::new(1)),
            is_closed: false.into(),
            home: Handle::current(),
            helpers: RwLock::default(),
        }
    }

    /// What is queued already is still finished.
    pub fn close(&self) {
        *self.is_closed.write() = true;
    }

    /// The caller's, unless that might stop and leave a group half done.
    fn nearest_runtime(&self) -> Handle {
        let is_helper = |own: &Handle| self.helpers.read().iter().any(|helper| helper.id() == own.id());
        Handle::try_current().ok().filter(is_helper).unwrap_or_else(|| self.home.clone())
    }
}

/// Is dropped with the home runtime at the latest. No writer will come then, so nobody may wait for one.
struct Vigil(Weak<Shared>);

impl Drop for Vigil {
    fn drop(&mut self) {
        let Some(shared) = self.0.upgrade() else { return };
        shared.queue.close();
        let jobs = std::mem::take(&mut *shared.queue.jobs.lock());
        jobs.into_iter().for_each(|job| job.give_up(stopping()));
        // A writer that ended in mid-commit has left states that are ahead of the disk.
        shared.cache.slots().iter().filter(|slot| slot.is_ahead()).for_each(|slot| slot.invalidate());
    }
}

impl Ledger {
    pub(crate) fn close_queue_with_runtime(&self) {
        let (vigil, tasks) = (Vigil(Arc::downgrade(&self.0)), self.0.tasks.clone());
        tokio::spawn(async move {
            tasks.wait().await;
            drop(vigil);
        });
    }

    /// Lets the writer run on these runtimes too, beside their own callers. They must run until the ledger is closed.
    pub fn add_runtimes(&self, runtimes: &[Handle]) {
        self.0.queue.helpers.write().extend_from_slice(runtimes);
    }

    /// Queues a job, which is not even made if the queue is closed.
    ///
    /// A group's first job starts the writer on the nearest runtime. All that is ready there joins the group first,
    /// and a lone caller's batch need not change threads.
    pub(crate) fn queue(&self, job: impl FnOnce() -> Job) -> Result<()> {
        let (queue, _holds_off_closing) = (&self.0.queue, self.0.tasks.token());
        let is_closed = queue.is_closed.read();
        if *is_closed {
            return Err(stopping());
        }
        let job = job();
        let mut jobs = queue.jobs.lock();
        jobs.push(job);
        let summons = queue.summons.clone().try_acquire_owned();
        drop((jobs, is_closed));
        let Ok(summons) = summons else { return Ok(()) };
        let ledger = self.clone();
        let writing = async move {
            let _writing = ledger.0.writing.lock().await;
            let jobs = {
                let mut jobs = ledger.0.queue.jobs.lock();
                drop(summons);
                std::mem::take(&mut *jobs)
            };
            Box::pin(writer::write(&ledger, jobs)).await;
        };
        self.0.tasks.spawn_on(writing, &queue.nearest_runtime());
        Ok(())
    }
}
