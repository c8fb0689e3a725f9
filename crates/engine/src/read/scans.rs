//! Statistics, search and trials of a policy. They read the log a step at a time and leave the cache of sessions alone.

use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt};
use interlog_core::analysis::{Fact, Facts, LabelFilter, Period, Search, Tally, Trend, Trial};
use interlog_core::model::{
    Event, GetStatsRequest, GetStatsResponse, Reason, Result, SessionInfo, Settings, TryPolicyRequest,
    TryPolicyResponse,
};
use interlog_core::{Limits, Summary};
use interlog_store::backend::SessionQuery;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::pages::Found;
use crate::clock::now;
use crate::errors::{OrError, stopping};
use crate::policies;
use crate::sessions::{LOAD_STEP, SessionLog, Sessions, Sight};
use crate::tasks::off_thread;

/// Further requests for statistics wait their turn.
const SCANS_AT_A_TIME: usize = 2;

const SESSIONS_AT_A_TIME: usize = 1_000;

/// One page of a search ends with the session that takes it past this many summaries and events.
const SEARCH_EFFORT: u64 = 100_000;

/// Fewer events are folded in less time than it takes to hand them to another thread.
const QUICK_EVENTS: usize = 64;

pub(crate) struct Scans {
    sessions: Arc<Sessions>,
    limits: Limits,
    /// Bounds the memory and the threads that statistics take.
    room: Semaphore,
    draining: CancellationToken,
}

impl Scans {
    pub fn new(sessions: Arc<Sessions>, limits: Limits, draining: CancellationToken) -> Self {
        Self { sessions, limits, room: Semaphore::new(SCANS_AT_A_TIME), draining }
    }

    pub async fn stats(&self, request: GetStatsRequest, sight: Option<&Sight>) -> Result<GetStatsResponse> {
        let period = Period::new(request.since, request.until)?;
        let (labels, mut tally) =
            (LabelFilter::new(&request.labels), Tally::with_trend(Trend::of(&request, now())?));
        let query = SessionQuery { prefix: request.session_prefix, ..SessionQuery::default() };
        let _room = self.room.acquire().await.map_err(|_| stopping())?;
        let (mut summaries, mut found) = (std::pin::pin!(self.summaries(query, sight)), Found::<()>::new());
        while let Some(summary) = summaries.try_next().await? {
            if period.meets(summary.created_at, summary.updated_at)
                && found.survive(self.has_labels(&summary, &labels).await, &summary.session)? == Some(true)
            {
                let is_full = |tally: &Tally| tally.check_size().is_err();
                let outcome;
                (tally, outcome) = self.fold(&summary, period, tally, Tally::add, is_full).await?;
                found.survive(outcome, &summary.session)?;
                tally.check_size()?;
                tally.end_session();
            }
        }
        let (most_items, damaged_sessions) =
            (self.limits.page_items, self.sessions.log().to_report(found.damaged));
        off_thread(move || GetStatsResponse { damaged_sessions, ..tally.finish(most_items) }).await
    }

    async fn has_labels(&self, summary: &Summary, labels: &LabelFilter) -> Result<bool> {
        Ok(labels.is_empty() || labels.passes(&settings_of(self.sessions.log(), summary).await?.labels))
    }

    pub async fn try_policy(&self, request: TryPolicyRequest) -> Result<TryPolicyResponse> {
        let period = Period::new(request.since, request.until)?;
        let mut trial = Trial::new(policies::parse(request.text).await?, period);
        let query = SessionQuery { prefix: request.session_prefix, ..SessionQuery::default() };
        let _room = self.room.acquire().await.map_err(|_| stopping())?;
        let (mut summaries, mut damaged) = (std::pin::pin!(self.summaries(query, None)), Vec::new());
        while let Some(summary) = summaries.try_next().await? {
            if period.meets(summary.created_at, summary.updated_at) {
                let mut steps = std::pin::pin!(self.steps(&summary));
                while let Some(step) = steps.next().await {
                    match step {
                        Ok(events) => trial = off_thread(move || trial.with(&events)).await?,
                        Err(error) if error.reason == Reason::DataLoss => {
                            damaged.push(summary.session.clone())
                        }
                        Err(error) if error.reason != Reason::SessionErased => return Err(error),
                        Err(_) => {}
                    }
                }
            }
        }
        Ok(TryPolicyResponse { damaged_sessions: self.sessions.log().to_report(damaged), ..trial.finish() })
    }

