//! A session's questions that are kept at hand. An answer is checked against its question, which would otherwise
//! cost a read, or not be in the store yet.

use std::sync::Arc;

use interlog_core::{Event, PartState, Session};

/// A larger one is read back when it is needed.
const MOST_BYTES: usize = 4 << 10;

/// Events that opened parts which wait, in order: all that are not on disk yet, and the newest if it is small.
#[derive(Default)]
pub(crate) struct Questions(Vec<Arc<Event>>);

impl Questions {
    /// Takes in events that the state has just taken in.
    pub fn note(&mut self, session: &Session, events: &[Event]) {
        let waits = |event: &Event| session.state_of(event.seq).is_some_and(PartState::is_waiting);
        self.0.retain(|event| waits(event));
        let asks = |event: &&Event| event.opens_part() && event.state.is_some_and(PartState::is_waiting);
        self.0.extend(events.iter().filter(asks).filter(|event| waits(event)).cloned().map(Arc::new));
    }

    /// Lets go of what can now be read back.
    pub fn stored_until(&mut self, seq: u64) {
        let kept = self.0.last().filter(|newest| newest.bytes() <= MOST_BYTES).map(|newest| newest.seq);
        self.0.retain(|event| event.seq > seq || Some(event.seq) == kept);
        self.0.shrink_to(2 * self.0.len());
    }

    pub fn get(&self, part: u64) -> Option<Arc<Event>> {
        self.0.get(self.0.binary_search_by_key(&part, |event| event.seq).ok()?).cloned()
    }

    /// What they count for in the cache's budget. The queue bounds those that are not on disk.
    pub const fn bytes(&self) -> usize {
        if self.0.is_empty() { 0 } else { 2 * MOST_BYTES }
    }
}
