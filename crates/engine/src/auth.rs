//! From a credential to a caller.

use interlog_core::{Caller, Error, Reason, Result};
use interlog_store::Token;

use crate::Ledger;
use crate::failure::{OrError, unstalled};
use crate::ledger::now;

impl Ledger {
    /// Whether the ledger has never had a token, and so asks for none.
    pub async fn is_open(&self) -> Result<bool> {
        Ok(self.0.store.tokens().await.or_error()?.is_empty())
    }

    /// Who holds this token. On an open ledger everyone is [`Caller::local`].
    pub async fn authenticate(&self, secret: Option<&str>) -> Result<Caller> {
        // Streams check their tokens as they go.
        let store = self.0.store.clone();
        let tokens = unstalled(async move { store.tokens().await.or_error() }).await?;
        if tokens.is_empty() {
            return Ok(Caller::local());
        }
        let refuse = |message| Err(Error::new(Reason::Unauthenticated, message));
        let Some(hash) = secret.map(Token::hash) else {
            return refuse(
                "this ledger needs a token; set INTERLOG_TOKEN, or send `Authorization: Bearer TOKEN`",
            );
        };
        match tokens.iter().find(|token| token.hash == hash) {
            Some(token) if token.is_active(now()) => Ok(token.caller()),
            Some(token) if token.revoked_at.is_some() => refuse("the token was revoked; ask for a new one"),
            Some(_) => refuse("the token has expired; ask for a new one"),
            None => refuse("the token is not one of this ledger's"),
        }
    }
}
