//! The channels that notifiers hold.

use interlog_core::leases::ChannelChange;
use interlog_core::model::{HoldChannelsRequest, HoldChannelsResponse, ListChannelsResponse, Result};
use interlog_core::{Limits, Permission, Principal};
use interlog_store::backend::Backend;

use crate::clock::now;
use crate::errors::OrError;

/// From [`Engine::channels`](crate::Engine::channels). Each method checks its caller.
pub struct Channels<'a> {
    pub(crate) store: &'a dyn Backend,
    pub(crate) limits: &'a Limits,
}

impl Channels<'_> {
    /// Takes, renews or gives up a lease.
    pub async fn hold(
        &self,
        caller: &Principal,
        request: HoldChannelsRequest,
    ) -> Result<HoldChannelsResponse> {
        self.edit(caller, ChannelChange::Hold(request)).await
    }

    /// Forgets one that nobody holds.
    pub async fn delete(&self, caller: &Principal, name: &str) -> Result<()> {
        self.edit(caller, ChannelChange::Forget(name.to_owned())).await.map(drop)
    }

    /// Those within the caller's prefix, without their states.
    pub async fn list(&self, caller: &Principal) -> Result<ListChannelsResponse> {
        caller.may(Permission::Observe)?;
        let (mut channels, now) = (self.store.channels().await.or_error()?, now());
        channels.retain(|channel| caller.may_reach(&channel.name).is_ok());
        channels.iter_mut().filter(|it| !it.is_held(now)).for_each(|lapsed| lapsed.held_until = None);
        Ok(ListChannelsResponse { channels, ..Default::default() })
    }

    async fn edit(&self, caller: &Principal, change: ChannelChange) -> Result<HoldChannelsResponse> {
        caller.may(Permission::Notify)?;
        change.check(self.limits)?;
        change.names().into_iter().try_for_each(|name| caller.may_reach(name))?;
        self.store.edit_channels(change, now()).await.or_error()?
    }
}
