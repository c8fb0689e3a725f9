//! Access tokens as they are kept: a hash, never the secret.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use interlog_core::model::Time;
use interlog_core::{Caller, LEDGER_ACTOR, LOCAL_ACTOR, Limits, Role};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::error::{StoreError, StoreResult};

/// A credential. A revoked one is kept, so that a ledger never falls open again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// The actor of the events that it appends.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// It reaches only sessions whose name starts with this.
    pub session_prefix: String,
    /// See [`Token::hash`].
    pub hash: String,
    /// When it was made.
    pub created_at: Time,
    /// When it stops working.
    pub expires_at: Option<Time>,
    /// When it was revoked.
    pub revoked_at: Option<Time>,
}

impl Token {
    /// Makes a token for a caller, and returns it with its secret.
    pub fn issue(caller: Caller, now: Time, expires_at: Option<Time>) -> (Self, String) {
        let secret = format!("il_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let Caller { actor: name, role, session_prefix } = caller;
        let hash = Self::hash(&secret);
        (Self { name, role, session_prefix, hash, created_at: now, expires_at, revoked_at: None }, secret)
    }

    /// A secret has 244 random bits, so a fast hash is enough, and comparing hashes gives nothing away.
    pub fn hash(secret: &str) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(secret))
    }

    /// Whether it works at this time.
    pub fn is_active(&self, now: Time) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|end| now < end)
    }

    /// Fails unless its name is sound, and none of `others` that is active has it.
    pub(crate) fn check_name(&self, others: &[Self]) -> StoreResult<()> {
        let name = &self.name;
        Limits::DEFAULT
            .check_name("a token's name", name)
            .map_err(|error| StoreError::Refused(error.message))?;
        let fault = if [LEDGER_ACTOR, LOCAL_ACTOR].contains(&name.as_str()) {
            format!("the name {name:?} is the ledger's own; choose another")
        } else if others.iter().any(|other| other.name == *name && other.is_active(self.created_at)) {
            format!("a token named {name:?} is active; revoke it first, or choose another name")
        } else {
            return Ok(());
        };
        Err(StoreError::Refused(fault))
    }

    /// Revokes the active token with this name.
    pub(crate) fn revoke(tokens: &mut [Self], name: &str, now: Time) -> StoreResult<()> {
        let unknown =
            || StoreError::Refused(format!("no active token is named {name:?}; see `interlog token list`"));
        let mut active =
            tokens.iter_mut().filter(|token| token.name == name && token.is_active(now)).peekable();
        active.peek().ok_or_else(unknown)?;
        active.for_each(|token| token.revoked_at = Some(now));
        Ok(())
    }

    /// Who its bearer is.
    pub fn caller(&self) -> Caller {
        Caller { actor: self.name.clone(), role: self.role, session_prefix: self.session_prefix.clone() }
    }
}
