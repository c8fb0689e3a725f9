//! Counting each token's waiting parts. The store's list is the truth, so the count holds across restarts and servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use interlog_core::model::{Reason, Result};
use interlog_store::backend::WaitingQuery;
use tokio::sync::Mutex;

use super::{Account, Quotas};
use crate::errors::OrError;
use crate::sessions::Sessions;

/// A count rests for this many times as long as it took.
const REST_FACTOR: u32 = 10;
const SCAN_STEP: usize = 1_000;
/// Events may be large.
const FETCH_STEP: usize = 16;

#[derive(Default)]
pub(crate) struct Census(Mutex<Count>);

#[derive(Default)]
struct Count {
    /// By session and part, so that each opening is read once.
    openers: HashMap<String, Vec<(u64, Arc<Account>)>>,
    rests_until: Option<Instant>,
}

impl Census {
    /// Does nothing on an open ledger, or while another count is under way or at rest.
    pub async fn take(&self, sessions: &Sessions, quotas: &Quotas) -> Result<()> {
        let (Ok(mut count), began) = (self.0.try_lock(), Instant::now()) else { return Ok(()) };
        if count.rests_until.is_some_and(|end| began < end)
            || sessions.store().token_records().await.or_error()?.is_empty()
        {
            return Ok(());
        }
        let of = |account: &Arc<Account>| (account.name.clone(), (account.waiting_parts.load(Relaxed), 0));
        let mut totals: HashMap<_, _> = quotas.accounts.read().values().map(of).collect();
        let mut found = HashMap::default();
        for (session, mut parts) in waiting_parts(sessions).await? {
            let mut known = count.openers.get(&session).cloned().unwrap_or_default();
            parts.sort_unstable();
            known.retain(|(part, _)| parts.binary_search(part).is_ok());
            parts.retain(|part| known.binary_search_by_key(part, |(part, _)| *part).is_err());
            let new = openers(sessions, &session, &parts).await?;
            known.extend(new.into_iter().map(|(part, actor)| (part, quotas.account(&actor))));
            known.sort_unstable_by_key(|(part, _)| *part);
            known.iter().for_each(|(_, account)| totals.entry(account.name.clone()).or_default().1 += 1);
            found.insert(session, known);
        }
        for (name, (before, counted)) in totals {
            // What it has opened meanwhile stays on top.
            let account = quotas.account(&name);
            account.waiting_parts.fetch_add(counted, Relaxed);
            account.waiting_parts.fetch_sub(before, Relaxed);
            account.metrics.waiting_parts.set(counted as i64);
        }
        let rest = (began.elapsed() * REST_FACTOR).min(Duration::from_secs(10));
        *count = Count { openers: found, rests_until: Some(Instant::now() + rest) };
        Ok(())
    }
}

async fn waiting_parts(sessions: &Sessions) -> Result<BTreeMap<String, Vec<u64>>> {
    let (mut found, mut after) = (BTreeMap::<_, Vec<_>>::new(), None);
    loop {
        let query = WaitingQuery { after, limit: SCAN_STEP, ..WaitingQuery::default() };
        let page = sessions.store().waiting(query).await.or_error()?;
        after = page.get(SCAN_STEP - 1).cloned();
        page.into_iter().for_each(|waiting| found.entry(waiting.session).or_default().push(waiting.part));
        if after.is_none() {
            return Ok(found);
        }
        tokio::task::yield_now().await;
    }
}

/// The actor that opened each of these ascending parts, as far as the session can still be read.
pub(crate) async fn openers(sessions: &Sessions, session: &str, parts: &[u64]) -> Result<Vec<(u64, String)>> {
    let mut found = Vec::new();
    for parts in parts.chunks(FETCH_STEP) {
        match sessions.log().fetch(session, parts.to_vec()).await {
            Err(error) if matches!(error.reason, Reason::SessionErased | Reason::DataLoss) => {}
            openings => found.extend(openings?.into_iter().map(|event| (event.seq, event.actor))),
        }
    }
    Ok(found)
}
