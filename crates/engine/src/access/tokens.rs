//! Making, listing and ending tokens.

use interlog_core::access::{Identity, TokenChange, TokenRecord};
use interlog_core::model::{
    CreateTokenRequest, CreateTokenResponse, Error, ListTokensResponse, Reason, Result, RevokeTokenRequest,
    RotateTokenRequest, RotateTokenResponse, TokenInfo,
};
use interlog_core::{Permission, Principal};
use interlog_store::backend::TokenEdit;
use interlog_store::secret;

use super::Shared;
use crate::clock::now;
use crate::errors::{OrError, committed};

/// An admin's calls on tokens. Each change holds on every server by the time that it returns.
pub struct Tokens<'a> {
    pub(super) ledger: &'a Shared,
    pub(super) has_sign_in: bool,
}

impl Tokens<'_> {
    /// Makes one.
    pub async fn create(
        &self,
        caller: &Principal,
        request: CreateTokenRequest,
    ) -> Result<CreateTokenResponse> {
        check(caller, request.expires_in_ms)?;
        self.check_name(&request.name).await?;
        let token = secret::random();
        let record = TokenRecord::new(request, secret::hash(&token), now());
        let info = self.edit(&caller.actor, TokenChange::Add(record)).await?;
        Ok(CreateTokenResponse { token, info, ..Default::default() })
    }

    /// Every one ever made, oldest first.
    pub async fn list(&self, caller: &Principal) -> Result<ListTokensResponse> {
        check(caller, None)?;
        Ok(ListTokensResponse {
            tokens: TokenRecord::list(&self.ledger.tokens().await?, now()),
            ..Default::default()
        })
    }

    /// Gives one a new secret.
    pub async fn rotate(
        &self,
        caller: &Principal,
        request: RotateTokenRequest,
    ) -> Result<RotateTokenResponse> {
        check(caller, request.expires_in_ms)?;
        let token = secret::random();
        let info = self.edit(&caller.actor, TokenChange::Rotate(request, secret::hash(&token))).await?;
        Ok(RotateTokenResponse { token, info, ..Default::default() })
    }

    /// Stops one.
    pub async fn revoke(&self, caller: &Principal, request: RevokeTokenRequest) -> Result<()> {
        check(caller, None)?;
        let withdrawal = request.withdraw.then(|| request.name.clone());
        self.edit(&caller.actor, TokenChange::Revoke(request)).await?;
        let Some(name) = withdrawal else { return Ok(()) };
        self.ledger.store.edit_notes(Box::new(|notes| notes.withdrawals.push(name))).await.or_error()
    }

    /// Returns the newest token.
    pub(super) async fn edit(&self, actor: &str, change: TokenChange) -> Result<TokenInfo> {
        let time = now();
        let tokens =
            committed(self.ledger.store.edit_tokens(TokenEdit(change, actor.to_owned(), time)).await)??;
        Ok(tokens.last().map(|token| token.describe(time)).unwrap_or_default())
    }

    async fn check_name(&self, name: &str) -> Result<()> {
        let policy = self.ledger.policies.current().await.ok().flatten();
        let checked = Identity::check_token_name(name, self.has_sign_in, policy.as_deref());
        checked.map_err(|error| Error::field(Reason::InvalidRequest, "name", error.message))
    }
}

/// An admin with a prefix could otherwise make itself a token with none.
fn check(caller: &Principal, expires_in_ms: Option<u64>) -> Result<()> {
    caller.may(Permission::Administer).and(caller.may_reach_all())?;
    match expires_in_ms {
        Some(0) => {
            Err(Error::field(Reason::InvalidRequest, "expires_in_ms", "must be more than zero, or left out"))
        }
        _ => Ok(()),
    }
}
