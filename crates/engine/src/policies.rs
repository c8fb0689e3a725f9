//! The policy in force, and its versions. The caller has been checked already.

use std::sync::Arc;

use interlog_core::Limits;
use interlog_core::model::{
    AuditAction, Error, ListPoliciesRequest, ListPoliciesResponse, PolicyVersion, PutPolicyRequest, Reason,
    Result,
};
use interlog_core::policy::Policy;
use interlog_store::backend::Backend;
use parking_lot::RwLock;

use crate::access::Audit;
use crate::clock::now;
use crate::errors::OrError;
use crate::tasks::{off_thread, unstalled};

/// A page is read with its texts.
const HISTORY_STEP: usize = 64;

pub(crate) struct Policies {
    store: Arc<dyn Backend>,
    in_force: RwLock<InForce>,
    /// One task loads a new version, and the others wait for it.
    loading: tokio::sync::Mutex<()>,
}

/// As far as this server knows.
#[derive(Default)]
struct InForce {
    /// `None` until the store has been asked.
    version: Option<u64>,
    policy: Option<Arc<Policy>>,
    /// Why that version cannot be used.
    fault: Option<Error>,
}

impl Policies {
    pub fn new(store: Arc<dyn Backend>) -> Arc<Self> {
        Arc::new(Self { store, in_force: RwLock::default(), loading: Default::default() })
    }

    /// Hands over the policy in force. One that cannot be read is an error: no call may pass unjudged.
    pub fn with<T>(&self, take: impl FnOnce(Option<&Arc<Policy>>) -> T) -> Result<T> {
        let in_force = self.in_force.read();
        in_force.fault.clone().map_or_else(|| Ok(take(in_force.policy.as_ref())), Err)
    }

    /// Whether the store may have a version that [`Policies::refresh`] has not seen.
    pub fn may_be_stale(&self) -> bool {
        self.store.is_shared() || self.in_force.read().version.is_none()
    }

    /// Takes up any version that was applied before this call, and returns the number of the newest.
    pub async fn refresh(self: &Arc<Self>) -> Result<u64> {
        let version = self.store.policy_version().await.or_error()?;
        if self.in_force.read().version < Some(version) {
            unstalled(self.clone().load(version)).await?;
        }
        Ok(version)
    }

    /// The policy in force, with any version that was applied before this call.
    pub async fn current(self: &Arc<Self>) -> Result<Option<Arc<Policy>>> {
        self.refresh().await?;
        self.with(|policy| policy.cloned())
    }

    pub async fn get(&self, version: Option<u64>) -> Result<PolicyVersion> {
        let found = self.newest_before(version.map_or(u64::MAX, |version| version.saturating_add(1))).await?;
        match version {
            Some(version) if version != found.version => {
                Err(Error::new(Reason::NotFound, format!("the policy has no version {version}")))
            }
            _ => off_thread(move || with_rules(found)).await,
        }
    }

    pub async fn list(&self, request: ListPoliciesRequest, limits: &Limits) -> Result<ListPoliciesResponse> {
        let limit = limits.page_size(request.limit)?.min(HISTORY_STEP);
        let mut versions =
            self.store.policies(request.before_version.unwrap_or(u64::MAX), limit).await.or_error()?;
        versions.iter_mut().for_each(|version| version.text = String::new());
        Ok(ListPoliciesResponse { versions, ..Default::default() })
    }

    /// It runs to its end even if the caller leaves, or a stored version might not be taken up.
    pub async fn put(self: &Arc<Self>, actor: &str, request: PutPolicyRequest) -> Result<PolicyVersion> {
        let described = parse(request.text).await?.describe();
        let (this, applied_by) = (self.clone(), Some(actor.to_owned()));
        let added = tokio::spawn(async move {
            let stored =
                this.add(PolicyVersion { applied_by, ..described.clone() }, request.expected_version).await;
            this.refresh().await?;
            stored.map(|it| PolicyVersion {
                version: it.version,
                applied_by: it.applied_by,
                applied_at: it.applied_at,
                ..described
            })
        });
        added.await.map_err(|_| crate::errors::outcome_unknown())?
    }

    async fn add(&self, policy: PolicyVersion, expected: Option<u64>) -> Result<PolicyVersion> {
        let PolicyVersion { hash, applied_by, text, .. } = policy;
        let mut next = PolicyVersion { hash, applied_by, text, ..Default::default() };
        loop {
            let newest = self.newest_before(u64::MAX).await?;
            if newest.version > 0 && newest.text == next.text {
                return Ok(newest);
            }
            if let Some(expected) = expected.filter(|&expected| expected != newest.version) {
                let message = format!("the policy in force is version {}, not {expected}", newest.version);
                return Err(Error::new(Reason::SeqConflict, message));
            }
            (next.version, next.applied_at) = (newest.version + 1, Some(now()));
            if self.store.add_policy(next.clone()).await.or_error()? {
                tracing::info!(version = next.version, by = ?next.applied_by, hash = next.hash, "a policy was applied");
                let (by, version) =
                    (next.applied_by.as_deref().unwrap_or_default(), next.version.to_string());
                Audit(self.store.clone())
                    .note(by, AuditAction::PolicyApplied, &version, &format!("hash {}", next.hash))
                    .await;
                return Ok(next);
            }
        }
    }

    async fn load(self: Arc<Self>, version: u64) -> Result<()> {
        let _loading = self.loading.lock().await;
        if self.in_force.read().version >= Some(version) {
            return Ok(());
        }
        let mut in_force = InForce { version: Some(version), ..InForce::default() };
        if version > 0 {
            let PolicyVersion { version, text, .. } = self.newest_before(u64::MAX).await?;
            in_force.version = Some(version);
            match off_thread(move || Policy::parse(&text)).await? {
                Ok(policy) => in_force.policy = Some(Arc::new(policy.numbered(version))),
                Err(fault) => {
                    tracing::error!(version, %fault, "the policy cannot be read, so no append is taken");
                    let message = format!(
                        "this server cannot read version {version} of the policy; upgrade it, or apply another"
                    );
                    in_force.fault = Some(Error::new(Reason::Unavailable, message));
                }
            }
        }
        *self.in_force.write() = in_force;
        Ok(())
    }

    async fn newest_before(&self, version: u64) -> Result<PolicyVersion> {
        Ok(self.store.policies(version, 1).await.or_error()?.pop().unwrap_or_default())
    }
}

pub(crate) async fn parse(text: String) -> Result<Policy> {
    Ok(off_thread(move || Policy::parse(&text)).await??)
}

/// A version of a later release is shown as its text alone.
fn with_rules(stored: PolicyVersion) -> PolicyVersion {
    match Policy::parse(&stored.text).map(|policy| policy.describe()) {
        Ok(PolicyVersion { people, groups, rules, warnings, .. }) => {
            PolicyVersion { people, groups, rules, warnings, ..stored }
        }
        Err(fault) => PolicyVersion { warnings: vec![fault.to_string()], ..stored },
    }
}
