//! The record of who has changed what.

use std::sync::Arc;

use interlog_core::Principal;
use interlog_core::model::{AuditAction, AuditRecord, ListAuditResponse, Result};
use interlog_store::backend::Backend;

use crate::clock::now;
use crate::errors::OrError;

#[derive(Clone)]
pub(crate) struct Audit(pub Arc<dyn Backend>);

impl Audit {
    /// For what must go on without a record: on a full disk, an operator has to sign in, back up and erase.
    pub async fn note(&self, actor: &str, action: AuditAction, subject: &str, detail: &str) {
        if let Err(error) =
            self.0.add_records(vec![AuditRecord::new(now(), actor, action, subject, detail)]).await
        {
            tracing::error!(%error, ?actor, %action, ?subject, "this is missing from the audit log");
        }
    }

    pub(super) async fn signed_in(&self, caller: &Principal, how: &str) {
        self.note(&caller.actor, AuditAction::SignedIn, "", &format!("as {}, {how}", caller.role)).await;
    }

    pub(super) async fn list(&self, before: Option<u64>, limit: usize) -> Result<ListAuditResponse> {
        let mut records = self.0.records(before.unwrap_or(u64::MAX), limit + 1).await.or_error()?;
        let has_more = records.len() > limit;
        records.truncate(limit);
        let next_before = records.last().filter(|_| has_more).map(|last| last.number);
        Ok(ListAuditResponse { records, next_before, ..Default::default() })
    }
}
