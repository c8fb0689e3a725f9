//! The public face: it checks the caller, and hands on.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::Stream;
use interlog_core::model::{
    AppendRequest, AppendResponse, CheckFormRequest, CheckFormResponse, Erasure, Event, GetPolicyRequest,
    GetSessionRequest, GetStatsRequest, GetStatsResponse, ImportResponse, ListPendingRequest,
    ListPendingResponse, ListPoliciesRequest, ListPoliciesResponse, ListSessionsRequest,
    ListSessionsResponse, LookupRequest, LookupResponse, Part, PolicyVersion, PutPolicyRequest,
    ReadEventsRequest, ReadEventsResponse, Result, TailFrame, TailRequest, Tool, TryPolicyRequest,
    TryPolicyResponse, View, WaitPartRequest, WatchFrame, WatchRequest,
};
use interlog_core::{Caller, Limits, Operation, form};
use interlog_store::StoreError;
use interlog_store::backend::{Backend, Erase};
use tokio::runtime::Handle;

use crate::background::Background;
use crate::clock::now;
use crate::config::Config;
use crate::errors::{OrError, not_found, stopping, takes_no_writes};
use crate::metrics::{Levels, Metrics};
use crate::policies::Policies;
use crate::quotas::{Share, TokenLimits};
use crate::read::{self, Feed, Lists, Scans, Views, Watches, WireFrame};
use crate::sessions::Sessions;
use crate::streams::{FrameStream, Streams};
use crate::write::{self, Writer};

