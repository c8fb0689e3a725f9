//! The public face: it checks the caller, and hands on.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use interlog_core::access::{Horizon, Reach};
use interlog_core::analysis::{DecisionSearch, PendingSearch};
use interlog_core::model::{
    AppendRequest, AppendResponse, AuditAction, CheckFormRequest, CheckFormResponse, Erasure, Event,
    GetPolicyRequest, GetSessionRequest, GetStatsRequest, GetStatsResponse, ImportResponse,
    ListDecisionsRequest, ListDecisionsResponse, ListPartsRequest, ListPartsResponse, ListPendingRequest,
    ListPendingResponse, ListPoliciesRequest, ListPoliciesResponse, ListSessionsRequest,
    ListSessionsResponse, LookupRequest, LookupResponse, Part, Person, PolicyVersion, PutPolicyRequest,
    ReadEventsRequest, ReadEventsResponse, Result, TailFrame, TailRequest, Tool, TryPolicyRequest,
    TryPolicyResponse, View, WaitPartRequest, WatchFrame, WatchRequest,
};
use interlog_core::policy::Policy;
use interlog_core::{Limits, Permission, Principal, form};
use interlog_store::StoreError;
use interlog_store::backend::{Backend, Erase, Presence};
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::access::Access;
use crate::background::Background;
use crate::channels::Channels;
use crate::clock::now;
use crate::config::Config;
use crate::errors::{OrError, not_found, stopping, takes_no_writes};
use crate::extracts::Extracts;
use crate::metrics::{Levels, Metrics};
use crate::policies::Policies;
use crate::quotas::{Share, TokenLimits};
use crate::read::{self, Decisions, Feed, Lists, PartList, Pending, Scans, Views, Visit, Watches, WireFrame};
use crate::sessions::{Sessions, Sight};
use crate::streams::{FrameStream, Streams};
use crate::write::{self, Writer};

/// A running ledger, on the types of [`model`](interlog_core::model). Clones share it.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    config: Config,
    store: Arc<dyn Backend>,
    access: Arc<Access>,
    streams: Streams,
    metrics: Arc<Metrics>,
    pub writer: Arc<Writer>,
    policies: Arc<Policies>,
    views: Views,
    lists: Lists,
    pending: Pending,
    decisions: Decisions,
    parts: PartList,
    scans: Arc<Scans>,
    watches: Watches,
    feed: Feed,
    background: Background,
}

impl Engine {
    /// The timers and the commits run on the current runtime. Call [`Engine::close`] to stop them.
    pub(crate) async fn start(store: Arc<dyn Backend>, config: Config) -> Self {
        let (streams, metrics, limits) = (Streams::new(&config), Arc::new(Metrics::new()), &config.limits);
        let sessions = Arc::new(Sessions::new(store.clone(), config.cache_bytes, metrics.clone()));
        let policies = Policies::new(store.clone());
        let writer = Arc::new(Writer::new(sessions.clone(), policies.clone(), metrics.clone(), &config));
        let extracts = Arc::new(Extracts::new(sessions.clone(), streams.draining.clone()));
        let scans = Arc::new(Scans::new(
            sessions.clone(),
            extracts.clone(),
            limits.clone(),
            streams.draining.clone(),
        ));
        Self(Arc::new(Parts {
            background: Background::start(
                writer.clone(),
                policies.clone(),
                extracts,
                config.retain,
                streams.draining.clone(),
            )
            .await,
            views: Views { sessions: sessions.clone(), streams: streams.clone(), limits: limits.clone() },
            lists: Lists { sessions: sessions.clone(), scans: scans.clone(), limits: limits.clone() },
            pending: Pending::new(sessions.clone(), limits.clone()),
            decisions: Decisions { sessions: sessions.clone(), limits: limits.clone() },
            parts: PartList { sessions: sessions.clone(), scans: scans.clone(), limits: limits.clone() },
            watches: Watches {
                sessions: sessions.clone(),
                streams: streams.clone(),
                metrics: metrics.clone(),
                page_items: limits.page_items,
            },
            feed: Feed { sessions, streams: streams.clone(), metrics: metrics.clone() },
            access: Access::new(store.clone(), policies.clone(), limits.clone()),
            config,
            store,
            streams,
            metrics,
            writer,
            policies,
            scans,
        }))
    }

    /// The limits in force.
    pub fn limits(&self) -> &Limits {
        &self.0.config.limits
    }

    /// How the ledger runs.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Changes what each token may do, from its next request on.
    pub fn limit_tokens(&self, limits: TokenLimits) {
        *self.0.writer.quotas().limits.write() = limits;
    }

