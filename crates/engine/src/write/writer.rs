//! Admitting batches and replying to them, closing what is overdue, and erasing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use interlog_core::model::{AppendRequest, AppendResponse, Error, Reason, Result, Role};
use interlog_core::{Batch, Limits, Principal, Refusal};
use interlog_store::backend::{Erase, Write, Written};

use super::committer::Committer;
use super::decide::{Append, Decider, Decision, Stage};
use super::follow_ups::{FollowUp, OrphanCheck};
use super::group::Effect;
use crate::access::Audit;
use crate::clock::new_id;
use crate::config::Config;
use crate::errors::{OrError, outcome_unknown};
use crate::metrics::Metrics;
use crate::policies::Policies;
use crate::quotas::{Account, Census, Quotas, Slot};
use crate::sessions::{SessionEntry, Sessions, family};

/// Tombstones in one commit, which other writes share.
const ERASURES_AT_A_TIME: usize = 256;

pub(crate) struct Writer {
    pub(super) decider: Decider,
    pub metrics: Arc<Metrics>,
    pub audit: Audit,
    census: Census,
}

impl Writer {
    pub fn new(
        sessions: Arc<Sessions>,
        policies: Arc<Policies>,
        metrics: Arc<Metrics>,
        config: &Config,
    ) -> Self {
        let committer = Arc::new(Committer::new(sessions.clone(), metrics.clone(), config.queue_bytes));
        let (limits, quotas) =
            (Arc::new(config.limits.clone()), Arc::new(Quotas::new(config, metrics.clone())));
        Self {
            audit: Audit(sessions.log().store.clone()),
            decider: Decider { sessions, committer, limits, quotas, policies },
            metrics,
            census: Census::default(),
        }
    }

    pub fn quotas(&self) -> &Quotas {
        &self.decider.quotas
    }

    /// Brings each token's count of waiting parts up to date.
    pub async fn take_census(&self) -> Result<()> {
        self.census.take(self.sessions(), self.quotas()).await
    }

    pub const fn committer(&self) -> &Arc<Committer> {
        &self.decider.committer
    }

    pub const fn sessions(&self) -> &Arc<Sessions> {
        &self.decider.sessions
    }

    pub async fn append(&self, caller: &Principal, request: AppendRequest) -> Result<AppendResponse> {
        let admitted = self.admit(caller, vec![request]).await.pop().ok_or_else(outcome_unknown)?;
        self.replies(self.decider.decide(admitted).await, 1).await.pop().ok_or_else(outcome_unknown)?
    }

    /// Closes a session's overdue parts, or with `orphaned` all that it holds.
    pub async fn sweep(&self, session: &str, orphaned: bool) -> Result<()> {
        self.close(session, orphaned, Vec::new()).await
    }

    /// Withdraws those of a revoked token's parts that are still held.
    pub async fn withdraw_revoked(&self, session: &str, parts: Vec<u64>) -> Result<()> {
        self.close(session, false, parts).await
    }

    async fn close(&self, session: &str, orphaned: bool, revoked: Vec<u64>) -> Result<()> {
        let entry = self.sessions().fresh_entry(session).await?;
        if entry.read(|session| session.held_parts()).await? == 0 {
            return Ok(());
        }
        match self
            .decider
            .decide(Stage::Undecided(Append::sweep(entry, orphaned, revoked)))
            .await?
            .outcomes
            .pop()
        {
            Some(Err(Refusal::Rule { error, .. })) => Err(*error),
            _ => Ok(()),
        }
    }

