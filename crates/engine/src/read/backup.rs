//! A copy of the whole ledger.

use std::sync::Arc;

use bytes::Bytes;
use interlog_core::model::AuditAction;
use interlog_store::backend::Backend;
use tokio::sync::mpsc;

use crate::access::Audit;
use crate::errors::OrError;
use crate::quotas::Share;
use crate::streams::FrameStream;
use crate::tasks::joined;

pub(crate) fn backup(store: Arc<dyn Backend>, actor: String, permit: Share) -> FrameStream<Bytes> {
    let ((sender, mut chunks), mut unrecorded) = (mpsc::channel(2), Some(Audit(store.clone())));
    let copying = tokio::spawn(async move { store.backup(sender).await.or_error() });
    Box::pin(async_stream::try_stream! {
        let _permit = permit;
        while let Some(chunk) = chunks.recv().await {
            // Before any of it leaves, and only if the store has backups.
            if let Some(audit) = unrecorded.take() {
                audit.note(&actor, AuditAction::BackupTaken, "", "").await;
            }
            yield chunk;
        }
        joined(copying).await??;
    })
}
