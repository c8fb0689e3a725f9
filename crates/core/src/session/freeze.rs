//! A state as bytes, so that it can wait outside memory and come back without a replay.
//!
//! The bytes mean nothing to another process, since digests are keyed. They hold names and numbers, and no values.

use std::sync::Arc;

use super::Session;
use crate::Projection;

impl Session {
    /// Trims the state, all of which must be stored, and encodes what is left.
    pub fn freeze(mut self) -> Option<Vec<u8>> {
        self.trim();
        let buffer = Vec::with_capacity(self.bytes() / 2);
        postcard::to_extend(&self, buffer).ok()
    }

    /// The state that this process [froze](Session::freeze). Its settings are values, so they come from the log.
    pub fn thaw(name: &str, bytes: &[u8]) -> Option<Projection<Self>> {
        let mut session = postcard::from_bytes(bytes).ok().filter(|session: &Self| session.name == name)?;
        let configured = session.configured.last().copied();
        Some(Projection::new(configured.into_iter().collect(), move |events| {
            if let Some(seq) = configured {
                session.head.settings = Arc::new(events.get(seq)?.ruling().settings.clone()?);
            }
            Some(session)
        }))
    }
}
