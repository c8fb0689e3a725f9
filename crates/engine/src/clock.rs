//! What the core leaves to its caller: the time, and new ids.

use std::time::SystemTime;

use interlog_core::model::Time;

pub(crate) fn now() -> Time {
    SystemTime::now().into()
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}
