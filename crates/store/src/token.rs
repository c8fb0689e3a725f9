//! Access tokens as they are kept: a hash, never the secret.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use interlog_core::{Caller, Role, Time};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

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

    /// Who its bearer is.
    pub fn caller(&self) -> Caller {
        Caller { actor: self.name.clone(), role: self.role, session_prefix: self.session_prefix.clone() }
    }
}
