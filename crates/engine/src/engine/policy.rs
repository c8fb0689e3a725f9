//! The policy and its versions.

use std::borrow::Cow;
use std::sync::Arc;

use interlog_core::model::{
    GetPolicyRequest, ListPoliciesRequest, ListPoliciesResponse, Part, Person, PolicyVersion,
    PutPolicyRequest, Result, TryPolicyRequest, TryPolicyResponse,
};
use interlog_core::{Permission, Principal};

use super::Engine;

impl Engine {
    /// The policy in force, or an earlier version.
    pub async fn get_policy(&self, caller: &Principal, request: GetPolicyRequest) -> Result<PolicyVersion> {
        caller.may(Permission::Read).and(caller.may_reach_all())?;
        self.0.policies.get(request.version).await
    }

    /// For an inbox: a part that waits under a rule, with the groups as they are now.
    pub fn regrouped<'a>(&self, part: &'a Part) -> Cow<'a, Part> {
        let mut part = Cow::Borrowed(part);
        if part.is_waiting() && part.policy.is_some() {
            self.0.policies.with(|policy| policy.map(|policy| policy.regroup(part.to_mut()))).ok();
        }
        part
    }

    /// For an inbox: who decides when this caller answers.
    pub fn person(&self, caller: &Principal) -> Result<Person> {
        self.0.policies.with(|policy| caller.person(policy.map(Arc::as_ref)))?
    }

    /// One page of the policy's versions, newest first.
    pub async fn list_policies(
        &self,
        caller: &Principal,
        request: ListPoliciesRequest,
    ) -> Result<ListPoliciesResponse> {
        caller.may(Permission::Read).and(caller.may_reach_all())?;
        self.0.policies.list(request, self.limits()).await
    }

    /// Puts a policy in force. When this returns, it judges every later request on every server.
    pub async fn put_policy(&self, caller: &Principal, request: PutPolicyRequest) -> Result<PolicyVersion> {
        caller.may(Permission::Administer).and(caller.may_reach_all())?;
        self.0.policies.put(&caller.actor, request).await
    }

    /// What a policy would have said of recorded calls. It changes nothing.
    pub async fn try_policy(
        &self,
        caller: &Principal,
        request: TryPolicyRequest,
    ) -> Result<TryPolicyResponse> {
        caller.may(Permission::Administer)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        self.0.scans.try_policy(TryPolicyRequest { session_prefix, ..request }).await
    }
}
