//! The routes of tokens, guests and the audit log.

use axum::extract::Request;
use interlog_core::model::{
    CreateGuestRequest, CreateTokenRequest, ListAuditRequest, Reason, RevokeTokenRequest, RotateTokenRequest,
    read_object,
};

use super::extract::{Authenticated, JsonBody, Path, Query};
use super::{Done, Reply, reply};
use crate::intake;

pub(super) async fn get_caller(auth: Authenticated) -> Reply {
    reply(auth.engine.access().get_caller(&auth.caller).await)
}

pub(super) async fn create_token(auth: Authenticated, JsonBody(body): JsonBody<CreateTokenRequest>) -> Reply {
    reply(auth.engine.access().tokens().create(&auth.caller, body).await)
}

pub(super) async fn list_tokens(auth: Authenticated) -> Reply {
    reply(auth.engine.access().tokens().list(&auth.caller).await)
}

/// It needs no body.
pub(super) async fn rotate_token(auth: Authenticated, Path(name): Path<String>, request: Request) -> Reply {
    let (text, _share) = intake::read(request).await?;
    let body = if text.is_empty() { Default::default() } else { read_object(&text, Reason::InvalidRequest)? };
    reply(auth.engine.access().tokens().rotate(&auth.caller, RotateTokenRequest { name, ..body }).await)
}

pub(super) async fn revoke_token(
    auth: Authenticated,
    Path(name): Path<String>,
    Query(query): Query<RevokeTokenRequest>,
) -> Reply {
    let request = RevokeTokenRequest { name, ..query };
    reply(auth.engine.access().tokens().revoke(&auth.caller, request).await.map(|()| Done {}))
}

pub(super) async fn create_guest(
    auth: Authenticated,
    Path(session): Path<String>,
    JsonBody(body): JsonBody<CreateGuestRequest>,
) -> Reply {
    reply(auth.engine.access().create_guest(&auth.caller, CreateGuestRequest { session, ..body }).await)
}

pub(super) async fn list_audit(auth: Authenticated, Query(query): Query<ListAuditRequest>) -> Reply {
    reply(auth.engine.access().list_audit(&auth.caller, query).await)
}
