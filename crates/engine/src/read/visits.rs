//! A guest's reads of their one session. Whatever is read passes through their filter.

use futures_util::TryStreamExt;
use interlog_core::PageSize;
use interlog_core::access::GuestFilter;
use interlog_core::model::{
    Error, GetSessionRequest, ListPendingResponse, Part, ReadEventsRequest, ReadEventsResponse, Reason,
    Result, View, WaitPartRequest, WatchFrame,
};

use super::Views;
use crate::quotas::Share;
use crate::streams::FrameStream;

pub(crate) struct Visit<'a> {
    views: &'a Views,
    filter: GuestFilter,
}

impl<'a> Visit<'a> {
    pub async fn begin(views: &'a Views, mut filter: GuestFilter, session: &str) -> Result<Self> {
        let entry = views.sessions.fresh_entry(session).await?;
        filter.learn(&entry.read(|session| session.settings().clone()).await?);
        Ok(Self { views, filter })
    }

    pub async fn page(&self, request: GetSessionRequest) -> Result<View> {
        Ok(self.filter.view(self.views.page(request).await?))
    }

    /// Whether an event is shown depends on its part, so they are read as a watch would.
    pub async fn events(mut self, request: ReadEventsRequest) -> Result<ReadEventsResponse> {
        let (ReadEventsRequest { session, after_seq, limit, .. }, limits) = (request, &self.views.limits);
        let size = PageSize { items: limits.page_size(limit)?, bytes: limits.page_bytes };
        let last_seq = self.views.summary(&session).await?.last_seq;
        let (entry, after_seq) = (self.views.sessions.fresh_entry(&session).await?, after_seq.min(last_seq));
        let plan = entry
            .read_back(|it| it.can_follow(after_seq).then(|| it.project_updates(after_seq, last_seq, size)));
        let updates = entry.build(plan.await?).await?;
        let events = updates.into_iter().map(|update| self.filter.update(update).event).collect();
        Ok(ReadEventsResponse { events, last_seq, ..ReadEventsResponse::default() })
    }

    /// A part that is hidden is as one that is not there, and is not waited for.
    pub async fn wait_part(
        &self,
        request: WaitPartRequest,
        permit: impl Fn() -> Result<Share>,
    ) -> Result<Part> {
        let missing =
            Error::field(Reason::PartNotFound, "part", format!("there is no part {}", request.part));
        let now = self.views.wait_part(WaitPartRequest { wait_ms: 0, ..request.clone() }, &permit).await?;
        self.filter.part(now).ok_or_else(|| missing.clone())?;
        self.filter.part(self.views.wait_part(request, permit).await?).ok_or(missing)
    }

    pub fn watch(self, frames: FrameStream<WatchFrame>) -> FrameStream<WatchFrame> {
        let mut filter = self.filter;
        Box::pin(frames.map_ok(move |frame| filter.frame(frame)))
    }

    pub const fn filter(&self) -> &GuestFilter {
        &self.filter
    }

    pub fn pending(&self, page: ListPendingResponse) -> ListPendingResponse {
        ListPendingResponse {
            parts: page.parts.into_iter().filter_map(|part| self.filter.part(part)).collect(),
            ..page
        }
    }
}
