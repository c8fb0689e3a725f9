//! Events as JSON, for the stores that keep them so.

use interlog_core::model::Event;
use serde::de::DeserializeOwned;

use crate::error::{StoreError, StoreResult};

pub(crate) fn put_event(out: &mut Vec<u8>, event: Event) -> Option<()> {
    serde_json::to_writer(out, &event).ok()
}

/// The decoder's own message could quote a value, so it is not passed on.
pub(crate) fn read<T: DeserializeOwned>(what: &str, json: &[u8]) -> StoreResult<T> {
    serde_json::from_slice(json).map_err(|_| StoreError::BadRow(format!("`{what}` is not what was written")))
}
