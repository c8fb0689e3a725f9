//! Why something was not delivered, and what follows from that.

use std::error::Error as StdError;
use std::time::Duration;

use interlog_core::form::clipped;
use interlog_core::hidden::spelled;
use interlog_core::model::Error;

const CAUSE_CHARS: usize = 300;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct Failure {
    /// Fit for a log: it has no secret, and no value of the ledger's.
    pub cause: String,
    pub extent: Extent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// The service is there, but did not take this message, or this address.
    Message,
    /// It takes nothing now, and may have said for how long.
    Service(Option<Duration>),
    /// It wants nothing more.
    Gone,
}

impl Failure {
    pub fn new(extent: Extent, cause: impl AsRef<str>) -> Self {
        Self { cause: spelled(&clipped(cause.as_ref(), CAUSE_CHARS)), extent }
    }

    pub fn outage(cause: impl AsRef<str>) -> Self {
        Self::new(Extent::Service(None), cause)
    }

    /// The outer errors of a transport say little.
    pub fn unreachable(host: &str, error: &(dyn StdError + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |&error| error.source()).last();
        Self::outage(format!("cannot reach {host}: {}", root.unwrap_or(error)))
    }
}

impl From<Error> for Failure {
    /// Only the message of a transient error is sure to quote no value.
    fn from(error: Error) -> Self {
        match error.reason.is_transient() {
            true => Self::outage(error.message),
            false => Self::outage(format!("the ledger answered {}", error.reason)),
        }
    }
}

/// The pause after this many failures in a row: a second at first, then twice as long each time, less some jitter.
pub(crate) fn backoff(failures: u32, longest: Duration) -> Duration {
    let pause = Duration::from_secs(2_u64.saturating_pow(failures.saturating_sub(1)));
    pause.min(longest).mul_f64(1.0 - fastrand::f64() / 4.0)
}
