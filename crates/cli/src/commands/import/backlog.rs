//! The events that have been read and not yet sent.
//!
//! A ledger closes overdue and orphaned parts by itself, and people answer what waits. If it saw a session
//! while a part was still waiting, it could settle that part before the file does, and the two histories would
//! part for good. So a session is cut only where nothing of it waits.

use std::collections::BTreeMap;

use interlog_core::Summary;
use interlog_core::model::Event;

/// How much is read between two calls.
const CALL_BYTES: usize = 4 << 20;
/// Past this, events go although something waits, unless a deadline is about to be met further on.
const MOST_BYTES: usize = 32 << 20;

/// An event and where it stands in the file.
pub struct Entry {
    pub line: u64,
    pub event: Event,
}

#[derive(Default)]
pub struct Backlog {
    sessions: BTreeMap<String, Unsent>,
    /// Read since the last call.
    new_bytes: usize,
}

/// One session's entries, each with its size.
#[derive(Default)]
struct Unsent {
    entries: Vec<(Entry, usize)>,
    summary: Summary,
    /// How many entries end with a whole batch.
    whole: usize,
    /// How many end with a whole batch after which nothing waits.
    quiet: usize,
}

impl Backlog {
    /// Adds the next entry, and returns those that should be sent now.
    pub fn push(&mut self, entry: Entry) -> Vec<Entry> {
        let (bytes, session) = (entry.event.bytes(), entry.event.session.clone());
        self.sessions.entry(session.clone()).or_default().push(entry, bytes);
        self.new_bytes += bytes;
        if self.new_bytes < CALL_BYTES {
            return Vec::new();
        }
        self.new_bytes = 0;
        let entries = self.sessions.values().flat_map(|unsent| &unsent.entries);
        let is_full = entries.map(|(_, bytes)| bytes).sum::<usize>() > MOST_BYTES;
        let mut due = Vec::new();
        self.sessions.retain(|name, unsent| {
            let must_wait = !is_full || (*name == session && unsent.summary.next_deadline().is_some());
            due.extend(unsent.take(if must_wait { unsent.quiet } else { unsent.whole }));
            !unsent.entries.is_empty()
        });
        due
    }

    /// All that is left at the end of the file.
    pub fn finish(self) -> Vec<Entry> {
        self.sessions.into_values().flat_map(|unsent| unsent.entries).map(|(entry, _)| entry).collect()
    }
}

impl Unsent {
    fn push(&mut self, entry: Entry, bytes: usize) {
        self.summary.apply(&entry.event);
        let ends_batch = !entry.event.continues;
        self.entries.push((entry, bytes));
        if ends_batch {
            self.whole = self.entries.len();
            if self.summary.held.is_empty() {
                self.quiet = self.whole;
            }
        }
    }

    fn take(&mut self, count: usize) -> impl Iterator<Item = Entry> {
        (self.whole, self.quiet) = (self.whole - count, 0);
        self.entries.drain(..count).map(|(entry, _)| entry)
    }
}
