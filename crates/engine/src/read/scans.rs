//! Statistics and search. They read the log a step at a time and leave the cache of sessions alone.

use std::sync::Arc;

use futures_util::{Stream, TryStreamExt};
use interlog_core::analysis::{Fact, Facts, Period, Search, Tally};
use interlog_core::model::{GetStatsRequest, GetStatsResponse, Reason, Result, SessionInfo, Time};
use interlog_core::{Limits, Summary};
use interlog_store::backend::{Backend, Log, SessionQuery};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::errors::{OrError, stopping};
use crate::sessions::LOAD_STEP;
use crate::tasks::off_thread;

/// Further requests for statistics wait their turn.
const SCANS_AT_A_TIME: usize = 2;

const SESSIONS_AT_A_TIME: usize = 1_000;

/// One page of a search ends with the session that takes it past this many summaries and events.
const SEARCH_EFFORT: u64 = 100_000;

/// Fewer events are folded in less time than it takes to hand them to another thread.
const QUICK_EVENTS: usize = 64;

/// The time of creation and the name of a session, after which a list goes on.
type Place = (Time, String);

pub(crate) struct Scans {
    store: Arc<dyn Backend>,
    limits: Limits,
    /// Bounds the memory and the threads that statistics take.
    room: Semaphore,
    draining: CancellationToken,
}

impl Scans {
    pub fn new(store: Arc<dyn Backend>, limits: Limits, draining: CancellationToken) -> Self {
        Self { store, limits, room: Semaphore::new(SCANS_AT_A_TIME), draining }
    }

    pub async fn stats(&self, request: GetStatsRequest) -> Result<GetStatsResponse> {
        let period = Period::new(request.since, request.until)?;
        let query = SessionQuery { prefix: request.session_prefix, ..SessionQuery::default() };
        let _room = self.room.acquire().await.map_err(|_| stopping())?;
        let (mut tally, mut summaries) = (Tally::default(), std::pin::pin!(self.summaries(query)));
        while let Some(summary) = summaries.try_next().await? {
            if period.meets(summary.created_at, summary.updated_at) {
                let is_full = |tally: &Tally| tally.check_size().is_err();
                tally = self.fold(&summary, period, tally, Tally::add, is_full).await?;
                tally.check_size()?;
                tally.end_session();
            }
        }
        let most_items = self.limits.page_items;
        off_thread(move || tally.finish(most_items)).await
    }

    /// One page of the sessions that a search finds, and where to go on if more may follow.
    pub async fn search(
        &self,
        search: &Search,
        query: SessionQuery,
        limit: usize,
    ) -> Result<(Vec<SessionInfo>, Option<Place>)> {
        let mut summaries = std::pin::pin!(self.summaries(query));
        let (mut found, mut bytes, mut effort, mut place) = (Vec::new(), 0, 0, None);
        while let Some(summary) = summaries.try_next().await? {
            if effort >= SEARCH_EFFORT {
                return Ok((found, place));
            }
            let examined = match self.examine(search, &summary, &mut effort).await {
                Err(error) if error.reason == Reason::SessionErased => None,
                examined => examined?,
            };
            if let Some((info, size)) = examined {
                bytes += size;
                if found.len() == limit || (bytes > self.limits.page_bytes && !found.is_empty()) {
                    return Ok((found, place));
                }
                found.push(info);
            }
            place = Some((summary.created_at, summary.session));
        }
        Ok((found, None))
    }

    /// The session and its size in a page, if the search finds it.
    async fn examine(
        &self,
        search: &Search,
        summary: &Summary,
        effort: &mut u64,
    ) -> Result<Option<(SessionInfo, usize)>> {
        *effort += 1;
        if !search.may_find(summary) {
            return Ok(None);
        }
        let listed = session_info(&*self.store, summary.clone())
            .await?
            .filter(|(info, _)| search.has_labels(&info.labels));
        let wanted = search.wanted();
        if listed.is_none() || wanted.is_found() {
            return Ok(listed);
        }
        *effort += summary.last_seq;
        let wanted = self.fold(
            summary,
            search.period(),
            wanted,
            |wanted, fact| wanted.see(&fact),
            |wanted| wanted.is_found(),
        );
        let is_found = wanted.await?.is_found();
        Ok(listed.filter(|_| is_found))
    }

    fn summaries(&self, query: SessionQuery) -> impl Stream<Item = Result<Summary>> {
        let mut query = SessionQuery { limit: SESSIONS_AT_A_TIME, ..query };
        async_stream::try_stream! {
            loop {
                let page = self.store.sessions(query.clone()).await.or_error()?;
                let last = page.get(SESSIONS_AT_A_TIME - 1);
                query.after = last.map(|last| (last.created_at, last.session.clone()));
                for summary in page {
                    yield summary;
                }
                if query.after.is_none() {
                    break;
                }
            }
        }
    }

    /// Hands a session's facts to `take`, until `has_enough`. If the session is erased meanwhile, it ends early.
    async fn fold<T: Send + 'static>(
        &self,
        summary: &Summary,
        period: Period,
        mut taker: T,
        take: fn(&mut T, Fact),
        has_enough: fn(&T) -> bool,
    ) -> Result<T> {
        let (mut facts, mut seq) = (Facts::new(period), 0);
        while seq < summary.last_seq && !facts.is_complete() {
            if self.draining.is_cancelled() {
                return Err(stopping());
            }
            let read = self.store.read(&summary.session, seq + 1..=summary.last_seq, LOAD_STEP).await;
            let events = match read.or_error() {
                Err(error) if error.reason == Reason::SessionErased => return Ok(taker),
                events => events?,
            };
            seq = events.last().map_or(summary.last_seq, |last| last.seq);
            let is_quick = events.len() <= QUICK_EVENTS;
            let step = move || {
                events
                    .into_iter()
                    .filter_map(|event| facts.absorb(event))
                    .for_each(|fact| take(&mut taker, fact));
                (facts, taker)
            };
            (facts, taker) = if is_quick { step() } else { off_thread(step).await? };
            if has_enough(&taker) {
                return Ok(taker);
            }
        }
        facts.finish().for_each(|fact| take(&mut taker, fact));
        Ok(taker)
    }
}

/// The session as a list shows it, and its size in a page.
pub(super) async fn session_info(log: &dyn Log, summary: Summary) -> Result<Option<(SessionInfo, usize)>> {
    let configured = match summary.settings_seq {
        Some(seq) => log.fetch(&summary.session, vec![seq]).await.or_error()?.pop(),
        None => None,
    };
    let info = summary.into_info(configured.and_then(|event| event.ruling?.settings).unwrap_or_default());
    let texts = info.labels.iter().flat_map(|(name, value)| [name, value]).chain(&info.title);
    let bytes = texts.map(String::len).sum();
    Ok(Some((info, bytes)))
}
