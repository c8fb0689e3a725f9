//! From a credential to a caller.

use std::sync::Arc;

use interlog_core::Caller;
use interlog_core::model::{Error, Reason, Result};
use interlog_store::Token;
use interlog_store::backend::Operations;

use crate::clock::now;
use crate::errors::OrError;
use crate::tasks::unstalled;

pub(crate) async fn authenticate(store: Arc<dyn Operations>, secret: Option<&str>) -> Result<Caller> {
    // Streams check their tokens as they go.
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
