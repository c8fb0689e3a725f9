//! Subagents: once a session has ended, no session below it may keep a person waiting.
//!
//! A commit covers one session, so this is done after it, from both sides: a session that closes looks
//! down, and a subagent that asks looks up. Whichever commits last sees the other. Start-up makes good
//! what a crash cut short, and until then an answer or a claim looks up too.

use std::time::Duration;

use interlog_core::model::Result;
use interlog_store::backend::{Presence, WaitingQuery};

use crate::errors::OrError;
use crate::sessions::family;
use crate::write::{OrphanCheck, Writer};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const SCAN_STEP: usize = 1_000;

pub(super) async fn run(writer: &Writer) {
    let follow_ups = &writer.committer().follow_ups;
    follow_ups.check_orphans("", OrphanCheck::Everywhere);
    loop {
        for (check, session) in follow_ups.next_orphan_checks().await {
            let done = match check {
                OrphanCheck::Below => writer.withdraw_below(&session).await,
                OrphanCheck::Above => check_above(writer, &session).await,
                OrphanCheck::Everywhere => check_all_waiting(writer).await,
            };
            if done.is_err_and(|error| error.reason.is_transient()) {
                follow_ups.check_orphans(&session, check);
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

async fn check_above(writer: &Writer, session: &str) -> Result<()> {
    let store = writer.sessions().store();
    if let Presence::Live(summary) = store.session(session).await.or_error()?
        && family::has_ended_ancestor(store, summary.parent).await?
    {
        writer.sweep(session, true).await?;
        writer.withdraw_below(session).await?;
    }
    Ok(())
}

async fn check_all_waiting(writer: &Writer) -> Result<()> {
    let mut after = None;
    loop {
        let query = WaitingQuery { after, limit: SCAN_STEP, ..WaitingQuery::default() };
        let mut page = writer.sessions().store().waiting(query).await.or_error()?;
        for waiting in &page {
            writer.committer().follow_ups.check_orphans(&waiting.session, OrphanCheck::Above);
        }
        after = page.pop();
        if after.is_none() {
            return Ok(());
        }
    }
}
