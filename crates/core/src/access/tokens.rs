//! Tokens as they are kept, and every way in which they change.

use std::ops::Not;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Credential, LEDGER_ACTOR, Owners, Principal, Reach, check_name};
use crate::Limits;
use crate::limits::within;
use crate::model::{
    AuditAction, AuditRecord, CreateTokenRequest, Error, Reason, Result, RevokeTokenRequest, Role,
    RotateTokenRequest, Time, TokenInfo, TokenState,
};

const USUAL_OVERLAP_MS: u64 = 60 * 60 * 1_000;

/// One secret of a token, by its hash. A revoked one is kept, so that a ledger never falls open again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are those of `TokenInfo`")]
pub struct TokenRecord {
    pub name: String,
    pub role: Role,
    pub session_prefix: String,
    pub hash: String,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub own_sessions: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _non_exhaustive: (),
}

/// A change to a ledger's tokens. A store makes it while nobody else makes one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum TokenChange {
    /// Adds a token.
    Add(TokenRecord),
    /// Gives a token the secret with this hash.
    Rotate(RotateTokenRequest, String),
    /// Stops every secret of a token.
    Revoke(RevokeTokenRequest),
    /// Ends the ledger's being open, though it has no token yet.
    Close,
}

impl TokenRecord {
    /// The token that a request asks for, if its secret has this hash.
    pub fn new(request: CreateTokenRequest, hash: String, now: Time) -> Self {
        let CreateTokenRequest { name, role, session_prefix, expires_in_ms, own_sessions, _non_exhaustive } =
            request;
        let (session_prefix, expires_at) =
            (session_prefix.unwrap_or_default(), expires_in_ms.map(|life| now.plus_millis(life)));
        Self {
            name,
            role,
            session_prefix,
            hash,
            created_at: now,
            expires_at,
            own_sessions,
            ..Self::default()
        }
    }

    /// Whether it works at this time.
    pub fn is_active(&self, now: Time) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|end| now < end)
    }

    /// Tells it from the others, and gives nothing of its hash away.
    pub fn number(&self) -> u64 {
        Sha256::digest(&self.hash).first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    /// Who its bearer is.
    pub fn principal(&self) -> Principal {
        let reach = if self.own_sessions { Reach::Own } else { Reach::Prefix };
        Principal {
            actor: self.name.clone(),
            role: self.role,
            reach: reach(self.session_prefix.clone()),
            credential: Credential::Token(self.number()),
            expires_at: self.expires_at,
        }
    }

    /// As a list shows them.
    pub fn list(tokens: &[Self], now: Time) -> Vec<TokenInfo> {
        tokens.iter().filter(|token| token.name != LEDGER_ACTOR).map(|token| token.describe(now)).collect()
    }

    /// The names among them that own their sessions.
    pub fn owners(tokens: &[Self]) -> Owners {
        Owners::new(
            tokens.iter().filter(|token| token.own_sessions).map(|token| token.name.clone()).collect(),
        )
    }

    /// As it is shown.
    pub fn describe(&self, now: Time) -> TokenInfo {
        let Self { name, role, session_prefix, created_at, expires_at, revoked_at, own_sessions, .. } =
            self.clone();
        let state = match revoked_at {
            Some(_) => TokenState::Revoked,
            None if self.is_active(now) => TokenState::Active,
            None => TokenState::Expired,
        };
        TokenInfo {
            name,
            role,
            state,
            session_prefix,
            own_sessions,
            created_at,
            expires_at,
            revoked_at,
            _non_exhaustive: (),
        }
    }

    fn check(&self, others: &[Self]) -> Result<()> {
        let (name, invalid) =
            (&self.name, |field, fault| Err(Error::field(Reason::InvalidRequest, field, fault)));
        check_name("name", name)?;
        within("session_prefix", self.session_prefix.len(), Limits::ID_BYTES, "bytes")?;
        if !Role::OF_TOKENS.contains(&self.role) {
            return invalid("role", format!("must be one of {}", Role::names_of_tokens()));
        }
        if self.own_sessions && self.role != Role::Agent {
            return invalid("own_sessions", "is only for the agent role".to_owned());
        }
        if others.iter().any(|other| other.name == *name && other.is_active(self.created_at)) {
            let message =
                format!("a token named {name:?} is active; revoke it first, or choose another name");
            return Err(Error::new(Reason::IdConflict, message));
        }
        Ok(())
    }

    fn in_words(&self) -> String {
        let reach = match (self.session_prefix.as_str(), self.own_sessions) {
            ("", false) => String::new(),
            ("", true) => ", its own sessions".to_owned(),
            (prefix, false) => format!(", sessions under {prefix:?}"),
            (prefix, true) => format!(", its own sessions under {prefix:?}"),
        };
        let until = self.expires_at.map(|end| format!(", until {end}")).unwrap_or_default();
        format!("{}{reach}{until}", self.role)
    }
}

