//! The list of sessions.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use interlog_core::analysis::Search;
use interlog_core::model::{ListSessionsRequest, ListSessionsResponse, Result, SessionOrder};
use interlog_core::{Limits, Summary};
use interlog_store::backend::{Presence, SessionQuery};

use super::imports;
use super::pages::{self, Found, read_token, token};
use super::scans::{Scans, session_info};
use crate::errors::OrError;
use crate::sessions::{Sessions, Sight, family};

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
        let summaries = match self.relatives(&request, &query, sight).await? {
            Some(relatives) => stream::iter(relatives).map(Ok).boxed(),
            None if search.is_none() && sight.is_none() => {
                stream::iter(store.sessions(query).await.or_error()?).map(Ok).boxed()
            }
            None => self.scans.summaries(query, sight).boxed(),
        };
        let Found { mut items, mut damaged, next } = match search {
            Some(search) => self.scans.search(&search, summaries, limit).await?,
            None => {
                let place = |row: &Summary| ((row.created_at, 0, row.session.clone()), row.session.clone());
                let (rows, log) = (summaries.take(limit + 1).try_collect().await?, self.sessions.log());
                pages::fill(rows, (limit, &self.limits), place, |summary| session_info(log, summary)).await?
            }
        };
        imports::mark(store, &mut items, |info| (&info.session, &mut info.imported)).await?;
        let known = self.sessions.log().damaged();
        damaged.extend(items.iter().filter_map(|info| known.get(&info.session).cloned()));
        let (next_page_token, damaged_sessions) = (next.map(token), self.sessions.log().to_report(damaged));
        Ok(ListSessionsResponse { sessions: items, next_page_token, damaged_sessions, ..Default::default() })
    }

    /// If the request names a parent or a root: those of its sessions that the query would list, in its order.
    async fn relatives(
        &self,
        request: &ListSessionsRequest,
        query: &SessionQuery,
        sight: Option<&Sight>,
    ) -> Result<Option<Vec<Summary>>> {
        let store = self.sessions.store();
        let names = match (&request.root, &request.parent) {
            (Some(root), _) => family::members(store, root).await?,
            (None, Some(parent)) => store.children(parent).await.or_error()?,
            (None, None) => return Ok(None),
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
