//! What one token is using.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use interlog_core::LOCAL_ACTOR;
use interlog_core::model::{Error, Reason, Result};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::lane::Lanes;
use crate::metrics::TokenMetrics;

const BURST: Duration = Duration::from_secs(1);
const WARNING_PAUSE: Duration = Duration::from_secs(60);

/// What a token can run out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Limit {
    Rate,
    WaitingParts,
    Intake,
    Streams,
    Queue,
}

impl Limit {
    const fn name(self) -> &'static str {
        match self {
            Self::Rate => "rate",
            Self::WaitingParts => "waiting_parts",
            Self::Intake => "intake",
            Self::Streams => "streams",
            Self::Queue => "queue",
        }
    }
}

pub(crate) struct Account {
    pub name: String,
    pub metrics: TokenMetrics,
    /// At least its parts that wait: they are added as they open, and taken off by the census.
    pub waiting_parts: AtomicUsize,
    pub(super) intake_bytes: AtomicUsize,
    pub(super) streams: AtomicUsize,
    pub(super) turns: Arc<Semaphore>,
    pub(super) lanes: Lanes,
    /// When the events that it has sent would be through, at its rate.
    paid_until: Mutex<Instant>,
    warned: Mutex<Option<Instant>>,
}

impl Account {
    pub(super) fn new(name: &str, turns: usize, metrics: TokenMetrics) -> Self {
        Self {
            name: name.to_owned(),
            metrics,
            waiting_parts: 0.into(),
            intake_bytes: 0.into(),
            streams: 0.into(),
            turns: Arc::new(Semaphore::new(turns)),
            lanes: Lanes::default(),
            paid_until: Instant::now().into(),
            warned: None.into(),
        }
    }

    /// On an open ledger there is nobody else to leave anything for.
    pub fn is_limited(&self) -> bool {
        self.name != LOCAL_ACTOR
    }

    /// A batch is let in unless the token is a second ahead of its rate, so no batch is too large for any rate.
    pub fn charge(&self, events: usize, events_per_second: u64) -> Result<()> {
        if self.is_limited() {
            let (now, mut paid_until) = (Instant::now(), self.paid_until.lock());
            if *paid_until >= now + BURST {
                let message = format!(
                    "the token has its limit of {events_per_second} events a second; retry after a pause"
                );
                return Err(self.refuse(Limit::Rate, message));
            }
            *paid_until = now.max(*paid_until)
                + Duration::from_secs_f64(events as f64 / events_per_second.max(1) as f64);
        }
        self.metrics.events.inc_by(events as u64);
        Ok(())
    }

    pub fn refuse(&self, limit: Limit, message: impl Into<String>) -> Error {
        self.note_refusal(limit);
        Error::new(Reason::ResourceExhausted, message)
    }

    pub fn note_refusal(&self, limit: Limit) {
        self.metrics.refused(limit.name());
        let mut warned = self.warned.lock();
        if warned.is_none_or(|then| then.elapsed() >= WARNING_PAUSE) {
            *warned = Some(Instant::now());
            tracing::warn!(token = ?self.name, limit = limit.name(), "refusing requests of a token");
        }
    }
}
