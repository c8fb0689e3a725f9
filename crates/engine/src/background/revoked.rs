//! Withdrawing what revoked tokens have left waiting, as the operator has asked in the store's notes.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use interlog_core::Summary;
use interlog_core::model::Result;
use interlog_store::backend::SessionQuery;

use crate::errors::OrError;
use crate::quotas::openers;
use crate::write::Writer;

const PAUSE: Duration = Duration::from_millis(500);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
const SCAN_STEP: usize = 1_000;
const SESSIONS_AT_A_TIME: usize = 64;

pub(super) async fn run(writer: &Writer) {
    loop {
        // A failure is in the log already, and the note stays until it is done.
        tokio::time::sleep(if withdraw(writer).await.is_ok() { PAUSE } else { PAUSE_AFTER_FAILURE }).await;
    }
}

pub(super) async fn withdraw(writer: &Writer) -> Result<()> {
    let store = writer.sessions().store();
    let tokens = store.notes().await.or_error()?.withdrawals;
    if tokens.is_empty() {
        return Ok(());
    }
    for token in &tokens {
        writer.quotas().account(token).drain().await;
    }
    let (mut after, mut parts) = (None, 0);
    loop {
        let query = SessionQuery { after, limit: SCAN_STEP, ..SessionQuery::default() };
        let page = store.sessions(query).await.or_error()?;
        after = page.last().map(|last| (last.created_at, last.session.clone()));
        let sessions: Vec<_> =
            page.into_iter().map(|summary| withdraw_in(writer, summary, &tokens)).collect();
        let counts: Vec<_> =
            stream::iter(sessions).buffer_unordered(SESSIONS_AT_A_TIME).try_collect().await?;
        parts += counts.into_iter().sum::<usize>();
        if after.is_none() {
            break;
        }
    }
    tracing::info!(?tokens, parts, "withdrew what revoked tokens had left waiting");
    store
        .edit_notes(Box::new(move |notes| notes.withdrawals.retain(|name| !tokens.contains(name))))
        .await
        .or_error()
}

async fn withdraw_in(
    writer: &Writer,
    Summary { session, held, .. }: Summary,
    tokens: &[String],
) -> Result<usize> {
    let opened = openers(writer.sessions(), &session, &Vec::from_iter(held.into_keys())).await?;
    let parts =
        Vec::from_iter(opened.into_iter().filter(|(_, actor)| tokens.contains(actor)).map(|(part, _)| part));
    let count = parts.len();
    if count == 0 {
        return Ok(0);
    }
    match writer.withdraw_revoked(&session, parts).await {
        Ok(()) => Ok(count),
        Err(error) if error.reason.is_transient() => Err(error),
        // Nothing can be approved in a session that is erased or damaged.
        Err(_) => Ok(0),
    }
}
