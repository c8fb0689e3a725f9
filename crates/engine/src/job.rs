//! A batch in the writer's queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use interlog_core::{Error, Refusal};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::decision::{Decision, Motion, Outcome};
use crate::slot::Slot;

/// A queued job is finished even if its caller has left.
pub(crate) struct Job {
    pub work: Work,
    pub ticket: Ticket,
}

pub(crate) enum Work {
    /// On a store that others may write to, the writer decides, so that it can decide again after a conflict.
    Undecided(Motion),
    /// On any other, the thread that read the batch has decided it, while it was in that core's cache.
    Decided(Decision),
}

/// Whom a job is for.
pub(crate) struct Ticket {
    pub slot: Arc<Slot>,
    pub line: Option<Line>,
    pub reply: oneshot::Sender<Outcome>,
    pub _room: Option<OwnedSemaphorePermit>,
}

/// The jobs of one stream. Once one has failed in a way that will have it sent again, no later one is stored.
#[derive(Clone, Default)]
pub(crate) struct Line(Arc<AtomicBool>);

impl Job {
    /// Fails it, and takes back its decision if it has one.
    pub fn give_up(self, error: Error) {
        if let Work::Decided(decision) = self.work {
            self.ticket.slot.retract(decision.span);
        }
        self.ticket.finish(Err(error.into()));
    }
}

impl Line {
    pub fn is_broken(&self) -> bool {
        self.0.load(Relaxed)
    }
}

impl Ticket {
    pub fn finish(self, outcome: Outcome) {
        if let (Some(Line(is_broken)), Err(Refusal::Rule { error, .. })) = (&self.line, &outcome)
            && error.reason.is_transient()
        {
            is_broken.store(true, Relaxed);
        }
        self.reply.send(outcome).ok();
    }

    pub fn would_overtake(&self) -> bool {
        self.line.as_ref().is_some_and(Line::is_broken)
    }
}
