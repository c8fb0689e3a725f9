//! The list of the parts that wait for a person.

use std::sync::Arc;

use interlog_core::analysis::PendingSearch;
use interlog_core::model::{ListPendingRequest, ListPendingResponse, Part, PendingOrder, Result, Time};
use interlog_core::{Held, Limits, Summary};
use interlog_store::backend::{Waiting, WaitingQuery};

use super::imports;
use super::pages::{self, Found, foreign_token, read_token, token};
use super::waitlists::Waitlists;
use crate::errors::OrError;
use crate::sessions::{Sessions, Sight, family};

/// Sessions that are searched at a time.
const STEP: usize = 1_000;

pub(crate) struct Pending {
    sessions: Arc<Sessions>,
    waitlists: Waitlists,
    limits: Limits,
}

/// A part's place in the list. By age, no part has a deadline.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    deadline: Time,
    waiting: Waiting,
}

impl Pending {
    pub fn new(sessions: Arc<Sessions>, limits: Limits) -> Self {
        Self { waitlists: Waitlists::new(sessions.clone()), sessions, limits }
    }

    /// `only` is a guest's one session.
    pub async fn list(
        &self,
        request: ListPendingRequest,
        search: Option<PendingSearch>,
        only: Option<&str>,
        sight: Option<&Sight>,
    ) -> Result<ListPendingResponse> {
        let (store, limit) = (self.sessions.store(), self.limits.page_size(request.limit)?);
        let (prefix, order) = (request.session_prefix, request.order.unwrap_or_default());
        let after = Rank::of_token(request.page_token.as_deref(), order)?;
        let among = match (only, &request.root) {
            (Some(session), _) => Some(vec![session.to_owned()]),
            (None, Some(root)) => Some(family::members(store, root).await?),
            (None, None) => None,
        };
        let (mut rows, total) =
            if search.is_none() && sight.is_none() && among.is_none() && order == PendingOrder::Age {
                // The store keeps this order, so the cost is that of one page.
                let total = store.count_waiting(&prefix).await.or_error()?;
                let query =
                    WaitingQuery { prefix, among, after: after.map(|it| it.waiting), limit: limit + 1 };
                let rows = store.waiting(query).await.or_error()?.into_iter();
                (
                    Found {
                        items: rows.map(|waiting| Rank { deadline: Time::MAX, waiting }).collect(),
                        ..Found::new()
                    },
                    total,
                )
            } else {
                let summaries = store.waiting_sessions(&prefix, among.as_deref()).await.or_error()?;
                if among.is_none() {
                    self.waitlists.keep_only(&prefix, &summaries);
                }
                let summaries = Sight::filter(sight, summaries, |summary| &summary.session).await?;
                let mut rows = self.find(&summaries, search.as_ref(), order).await?;
                let total = rows.items.len() as u64;
                rows.items.retain(|rank| Some(rank) > after.as_ref());
                rows.items.sort_unstable();
                rows.items.truncate(limit + 1);
                (rows, total)
            };
        let place = |rank: &Rank| (rank.token(order), rank.waiting.session.clone());
        let Found { mut items, mut damaged, next } =
            pages::fill(rows.items, (limit, &self.limits), place, |rank| self.part(rank.waiting)).await?;
        imports::mark(store, &mut items, |part| (&part.session, &mut part.imported)).await?;
        damaged.append(&mut rows.damaged);
        let damaged_sessions = self.sessions.log().to_report(damaged);
        Ok(ListPendingResponse {
            parts: items,
            next_page_token: next,
            damaged_sessions,
            total,
            _non_exhaustive: (),
        })
    }

    /// Every part that the search finds in these sessions.
    async fn find(
        &self,
        summaries: &[Summary],
        search: Option<&PendingSearch>,
        order: PendingOrder,
    ) -> Result<Found<Rank>> {
        let mut found = Found::new();
        let Some(search) = search else {
            let ranks = summaries
                .iter()
                .flat_map(|summary| summary.waiting().map(|it| Rank::new(summary, it, order)));
            return Ok(Found { items: ranks.collect(), ..found });
        };
        for summaries in summaries.chunks(STEP) {
            for (summary, list) in summaries.iter().zip(self.waitlists.of(summaries).await?) {
                if let Some(list) = found.survive(list, &summary.session)? {
                    let parts = summary.waiting().filter(|(part, _)| search.finds(&list, *part));
                    found.items.extend(parts.map(|it| Rank::new(summary, it, order)));
                }
            }
            tokio::task::yield_now().await;
        }
        Ok(found)
    }

    async fn part(&self, Waiting { session, part, .. }: Waiting) -> Result<Option<(Part, usize)>> {
        let entry = self.sessions.fresh_entry(&session).await?;
        let plan = entry.read(|session| {
            // If it was trimmed, its turn has ended since it was listed.
            let projection = session.knows_part(part).then(|| session.project_part(part)).transpose();
            projection.map(|it| it.map(|projection| (session.weight(projection.needs()), projection)))
        });
        let Some((bytes, projection)) = plan.await?? else { return Ok(None) };
        Ok(Some(entry.build(projection).await?).filter(Part::is_waiting).map(|part| (part, bytes)))
    }
}

impl Rank {
    fn new(summary: &Summary, (part, held): (u64, &Held), order: PendingOrder) -> Self {
        let deadline = held.expires_at.filter(|_| order == PendingOrder::Deadline).unwrap_or(Time::MAX);
        Self { deadline, waiting: Waiting { since: held.since, session: summary.session.clone(), part } }
    }

    /// By deadline it has that and a dot first, so that no token serves the other order.
    fn token(&self, order: PendingOrder) -> String {
        let Waiting { since, session, part } = self.waiting.clone();
        let by_age = token((since, part, session));
        match order {
            PendingOrder::Age => by_age,
            PendingOrder::Deadline => format!("{}.{by_age}", self.deadline.as_millis()),
        }
    }

    fn of_token(token: Option<&str>, order: PendingOrder) -> Result<Option<Self>> {
        let Some(token) = token.filter(|token| !token.is_empty()) else { return Ok(None) };
        let (deadline, by_age) = match order {
            PendingOrder::Age => (Time::MAX, token),
            PendingOrder::Deadline => {
                let (millis, by_age) = token.split_once('.').ok_or_else(foreign_token)?;
                (Time::from_millis(millis.parse().map_err(|_| foreign_token())?), by_age)
            }
        };
        let (since, part, session) = read_token(Some(by_age))?.ok_or_else(foreign_token)?;
        Ok(Some(Self { deadline, waiting: Waiting { since, session, part } }))
    }
}