impl TokenChange {
    /// Makes the change, and returns its record unless nobody needs to be told of it.
    pub fn apply(self, tokens: &mut Vec<TokenRecord>, actor: &str, now: Time) -> Result<Option<AuditRecord>> {
        let record =
            |action, name: &str, detail: String| Some(AuditRecord::new(now, actor, action, name, detail));
        match self {
            Self::Add(token) => {
                token.check(tokens)?;
                let token = tokens.push_mut(token);
                Ok(record(AuditAction::TokenCreated, &token.name, token.in_words()))
            }
            Self::Rotate(RotateTokenRequest { name, overlap_ms, expires_in_ms, _non_exhaustive }, hash) => {
                let old = active(tokens, &name, now).next_back().ok_or_else(|| unknown(&name))?.clone();
                let life = expires_in_ms.or(old.expires_at.map(|end| end.millis_since(old.created_at)));
                let overlap_ends = now.plus_millis(overlap_ms.unwrap_or(USUAL_OVERLAP_MS));
                for token in active(tokens, &name, now) {
                    token.expires_at =
                        Some(token.expires_at.map_or(overlap_ends, |end| end.min(overlap_ends)));
                }
                let expires_at = life.map(|life| now.plus_millis(life));
                tokens.push(TokenRecord { hash, created_at: now, expires_at, ..old });
                Ok(record(AuditAction::TokenRotated, &name, format!("the old secret ends by {overlap_ends}")))
            }
            Self::Revoke(RevokeTokenRequest { name, withdraw, _non_exhaustive }) => {
                let revoked = active(tokens, &name, now).map(|token| token.revoked_at = Some(now)).count();
                // What a token has left behind can be withdrawn after it has stopped working, too.
                if revoked == 0 && !(withdraw && tokens.iter().any(|token| token.name == name)) {
                    return Err(unknown(&name));
                }
                let detail = if withdraw { "its waiting parts are withdrawn" } else { "" };
                Ok(record(AuditAction::TokenRevoked, &name, detail.to_owned()))
            }
            Self::Close => {
                let (name, revoked_at) = (LEDGER_ACTOR.to_owned(), Some(now));
                let mark = TokenRecord {
                    name,
                    role: Role::Telemetry,
                    created_at: now,
                    revoked_at,
                    ..Default::default()
                };
                tokens.extend(tokens.is_empty().then_some(mark));
                Ok(None)
            }
        }
    }
}

fn active<'a>(
    tokens: &'a mut [TokenRecord],
    name: &'a str,
    now: Time,
) -> impl DoubleEndedIterator<Item = &'a mut TokenRecord> {
    tokens.iter_mut().filter(move |token| token.name == name && token.is_active(now))
}

fn unknown(name: &str) -> Error {
    Error::new(Reason::NotFound, format!("no active token is named {name:?}; see `interlog token list`"))
}
