//! The engine's settings.

use std::time::Duration;

use interlog_core::Limits;

/// How a ledger runs.
#[derive(Debug, Clone)]
pub struct Config {
    /// What a request may hold.
    pub limits: Limits,
    /// Memory for the state of sessions. Past it, idle ones are trimmed or dropped, to be loaded again from the log.
    pub cache_bytes: usize,
    /// Memory for batches that wait for their commit. Past it, appends get `RESOURCE_EXHAUSTED`.
    pub queue_bytes: usize,
    /// Open streams and waits. Past it, new ones get `RESOURCE_EXHAUSTED`.
    pub max_streams: usize,
    /// How long a stream stays silent.
    pub heartbeat: Duration,
    /// Erase a session once it has had no event for this long.
    pub retain: Option<Duration>,
}

impl Config {
    /// The settings unless they are changed.
    pub const DEFAULT: Self = Self {
        limits: Limits::DEFAULT,
        cache_bytes: 80 << 20,
        queue_bytes: 128 << 20,
        max_streams: 16_384,
        heartbeat: Duration::from_secs(15),
        retain: None,
    };
}

impl Default for Config {
    fn default() -> Self {
        Self::DEFAULT
    }
}
