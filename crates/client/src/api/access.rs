//! Tokens, guests and the audit log.

use interlog_core::model::{
    CreateGuestRequest, CreateGuestResponse, CreateTokenRequest, CreateTokenResponse, GetCallerResponse,
    ListAuditRequest, ListAuditResponse, Result, RevokeTokenRequest, RotateTokenRequest, RotateTokenResponse,
    TokenInfo,
};
use interlog_proto::{Convert, v1};

use super::Api;
use super::calls::call;
use crate::retry::{Retry, read};

impl Api {
    /// Who this client is to the ledger.
    pub async fn get_caller(&self) -> Result<GetCallerResponse> {
        read(call!(self.access.get_caller(v1::GetCallerRequest {}))?)
    }

    /// Makes a token. Needs the admin role. If a reply is lost, the retry gets `ID_CONFLICT`: rotate the token then.
    pub async fn create_token(&self, request: CreateTokenRequest) -> Result<CreateTokenResponse> {
        let request: v1::CreateTokenRequest = request.into_proto();
        read(call!(writing, self.access.create_token(request))?)
    }

    /// Every token ever made, oldest first. Needs the admin role.
    pub async fn list_tokens(&self) -> Result<Vec<TokenInfo>> {
        read(call!(self.access.list_tokens(v1::ListTokensRequest {}))?.tokens)
    }

    /// Gives a token a new secret. Needs the admin role.
    pub async fn rotate_token(&self, request: RotateTokenRequest) -> Result<RotateTokenResponse> {
        let request: v1::RotateTokenRequest = request.into_proto();
        read(call!(writing, self.access.rotate_token(request))?)
    }

    /// Stops a token and its guests. Needs the admin role.
    pub async fn revoke_token(&self, request: RevokeTokenRequest) -> Result<()> {
        let request: v1::RevokeTokenRequest = request.into_proto();
        call!(writing, self.access.revoke_token(request)).map(drop)
    }

    /// Makes a token for one person in one session. Needs the delegate or the admin role.
    pub async fn create_guest(&self, request: CreateGuestRequest) -> Result<CreateGuestResponse> {
        let request: v1::CreateGuestRequest = request.into_proto();
        read(call!(self.access.create_guest(request))?)
    }

    /// One page of who has changed what, newest first. Needs the admin role.
    pub async fn list_audit(&self, request: ListAuditRequest) -> Result<ListAuditResponse> {
        let request: v1::ListAuditRequest = request.into_proto();
        read(call!(self.access.list_audit(request))?)
    }
}
