//! The list of sessions.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use interlog_core::analysis::Search;
use interlog_core::model::{
    Hit, ListSessionsRequest, ListSessionsResponse, Result, SessionInfo, SessionOrder,
};
use interlog_core::{Limits, Summary};
use interlog_store::backend::{Presence, SessionQuery};

use super::imports;
use super::pages::{self, Found, read_token, token};
use super::scans::Scans;
use crate::errors::OrError;
use crate::sessions::{SessionLog, Sessions, Sight, family};

/// One page of a search ends once it has read the settings of this many sessions.
const SEARCH_EFFORT: usize = 100_000;

/// Fewer sessions than this are looked up by name, and more are picked out of the list of all.
const FEW_SESSIONS: usize = 256;

/// The sessions that have the rows and the text that a search asks for, each with its hit.
type Candidates = HashMap<String, Option<Hit>>;

pub(crate) struct Lists {
    pub sessions: Arc<Sessions>,
    pub scans: Arc<Scans>,
    pub limits: Limits,
}

impl Lists {
    pub async fn sessions(
        &self,
        request: ListSessionsRequest,
        sight: Option<&Sight>,
    ) -> Result<ListSessionsResponse> {
        let (store, limit) = (self.sessions.store(), self.limits.page_size(request.limit)?);
        let search = Search::of(&request)?;
        let query = SessionQuery {
            prefix: request.session_prefix.clone(),
            order: request.order.unwrap_or_default(),
            after: read_token(request.page_token.as_deref())?
                .map(|(created_at, _, session)| (created_at, session)),
            limit: limit + 1,
        };
        let (candidates, unread) = match &search {
            Some(search) => self.candidates(search, &query.prefix, sight).await?,
            None => Default::default(),
        };
        let summaries = match self.named(&request, candidates.as_ref(), &query, sight).await? {
            Some(named) => stream::iter(named).map(Ok).boxed(),
            None if search.is_none() && sight.is_none() => {
                stream::iter(store.sessions(query).await.or_error()?).map(Ok).boxed()
            }
            None => self.scans.summaries(query, sight).boxed(),
        };
        let Found { mut items, mut damaged, next } = match search {
            Some(search) => self.search(&search, candidates, summaries, limit).await?,
            None => {
                let place = |row: &Summary| ((row.created_at, 0, row.session.clone()), row.session.clone());
                let (rows, log) = (summaries.take(limit + 1).try_collect().await?, self.sessions.log());
                pages::fill(rows, (limit, &self.limits), place, |summary| session_info(log, summary)).await?
            }
        };
        damaged.extend(unread);
        imports::mark(store, &mut items, |info| (&info.session, &mut info.imported)).await?;
        let known = self.sessions.log().damaged();
        damaged.extend(items.iter().filter_map(|info| known.get(&info.session).cloned()));
        let (next_page_token, damaged_sessions) = (next.map(token), self.sessions.log().to_report(damaged));
        Ok(ListSessionsResponse { sessions: items, next_page_token, damaged_sessions, ..Default::default() })
    }

    /// `None` if the search asks nothing of rows or text. With them come the sessions that could not be read.
    async fn candidates(
        &self,
        search: &Search,
        prefix: &str,
        sight: Option<&Sight>,
    ) -> Result<(Option<Candidates>, BTreeSet<String>)> {
        let (mut candidates, mut unread) = (None::<Candidates>, BTreeSet::new());
        if let Some(wanted) = search.wanted.clone() {
            let (wanted, damaged) =
                self.scans.analyse(wanted, (prefix.into(), search.labels().clone()), sight).await?;
            (candidates, unread) =
                (Some(wanted.found.into_iter().map(|session| (session, None)).collect()), damaged);
        }
        if let Some(phrase) = search.phrase.clone() {
            let (hits, damaged) =
                self.scans.find(phrase, (prefix.into(), search.period().start()), sight).await?;
            let has_rows =
                |(session, _): &(String, Hit)| candidates.as_ref().is_none_or(|it| it.contains_key(session));
            candidates =
                Some(hits.0.into_iter().filter(has_rows).map(|(name, hit)| (name, Some(hit))).collect());
            unread.extend(damaged);
        }
        // What is left of a damaged session may show a state that it has moved on from.
        candidates.iter_mut().for_each(|all| all.retain(|session, _| !unread.contains(session)));
        Ok((candidates, unread))
    }

    /// One page of the sessions that a search finds.
    async fn search(
        &self,
        search: &Search,
        mut candidates: Option<Candidates>,
        summaries: impl Stream<Item = Result<Summary>>,
        limit: usize,
    ) -> Result<Found<SessionInfo>> {
        let mut summaries = std::pin::pin!(summaries);
        let (mut page, mut bytes, mut effort) = (Found::new(), 0, 0);
        while let Some(summary) = summaries.try_next().await? {
            let place = (summary.created_at, 0, summary.session.clone());
            let candidate = candidates.as_mut().map_or(Some(None), |all| all.remove(&summary.session));
            if let Some(hit) = candidate.filter(|_| search.may_find(&summary)) {
                let listed =
                    page.survive(session_info(self.sessions.log(), summary).await, &place.2)?.flatten();
                if let Some((info, size)) = listed.filter(|(info, _)| search.describes(info)) {
                    bytes += size;
                    if page.items.len() == limit || (bytes > self.limits.page_bytes && !page.items.is_empty())
                    {
                        return Ok(page);
                    }
                    page.items.push(SessionInfo { hit, ..info });
                }
                effort += 1;
            }
            page.next = Some(place);
            if effort >= SEARCH_EFFORT {
                return Ok(page);
            }
        }
        Ok(Found { next: None, ..page })
    }

    /// If the request names a parent or a root, or there are few candidates: those of these sessions that the query
    /// would list, in its order.
    async fn named(
        &self,
        request: &ListSessionsRequest,
        candidates: Option<&Candidates>,
        query: &SessionQuery,
        sight: Option<&Sight>,
    ) -> Result<Option<Vec<Summary>>> {
        let store = self.sessions.store();
        let names = match (&request.root, &request.parent, candidates) {
            (Some(root), ..) => family::members(store, root).await?,
            (None, Some(parent), _) => store.children(parent).await.or_error()?,
            (None, None, Some(few)) if few.len() < FEW_SESSIONS => few.keys().cloned().collect(),
            (None, None, _) => return Ok(None),
        };
        let mut found = Vec::new();
        for name in names.iter().filter(|name| name.starts_with(&query.prefix)) {
            if let Presence::Live(summary) = store.session(name).await.or_error()?
                && (request.parent.is_none() || summary.parent == request.parent)
            {
                found.push(summary);
            }
        }
        let compare = |one: (_, &String), other: (_, &String)| match query.order {
            SessionOrder::Name => one.1.cmp(other.1),
            SessionOrder::Newest => other.cmp(&one),
        };
        if let Some((time, name)) = &query.after {
            found.retain(|it| compare((it.created_at, &it.session), (*time, name)).is_gt());
        }
        found.sort_by(|one, other| {
            compare((one.created_at, &one.session), (other.created_at, &other.session))
        });
        Sight::filter(sight, found, |summary| &summary.session).await.map(Some)
    }
}

/// The session as a list shows it, and its size in a page.
async fn session_info(log: &SessionLog, summary: Summary) -> Result<Option<(SessionInfo, usize)>> {
    let settings = log.settings(&summary).await?;
    let info = summary.into_info(settings);
    let texts = info.labels.iter().flat_map(|(name, value)| [name, value]).chain(&info.title);
    let bytes = texts.map(String::len).sum();
    Ok(Some((info, bytes)))
}