    pub async fn withdraw_below(&self, root: &str) -> Result<()> {
        for session in family::descendants(self.sessions().store(), root).await? {
            match self.sweep(&session, true).await {
                Err(error) if !matches!(error.reason, Reason::SessionErased | Reason::DataLoss) => {
                    return Err(error);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns how many of the sessions are now erased, once their values are gone from the store.
    pub async fn erase(&self, erasures: Vec<Erase>) -> Result<usize> {
        let (store, mut erased) = (self.sessions().store(), 0);
        store
            .check_room(erasures.iter().map(|erase| erase.tombstone.session.clone()).collect())
            .await
            .or_error()?;
        for erasures in erasures.chunks(ERASURES_AT_A_TIME) {
            let mut outcomes = Vec::new();
            for erase in erasures {
                let effect = Effect::Erases(self.sessions().entry(&erase.tombstone.session));
                let follow_up = FollowUp { has_deadline: false, orphans: Some(OrphanCheck::Below) };
                let (room, write) =
                    (self.committer().reserve(0).await?, store.prepare(Write::Tombstone(erase.clone())));
                outcomes.push(self.committer().enqueue(room, write, effect, follow_up).start());
            }
            for outcome in outcomes {
                erased += usize::from(outcome.await.map_err(|_| outcome_unknown())?? == Written::Stored);
            }
        }
        store.purge().await.or_error()?;
        tracing::info!(sessions = erased, "erased");
        Ok(erased)
    }

    /// The checks that need no session, on batches for the same one. Each is refused on its own, but for those that
    /// follow one which is past its token's limits.
    pub(super) async fn admit(&self, caller: &Principal, mut requests: Vec<AppendRequest>) -> Vec<Stage> {
        let account = self.quotas().account_of(caller);
        let refusal = requests
            .iter()
            .enumerate()
            .find_map(|(index, it)| Some((index, self.charge(&account, it).err()?)));
        let refused = refusal.map(|(index, error)| Stage::Failed(error, requests.drain(index..).count()));
        if requests.is_empty() {
            return Vec::from_iter(refused);
        }
        let slot = match self.quotas().slot(&account, &requests).await {
            Ok(slot) => Arc::new(slot),
            Err(error) => return [Stage::Failed(error, requests.len())].into_iter().chain(refused).collect(),
        };
        let (mut stages, mut batches) = (Vec::with_capacity(1), Vec::with_capacity(requests.len()));
        for request in requests {
            match self.check(caller, &account, request).await {
                Ok(batch) => batches.push(batch),
                Err(error) => {
                    stages.extend(
                        Box::pin(self.undecided(std::mem::take(&mut batches), &account, &slot)).await,
                    );
                    stages.push(Stage::Failed(error, 1));
                }
            }
        }
        stages.extend(self.undecided(batches, &account, &slot).await.into_iter().chain(refused));
        stages
    }

    fn charge(&self, account: &Account, request: &AppendRequest) -> Result<()> {
        self.limits().check_batch_length(request.events.len())?;
        account.charge(request.events.len(), self.quotas().limits.read().events_per_second)
    }

    /// Costly checks hold up nobody else.
    async fn check(
        &self,
        caller: &Principal,
        account: &Arc<Account>,
        request: AppendRequest,
    ) -> Result<Batch> {
        let mut batch = if request.is_costly() {
            let (caller, limits) = (caller.clone(), self.decider.limits.clone());
            Box::pin(self.quotas().in_turn(account, move || Batch::admit(request, &caller, &limits, new_id)))
                .await??
        } else {
            Batch::admit(request, caller, self.limits(), new_id)?
        };
        if caller.role == Role::Agent {
            batch.fence(caller, self.sessions().owners().await?);
        }
        Ok(batch)
    }

    async fn undecided(
        &self,
        batches: Vec<Batch>,
        account: &Arc<Account>,
        slot: &Arc<Slot>,
    ) -> Option<Stage> {
        let session = batches.first()?.session();
        Some(match self.refresh_for(&batches, account).await {
            Ok(()) => {
                let entry = self.sessions().entry(session);
                Stage::Undecided(Append::new(entry, batches, account.clone(), slot.clone()))
            }
            Err(error) => Stage::Failed(error, batches.len()),
        })
    }

    /// Brings the policy up to date, and the token's count of waiting parts if these batches may pass its limit.
    async fn refresh_for(&self, batches: &[Batch], account: &Account) -> Result<()> {
        let policies = &self.decider.policies;
        if policies.may_be_stale() {
            Box::pin(policies.refresh()).await?;
        }
        let may_wait =
            if policies.with(|policy| policy.is_some())? { Batch::new_calls } else { Batch::questions };
        let questions: usize = batches.iter().map(may_wait).sum();
        if account.is_limited()
            && questions > 0
            && account.waiting_parts.load(Relaxed) + questions > self.quotas().limits.read().waiting_parts
        {
            Box::pin(self.take_census()).await?;
        }
        Ok(())
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.decider.limits
    }

    /// What the caller is told of each of this many batches.
    pub(super) async fn replies(
        &self,
        decision: Result<Decision>,
        batches: usize,
    ) -> Vec<Result<AppendResponse>> {
        let mut replies = Vec::with_capacity(batches);
        match decision {
            Err(error) => replies.resize(batches, Err(error)),
            Ok(Decision { entry, outcomes, closes_session }) => {
                if closes_session {
                    // The background does it too, in case this caller leaves. Here, the reply comes after it.
                    Box::pin(self.withdraw_below(&entry.name)).await.ok();
                }
                for outcome in outcomes {
                    replies.push(match outcome {
                        Ok(response) => Ok(response),
                        Err(refusal) => Err(Box::pin(explain(refusal, &entry)).await),
                    });
                }
            }
        }
        replies.iter().for_each(|reply| self.metrics.appended(reply));
        replies
    }
}

async fn explain(refusal: Refusal, entry: &Arc<SessionEntry>) -> Error {
    match refusal {
        Refusal::Rule { error, part: None } => *error,
        // The part may have been the refused batch's own, and gone with it.
        Refusal::Rule { error, part: Some(part) } => {
            Error { part: entry.part(part).await.ok().map(Box::new), ..*error }
        }
        Refusal::Unreviewed(_) => outcome_unknown(),
    }
}
