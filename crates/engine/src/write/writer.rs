//! Appending one batch, closing what is overdue, and erasing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use interlog_core::model::{AppendRequest, AppendResponse, Error, Reason, Result, Role};
use interlog_core::{Batch, Limits, Principal, Refusal};
use interlog_store::backend::{Erase, Write, Written};

use super::committer::Committer;
use super::decide::{Append, Decider, Decision};
use super::follow_ups::{FollowUp, OrphanCheck};
use super::group::Effect;
use crate::access::Audit;
use crate::clock::new_id;
use crate::config::Config;
use crate::errors::{OrError, outcome_unknown};
use crate::metrics::Metrics;
use crate::policies::Policies;
use crate::quotas::{Census, Quotas};
use crate::sessions::{Sessions, family};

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
        let decision = async { self.decider.decide(self.admit(caller, request).await?).await };
        self.reply(decision.await).await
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
        match self.decider.decide(Append::sweep(entry, orphaned, revoked)).await?.outcome {
            Err(Refusal::Rule { error, .. }) => Err(*error),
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

    /// The checks that need no session. Costly ones hold up nobody else.
    pub(super) async fn admit(&self, caller: &Principal, request: AppendRequest) -> Result<Append> {
        let (quotas, events) = (self.quotas(), request.events.len());
        let (account, limits) = (quotas.account_of(caller), *quotas.limits.read());
        self.limits().check_batch_length(events)?;
        account.charge(events, limits.events_per_second)?;
        let slot = quotas.slot(&account, &request).await?;
        let mut batch = if request.is_costly() {
            let (caller, limits) = (caller.clone(), self.decider.limits.clone());
            Box::pin(quotas.in_turn(&account, move || Batch::admit(request, &caller, &limits, new_id)))
                .await??
        } else {
            Batch::admit(request, caller, self.limits(), new_id)?
        };
        if caller.role == Role::Agent {
            batch.fence(caller, self.sessions().owners().await?);
        }
        let policies = &self.decider.policies;
        if policies.may_be_stale() {
            Box::pin(policies.refresh()).await?;
        }
        let questions =
            if policies.with(|policy| policy.is_some())? { batch.new_calls() } else { batch.questions() };
        if account.is_limited()
            && questions > 0
            && account.waiting_parts.load(Relaxed) + questions > limits.waiting_parts
        {
            Box::pin(self.take_census()).await?;
        }
        Ok(Append::new(self.sessions().entry(batch.session()), batch, account, slot))
    }

    pub(super) fn limits(&self) -> &Limits {
        &self.decider.limits
    }

    /// What the caller is told.
    pub(super) async fn reply(&self, decision: Result<Decision>) -> Result<AppendResponse> {
        let reply = match decision {
            Err(error) => Err(error),
            Ok(Decision { outcome: Ok(response), entry, closes_session }) => {
                if closes_session {
                    // The background does it too, in case this caller leaves. Here, the reply comes after it.
                    Box::pin(self.withdraw_below(&entry.name)).await.ok();
                }
                Ok(response)
            }
            Ok(Decision { outcome: Err(Refusal::Rule { error, part: None }), .. }) => Err(*error),
            Ok(Decision { outcome: Err(Refusal::Rule { error, part: Some(part) }), entry, .. }) => {
                // The part may have been the refused batch's own, and gone with it.
                Err(Error { part: Box::pin(entry.part(part)).await.ok().map(Box::new), ..*error })
            }
            Ok(Decision { outcome: Err(Refusal::Unreviewed(_)), .. }) => Err(outcome_unknown()),
        };
        self.metrics.appended(&reply);
        reply
    }
}
