//! A session's questions that are kept in memory. An answer is checked against its question, which would otherwise
//! cost a read, or not be in the store yet.

use std::sync::Arc;

use interlog_core::Session;
use interlog_core::model::{Event, PartState};

/// A larger one is read back when it is needed.
const MOST_BYTES: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Questions {
    /// Events that opened parts which wait, in order: all that are not on disk yet, and the newest if it is small.
    events: Vec<Arc<Event>>,
    /// The memory of the one that stays. The queue bounds the others.
    kept_bytes: usize,
}

impl Questions {
    /// Takes in events that the state has just taken in.
    pub fn note(&mut self, session: &Session, events: &[Event]) {
        let waits = |event: &Event| session.state_of(event.seq).is_some_and(PartState::is_waiting);
        self.events.retain(|event| waits(event));
        let asks = |event: &&Event| event.opens_part() && event.state.is_some_and(PartState::is_waiting);
        self.events.extend(events.iter().filter(asks).filter(|event| waits(event)).cloned().map(Arc::new));
    }

    /// Lets go of what can now be read back.
    pub fn stored_until(&mut self, seq: u64) {
        let newest = self.events.last().map(|event| (event.seq, event.bytes()));
        let (kept, bytes) = newest.filter(|&(_, bytes)| bytes <= MOST_BYTES).unzip();
        self.events.retain(|event| event.seq > seq || Some(event.seq) == kept);
        self.events.shrink_to(2 * self.events.len());
        // A form's fields take more room than the JSON by which they are counted.
        self.kept_bytes = 2 * bytes.unwrap_or(0);
    }

    /// Lets go of those that were taken back.
    pub fn forget_after(&mut self, seq: u64) {
        self.events.retain(|event| event.seq <= seq);
    }

    pub fn get(&self, part: u64) -> Option<Arc<Event>> {
        self.events.get(self.events.binary_search_by_key(&part, |event| event.seq).ok()?).cloned()
    }

    /// What they count for in the cache's budget.
    pub const fn bytes(&self) -> usize {
        self.kept_bytes
    }
}
