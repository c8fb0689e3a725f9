//! What the core leaves to its caller: the time, and new ids.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use interlog_core::model::Time;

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
