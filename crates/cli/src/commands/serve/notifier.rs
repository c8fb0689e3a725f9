//! The notifier of `serve --notify`.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use interlog_core::model::{
    AppendRequest, AppendResponse, GetCallerResponse, GetPolicyRequest, GetSessionRequest,
    HoldChannelsRequest, HoldChannelsResponse, ListPendingRequest, ListPendingResponse, Part, PolicyVersion,
    Result, Role, TailRequest, View, WaitPartRequest,
};
use interlog_core::{LOCAL_ACTOR, Principal};
use interlog_engine::Engine;
use interlog_notify::{Config, Feed, Ledger};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub struct Notifier {
    stop: CancellationToken,
    running: JoinHandle<Result<()>>,
}

/// The engine, with the rights of a delegate's token.
struct Within(Engine, Principal);

impl Notifier {
    /// Returns once no later event can be missed.
    pub async fn start(config: Config, engine: Engine, site: String) -> anyhow::Result<Self> {
        let ledger = Arc::new(Within(engine, Principal::new(LOCAL_ACTOR, Role::Delegate)));
        let [ready, stop] = [(); 2].map(|()| CancellationToken::new());
        let signals = (ready.clone(), stop.clone());
        let mut running = tokio::spawn(async move {
            let outcome = interlog_notify::run(config, ledger, &site, signals.0, signals.1).await;
            outcome.inspect_err(|error| tracing::error!(reason = %error.reason, "the notifier has stopped"))
        });
        if let Some(ended) = ready.run_until_cancelled(&mut running).await {
            ended?.context("the notifier cannot start")?;
        }
        Ok(Self { stop, running })
    }

    /// Stores where it is, and lets another take over.
    pub async fn stop(self) {
        self.stop.cancel();
        self.running.await.ok();
    }
}

#[async_trait]
impl Ledger for Within {
    async fn get_caller(&self) -> Result<GetCallerResponse> {
        self.0.access().get_caller(&self.1).await
    }

    async fn hold_channels(&self, request: HoldChannelsRequest) -> Result<HoldChannelsResponse> {
        self.0.channels().hold(&self.1, request).await
    }

    async fn tail(&self, request: TailRequest) -> Result<Feed> {
        self.0.tail(&self.1, request).await
    }

    async fn list_pending(&self, request: ListPendingRequest) -> Result<ListPendingResponse> {
        self.0.list_pending(&self.1, request).await
    }

    async fn get_session(&self, request: GetSessionRequest) -> Result<View> {
        self.0.get_session(&self.1, request).await
    }

    async fn wait_part(&self, request: WaitPartRequest) -> Result<Part> {
        self.0.wait_part(&self.1, request).await
    }

    async fn get_policy(&self) -> Result<PolicyVersion> {
        self.0.get_policy(&self.1, GetPolicyRequest::default()).await
    }

    async fn append(&self, request: AppendRequest) -> Result<AppendResponse> {
        self.0.append(&self.1, request).await
    }
}
