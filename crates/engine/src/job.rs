//! A batch in the writer's queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use interlog_core::{AppendResponse, Batch, Error, Reason, Refusal};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::slot::Slot;

/// A queued job is finished even if its caller has left.
pub(crate) struct Job {
    pub slot: Arc<Slot>,
    /// With none, the job only closes the session's overdue parts.
    pub batch: Option<Batch>,
    pub orphaned: bool,
    pub line: Option<Line>,
    pub reply: oneshot::Sender<Outcome>,
    pub _room: Option<OwnedSemaphorePermit>,
}

pub(crate) type Outcome = Result<AppendResponse, Refusal>;

/// The jobs of one stream. Once one has failed in a way that will have it sent again, no later one is decided.
#[derive(Clone, Default)]
pub(crate) struct Line(Arc<AtomicBool>);

impl Line {
    pub fn is_broken(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Job {
    pub fn finish(self, outcome: Outcome) {
        if let (Some(Line(is_broken)), Err(Refusal::Rule { error, .. })) = (&self.line, &outcome)
            && error.reason.is_transient()
        {
            is_broken.store(true, Relaxed);
        }
        self.reply.send(outcome).ok();
    }

    /// Fails the job if its line is broken.
    pub fn unless_overtaking(self) -> Option<Self> {
        if !self.line.as_ref().is_some_and(Line::is_broken) {
            return Some(self);
        }
        let message = "an earlier batch of this stream failed; send the unacknowledged ones again, in order";
        self.finish(Err(Error::new(Reason::Unavailable, message).into()));
        None
    }
}
