//! The service of tokens, guests and the audit log.

use interlog_proto::v1::access_service_server::AccessService;
use interlog_proto::{Convert, v1};
use tonic::Request;

use super::calls::{Reply, open, read, reply};

pub(super) struct Access;

#[tonic::async_trait]
impl AccessService for Access {
    async fn get_caller(&self, request: Request<v1::GetCallerRequest>) -> Reply<v1::GetCallerResponse> {
        let (auth, _) = open(request)?;
        reply(auth.engine.access().get_caller(&auth.caller).await, Convert::into_proto)
    }

    async fn create_token(&self, request: Request<v1::CreateTokenRequest>) -> Reply<v1::CreateTokenResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.access().tokens().create(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_tokens(&self, request: Request<v1::ListTokensRequest>) -> Reply<v1::ListTokensResponse> {
        let (auth, _) = open(request)?;
        reply(auth.engine.access().tokens().list(&auth.caller).await, Convert::into_proto)
    }

    async fn rotate_token(&self, request: Request<v1::RotateTokenRequest>) -> Reply<v1::RotateTokenResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.access().tokens().rotate(&auth.caller, request).await, Convert::into_proto)
    }

    async fn revoke_token(&self, request: Request<v1::RevokeTokenRequest>) -> Reply<v1::RevokeTokenResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.access().tokens().revoke(&auth.caller, request).await, |()| Default::default())
    }

    async fn create_guest(&self, request: Request<v1::CreateGuestRequest>) -> Reply<v1::CreateGuestResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.access().create_guest(&auth.caller, request).await, Convert::into_proto)
    }

    async fn list_audit(&self, request: Request<v1::ListAuditRequest>) -> Reply<v1::ListAuditResponse> {
        let (auth, request) = read(request)?;
        reply(auth.engine.access().list_audit(&auth.caller, request).await, Convert::into_proto)
    }
}
