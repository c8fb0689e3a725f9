//! Whether a caller may do what it asks, and how much it sees.

use futures_util::TryStreamExt;
use interlog_core::access::Horizon;
use interlog_core::model::Result;
use interlog_core::{Permission, Principal};

use super::Engine;
use crate::errors::not_found;
use crate::quotas::Share;
use crate::read::Visit;
use crate::sessions::Sight;
use crate::streams::FrameStream;

impl Engine {
    pub(super) fn permit(&self, caller: &Principal) -> Result<Share> {
        self.0.writer.quotas().stream(caller)
    }

    pub(super) fn sight(&self, caller: &Principal) -> Option<Sight> {
        Sight::of(caller, self.0.writer.sessions())
    }

    /// `None` for anyone but a guest.
    pub(super) async fn visit(&self, caller: &Principal, session: &str) -> Result<Option<Visit<'_>>> {
        let Some(filter) = self.0.access.guest_filter(caller) else { return Ok(None) };
        Box::pin(Visit::begin(&self.0.views, filter, session)).await.map(Some)
    }

    /// Checkpoints are under the caller's prefix too, or it could move the place of a reader that sees more.
    pub(super) fn check(
        &self,
        caller: &Principal,
        permission: Permission,
        what: &str,
        name: &str,
    ) -> Result<()> {
        caller.may(permission)?;
        self.limits().check_name(what, name)?;
        caller.may_reach(name)
    }

    /// False if the caller reaches only its own sessions, and this one is nobody's yet.
    pub(super) async fn check_owner(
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
    pub(super) async fn check_visitor(
        &self,
        caller: &Principal,
        permission: Permission<'_>,
        session: &str,
    ) -> Result<()> {
        self.check_owner(caller, permission, session).await?.then_some(()).ok_or_else(|| not_found(session))
    }
}

pub(super) fn within_horizon<T: 'static>(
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
