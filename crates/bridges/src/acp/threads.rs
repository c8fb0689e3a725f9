//! Which session of the ledger each of the agent's sessions is written to.

use interlog_core::model::{Error, Reason, Result};

use super::Bridge;
use super::journal::Journal;
use super::thread::Thread;

/// In the order of their first use, each with the agent's id for it once that is known.
#[derive(Default)]
pub(super) struct Threads(Vec<(Option<String>, Thread)>);

impl Threads {
    pub fn find(&self, id: &Option<String>) -> Option<usize> {
        self.0.iter().position(|(known, _)| known.is_none() || id.is_none() || known == id)
    }

    /// The first is the bridge's session, which also takes what belongs to none. An editor may open
    /// more, and their turns overlap, so each gets `SESSION/ID`.
    pub fn find_or_add(&mut self, id: Option<String>, bridge: &Bridge) -> usize {
        let index = self.find(&id).unwrap_or(self.0.len());
        if let Some((known, _)) = self.0.get_mut(index) {
            *known = known.take().or(id);
            return index;
        }
        let session = match &id {
            Some(id) if index > 0 => format!("{}/{id}", bridge.session),
            _ => bridge.session.clone(),
        };
        let journal = Journal::new(session, bridge.ledger.api().appender(), bridge.notify.clone());
        self.0.push((id, Thread::new(journal, &bridge.connector)));
        index
    }

    pub fn at(&mut self, index: usize) -> Result<&mut Thread> {
        let thread = self.0.get_mut(index).map(|(_, thread)| thread);
        thread.ok_or_else(|| Error::new(Reason::Internal, "the bridge has lost track of a session"))
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.0.iter_mut().map(|(_, thread)| thread)
    }
}
