//! Reading one session.

use std::sync::Arc;
use std::time::Duration;

use interlog_core::model::{
    Error, GetSessionRequest, LookupRequest, LookupResponse, Part, PartState, ReadEventsRequest,
    ReadEventsResponse, Reason, Result, Tool, View, WaitPartRequest,
};
use interlog_core::{Limits, Lookup, PageRequest, PageSize, Session, Summary};
use interlog_store::backend::{Budget, Presence};

use super::imports;
use crate::errors::{OrError, erased, not_found};
use crate::quotas::Share;
use crate::sessions::{Follower, SessionEntry, Sessions};
use crate::streams::Streams;

pub(crate) struct Views {
    pub sessions: Arc<Sessions>,
    pub streams: Streams,
    pub limits: Limits,
}

impl Views {
    pub async fn page(&self, request: GetSessionRequest) -> Result<View> {
        let entry = self.sessions.fresh_entry(&request.session).await?;
        let page = PageRequest::new(self.seq_asked_for(&request).await?, request.page_token.as_deref())?;
        let size = PageSize { items: self.limits.page_size(request.limit)?, bytes: self.limits.page_bytes };
        entry.untrim().await?;
        let view = entry.project_existing(|session| session.project_page(page, size)).await?;
        Ok(View { imported: imports::of(self.sessions.store(), &request.session).await?, ..view })
    }

    pub async fn events(&self, request: ReadEventsRequest) -> Result<ReadEventsResponse> {
        let budget = Budget { items: self.limits.page_size(request.limit)?, bytes: self.limits.page_bytes };
        let last_seq = self.summary(&request.session).await?.last_seq;
        let mut page = ReadEventsResponse { last_seq, ..ReadEventsResponse::default() };
        if request.after_seq < last_seq {
            let seqs = request.after_seq + 1..=last_seq;
            page.events = self.sessions.log().read(&request.session, seqs, budget).await?;
        }
        Ok(ReadEventsResponse {
            imported: imports::of(self.sessions.store(), &request.session).await?,
            ..page
        })
    }

    pub async fn lookup(&self, request: LookupRequest) -> Result<LookupResponse> {
        let entry = self.sessions.fresh_entry(&request.session).await?;
        let lookup = Lookup::admit(&request, &self.limits)?;
        let mut found = entry.project_existing(|session| session.project_lookup(&lookup)).await?;
        if let Some(part) = &mut found.part {
            part.imported = imports::of(self.sessions.store(), &request.session).await?;
        }
        Ok(found)
    }

    /// `permit` is for a wait that is not over at once.
    pub async fn wait_part(
        &self,
        request: WaitPartRequest,
        permit: impl FnOnce() -> Result<Share>,
    ) -> Result<Part> {
        let mut entry = self.sessions.fresh_entry(&request.session).await?;
        self.limits.check_wait(request.wait_ms)?;
        if request.wait_ms > 0 {
            let (_permit, follower) = (permit()?, Follower::new(entry));
            let settled = self.streams.draining.run_until_cancelled(until_settled(&follower, request.part));
            tokio::time::timeout(Duration::from_millis(request.wait_ms), settled)
                .await
                .ok()
                .flatten()
                .transpose()?;
            entry = follower.clone();
        }
        let plan = |session: &Session| match session.last_seq() {
            0 => Some(Err(not_found(&request.session))),
            _ => session.knows_part(request.part).then(|| session.project_part(request.part)),
        };
        let part = entry.build(entry.read_back(plan).await??).await?;
        Ok(Part { imported: imports::of(self.sessions.store(), &request.session).await?, ..part })
    }

    /// Whether a watch would have nothing to send after this seq but that the session is closed.
    pub async fn is_over(&self, session: &str, seq: u64) -> Result<bool> {
        let presence = self.sessions.store().session(session).await.or_error()?;
        Ok(matches!(presence, Presence::Live(summary) if summary.closed && summary.last_seq == seq))
    }

    pub async fn tools(&self, session: &str) -> Result<Vec<Tool>> {
        self.sessions.fresh_entry(session).await?.read(|session| session.settings().tools()).await
    }

    pub(super) async fn summary(&self, session: &str) -> Result<Summary> {
        match self.sessions.store().session(session).await.or_error()? {
            Presence::Live(summary) => Ok(summary),
            Presence::Absent => Err(not_found(session)),
            Presence::Erased => Err(erased()),
        }
    }

    /// The event that a view is as of. A later page has it in its token.
    async fn seq_asked_for(&self, request: &GetSessionRequest) -> Result<Option<u64>> {
        let invalid = |fault: String| Err(Error::field(Reason::InvalidRequest, "at_time", fault));
        let Some(time) = request.at_time else { return Ok(request.at_seq) };
        if request.at_seq.is_some() {
            return invalid("cannot go with at_seq; give one of them".into());
        }
        if request.page_token.as_ref().is_some_and(|token| !token.is_empty()) {
            return Ok(None);
        }
        let Summary { created_at, last_seq, .. } = self.summary(&request.session).await?;
        if time < created_at {
            return invalid(format!(
                "the session had no event yet at {time}; give a later time, from {created_at} on"
            ));
        }
        // Times never go backwards within a session.
        let (mut low, mut high) = (1, last_seq);
        while low < high {
            let middle = high - (high - low) / 2;
            let found = self.sessions.log().fetch(&request.session, vec![middle]).await?;
            if found.first().is_some_and(|event| event.time <= time) {
                low = middle
            } else {
                high = middle - 1
            }
        }
        Ok(Some(low))
    }
}

async fn until_settled(entry: &Arc<SessionEntry>, part: u64) -> Result<()> {
    let mut progress = entry.subscribe();
    while entry.read(|session| session.state_of(part).is_some_and(PartState::is_waiting)).await? {
        progress.changed().await.ok();
    }
    Ok(())
}
