//! Who may reach a ledger, and who has changed what.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use interlog_core::access::{TokenChange, TokenRecord};
use interlog_core::model::{AuditAction, AuditRecord, Imported, Result, Time};

use crate::error::{StoreError, StoreResult};

/// The latest import of each of some sessions.
pub type Imports = HashMap<String, Imported>;

/// A change to the tokens, who makes it and when.
pub struct TokenEdit(pub TokenChange, pub String, pub Time);

/// The tokens and the audit log.
#[async_trait]
pub trait Access: Send + Sync {
    /// Every token ever made, revoked ones too. Called for each request, so it must be cheap.
    async fn token_records(&self) -> StoreResult<Arc<[TokenRecord]>>;

    /// Durably makes a change, with its record in the audit log, and returns the tokens as it leaves them. By then
    /// every server obeys it. The inner error is a rule's refusal.
    async fn edit_tokens(&self, _edit: TokenEdit) -> StoreResult<Result<Vec<TokenRecord>>> {
        Err(StoreError::Unsupported("this ledger's store has its own way to change tokens"))
    }

    /// Durably adds to the audit log, which gives each record its number. When this returns,
    /// [`Access::imports`] knows of them on every server.
    async fn add_records(&self, _records: Vec<AuditRecord>) -> StoreResult<()> {
        Ok(())
    }

    /// The newest records before this number, newest first.
    async fn records(&self, _before: u64, _limit: usize) -> StoreResult<Vec<AuditRecord>> {
        Err(StoreError::Unsupported("this ledger's store has no place for an audit log"))
    }

    /// Whether the audit log has any import. Called for each read, so it must be cheap.
    async fn has_imports(&self) -> StoreResult<bool> {
        Ok(false)
    }

    /// What it says of these sessions.
    async fn imports(&self, _sessions: &[&str]) -> StoreResult<Imports> {
        Ok(Imports::new())
    }
}

impl TokenEdit {
    pub(crate) fn apply(self, tokens: &mut Vec<TokenRecord>) -> Result<Option<AuditRecord>> {
        self.0.apply(tokens, &self.1, self.2)
    }
}

/// The session and its import, if the record is of one.
pub(crate) fn import_in(record: &AuditRecord) -> Option<(String, Imported)> {
    let imported = || Imported { by: record.actor.clone(), at: record.time, ..Imported::default() };
    (record.action == AuditAction::SessionImported).then(|| (record.subject.clone(), imported()))
}