    /// One page of the sessions that a search finds.
    pub(super) async fn search(
        &self,
        search: &Search,
        summaries: impl Stream<Item = Result<Summary>>,
        limit: usize,
    ) -> Result<Found<SessionInfo>> {
        let mut summaries = std::pin::pin!(summaries);
        let (mut page, mut bytes, mut effort) = (Found::new(), 0, 0);
        while let Some(summary) = summaries.try_next().await? {
            if effort >= SEARCH_EFFORT {
                return Ok(page);
            }
            let examined = self.examine(search, &summary, &mut effort).await;
            if let Some((info, size)) = page.survive(examined, &summary.session)?.flatten() {
                bytes += size;
                if page.items.len() == limit || (bytes > self.limits.page_bytes && !page.items.is_empty()) {
                    return Ok(page);
                }
                page.items.push(info);
            }
            page.next = Some((summary.created_at, 0, summary.session));
        }
        Ok(Found { next: None, ..page })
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
        let listed = session_info(self.sessions.log(), summary.clone())
            .await?
            .filter(|(info, _)| search.describes(info));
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
        let (wanted, outcome) = wanted.await?;
        outcome.map(|()| listed.filter(|_| wanted.is_found()))
    }

    pub(super) fn summaries(
        &self,
        query: SessionQuery,
        sight: Option<&Sight>,
    ) -> impl Stream<Item = Result<Summary>> {
        let mut query = SessionQuery { limit: SESSIONS_AT_A_TIME, ..query };
        async_stream::try_stream! {
            loop {
                let page = self.sessions.store().sessions(query.clone()).await.or_error()?;
                let last = page.get(SESSIONS_AT_A_TIME - 1);
                query.after = last.map(|last| (last.created_at, last.session.clone()));
                for summary in Sight::filter(sight, page, |summary| &summary.session).await? {
                    yield summary;
                }
                if query.after.is_none() {
                    break;
                }
            }
        }
    }

    /// A session's events, some at a time. It ends with its first error.
    fn steps(&self, summary: &Summary) -> impl Stream<Item = Result<Vec<Event>>> {
        async_stream::try_stream! {
            let mut seq = 0;
            while seq < summary.last_seq {
                (!self.draining.is_cancelled()).then_some(()).ok_or_else(stopping)?;
                let events = self.sessions.log().read(&summary.session, seq + 1..=summary.last_seq, LOAD_STEP).await?;
                seq = events.last().map_or(summary.last_seq, |last| last.seq);
                yield events;
            }
        }
    }

    /// Hands a session's facts to `take`, until `has_enough`. If the session is erased meanwhile, it ends early.
    /// So it does at damage, which is the inner error.
    async fn fold<T: Send + 'static>(
        &self,
        summary: &Summary,
        period: Period,
        mut taker: T,
        take: fn(&mut T, Fact),
        has_enough: fn(&T) -> bool,
    ) -> Result<(T, Result<()>)> {
        let (mut facts, mut steps) = (Facts::new(period), std::pin::pin!(self.steps(summary)));
        while !facts.is_complete()
            && let Some(step) = steps.next().await
        {
            let events = match step {
                Err(error) if error.reason == Reason::SessionErased => return Ok((taker, Ok(()))),
                Err(error) if error.reason == Reason::DataLoss => return Ok((taker, Err(error))),
                events => events?,
            };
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
                return Ok((taker, Ok(())));
            }
        }
        facts.finish().for_each(|fact| take(&mut taker, fact));
        Ok((taker, Ok(())))
    }
}

/// The session as a list shows it, and its size in a page.
pub(super) async fn session_info(log: &SessionLog, summary: Summary) -> Result<Option<(SessionInfo, usize)>> {
    let settings = settings_of(log, &summary).await?;
    let info = summary.into_info(settings);
    let texts = info.labels.iter().flat_map(|(name, value)| [name, value]).chain(&info.title);
    let bytes = texts.map(String::len).sum();
    Ok(Some((info, bytes)))
}

pub(super) async fn settings_of(log: &SessionLog, summary: &Summary) -> Result<Settings> {
    let Some(seq) = summary.settings_seq else { return Ok(Settings::default()) };
    let configured = log.fetch(&summary.session, vec![seq]).await?.pop();
    Ok(configured.and_then(|event| event.ruling?.settings).unwrap_or_default())
}
