//! Erasure, retention and backup.

use std::time::Duration;

use bytes::Bytes;
use interlog_core::{Caller, Erasure, LEDGER_ACTOR, Operation, Result, Summary};
use interlog_store::{Erase, Presence, SessionQuery};
use tokio::sync::mpsc;

use crate::failure::{OrError, joined};
use crate::family::Chore;
use crate::ledger::now;
use crate::read::not_found;
use crate::{Frames, Ledger};

const SCAN_STEP: usize = 1_000;

/// Erasing rewrites segments, so many sessions go in one pass.
const ERASURES_AT_A_TIME: usize = 10_000;

impl Ledger {
    /// Removes a whole session. When this returns, its values are in no file of the store.
    pub async fn erase_session(&self, caller: &Caller, session: &str) -> Result<()> {
        caller.may(Operation::Administer)?;
        self.limits().check_name("session", session)?;
        caller.may_reach(session)?;
        let tombstone = Erasure { session: session.to_owned(), time: now(), actor: caller.actor.clone() };
        match self.erase(vec![Erase { tombstone, if_last_seq: None }]).await? {
            0 => Err(not_found(session)),
            _ => Ok(()),
        }
    }

    /// A consistent copy of the ledger, in chunks.
    pub fn backup(&self, caller: &Caller) -> Result<Frames<Bytes>> {
        caller.may(Operation::Administer)?;
        caller.may_reach("")?;
        let permit = self.stream_permit()?;
        let (sender, mut chunks) = mpsc::channel(2);
        let store = self.0.store.clone();
        let copying = tokio::spawn(async move { store.backup(sender).await.or_error() });
        Ok(Box::pin(async_stream::try_stream! {
            let _permit = permit;
            while let Some(chunk) = chunks.recv().await {
                yield chunk;
            }
            joined(copying).await??;
        }))
    }

    pub(crate) async fn keep_retention(&self) {
        let Some(retain) = self.0.config.retain else { return };
        let period = (retain / 10).clamp(Duration::from_secs(1), Duration::from_secs(3_600));
        loop {
            // A failure is in the log already, and the next round tries again.
            self.erase_idle(retain).await.ok();
            tokio::time::sleep(period).await;
        }
    }

    async fn erase_idle(&self, retain: Duration) -> Result<()> {
        let (mut after, mut idle) = (None, Vec::new());
        loop {
            let query = SessionQuery { after, limit: SCAN_STEP, ..SessionQuery::default() };
            let page = self.0.store.sessions(query).await.or_error()?;
            after = page.last().map(|last| (last.created_at, last.session.clone()));
            let time = now();
            let is_idle =
                |summary: &Summary| u128::from(time.millis_since(summary.updated_at)) >= retain.as_millis();
            for summary in page.into_iter().filter(is_idle) {
                if self.all_below(&summary.session, is_idle).await? {
                    let tombstone =
                        Erasure { session: summary.session, time, actor: LEDGER_ACTOR.to_owned() };
                    idle.push(Erase { tombstone, if_last_seq: Some(summary.last_seq) });
                }
            }
            if idle.len() >= ERASURES_AT_A_TIME || (after.is_none() && !idle.is_empty()) {
                self.erase(std::mem::take(&mut idle)).await?;
            }
            if after.is_none() {
                return Ok(());
            }
        }
    }

    /// A root is quiet while its subagents work, and erasing it would withdraw their questions.
    async fn all_below(&self, root: &str, holds: impl Fn(&Summary) -> bool) -> Result<bool> {
        for session in self.descendants(root).await? {
            if matches!(self.0.store.session(&session).await.or_error()?, Presence::Live(summary) if !holds(&summary))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns how many of the sessions are now erased. It is a task, so that it ends even if its caller leaves.
    async fn erase(&self, erasures: Vec<Erase>) -> Result<usize> {
        let Self(shared) = self.clone();
        joined(self.0.tasks.spawn(async move {
            let sessions: Vec<_> = erasures.iter().map(|erase| erase.tombstone.session.clone()).collect();
            let erased = shared.store.erase(erasures).await.or_error()?;
            let sessions: Vec<_> =
                sessions.into_iter().zip(erased).filter_map(|(name, gone)| gone.then_some(name)).collect();
            for session in &sessions {
                shared.cache.slot(session).invalidate();
                shared.chores.add(session, Chore::WithdrawBelow);
            }
            shared.announce();
            tracing::info!(sessions = sessions.len(), "erased");
            Ok(sessions.len())
        }))
        .await?
    }
}
