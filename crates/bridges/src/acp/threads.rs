//! Which session of the ledger each of the agent's sessions is written to, and whose subagent it is.

use std::collections::{HashMap, HashSet};

use interlog_core::Limits;
use interlog_core::model::{Error, Reason, Result, SessionConfigured};
use sha2::{Digest, Sha256};

use super::Bridge;
use super::journal::Journal;
use super::thread::Thread;

#[derive(Default)]
pub(super) struct Threads {
    /// In the order of their first use, each with the agent's id for it once that is known.
    threads: Vec<(Option<String>, Thread)>,
    /// The parent of each known session, or none for a conversation. It never changes, and is known before its
    /// child, so there is no circle.
    parents: HashMap<String, Option<String>>,
    /// The conversations that began here, and were not loaded or resumed.
    new: HashSet<String>,
    requester: Option<String>,
    pub require_policy: bool,
}

impl Threads {
    pub fn new(requester: Option<String>, require_policy: bool) -> Self {
        Self { requester, require_policy, ..Self::default() }
    }

    pub fn knows(&self, id: &str) -> bool {
        self.parents.contains_key(id)
    }

    pub fn note_conversation(&mut self, id: Option<String>) {
        if let Some(id) = id {
            self.parents.entry(id).or_default();
        }
    }

    pub fn note_new(&mut self, id: Option<String>) {
        self.new.extend(id);
    }

    pub fn is_new(&self, id: &str) -> bool {
        self.new.contains(id)
    }

    /// Returns whether the child is this parent's.
    pub fn note_subagent(&mut self, parent: &str, child: &str) -> bool {
        self.parents.entry(parent.into()).or_default();
        self.parents.entry(child.into()).or_insert_with(|| Some(parent.into())).as_deref() == Some(parent)
    }

    /// The session, its parent, and so on up.
    pub fn lineage<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(id), |id| self.parents.get(*id)?.as_deref())
    }

    /// The threads below this session that report no work, and so will never report its end.
    pub fn silent_below(&self, ancestor: &str) -> Vec<usize> {
        let is_below = |id: &String| self.lineage(id).skip(1).any(|id| id == ancestor);
        let threads = self.threads.iter().enumerate();
        let silent = threads.filter(|(_, (id, thread))| !thread.working && id.as_ref().is_some_and(is_below));
        silent.map(|(index, _)| index).collect()
    }

    pub fn find(&self, id: Option<&str>) -> Option<usize> {
        self.threads.iter().position(|(known, _)| known.is_none() || id.is_none() || known.as_deref() == id)
    }

    /// Adds the session and those above it, where they are new.
    pub async fn find_or_add(&mut self, id: Option<&str>, bridge: &Bridge) -> Result<usize> {
        let Some(id) = id else { return self.add_once(None, None, bridge).await };
        let (lineage, mut above) = (self.lineage(id).map(str::to_owned).collect::<Vec<_>>(), None);
        for id in lineage.into_iter().rev() {
            above = Some(self.add_once(Some(id), above, bridge).await?);
        }
        above.ok_or_else(lost)
    }

    /// The first is the bridge's session, which also takes what belongs to none. The turns of further ones
    /// overlap with its own, so each gets a session to itself.
    async fn add_once(
        &mut self,
        id: Option<String>,
        parent: Option<usize>,
        bridge: &Bridge,
    ) -> Result<usize> {
        let index = self.find(id.as_deref()).unwrap_or(self.threads.len());
        if let Some((known, _)) = self.threads.get_mut(index) {
            *known = known.take().or(id);
            return Ok(index);
        }
        let session = match &id {
            Some(id) if index > 0 => further_session(&bridge.session, id),
            _ => bridge.session.clone(),
        };
        let mut journal = Journal::new(session, bridge.ledger.api().appender(), bridge.notify.clone());
        journal.expects_policy = self.require_policy;
        if self.requester.is_some() {
            // To go on in another person's name could let this one approve their own calls.
            let requester = self.requester.clone();
            journal.try_append(SessionConfigured { requester, ..Default::default() }).await??;
        }
        if let Some(parent) = parent {
            let parent = Some(self.at(parent)?.journal.session.clone());
            journal.append(SessionConfigured { parent, ..Default::default() }).await?;
        }
        self.threads.push((id, Thread::new(journal, &bridge.connector)));
        Ok(index)
    }

    pub fn at(&mut self, index: usize) -> Result<&mut Thread> {
        self.threads.get_mut(index).map(|(_, thread)| thread).ok_or_else(lost)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Thread> {
        self.threads.iter_mut().map(|(_, thread)| thread)
    }
}

/// `SESSION/ID`, with a digest for an id that makes no name.
fn further_session(first: &str, id: &str) -> String {
    let name = format!("{first}/{id}");
    if Limits::DEFAULT.check_name("session", &name).is_ok() {
        return name;
    }
    let digest: String = Sha256::digest(id).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    format!("{first}/{digest}")
}

fn lost() -> Error {
    Error::new(Reason::Internal, "the bridge has lost track of a session")
}
