//! The list of what people have decided.

use std::collections::HashMap;
use std::sync::Arc;

use interlog_core::Limits;
use interlog_core::analysis::DecisionSearch;
use interlog_core::model::{
    Decision, Event, ListDecisionsRequest, ListDecisionsResponse, Result, Settings, Time,
};
use interlog_store::backend::{AnswerQuery, Answered, Presence};

use super::pages::{Found, read_token, token};
use super::{imports, parts};
use crate::errors::{OrError, erased};
use crate::sessions::{Gathered, Sessions, Sight};

/// Answers that are read at a time, and the most that are looked at for one page.
const STEP: usize = 250;
const EFFORT: usize = 5_000;

pub(crate) struct Decisions {
    pub sessions: Arc<Sessions>,
    pub limits: Limits,
}

/// What one request has read so far.
struct Reading<'a> {
    sessions: &'a Sessions,
    search: &'a DecisionSearch,
    answers: Gathered,
    openings: Gathered,
    settings: HashMap<String, Settings>,
}

impl Decisions {
    pub async fn list(
        &self,
        request: ListDecisionsRequest,
        search: DecisionSearch,
        sight: Option<&Sight>,
    ) -> Result<ListDecisionsResponse> {
        let limit = self.limits.page_size(request.limit)?;
        let end = Answered { time: request.until.unwrap_or(Time::MAX), ..Answered::default() };
        let last = read_token(request.page_token.as_deref())?.map(|(time, seq, session)| Answered {
            time,
            session,
            seq,
        });
        let query = AnswerQuery {
            prefix: request.session_prefix,
            since: request.since.unwrap_or_default(),
            before: last.into_iter().fold(end, Ord::min),
            limit: STEP,
        };
        let Found { mut items, damaged, next } = self.find(query, &search, limit, sight).await?;
        imports::mark(self.sessions.store(), &mut items, |it| (&it.part.session, &mut it.part.imported))
            .await?;
        let (next_page_token, damaged_sessions) = (next.map(token), self.sessions.log().to_report(damaged));
        Ok(ListDecisionsResponse { decisions: items, next_page_token, damaged_sessions, _non_exhaustive: () })
    }

    /// The next page starts after a row that the reader sees, since its token holds that row's name.
    async fn find(
        &self,
        mut query: AnswerQuery,
        search: &DecisionSearch,
        limit: usize,
        sight: Option<&Sight>,
    ) -> Result<Found<Decision>> {
        let (mut page, mut bytes, mut effort) = (Found::new(), 0, 0);
        while effort < EFFORT {
            let rows = self.sessions.store().answers(query.clone()).await.or_error()?;
            let last = rows.get(STEP - 1).cloned();
            let rows = Sight::filter(sight, rows, |row| &row.session).await?;
            effort += rows.len();
            let mut reading = Reading::of(&self.sessions, search, &rows).await?;
            for row in rows {
                if let Some((answer, title)) = page.survive(reading.find(&row).await, &row.session)?.flatten()
                {
                    if page.items.len() == limit {
                        return Ok(page);
                    }
                    let read = self.decision(&answer, title).await;
                    if let Some((decision, size)) = page.survive(read, &row.session)?.flatten() {
                        bytes += size;
                        if bytes > self.limits.page_bytes && !page.items.is_empty() {
                            return Ok(page);
                        }
                        page.items.push(decision);
                    }
                }
                page.next = Some((row.time, row.seq, row.session));
            }
            let Some(last) = last else { return Ok(Found { next: None, ..page }) };
            query.before = last;
        }
        Ok(page)
    }

    /// With its size in a page.
    async fn decision(&self, answer: &Event, title: Option<String>) -> Result<Option<(Decision, usize)>> {
        let (part, bytes) =
            parts::read(&self.sessions, &answer.session, answer.part.unwrap_or_default()).await?;
        let bytes = bytes + title.as_ref().map_or(0, String::len);
        Ok(Decision::of(answer, part, title).map(|decision| (decision, bytes)))
    }
}

impl<'a> Reading<'a> {
    async fn of(sessions: &'a Sessions, search: &'a DecisionSearch, rows: &[Answered]) -> Result<Self> {
        let one = |row: &Answered, seq| (row.session.clone(), seq..=seq);
        let answers = sessions.log().gather(rows.iter().map(|row| one(row, row.seq)).collect()).await?;
        let opening = |row: &Answered| Some(one(row, search.part_of(answers.get(&row.session, row.seq)?)?));
        let openings = sessions.log().gather(rows.iter().filter_map(opening).collect()).await?;
        Ok(Self { sessions, search, answers, openings, settings: HashMap::new() })
    }

    /// The row's answer and its session's title, if the search finds it.
    async fn find(
        &mut self,
        Answered { session, seq, .. }: &Answered,
    ) -> Result<Option<(Event, Option<String>)>> {
        let log = self.sessions.log();
        let answer = log.event(&self.answers, session, *seq).await?;
        let Some(part) = self.search.part_of(&answer) else { return Ok(None) };
        if !self.search.is_about(&log.event(&self.openings, session, part).await?) {
            return Ok(None);
        }
        if !self.settings.contains_key(session) {
            let Presence::Live(summary) = self.sessions.store().session(session).await.or_error()? else {
                return Err(erased());
            };
            self.settings.insert(session.clone(), log.settings(&summary).await?);
        }
        let settings = self.settings.get(session).filter(|settings| self.search.has_labels(&settings.labels));
        Ok(settings.map(|settings| (answer, settings.title.clone())))
    }
}
