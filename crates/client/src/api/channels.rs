//! The channels that notifiers hold.

use interlog_core::model::{HoldChannelsRequest, HoldChannelsResponse, NoticeChannel, Result};
use interlog_proto::{Convert, v1};

use super::Api;
use super::calls::call;
use crate::retry::{Retry, read};

impl Api {
    /// For a notifier: takes, renews or gives up a lease. Needs the delegate or the admin role.
    pub async fn hold_channels(&self, request: HoldChannelsRequest) -> Result<HoldChannelsResponse> {
        let request: v1::HoldChannelsRequest = request.into_proto();
        read(call!(self.notices.hold_channels(request))?)
    }

    /// Each channel of notices, with its backlog and its failures.
    pub async fn list_channels(&self) -> Result<Vec<NoticeChannel>> {
        read(call!(self.notices.list_channels(v1::ListChannelsRequest {}))?.channels)
    }

    /// Forgets a channel that nobody holds. Needs the delegate or the admin role.
    pub async fn delete_channel(&self, name: &str) -> Result<()> {
        call!(self.notices.delete_channel(v1::DeleteChannelRequest { name: name.into() })).map(drop)
    }
}
