//! The list of calls and questions across sessions.

use std::sync::Arc;

use interlog_core::Limits;
use interlog_core::analysis::{LabelFilter, PartPlace, PartSearch};
use interlog_core::model::{ListPartsRequest, ListPartsResponse, Part, Result};
use interlog_core::policy::Policy;

use super::imports;
use super::pages::{self, Found, read_token, token};
use super::scans::Scans;
use crate::sessions::{Sessions, Sight};

pub(crate) struct PartList {
    pub sessions: Arc<Sessions>,
    pub scans: Arc<Scans>,
    pub limits: Limits,
}

impl PartList {
    pub async fn list(
        &self,
        request: ListPartsRequest,
        policy: Option<Arc<Policy>>,
        sight: Option<&Sight>,
    ) -> Result<ListPartsResponse> {
        let (limit, after) =
            (self.limits.page_size(request.limit)?, read_token(request.page_token.as_deref())?);
        let search = PartSearch::of(&request, policy, after, limit + 1)?;
        let scope = self.scans.scope(request.session_prefix, sight).await?;
        let (search, unread) = self.scans.analyse(search, LabelFilter::new(&request.labels), scope).await?;
        let place = |place: &PartPlace| (place.clone(), place.2.clone());
        let item = async |(_, part, session): PartPlace| read(&self.sessions, &session, part).await.map(Some);
        let Found { mut items, damaged, next } =
            pages::fill(search.finish(), (limit, &self.limits), place, item).await?;
        imports::mark(self.sessions.store(), &mut items, |part| (&part.session, &mut part.imported)).await?;
        let (next_page_token, damaged_sessions) =
            (next.map(token), self.sessions.log().to_report(&damaged | &unread));
        Ok(ListPartsResponse { parts: items, next_page_token, damaged_sessions, _non_exhaustive: () })
    }
}

/// A part as it stands, and its size in a page.
pub(super) async fn read(sessions: &Arc<Sessions>, session: &str, part: u64) -> Result<(Part, usize)> {
    let entry = sessions.fresh_entry(session).await?;
    let plan = entry.read_back(|session| {
        let projection = session.knows_part(part).then(|| session.project_part(part))?;
        Some(projection.map(|projection| (session.weight(projection.needs()), projection)))
    });
    let (bytes, projection) = plan.await??;
    Ok((entry.build(projection).await?, bytes))
}
