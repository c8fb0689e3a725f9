//! Lists and statistics across sessions.

use std::sync::Arc;

use interlog_core::access::{Horizon, Reach};
use interlog_core::analysis::{DecisionSearch, PendingSearch};
use interlog_core::model::{
    GetStatsRequest, GetStatsResponse, ListDecisionsRequest, ListDecisionsResponse, ListPartsRequest,
    ListPartsResponse, ListPendingRequest, ListPendingResponse, ListSessionsRequest, ListSessionsResponse,
    Result,
};
use interlog_core::policy::Policy;
use interlog_core::{Permission, Principal};

use super::Engine;
use crate::clock::now;

impl Engine {
    /// The parts that wait for a person: all of them, or those that a search finds.
    pub async fn list_pending(
        &self,
        caller: &Principal,
        request: ListPendingRequest,
    ) -> Result<ListPendingResponse> {
        caller.may(Permission::Visit)?;
        if let Some(root) = &request.root {
            self.check_owner(caller, Permission::Visit, root).await?;
        }
        let session_prefix = caller.narrow(&request.session_prefix)?;
        let only = if let Reach::Session(session) = &caller.reach { Some(session.as_str()) } else { None };
        let visit = self.visit(caller, only.unwrap_or_default()).await?;
        let (guest, policy) =
            (visit.as_ref().map(|visit| visit.filter().clone()), self.policy_if(request.for_me).await?);
        let search = PendingSearch::of(&request, caller, guest, policy, now())?;
        let request = ListPendingRequest { session_prefix, ..request };
        let page = self.0.pending.list(request, search, only, self.sight(caller).as_ref()).await?;
        Ok(match visit {
            Some(visit) => visit.pending(page),
            None => page,
        })
    }

    /// What people have decided, newest first.
    pub async fn list_decisions(
        &self,
        caller: &Principal,
        request: ListDecisionsRequest,
    ) -> Result<ListDecisionsResponse> {
        caller.may(Permission::Read)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        let policy = self.policy_if(request.mine || request.person.is_some()).await?;
        let search = DecisionSearch::of(&request, caller, policy)?;
        let request = ListDecisionsRequest { session_prefix, ..request };
        self.0.decisions.list(request, search, self.sight(caller).as_ref()).await
    }

    /// The calls and questions that a search finds, newest first.
    pub async fn list_parts(
        &self,
        caller: &Principal,
        request: ListPartsRequest,
    ) -> Result<ListPartsResponse> {
        caller.may(Permission::Read)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        let policy = self.policy_if(request.decided_by.is_some()).await?;
        self.0
            .parts
            .list(ListPartsRequest { session_prefix, ..request }, policy, self.sight(caller).as_ref())
            .await
    }

    /// Sessions, by name or newest first: all of them, or those that a search finds.
    pub async fn list_sessions(
        &self,
        caller: &Principal,
        request: ListSessionsRequest,
    ) -> Result<ListSessionsResponse> {
        caller.may(Permission::Read)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        for relative in [&request.parent, &request.root].into_iter().flatten() {
            self.check_owner(caller, Permission::Read, relative).await?;
        }
        let request = ListSessionsRequest { session_prefix, ..request };
        let mut page = self.0.lists.sessions(request, self.sight(caller).as_ref()).await?;
        let horizon = Horizon::of(caller);
        page.sessions.iter_mut().for_each(|info| horizon.session(info));
        Ok(page)
    }

    /// Figures across the sessions that the caller may read, over a range of time.
    pub async fn get_stats(&self, caller: &Principal, request: GetStatsRequest) -> Result<GetStatsResponse> {
        caller.may(Permission::Read)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        self.0.scans.stats(GetStatsRequest { session_prefix, ..request }, self.sight(caller).as_ref()).await
    }

    /// The policy in force, for a search that needs to know who is who.
    async fn policy_if(&self, is_needed: bool) -> Result<Option<Arc<Policy>>> {
        if !is_needed {
            return Ok(None);
        }
        self.0.policies.refresh().await?;
        self.0.policies.with(|policy| policy.cloned())
    }
}
