//! A [`TokenRecord`] as it was first released.

use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{self, RevokeTokenRequest, Time};
use interlog_core::{Caller, Role};
use serde::{Deserialize, Serialize};

use crate::error::{StoreError, StoreResult};
use crate::secret;

/// No session's name starts with this.
const NO_SESSION: &str = "\0";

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
        let secret = secret::random();
        let Caller { actor: name, role, session_prefix } = caller;
        let hash = Self::hash(&secret);
        (Self { name, role, session_prefix, hash, created_at: now, expires_at, revoked_at: None }, secret)
    }

    /// A secret has 244 random bits, so a fast hash is enough, and comparing hashes gives nothing away.
    pub fn hash(secret: &str) -> String {
        secret::hash(secret)
    }

    /// Whether it works at this time.
    pub fn is_active(&self, now: Time) -> bool {
        TokenRecord::from(self.clone()).is_active(now)
    }

    /// Who its bearer is.
    pub fn caller(&self) -> Caller {
        Caller { actor: self.name.clone(), role: self.role, session_prefix: self.session_prefix.clone() }
    }
}

impl From<Token> for TokenRecord {
    fn from(Token { name, role, session_prefix, hash, created_at, expires_at, revoked_at }: Token) -> Self {
        Self {
            name,
            role: role.into(),
            session_prefix,
            hash,
            created_at,
            expires_at,
            revoked_at,
            ..Self::default()
        }
    }
}

/// A token with a later role or limit reaches no session here, rather than more than it should.
impl From<TokenRecord> for Token {
    fn from(record: TokenRecord) -> Self {
        let caller = Caller::try_from(record.principal());
        let (role, session_prefix) = caller
            .map_or_else(|_| (Role::Telemetry, NO_SESSION.to_owned()), |it| (it.role, it.session_prefix));
        let TokenRecord { name, hash, created_at, expires_at, revoked_at, .. } = record;
        Self { name, role, session_prefix, hash, created_at, expires_at, revoked_at }
    }
}

pub(crate) fn revocation(name: &str) -> TokenChange {
    TokenChange::Revoke(RevokeTokenRequest { name: name.to_owned(), ..Default::default() })
}

/// A released call has one kind of error, for a store's failure and a rule's refusal alike.
pub(crate) fn flattened<T>(outcome: StoreResult<model::Result<T>>) -> StoreResult<()> {
    outcome?.map(drop).map_err(|error| StoreError::Refused(error.message))
}
