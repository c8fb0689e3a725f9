//! Lists across sessions.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::{StreamExt, stream};
use interlog_core::analysis::Search;
use interlog_core::model::{
    Error, ListPendingRequest, ListPendingResponse, ListSessionsRequest, ListSessionsResponse, Part, Reason,
    Result, Time,
};
use interlog_core::{Limits, Summary};
use interlog_store::backend::{SessionQuery, Waiting, WaitingQuery};

use super::scans::{Scans, session_info};
use crate::errors::OrError;
use crate::sessions::{Sessions, family};

/// Sessions read at a time for one list.
const PARALLEL_READS: usize = 8;

pub(crate) struct Lists {
    pub sessions: Arc<Sessions>,
    pub scans: Arc<Scans>,
    pub limits: Limits,
}

impl Lists {
    pub async fn pending(&self, request: ListPendingRequest) -> Result<ListPendingResponse> {
        let (store, limit) = (self.sessions.store(), self.limits.page_size(request.limit)?);
        let among = match &request.root {
            Some(root) => Some([vec![root.clone()], family::descendants(store, root).await?].concat()),
            None => None,
        };
        let after =
            read_token(request.page_token)?.map(|(since, part, session)| Waiting { since, session, part });
        let query = WaitingQuery { prefix: request.session_prefix, among, after, limit: limit + 1 };
        let waiting = store.waiting(query).await.or_error()?;
        let token = |last: &Waiting| token(last.since, last.part, &last.session);
        let (parts, next_page_token) =
            self.page(waiting, limit, token, |waiting| self.waiting_part(waiting)).await?;
        Ok(ListPendingResponse { parts, next_page_token, ..Default::default() })
    }

    pub async fn sessions(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let (store, limit) = (self.sessions.store(), self.limits.page_size(request.limit)?);
        let search = Search::of(&request)?;
        let query = SessionQuery {
            prefix: request.session_prefix,
            order: request.order.unwrap_or_default(),
            after: read_token(request.page_token)?.map(|(created_at, _, session)| (created_at, session)),
            limit: limit + 1,
        };
        let (sessions, next_page_token) = match search {
            Some(search) => {
                let (sessions, last) = self.scans.search(&search, query, limit).await?;
                (sessions, last.map(|(created_at, session)| token(created_at, 0, &session)))
            }
            None => {
                let token = |last: &Summary| token(last.created_at, 0, &last.session);
                let summaries = store.sessions(query).await.or_error()?;
                self.page(summaries, limit, token, |summary| session_info(store, summary)).await?
            }
        };
        Ok(ListSessionsResponse { sessions, next_page_token, ..Default::default() })
    }

    /// Fills a page from the store's rows, of which one more than `limit` was asked for.
    /// `item` gives each row's item and size, or nothing if the row has gone out of date.
    async fn page<Row, Item, Read: Future<Output = Result<Option<(Item, usize)>>>>(
        &self,
        rows: Vec<Row>,
        limit: usize,
        token: impl Fn(&Row) -> String,
        item: impl FnMut(Row) -> Read,
    ) -> Result<(Vec<Item>, Option<String>)> {
        let mut tokens: Vec<_> = rows.iter().map(token).collect();
        // No token follows the last row of all.
        tokens.pop();
        let reads: Vec<_> = rows.into_iter().take(limit).map(item).collect();
        let mut reads = stream::iter(reads).buffered(PARALLEL_READS);
        let (mut items, mut bytes, mut tokens, mut next) = (Vec::new(), 0, tokens.into_iter(), None);
        while let Some(read) = reads.next().await {
            let found = read
                .or_else(|error| if error.reason == Reason::SessionErased { Ok(None) } else { Err(error) })?;
            if let Some((item, size)) = found {
                bytes += size;
                if bytes > self.limits.page_bytes && !items.is_empty() {
                    break;
                }
                items.push(item);
            }
            next = tokens.next();
        }
        Ok((items, next))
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

fn token(time: Time, part: u64, session: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(format!("{} {part} {session}", time.as_millis()))
}

fn read_token(token: Option<String>) -> Result<Option<(Time, u64, String)>> {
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
