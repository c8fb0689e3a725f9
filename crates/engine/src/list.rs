//! Lists across sessions.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use futures_util::{StreamExt, stream};
use interlog_core::analysis::Search;
use interlog_core::{
    Caller, Error, ListPendingRequest, ListPendingResponse, ListSessionsRequest, ListSessionsResponse,
    Operation, Part, Reason, Result, SessionInfo, Summary, Time,
};
use interlog_store::{SessionQuery, Waiting, WaitingQuery};

use crate::Ledger;
use crate::failure::OrError;

/// Sessions read at a time for one list.
const PARALLEL_READS: usize = 8;

impl Ledger {
    /// The parts that wait for a person, oldest first.
    pub async fn list_pending(
        &self,
        caller: &Caller,
        request: ListPendingRequest,
    ) -> Result<ListPendingResponse> {
        caller.may(Operation::Read)?;
        let limit = self.limits().page_size(request.limit)?;
        let among = match &request.root {
            Some(root) => {
                self.check_reader(caller, root)?;
                Some([vec![root.clone()], self.descendants(root).await?].concat())
            }
            None => None,
        };
        let after =
            read_token(request.page_token)?.map(|(since, part, session)| Waiting { since, session, part });
        let query =
            WaitingQuery { prefix: caller.narrow(&request.session_prefix)?, among, after, limit: limit + 1 };
        let waiting = self.0.store.waiting(query).await.or_error()?;
        let token = |last: &Waiting| token(last.since, last.part, &last.session);
        let (parts, next_page_token) =
            self.page(waiting, limit, token, |waiting| self.waiting_part(waiting)).await?;
        Ok(ListPendingResponse { parts, next_page_token })
    }

    /// Sessions, by name or newest first: all of them, or those that a search finds.
    pub async fn list_sessions(
        &self,
        caller: &Caller,
        request: ListSessionsRequest,
    ) -> Result<ListSessionsResponse> {
        caller.may(Operation::Read)?;
        let limit = self.limits().page_size(request.limit)?;
        let search = Search::of(&request)?;
        let query = SessionQuery {
            prefix: caller.narrow(&request.session_prefix)?,
            order: request.order.unwrap_or_default(),
            after: read_token(request.page_token)?.map(|(created_at, _, session)| (created_at, session)),
            limit: limit + 1,
        };
        if let Some(search) = search {
            let (sessions, last) = self.search(&search, query, limit).await?;
            let next_page_token = last.map(|(created_at, session)| token(created_at, 0, &session));
            return Ok(ListSessionsResponse { sessions, next_page_token });
        }
        let summaries = self.0.store.sessions(query).await.or_error()?;
        let token = |last: &Summary| token(last.created_at, 0, &last.session);
        let (sessions, next_page_token) =
            self.page(summaries, limit, token, |summary| self.session_info(summary)).await?;
        Ok(ListSessionsResponse { sessions, next_page_token })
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
                if bytes > self.limits().page_bytes && !items.is_empty() {
                    break;
                }
                items.push(item);
            }
            next = tokens.next();
        }
        Ok((items, next))
    }

    async fn waiting_part(&self, waiting: Waiting) -> Result<Option<(Part, usize)>> {
        let slot = self.0.cache.slot(&waiting.session);
        self.refresh(&slot).await?;
        if !slot.with(&*self.0.store, |session, _| session.knows_part(waiting.part)).await? {
            // Its turn has ended since it was listed.
            return Ok(None);
        }
        let plan = slot.settled(&*self.0.store, |session| {
            session
                .project_part(waiting.part)
                .map(|projection| (session.weight(projection.needs()), projection))
        });
        let (bytes, projection) = plan.await??;
        Ok(Some(self.build(&slot, projection).await?).filter(Part::is_waiting).map(|part| (part, bytes)))
    }

    pub(crate) async fn session_info(&self, summary: Summary) -> Result<Option<(SessionInfo, usize)>> {
        let configured = match summary.settings_seq {
            Some(seq) => self.0.store.fetch(&summary.session, vec![seq]).await.or_error()?.pop(),
            None => None,
        };
        let info = summary.into_info(configured.and_then(|event| event.ruling?.settings).unwrap_or_default());
        let texts = info.labels.iter().flat_map(|(name, value)| [name, value]).chain(&info.title);
        let bytes = texts.map(String::len).sum();
        Ok(Some((info, bytes)))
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
