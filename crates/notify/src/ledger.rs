//! The calls that a notifier makes, whether it runs beside the ledger or within it.

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use interlog_client::{Api, Builder};
use interlog_core::model::{
    AppendRequest, AppendResponse, GetCallerResponse, GetSessionRequest, HoldChannelsRequest,
    HoldChannelsResponse, ListPendingRequest, ListPendingResponse, Part, PolicyVersion, Result, TailFrame,
    TailRequest, View, WaitPartRequest,
};

/// The frames of a tail. An error is the last.
pub type Feed = BoxStream<'static, Result<TailFrame>>;

/// Some calls of the public API, as a delegate makes them.
#[async_trait]
#[expect(missing_docs, reason = "each is the RPC of its name")]
pub trait Ledger: Send + Sync {
    async fn get_caller(&self) -> Result<GetCallerResponse>;
    async fn hold_channels(&self, request: HoldChannelsRequest) -> Result<HoldChannelsResponse>;
    async fn tail(&self, request: TailRequest) -> Result<Feed>;
    async fn list_pending(&self, request: ListPendingRequest) -> Result<ListPendingResponse>;
    async fn get_session(&self, request: GetSessionRequest) -> Result<View>;
    async fn wait_part(&self, request: WaitPartRequest) -> Result<Part>;
    async fn get_policy(&self) -> Result<PolicyVersion>;
    async fn append(&self, request: AppendRequest) -> Result<AppendResponse>;
}

/// A ledger on the network.
pub struct Remote {
    settings: Builder,
    api: Api,
}

impl Remote {
    /// Give it a short retry time: the notifier retries by itself, and has a lease to keep.
    pub fn new(settings: Builder) -> Result<Self> {
        Ok(Self { api: settings.clone().build()?.api().clone(), settings })
    }

    /// The server's URL.
    pub fn server(&self) -> &str {
        self.api.server()
    }
}

#[async_trait]
impl Ledger for Remote {
    async fn get_caller(&self) -> Result<GetCallerResponse> {
        self.api.get_caller().await
    }

    async fn hold_channels(&self, request: HoldChannelsRequest) -> Result<HoldChannelsResponse> {
        self.api.hold_channels(request).await
    }

    /// On a connection of its own, since a tail that is not read would use up the window of a shared one.
    async fn tail(&self, request: TailRequest) -> Result<Feed> {
        Ok(self.settings.clone().build()?.api().tail(request))
    }

    async fn list_pending(&self, request: ListPendingRequest) -> Result<ListPendingResponse> {
        self.api.list_pending(request).await
    }

    async fn get_session(&self, request: GetSessionRequest) -> Result<View> {
        self.api.get_session(request).await
    }

    async fn wait_part(&self, request: WaitPartRequest) -> Result<Part> {
        self.api.wait_part(request).await
    }

    async fn get_policy(&self) -> Result<PolicyVersion> {
        self.api.get_policy(None).await
    }

    async fn append(&self, request: AppendRequest) -> Result<AppendResponse> {
        self.api.append(request).await
    }
}
