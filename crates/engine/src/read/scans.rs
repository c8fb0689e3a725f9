//! Statistics, searches and trials of a policy: all that reads across the whole ledger. None of it disturbs the cache
//! of sessions.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt};
use interlog_core::analysis::{
    Analysis, Hits, LabelFilter, Period, Phrase, Rows, Scan, Scope, Section, Tally, Trend, Trial,
};
use interlog_core::model::{
    Event, GetStatsRequest, GetStatsResponse, Reason, Result, Time, TryPolicyRequest, TryPolicyResponse,
};
use interlog_core::{Limits, Summary};
use interlog_store::backend::{Half, SessionQuery};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::clock::now;
use crate::errors::{OrError, stopping};
use crate::extracts::{Extracts, Plan, Read};
use crate::policies;
use crate::sessions::{LOAD_STEP, Sessions, Sight};
use crate::tasks::off_thread;

/// Further requests wait their turn.
const SCANS_AT_A_TIME: usize = 2;

/// Extracts that are scanned in one go. Handing a scan to a thread takes a good part of the time that one takes.
const EXTRACTS_AT_A_TIME: usize = 4;

const SESSIONS_AT_A_TIME: usize = 1_000;

/// Sessions that a scan could not read in full.
type Damaged = BTreeSet<String>;

pub(crate) struct Scans {
    sessions: Arc<Sessions>,
    extracts: Arc<Extracts>,
    limits: Limits,
    /// Bounds the memory and the threads that scans take.
    room: Semaphore,
    /// A trial replays the log, and must not keep the quick scans waiting.
    trials: Semaphore,
    draining: CancellationToken,
}

/// A scan on its way back through the extracts.
struct Pass<A: Analysis> {
    scan: Scan<A>,
    scope: Arc<Scope>,
    unread: Damaged,
    /// No older extract can change the answer.
    is_done: bool,
}

impl Scans {
    pub fn new(
        sessions: Arc<Sessions>,
        extracts: Arc<Extracts>,
        limits: Limits,
        draining: CancellationToken,
    ) -> Self {
        Self {
            sessions,
            extracts,
            limits,
            room: Semaphore::new(SCANS_AT_A_TIME),
            trials: Semaphore::new(1),
            draining,
        }
    }

    pub async fn stats(&self, request: GetStatsRequest, sight: Option<&Sight>) -> Result<GetStatsResponse> {
        let tally = Tally::new(Period::new(request.since, request.until)?, Trend::of(&request, now())?);
        let scope = self.scope(request.session_prefix, sight).await?;
        let (tally, damaged) = self.analyse(tally, LabelFilter::new(&request.labels), scope).await?;
        let (most_items, damaged_sessions) = (self.limits.page_items, self.sessions.log().to_report(damaged));
        off_thread(move || GetStatsResponse { damaged_sessions, ..tally.finish(most_items) }).await
    }

    /// Gives an analysis the rows of those sessions in a scope that have these labels.
    pub(super) async fn analyse<A: Analysis + Send + 'static>(
        &self,
        analysis: A,
        labels: LabelFilter,
        scope: Scope,
    ) -> Result<(A, Damaged)> {
        let _room = self.room.acquire().await.map_err(|_| stopping())?;
        let (plan, scope) = self.plan(scope).await?;
        let rows = self.extracts.read(plan, (Half::Rows, analysis.horizon()), Section::into_rows);
        let mut batches = pin!(rows.chunks(EXTRACTS_AT_A_TIME));
        let mut pass =
            Pass { scan: Scan::new(analysis, labels), scope, unread: Damaged::new(), is_done: false };
        let mut next = batches.next().await;
        while let Some(batch) = next.filter(|_| !pass.is_done) {
            // The next ones are decoded meanwhile.
            let (read, decoded) = tokio::join!(off_thread(move || pass.read(batch)), batches.next());
            (pass, next) = (read??, decoded);
        }
        Ok((pass.scan.analysis, within(pass.unread, &pass.scope)))
    }

    /// Looks for a phrase in what some sessions have said since some time.
    pub(super) async fn find(&self, phrase: Phrase, since: Time, scope: Scope) -> Result<(Hits, Damaged)> {
        let _room = self.room.acquire().await.map_err(|_| stopping())?;
        let (plan, scope) = self.plan(scope).await?;
        let shared = (Arc::new(phrase), scope.clone());
        let find = move |section| shared.0.find(&section, &shared.1);
        let mut found = pin!(self.extracts.read(plan, (Half::Text, since), find));
        let (mut hits, mut unread) = (Hits::default(), Damaged::new());
        while let Some(Read { outcome, damaged, .. }) = found.try_next().await? {
            hits.add_older(outcome);
            unread.extend(damaged);
        }
        Ok((hits, within(unread, &scope)))
    }

    /// The sessions with this prefix that a reader sees.
    pub(super) async fn scope(&self, prefix: String, sight: Option<&Sight>) -> Result<Scope> {
        let query = SessionQuery { prefix: prefix.clone(), ..SessionQuery::default() };
        let among = match sight {
            Some(_) => {
                Some(self.summaries(query, sight).map_ok(|summary| summary.session).try_collect().await?)
            }
            None => None,
        };
        Ok(Scope { prefix, among, ..Scope::default() })
    }

    async fn plan(&self, scope: Scope) -> Result<(Plan, Arc<Scope>)> {
        let mut plan = self.extracts.plan().await?;
        let erased = std::mem::take(&mut plan.erased);
        Ok((plan, Arc::new(Scope { erased, ..scope })))
    }

    pub async fn try_policy(&self, request: TryPolicyRequest) -> Result<TryPolicyResponse> {
        let period = Period::new(request.since, request.until)?;
        let mut trial = Trial::new(policies::parse(request.text).await?, period);
        let query = SessionQuery { prefix: request.session_prefix, ..SessionQuery::default() };
        let _turn = self.trials.acquire().await.map_err(|_| stopping())?;
        let (mut summaries, mut damaged) = (pin!(self.summaries(query, None)), Vec::new());
        while let Some(summary) = summaries.try_next().await? {
            if period.meets(summary.created_at, summary.updated_at) {
                let mut steps = pin!(self.steps(&summary));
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
}

impl<A: Analysis> Pass<A> {
    fn read(mut self, extracts: Vec<Result<Read<Rows>>>) -> Result<Self> {
        for extract in extracts {
            let Read { outcome: rows, damaged, latest_left } = extract?;
            self.unread.extend(damaged);
            self.scan.read(rows, &self.scope)?;
            if latest_left < self.scan.analysis.horizon() {
                return Ok(Self { is_done: true, ..self });
            }
        }
        Ok(self)
    }
}

/// Whether any loss is of an unknown session is for the store to say.
fn within(mut damaged: Damaged, scope: &Scope) -> Damaged {
    damaged.retain(|session| !session.is_empty() && scope.has(session));
    damaged
}
