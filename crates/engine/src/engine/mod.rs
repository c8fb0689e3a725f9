//! The public face: it checks the caller, and hands on.

mod checks;
mod feed;
mod policy;
mod searches;
mod session;
mod writes;

use std::sync::Arc;

use interlog_core::model::Result;
use interlog_core::{Limits, Permission, Principal};
use interlog_store::StoreError;
use interlog_store::backend::Backend;
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::access::Access;
use crate::background::Background;
use crate::channels::Channels;
use crate::config::Config;
use crate::errors::{OrError, stopping, takes_no_writes};
use crate::extracts::Extracts;
use crate::metrics::{Levels, Metrics};
use crate::policies::Policies;
use crate::quotas::{Share, TokenLimits};
use crate::read::{Decisions, Feed, Lists, PartList, Pending, Scans, Views, Watches};
use crate::sessions::Sessions;
use crate::streams::Streams;
use crate::write::Writer;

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
}
