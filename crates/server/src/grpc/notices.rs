//! The service of notifiers.

use interlog_proto::v1::notice_service_server::NoticeService;
use interlog_proto::{Convert, v1};
use tonic::Request;

use super::calls::{Reply, open, read, reply};

pub(super) struct Notices;

#[tonic::async_trait]
impl NoticeService for Notices {
    async fn hold_channels(
        &self,
        request: Request<v1::HoldChannelsRequest>,
    ) -> Reply<v1::HoldChannelsResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.channels().hold(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_channels(
        &self,
        request: Request<v1::ListChannelsRequest>,
    ) -> Reply<v1::ListChannelsResponse> {
        let (auth, _) = open(request)?;
        reply(auth.engine.channels().list(&auth.caller).await, Convert::into_proto)
    }

    async fn delete_channel(
        &self,
        request: Request<v1::DeleteChannelRequest>,
    ) -> Reply<v1::DeleteChannelResponse> {
        let (auth, request) = open(request)?;
        reply(auth.engine.channels().delete(&auth.caller, &request.name).await, |()| Default::default())
    }
}
