//! Lists across sessions.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::{StreamExt, TryStreamExt, stream};
use interlog_core::analysis::Search;
use interlog_core::model::{
    Error, ListPendingRequest, ListPendingResponse, ListSessionsRequest, ListSessionsResponse, Part, Reason,
    Result, Time,
};
use interlog_core::{Limits, Summary};
use interlog_store::backend::{SessionQuery, Waiting, WaitingQuery};

use super::imports;
use super::scans::{Found, Place, Scans, session_info};
use crate::errors::OrError;
use crate::sessions::{Sessions, Sight, family};

/// Sessions read at a time for one list.
const PARALLEL_READS: usize = 8;

pub(crate) struct Lists {
    pub sessions: Arc<Sessions>,
    pub scans: Arc<Scans>,
    pub limits: Limits,
}

impl Lists {
    /// `only` is a guest's one session.
    pub async fn pending(
        &self,
        request: ListPendingRequest,
        only: Option<&str>,
        sight: Option<&Sight>,
    ) -> Result<ListPendingResponse> {
        let (store, limit) = (self.sessions.store(), self.limits.page_size(request.limit)?);
        let among = match (only, &request.root) {
            (Some(session), _) => Some(vec![session.to_owned()]),
            (None, Some(root)) => {
                Some([vec![root.clone()], family::descendants(store, root).await?].concat())
            }
            (None, None) => None,
        };
        let after =
            read_token(request.page_token)?.map(|(since, part, session)| Waiting { since, session, part });
        let query = WaitingQuery { prefix: request.session_prefix, among, after, limit: limit + 1 };
        let waiting = self.waiting(query, sight).await?;
        let place = |row: &Waiting| (row.since, row.part, row.session.clone());
        let Found { mut items, damaged, next } =
            self.page(waiting, limit, place, |row| self.waiting_part(row)).await?;
        imports::mark(store, &mut items, |part| (&part.session, &mut part.imported)).await?;
        let (next_page_token, damaged_sessions) = (next.map(token), self.sessions.log().to_report(damaged));
        Ok(ListPendingResponse { parts: items, next_page_token, damaged_sessions, ..Default::default() })
    }

    pub async fn sessions(
        &self,
        request: ListSessionsRequest,
        sight: Option<&Sight>,
    ) -> Result<ListSessionsResponse> {
        let (store, limit) = (self.sessions.store(), self.limits.page_size(request.limit)?);
        let search = Search::of(&request)?;
        let query = SessionQuery {
            prefix: request.session_prefix,
            order: request.order.unwrap_or_default(),
            after: read_token(request.page_token)?.map(|(created_at, _, session)| (created_at, session)),
            limit: limit + 1,
        };
        let Found { mut items, mut damaged, next } = match search {
            Some(search) => self.scans.search(&search, query, limit, sight).await?,
            None => {
                let (place, log) =
                    (|row: &Summary| (row.created_at, 0, row.session.clone()), self.sessions.log());
                let summaries = match sight {
                    None => store.sessions(query).await.or_error()?,
                    Some(_) => self.scans.summaries(query, sight).take(limit + 1).try_collect().await?,
                };
                self.page(summaries, limit, place, |summary| session_info(log, summary)).await?
            }
        };
        imports::mark(store, &mut items, |info| (&info.session, &mut info.imported)).await?;
        let known = self.sessions.log().damaged();
        damaged.extend(items.iter().filter_map(|info| known.get(&info.session).cloned()));
        let (next_page_token, damaged_sessions) = (next.map(token), self.sessions.log().to_report(damaged));
        Ok(ListSessionsResponse { sessions: items, next_page_token, damaged_sessions, ..Default::default() })
    }

    /// As many as the query asks for, of those that the reader sees.
    async fn waiting(&self, mut query: WaitingQuery, sight: Option<&Sight>) -> Result<Vec<Waiting>> {
        let (wanted, mut found) = (query.limit, Vec::new());
        loop {
            let rows = self.sessions.store().waiting(query.clone()).await.or_error()?;
            query.after = rows.get(query.limit - 1).cloned();
            found.extend(Sight::filter(sight, rows, |row| &row.session).await?);
            if found.len() >= wanted || query.after.is_none() {
                found.truncate(wanted);
                return Ok(found);
            }
            query.limit = wanted.max(self.limits.page_items);
        }
    }

    /// Fills a page from the store's rows, of which one more than `limit` was asked for.
    /// `item` gives each row's item and size, or nothing if the row has gone out of date.
    async fn page<Row, Item, Read: Future<Output = Result<Option<(Item, usize)>>>>(
        &self,
        rows: Vec<Row>,
        limit: usize,
        place: impl Fn(&Row) -> Place,
        item: impl FnMut(Row) -> Read,
    ) -> Result<Found<Item>> {
        let mut places = Vec::from_iter(rows.iter().map(place)).into_iter();
        let reads: Vec<_> = rows.into_iter().take(limit).map(item).collect();
        let mut reads = stream::iter(reads).buffered(PARALLEL_READS);
        let (mut page, mut bytes) = (Found { items: Vec::new(), damaged: BTreeSet::new(), next: None }, 0);
        while let Some((read, place)) = reads.next().await.zip(places.next()) {
            match read {
                Ok(Some((item, size))) => {
                    bytes += size;
                    if bytes > self.limits.page_bytes && !page.items.is_empty() {
                        break;
                    }
                    page.items.push(item);
                }
                Err(error) if error.reason == Reason::DataLoss => page.damaged.extend([place.2.clone()]),
                Err(error) if error.reason != Reason::SessionErased => return Err(error),
                _ => {}
            }
            // No token follows the last row of all.
            page.next = (places.len() > 0).then_some(place);
        }
        Ok(page)
    }

    async fn waiting_part(&self, Waiting { session, part, .. }: Waiting) -> Result<Option<(Part, usize)>> {
        let entry = self.sessions.fresh_entry(&session).await?;
        let plan = entry.read(|session| {
            // If it was trimmed, its turn has ended since it was listed.
            let projection = session.knows_part(part).then(|| session.project_part(part)).transpose()?;
            Ok::<_, Error>(projection.map(|projection| (session.weight(projection.needs()), projection)))
        });
        let Some((bytes, projection)) = plan.await?? else { return Ok(None) };
        Ok(Some(entry.build(projection).await?).filter(Part::is_waiting).map(|part| (part, bytes)))
    }
}

fn token((time, part, session): Place) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(format!("{} {part} {session}", time.as_millis()))
}

fn read_token(token: Option<String>) -> Result<Option<Place>> {
    let read = |token: String| {
        let text = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        let mut words = text.splitn(3, ' ');
        Some((
            Time::from_millis(words.next()?.parse().ok()?),
            words.next()?.parse().ok()?,
            words.next()?.to_owned(),
        ))
    };
    let invalid = || Error::field(Reason::InvalidRequest, "page_token", "is not a token of this list");
    token.filter(|token| !token.is_empty()).map(|token| read(token).ok_or_else(invalid)).transpose()
}