    /// Names the history that seqs belong to. A restore changes it. See [`WatchRequest::epoch`].
    pub fn epoch(&self) -> String {
        self.0.store.epoch()
    }

    /// For a transport: an empty share of the memory for requests that are being read, and the most that one may have.
    #[doc(hidden)]
    pub fn intake(&self, caller: &Principal) -> (Share, usize) {
        self.0.writer.quotas().request(caller)
    }

    /// For a transport: counts a request that was kept from an open ledger.
    #[doc(hidden)]
    pub fn note_foreign_request(&self) {
        self.0.metrics.foreign_requests.inc();
    }

    /// For a transport: runs costly work on another thread, once it is the caller's turn.
    #[doc(hidden)]
    pub async fn in_turn<T: Send + 'static>(
        &self,
        caller: &Principal,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (writer, account) = (self.0.writer.clone(), self.0.writer.quotas().account_of(caller));
        // A stream's next request may be left half read, and must not keep a turn that its earlier ones need.
        let waiting = tokio::spawn(async move { writer.quotas().in_turn(&account, work).await });
        AbortOnDropHandle::new(waiting).await.map_err(|_| stopping())?
    }

    /// Lets commits run on these runtimes too, beside their own callers. They must run until the ledger is closed.
    pub fn add_runtimes(&self, runtimes: &[Handle]) {
        self.0.writer.committer().add_runtimes(runtimes);
    }

    /// Fails unless the ledger can take appends.
    pub async fn check_health(&self) -> Result<()> {
        if self.0.streams.draining.is_cancelled() {
            return Err(stopping());
        }
        match self.0.store.check().await {
            Ok(()) => self.0.policies.refresh().await.and_then(|_| self.0.policies.with(|_| ())),
            outcome @ Err(StoreError::NewerSchema) => outcome.or_error(),
            // Not logged: the failure was when it happened, and health is polled.
            Err(_) => Err(takes_no_writes()),
        }
    }

    /// Ends every stream and wait. Other calls go on working, so that those under way can finish.
    pub fn drain(&self) {
        self.0.streams.draining.cancel();
    }

    /// Finishes the queued batches and closes the store.
    pub async fn close(&self) -> Result<()> {
        self.drain();
        self.0.writer.committer().close().await;
        self.0.background.stopped().await;
        self.0.store.close().await.or_error()
    }

    /// Tokens, guests, sign-ins and the audit log.
    pub fn access(&self) -> &Access {
        &self.0.access
    }

    /// The channels that notifiers hold.
    pub fn channels(&self) -> Channels<'_> {
        Channels { store: &*self.0.store, limits: self.limits() }
    }

    /// As [`Access::is_open`].
    pub async fn is_open(&self) -> Result<bool> {
        self.0.access.is_open().await
    }

    /// As [`Access::authenticate`].
    pub async fn authenticate(&self, secret: Option<&str>) -> Result<Principal> {
        self.0.access.authenticate(secret).await
    }

    /// Appends a batch, all or nothing, and returns once it is on disk.
    pub async fn append(&self, caller: &Principal, request: AppendRequest) -> Result<AppendResponse> {
        self.0.writer.append(caller, request).await.map_err(|error| {
            match self.0.access.guest_filter(caller) {
                Some(filter) => filter.refusal(error),
                None => error,
            }
        })
    }

    /// Appends batches in order without waiting for each, and yields an outcome for each in the same order.
    ///
    /// A request that is an error is answered with that error. After a transient error no further request is
    /// read, since a later batch must not overtake one that will be sent again. On a shared store, batches for
    /// different sessions may be stored in another order.
    pub fn append_stream(
        &self,
        caller: Principal,
        requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
    ) -> Result<FrameStream<AppendResponse>> {
        let (permit, filter) = (self.permit(&caller)?, self.0.access.guest_filter(&caller));
        let outcomes = write::append_stream(self.0.writer.clone(), &self.0.streams, caller, permit, requests);
        Ok(match filter {
            Some(filter) => Box::pin(outcomes.map_err(move |error| filter.refusal(error))),
            None => outcomes,
        })
    }

    /// Stores events with their own seqs, times, actors and rulings, once the stream has ended. Each session's
    /// share is stored whole or not at all, and events that are there already are skipped.
    pub async fn import(
        &self,
        caller: &Principal,
        events: impl Stream<Item = Result<Vec<Event>>>,
    ) -> Result<ImportResponse> {
        caller.may(Permission::Administer)?;
        let _permit = self.permit(caller)?;
        let most_bytes = self.0.config.queue_bytes.max(4 * self.limits().batch_bytes);
        write::import(&self.0.writer, caller, events, most_bytes).await
    }

    /// Removes a whole session. When this returns, its values are in no file of the store.
    pub async fn erase_session(&self, caller: &Principal, session: &str) -> Result<()> {
        self.check(caller, Permission::Administer, "session", session)?;
        let tombstone = Erasure { session: session.to_owned(), time: now(), actor: caller.actor.clone() };
        let is_erased = async || matches!(self.0.store.session(session).await, Ok(Presence::Erased));
        let was_erased = is_erased().await;
        let erased = self.0.writer.erase(vec![Erase { tombstone, if_last_seq: None }]).await;
        // It may be hidden although its values are still on disk.
        if !was_erased && is_erased().await {
            self.0.access.audit().note(&caller.actor, AuditAction::SessionErased, session, "").await;
        }
        if erased? == 0 { Err(not_found(session)) } else { Ok(()) }
    }

    /// One page of a session's view, now or as of any event.
    pub async fn get_session(&self, caller: &Principal, request: GetSessionRequest) -> Result<View> {
        self.check_visitor(caller, Permission::Visit, &request.session).await?;
        let mut view = match self.visit(caller, &request.session).await? {
            Some(visit) => visit.page(request).await?,
            None => self.0.views.page(request).await?,
        };
        Horizon::of(caller).view(&mut view);
        Ok(view)
    }

    /// One page of a session's events.
    pub async fn read_events(
        &self,
        caller: &Principal,
        request: ReadEventsRequest,
    ) -> Result<ReadEventsResponse> {
        self.check_visitor(caller, Permission::Visit, &request.session).await?;
        let mut page = match self.visit(caller, &request.session).await? {
            Some(visit) => visit.events(request).await?,
            None => self.0.views.events(request).await?,
        };
        let horizon = Horizon::of(caller);
        page.events.iter_mut().for_each(|event| horizon.event(event));
        Ok(page)
    }

    /// A call of the current turn, and the newest decision on its arguments from any turn.
    pub async fn lookup(&self, caller: &Principal, request: LookupRequest) -> Result<LookupResponse> {
        self.check_visitor(caller, Permission::Read, &request.session).await?;
        self.0.views.lookup(request).await
    }

    /// A part, once it stops waiting for a person or the time is up.
    pub async fn wait_part(&self, caller: &Principal, request: WaitPartRequest) -> Result<Part> {
        self.check_visitor(caller, Permission::Visit, &request.session).await?;
        match self.visit(caller, &request.session).await? {
            Some(visit) => visit.wait_part(request, || self.permit(caller)).await,
            None => self.0.views.wait_part(request, || self.permit(caller)).await,
        }
    }

    /// The built-in tools that a session offers. A session with no event yet has the default settings.
    pub async fn list_tools(&self, caller: &Principal, session: &str) -> Result<Vec<Tool>> {
        self.check_owner(caller, Permission::Read, session).await?;
        self.0.views.tools(session).await
    }

    /// A snapshot or the events after `after_seq`, a caught-up mark, and then each event as it is stored.
    pub async fn watch(&self, caller: &Principal, request: WatchRequest) -> Result<FrameStream<WatchFrame>> {
        self.check_owner(caller, Permission::Visit, &request.session).await?;
        let visit = self.visit(caller, &request.session).await?;
        let frames = self.0.watches.watch(request, self.permit(caller)?, self.sight(caller)).await?;
        Ok(match visit {
            Some(visit) => visit.watch(frames),
            None => within_horizon(caller, frames, Horizon::watch_frame),
        })
    }

    /// Whether the session is closed, and has no event after this seq.
    pub async fn is_over(&self, caller: &Principal, session: &str, seq: u64) -> Result<bool> {
        Ok(self.check_owner(caller, Permission::Visit, session).await?
            && self.0.views.is_over(session, seq).await?)
    }

    /// How a question would be shown, or why it would degrade.
    pub async fn check_form(
        &self,
        caller: &Principal,
        request: CheckFormRequest,
    ) -> Result<CheckFormResponse> {
        caller.may(Permission::Read)?;
        let limits = self.limits().clone();
        self.in_turn(caller, move || form::check(&request, &limits)).await?
    }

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

    /// Every session's events from some place on, without values unless they are asked for.
    pub async fn tail(&self, caller: &Principal, request: TailRequest) -> Result<FrameStream<TailFrame>> {
        let frames =
            self.0.feed.tail(self.check_tail(caller, request)?, self.permit(caller)?, self.sight(caller));
        Ok(within_horizon(caller, frames.await?, Horizon::tail_frame))
    }

    /// As [`Engine::tail`], for a transport that sends protobuf.
    #[doc(hidden)]
    pub async fn tail_for_wire(
        &self,
        caller: &Principal,
        request: TailRequest,
    ) -> Result<FrameStream<WireFrame>> {
        if !Horizon::of(caller).is_boundless() {
            return Ok(Box::pin(self.tail(caller, request).await?.map_ok(WireFrame::from)));
        }
        self.0
            .feed
            .tail_for_wire(self.check_tail(caller, request)?, self.permit(caller)?, self.sight(caller))
            .await
    }

    /// Durably stores the place that a cursor names.
    pub async fn commit_checkpoint(&self, caller: &Principal, name: &str, cursor: &str) -> Result<()> {
        self.check(caller, Permission::Checkpoint, "checkpoint", name)?;
        self.0.feed.commit_checkpoint(name, cursor).await
    }

    /// Forgets a named place.
    pub async fn delete_checkpoint(&self, caller: &Principal, name: &str) -> Result<()> {
        self.check(caller, Permission::Checkpoint, "checkpoint", name)?;
        self.0.feed.delete_checkpoint(name).await
    }

    /// A consistent copy of the ledger, in chunks.
    pub fn backup(&self, caller: &Principal) -> Result<FrameStream<Bytes>> {
        caller.may(Permission::Administer)?;
        caller.may_reach_all()?;
        Ok(read::backup(self.0.store.clone(), caller.actor.clone(), self.permit(caller)?))
    }

    /// The ledger's figures, in the OpenMetrics text format.
    pub async fn metrics(&self, caller: &Principal) -> Result<String> {
        caller.may(Permission::Observe)?;
        caller.may_reach_all()?;
        let Parts { metrics, store, writer, policies, .. } = &*self.0;
        // Without it the counts are older, and the rest still helps.
        writer.take_census().await.ok();
        let levels = Levels {
            queue_bytes: writer.committer().queued_bytes(),
            intake_bytes: writer.quotas().intake.used(),
            cache_bytes: writer.sessions().bytes(),
            policy_version: policies.refresh().await.ok(),
            damaged_sessions: writer.sessions().log().damaged().len(),
        };
        metrics.render(&**store, levels).await
    }

    fn permit(&self, caller: &Principal) -> Result<Share> {
        self.0.writer.quotas().stream(caller)
    }

    /// The policy in force, for a search that needs to know who is who.
    async fn policy_if(&self, is_needed: bool) -> Result<Option<Arc<Policy>>> {
        if !is_needed {
            return Ok(None);
        }
        self.0.policies.refresh().await?;
        self.0.policies.with(|policy| policy.cloned())
    }

    fn sight(&self, caller: &Principal) -> Option<Sight> {
        Sight::of(caller, self.0.writer.sessions())
    }

    /// `None` for anyone but a guest.
    async fn visit(&self, caller: &Principal, session: &str) -> Result<Option<Visit<'_>>> {
        let Some(filter) = self.0.access.guest_filter(caller) else { return Ok(None) };
        Box::pin(Visit::begin(&self.0.views, filter, session)).await.map(Some)
    }

    /// Checkpoints are under the caller's prefix too, or it could move the place of a reader that sees more.
    fn check(&self, caller: &Principal, permission: Permission, what: &str, name: &str) -> Result<()> {
        caller.may(permission)?;
        self.limits().check_name(what, name)?;
        caller.may_reach(name)
    }

    /// False if the caller reaches only its own sessions, and this one is nobody's yet.
    async fn check_owner(
        &self,
        caller: &Principal,
        permission: Permission<'_>,
        session: &str,
    ) -> Result<bool> {
        self.check(caller, permission, "session", session)?;
        let Some(sight) = self.sight(caller) else { return Ok(true) };
        Box::pin(sight.check(session)).await
    }

    /// A session that is nobody's is not read, since it could be another's by then.
    async fn check_visitor(
        &self,
        caller: &Principal,
        permission: Permission<'_>,
        session: &str,
    ) -> Result<()> {
        self.check_owner(caller, permission, session).await?.then_some(()).ok_or_else(|| not_found(session))
    }

    fn check_tail(&self, caller: &Principal, request: TailRequest) -> Result<TailRequest> {
        let permission = if request.include_values { Permission::Read } else { Permission::Observe };
        caller.may(permission)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        if let (None, Some(name)) = (&request.cursor, &request.checkpoint) {
            self.check(caller, permission, "checkpoint", name)?;
        }
        Ok(TailRequest { session_prefix, ..request })
    }
}

fn within_horizon<T: 'static>(
    caller: &Principal,
    frames: FrameStream<T>,
    hide: fn(&Horizon, &mut T),
) -> FrameStream<T> {
    let horizon = Horizon::of(caller);
    if horizon.is_boundless() {
        return frames;
    }
    Box::pin(frames.map_ok(move |mut frame| {
        hide(&horizon, &mut frame);
        frame
    }))
}
