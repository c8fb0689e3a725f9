//! The routes of notifiers.

use interlog_core::model::HoldChannelsRequest;

use super::extract::{Authenticated, JsonBody, Path};
use super::{Done, Reply, reply};

pub(super) async fn hold(auth: Authenticated, JsonBody(body): JsonBody<HoldChannelsRequest>) -> Reply {
    reply(auth.engine.channels().hold(&auth.caller, body).await)
}

pub(super) async fn list(auth: Authenticated) -> Reply {
    reply(auth.engine.channels().list(&auth.caller).await)
}

pub(super) async fn delete(auth: Authenticated, Path(name): Path<String>) -> Reply {
    reply(auth.engine.channels().delete(&auth.caller, &name).await.map(|()| Done {}))
}
