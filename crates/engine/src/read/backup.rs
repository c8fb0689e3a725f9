//! A copy of the whole ledger.

use std::sync::Arc;

use bytes::Bytes;
use interlog_store::backend::Operations;
use tokio::sync::mpsc;

use crate::errors::OrError;
use crate::quotas::Share;
use crate::streams::FrameStream;
use crate::tasks::joined;

pub(crate) fn backup(store: Arc<dyn Operations>, permit: Share) -> FrameStream<Bytes> {
    let (sender, mut chunks) = mpsc::channel(2);
    let copying = tokio::spawn(async move { store.backup(sender).await.or_error() });
    Box::pin(async_stream::try_stream! {
        let _permit = permit;
        while let Some(chunk) = chunks.recv().await {
            yield chunk;
        }
        joined(copying).await??;
    })
}
