//! Reading the whole ledger in order.

use bytes::Bytes;
use futures_util::TryStreamExt;
use interlog_core::access::Horizon;
use interlog_core::model::{Result, TailFrame, TailRequest};
use interlog_core::{Permission, Principal};

use super::Engine;
use super::checks::within_horizon;
use crate::read::{self, WireFrame};
use crate::streams::FrameStream;

impl Engine {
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
