//! Subagents: once a session has ended, no session below it may keep a person waiting.
//!
//! A commit covers one session, so this is done after it, from both sides: a session that closes looks
//! down, and a subagent that asks looks up. Whichever commits last sees the other. Start-up makes good
//! what a crash cut short, and until then an answer or a claim looks up too.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use interlog_core::{Batch, Reason, Result, Session};
use interlog_store::{Presence, WaitingQuery};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Ledger;
use crate::failure::OrError;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const SCAN_STEP: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Chore {
    /// The session has ended.
    WithdrawBelow,
    /// The session is a subagent's, and may have a new question or a new parent.
    CheckAbove,
    /// Any session with a question may have lost its root unnoticed.
    CheckAll,
}

#[derive(Default)]
pub(crate) struct Chores {
    due: Mutex<BTreeSet<(Chore, String)>>,
    added: Notify,
}

impl Chores {
    pub fn add(&self, session: &str, chore: Chore) {
        self.due.lock().insert((chore, session.to_owned()));
        self.added.notify_one();
    }
}

/// The parent whose end would leave this batch's questions, and the session's, with nobody to answer to.
pub(crate) fn parent_for(session: &Session, batch: &Batch) -> Option<String> {
    let parent = session.settings().parent.as_deref();
    // What already waits must not be withdrawn for a new parent that may yet be refused.
    let parent = match session.held_parts() {
        0 => batch.new_parent().or(parent).filter(|_| batch.may_ask()),
        _ => parent,
    };
    parent.map(str::to_owned)
}

impl Ledger {
    pub(crate) async fn do_chores(&self) {
        self.0.chores.add("", Chore::CheckAll);
        loop {
            self.0.chores.added.notified().await;
            let due = std::mem::take(&mut *self.0.chores.due.lock());
            for (chore, session) in due {
                let done = match chore {
                    Chore::WithdrawBelow => self.withdraw_below(&session).await,
                    Chore::CheckAbove => self.check_above(&session).await,
                    Chore::CheckAll => self.check_all_waiting().await,
                };
                if done.is_err_and(|error| error.reason.is_transient()) {
                    self.0.chores.add(&session, chore);
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }

    /// Whether this session, or any above it, is closed or erased.
    pub(crate) async fn has_ended_ancestor(&self, mut parent: Option<String>) -> Result<bool> {
        // Sessions name their own parents, so there can be a loop.
        let mut seen = HashSet::new();
        while let Some(name) = parent.filter(|name| seen.insert(name.clone())) {
            parent = match self.0.store.session(&name).await.or_error()? {
                Presence::Live(summary) if !summary.closed => summary.parent,
                Presence::Absent => None,
                Presence::Live(_) | Presence::Erased => return Ok(true),
            };
        }
        Ok(false)
    }

    /// The sessions below this one, at any depth.
    pub(crate) async fn descendants(&self, root: &str) -> Result<Vec<String>> {
        let (mut found, mut unvisited) = (BTreeSet::new(), vec![root.to_owned()]);
        while let Some(parent) = unvisited.pop() {
            let children = self.0.store.children(&parent).await.or_error()?;
            unvisited
                .extend(children.into_iter().filter(|child| child != root && found.insert(child.clone())));
        }
        Ok(found.into_iter().collect())
    }

    pub(crate) async fn withdraw_below(&self, root: &str) -> Result<()> {
        for session in self.descendants(root).await? {
            match self.sweep(&session, true).await {
                Err(error) if error.reason != Reason::SessionErased => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    async fn check_above(&self, session: &str) -> Result<()> {
        if let Presence::Live(summary) = self.0.store.session(session).await.or_error()?
            && self.has_ended_ancestor(summary.parent).await?
        {
            self.sweep(session, true).await?;
            self.withdraw_below(session).await?;
        }
        Ok(())
    }

    async fn check_all_waiting(&self) -> Result<()> {
        let mut after = None;
        loop {
            let query = WaitingQuery { after, limit: SCAN_STEP, ..WaitingQuery::default() };
            let mut page = self.0.store.waiting(query).await.or_error()?;
            page.iter().for_each(|waiting| self.0.chores.add(&waiting.session, Chore::CheckAbove));
            after = page.pop();
            if after.is_none() {
                return Ok(());
            }
        }
    }
}
