//! A session's newest question, kept at hand. An answer is checked against it, and would otherwise cost a read.

use interlog_core::{Event, PartState};

/// A larger one is read back when it is needed.
const MOST_BYTES: usize = 4 << 10;

/// The stored event that opened a part which waits. Events never change, so it cannot go out of date.
pub(crate) struct Question(pub Box<Event>);

impl Question {
    /// What it counts for in the cache's budget, with the form that was read from it.
    pub const BYTES: usize = 2 * MOST_BYTES;

    /// The last of these events, if it asks something and is small.
    pub fn last_of(events: &[Event]) -> Option<Self> {
        let event = events
            .last()
            .filter(|event| event.opens_part() && event.state.is_some_and(PartState::is_waiting))?;
        (event.bytes() <= MOST_BYTES).then(|| Self(Box::new(event.clone())))
    }
}
