//! Tokens, guests and the audit log, with their requests and replies.
#![expect(missing_docs, reason = "each field is documented once, in proto/interlog/v1/access.proto")]

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Time;
use super::api::{replies, requests};
use super::growing::growing;
use crate::named::named_enum;

named_enum! {
    /// What a credential is for.
    Role {
        Agent = "agent",
        Responder = "responder",
        Delegate = "delegate",
        Reader = "reader",
        Telemetry = "telemetry",
        Admin = "admin",
        Guest = "guest",
        ..
    }
}

named_enum! {
    /// Whether a token works.
    TokenState { Active = "active", Expired = "expired", Revoked = "revoked", .. }
}

named_enum! {
    /// A kind of change.
    AuditAction {
        TokenCreated = "token_created",
        TokenRotated = "token_rotated",
        TokenRevoked = "token_revoked",
        SignedIn = "signed_in",
        PolicyApplied = "policy_applied",
        SessionErased = "session_erased",
        SessionsExpired = "sessions_expired",
        SessionImported = "session_imported",
        BackupTaken = "backup_taken",
        LedgerRestored = "ledger_restored",
        Lost = "lost",
        ..
    }
}

/// A request that names no role must not get one.
macro_rules! unrecognized_by_default {
    ($($name:ident),+) => {$(
        impl Default for $name {
            fn default() -> Self {
                Self::Unrecognized
            }
        }
    )+};
}

unrecognized_by_default!(Role, TokenState, AuditAction);

impl Role {
    /// Those that a token or a sign-in can have. A guest's token is made for one session, in its own way.
    pub const OF_TOKENS: &[Self] =
        &[Self::Agent, Self::Responder, Self::Delegate, Self::Reader, Self::Telemetry, Self::Admin];

    /// The one of those with this name.
    pub fn of_token(name: &str) -> Result<Self, String> {
        let known = Self::OF_TOKENS.iter().copied().find(|role| role.as_str() == name);
        known.ok_or_else(|| format!("{name:?} is not one of {}", Self::names_of_tokens()))
    }

    #[doc(hidden)]
    pub fn names_of_tokens() -> String {
        Vec::from_iter(Self::OF_TOKENS.iter().map(|role| role.as_str())).join(", ")
    }
}

requests! {
    pub struct CreateTokenRequest {
        pub name: String,
        pub role: Role,
        pub session_prefix: Option<String>,
        pub expires_in_ms: Option<u64>,
        #[serde(deserialize_with = "super::data::or_default")]
        pub own_sessions: bool,
    }

    pub struct RotateTokenRequest {
        #[serde(skip)]
        pub name: String,
        pub overlap_ms: Option<u64>,
        pub expires_in_ms: Option<u64>,
    }

    pub struct RevokeTokenRequest {
        #[serde(skip)]
        pub name: String,
        pub withdraw: bool,
    }

    pub struct CreateGuestRequest {
        #[serde(skip)]
        pub session: String,
        pub person: String,
        pub expires_in_ms: Option<u64>,
    }

    pub struct ListAuditRequest {
        pub before: Option<u64>,
        pub limit: Option<u32>,
    }
}

replies! {
    pub struct GetCallerResponse {
        pub actor: String,
        pub role: Role,
        pub person: Option<String>,
        pub groups: Vec<String>,
        pub session_prefix: String,
        pub own_sessions: bool,
        pub session: Option<String>,
        pub expires_at: Option<Time>,
    }

    pub struct TokenInfo {
        pub name: String,
        pub role: Role,
        pub state: TokenState,
        pub session_prefix: String,
        pub own_sessions: bool,
        pub created_at: Time,
        pub expires_at: Option<Time>,
        pub revoked_at: Option<Time>,
    }

    pub struct CreateTokenResponse {
        pub token: String,
        pub info: TokenInfo,
    }

    pub struct RotateTokenResponse {
        pub token: String,
        pub info: TokenInfo,
    }

    pub struct ListTokensResponse {
        pub tokens: Vec<TokenInfo>,
    }

    pub struct CreateGuestResponse {
        pub token: String,
        pub expires_at: Time,
    }

    pub struct AuditRecord {
        #[serde(default)]
        pub number: u64,
        pub time: Time,
        pub actor: String,
        pub action: AuditAction,
        pub subject: String,
        pub detail: String,
    }

    pub struct ListAuditResponse {
        pub records: Vec<AuditRecord>,
        pub next_before: Option<u64>,
    }
}

impl CreateTokenRequest {
    /// For a token that reaches every session, and never expires.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self { name: name.into(), role, ..Self::default() }
    }
}

impl AuditRecord {
    /// One that is yet to get its number.
    pub fn new(
        time: Time,
        actor: &str,
        action: AuditAction,
        subject: &str,
        detail: impl Into<String>,
    ) -> Self {
        let (actor, subject) = (actor.to_owned(), subject.to_owned());
        Self { time, actor, action, subject, detail: detail.into(), ..Self::default() }
    }
}