/// A running ledger, on the types of [`model`](interlog_core::model). Clones share it.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    config: Config,
    store: Arc<dyn Backend>,
    streams: Streams,
    metrics: Arc<Metrics>,
    pub writer: Arc<Writer>,
    policies: Arc<Policies>,
    views: Views,
    lists: Lists,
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
        let scans = Arc::new(Scans::new(sessions.clone(), limits.clone(), streams.draining.clone()));
        Self(Arc::new(Parts {
            background: Background::start(
                writer.clone(),
                policies.clone(),
                config.retain,
                streams.draining.clone(),
            )
            .await,
            views: Views { sessions: sessions.clone(), streams: streams.clone(), limits: limits.clone() },
            lists: Lists { sessions: sessions.clone(), scans: scans.clone(), limits: limits.clone() },
            watches: Watches {
                sessions: sessions.clone(),
                streams: streams.clone(),
                metrics: metrics.clone(),
                page_items: limits.page_items,
            },
            feed: Feed { sessions, streams: streams.clone(), metrics: metrics.clone() },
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
    pub fn intake(&self, caller: &Caller) -> (Share, usize) {
        let quotas = self.0.writer.quotas();
        (quotas.intake.share(quotas.account(&caller.actor)), quotas.request_bytes)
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
        caller: &Caller,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let quotas = self.0.writer.quotas();
        quotas.in_turn(&quotas.account(&caller.actor), work).await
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

    /// Whether the ledger has never had a token, and so asks for none.
    pub async fn is_open(&self) -> Result<bool> {
        Ok(self.0.store.tokens().await.or_error()?.is_empty())
    }

    /// Who holds this token. On an open ledger everyone is [`Caller::local`].
    pub async fn authenticate(&self, secret: Option<&str>) -> Result<Caller> {
        read::authenticate(self.0.store.clone(), secret).await
    }

    /// Appends a batch, all or nothing, and returns once it is on disk.
    pub async fn append(&self, caller: &Caller, request: AppendRequest) -> Result<AppendResponse> {
        self.0.writer.append(caller, request).await
    }

    /// Appends batches in order without waiting for each, and yields an outcome for each in the same order.
    ///
    /// A request that is an error is answered with that error. After a transient error no further request is
    /// read, since a later batch must not overtake one that will be sent again. On a shared store, batches for
    /// different sessions may be stored in another order.
    pub fn append_stream(
        &self,
        caller: Caller,
        requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
    ) -> Result<FrameStream<AppendResponse>> {
        let permit = self.permit(&caller)?;
        Ok(write::append_stream(self.0.writer.clone(), &self.0.streams, caller, permit, requests))
    }

    /// Stores events with their own seqs, times, actors and rulings, once the stream has ended. Each session's
    /// share is stored whole or not at all, and events that are there already are skipped.
    pub async fn import(
        &self,
        caller: &Caller,
        events: impl Stream<Item = Result<Vec<Event>>>,
    ) -> Result<ImportResponse> {
        caller.may(Operation::Administer)?;
        let _permit = self.permit(caller)?;
        let most_bytes = self.0.config.queue_bytes.max(4 * self.limits().batch_bytes);
        write::import(&self.0.writer, caller, events, most_bytes).await
    }

    /// Removes a whole session. When this returns, its values are in no file of the store.
    pub async fn erase_session(&self, caller: &Caller, session: &str) -> Result<()> {
        self.check(caller, Operation::Administer, "session", session)?;
        let tombstone = Erasure { session: session.to_owned(), time: now(), actor: caller.actor.clone() };
        match self.0.writer.erase(vec![Erase { tombstone, if_last_seq: None }]).await? {
            0 => Err(not_found(session)),
            _ => Ok(()),
        }
    }

    /// One page of a session's view, now or as of any event.
    pub async fn get_session(&self, caller: &Caller, request: GetSessionRequest) -> Result<View> {
        self.check_reader(caller, &request.session)?;
        self.0.views.page(request).await
    }

    /// One page of a session's events.
    pub async fn read_events(
        &self,
        caller: &Caller,
        request: ReadEventsRequest,
    ) -> Result<ReadEventsResponse> {
        self.check_reader(caller, &request.session)?;
        self.0.views.events(request).await
    }

    /// A call of the current turn, and the newest decision on its arguments from any turn.
    pub async fn lookup(&self, caller: &Caller, request: LookupRequest) -> Result<LookupResponse> {
        self.check_reader(caller, &request.session)?;
        self.0.views.lookup(request).await
    }

    /// A part, once it stops waiting for a person or the time is up.
    pub async fn wait_part(&self, caller: &Caller, request: WaitPartRequest) -> Result<Part> {
        self.check_reader(caller, &request.session)?;
        self.0.views.wait_part(request, || self.permit(caller)).await
    }

    /// The built-in tools that a session offers. A session with no event yet has the default settings.
    pub async fn list_tools(&self, caller: &Caller, session: &str) -> Result<Vec<Tool>> {
        self.check_reader(caller, session)?;
        self.0.views.tools(session).await
    }

    /// A snapshot or the events after `after_seq`, a caught-up mark, and then each event as it is stored.
    pub async fn watch(&self, caller: &Caller, request: WatchRequest) -> Result<FrameStream<WatchFrame>> {
        self.check_reader(caller, &request.session)?;
        self.0.watches.watch(request, self.permit(caller)?).await
    }

    /// Whether the session is closed, and has no event after this seq.
    pub async fn is_over(&self, caller: &Caller, session: &str, seq: u64) -> Result<bool> {
        self.check_reader(caller, session)?;
        self.0.views.is_over(session, seq).await
    }

    /// How a question would be shown, or why it would degrade.
    pub async fn check_form(&self, caller: &Caller, request: CheckFormRequest) -> Result<CheckFormResponse> {
        caller.may(Operation::Read)?;
        let limits = self.limits().clone();
        self.in_turn(caller, move || form::check(&request, &limits)).await?
    }

    /// The parts that wait for a person, oldest first.
    pub async fn list_pending(
        &self,
        caller: &Caller,
        request: ListPendingRequest,
    ) -> Result<ListPendingResponse> {
        caller.may(Operation::Read)?;
        request.root.iter().try_for_each(|root| self.check_reader(caller, root))?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        self.0.lists.pending(ListPendingRequest { session_prefix, ..request }).await
    }

    /// Sessions, by name or newest first: all of them, or those that a search finds.
    pub async fn list_sessions(
        &self,
        caller: &Caller,
        request: ListSessionsRequest,
    ) -> Result<ListSessionsResponse> {
        caller.may(Operation::Read)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        self.0.lists.sessions(ListSessionsRequest { session_prefix, ..request }).await
    }

    /// Figures across the sessions that the caller may read, over a range of time.
    pub async fn get_stats(&self, caller: &Caller, request: GetStatsRequest) -> Result<GetStatsResponse> {
        caller.may(Operation::Read)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        self.0.scans.stats(GetStatsRequest { session_prefix, ..request }).await
    }

    /// The policy in force, or an earlier version.
    pub async fn get_policy(&self, caller: &Caller, request: GetPolicyRequest) -> Result<PolicyVersion> {
        caller.may(Operation::Read).and(caller.may_reach(""))?;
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

    /// One page of the policy's versions, newest first.
    pub async fn list_policies(
        &self,
        caller: &Caller,
        request: ListPoliciesRequest,
    ) -> Result<ListPoliciesResponse> {
        caller.may(Operation::Read).and(caller.may_reach(""))?;
        self.0.policies.list(request, self.limits()).await
    }

    /// Puts a policy in force. When this returns, it judges every later request on every server.
    pub async fn put_policy(&self, caller: &Caller, request: PutPolicyRequest) -> Result<PolicyVersion> {
        caller.may(Operation::Administer).and(caller.may_reach(""))?;
        self.0.policies.put(&caller.actor, request).await
    }

    /// What a policy would have said of recorded calls. It changes nothing.
    pub async fn try_policy(&self, caller: &Caller, request: TryPolicyRequest) -> Result<TryPolicyResponse> {
        caller.may(Operation::Administer)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        self.0.scans.try_policy(TryPolicyRequest { session_prefix, ..request }).await
    }

    /// Every session's events from some place on, without values unless they are asked for.
    pub async fn tail(&self, caller: &Caller, request: TailRequest) -> Result<FrameStream<TailFrame>> {
        self.0.feed.tail(self.check_tail(caller, request)?, self.permit(caller)?).await
    }

    /// As [`Engine::tail`], for a transport that sends protobuf.
    #[doc(hidden)]
    pub async fn tail_for_wire(
        &self,
        caller: &Caller,
        request: TailRequest,
    ) -> Result<FrameStream<WireFrame>> {
        self.0.feed.tail_for_wire(self.check_tail(caller, request)?, self.permit(caller)?).await
    }

    /// Durably stores the place that a cursor names.
    pub async fn commit_checkpoint(&self, caller: &Caller, name: &str, cursor: &str) -> Result<()> {
        self.check(caller, Operation::Checkpoint, "checkpoint", name)?;
        self.0.feed.commit_checkpoint(name, cursor).await
    }

    /// Forgets a named place.
    pub async fn delete_checkpoint(&self, caller: &Caller, name: &str) -> Result<()> {
        self.check(caller, Operation::Checkpoint, "checkpoint", name)?;
        self.0.feed.delete_checkpoint(name).await
    }

    /// A consistent copy of the ledger, in chunks.
    pub fn backup(&self, caller: &Caller) -> Result<FrameStream<Bytes>> {
        caller.may(Operation::Administer)?;
        caller.may_reach("")?;
        Ok(read::backup(self.0.store.clone(), self.permit(caller)?))
    }

    /// The ledger's figures, in the OpenMetrics text format.
    pub async fn metrics(&self, caller: &Caller) -> Result<String> {
        caller.may(Operation::Observe)?;
        caller.may_reach("")?;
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

    /// A place for one stream or wait, until it is dropped.
    fn permit(&self, caller: &Caller) -> Result<Share> {
        let quotas = self.0.writer.quotas();
        let share = quotas.streams.share(quotas.account(&caller.actor));
        share.grow(1).map(|()| share)
    }

    /// Checkpoints are under the caller's prefix too, or it could move the place of a reader that sees more.
    fn check(&self, caller: &Caller, operation: Operation, what: &str, name: &str) -> Result<()> {
        caller.may(operation)?;
        self.limits().check_name(what, name)?;
        caller.may_reach(name)
    }

    fn check_reader(&self, caller: &Caller, session: &str) -> Result<()> {
        self.check(caller, Operation::Read, "session", session)
    }

    fn check_tail(&self, caller: &Caller, request: TailRequest) -> Result<TailRequest> {
        let operation = if request.include_values { Operation::Read } else { Operation::Observe };
        caller.may(operation)?;
        let session_prefix = caller.narrow(&request.session_prefix)?;
        if let (None, Some(name)) = (&request.cursor, &request.checkpoint) {
            self.check(caller, operation, "checkpoint", name)?;
        }
        Ok(TailRequest { session_prefix, ..request })
    }
}
