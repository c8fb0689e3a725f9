//! Reads that go through every page.

use async_stream::try_stream;
use interlog_core::model::{
    Error, Event, GetSessionRequest, ListPendingRequest, ListSessionsRequest, Part, ReadEventsRequest,
    Result, SessionInfo, View,
};

use super::{Api, Frames};

impl Api {
    /// A session's whole view, now or as of an event.
    pub async fn view(&self, session: &str, at_seq: Option<u64>) -> Result<View> {
        let mut view = View::default();
        loop {
            let page_token = view.next_page_token.take();
            let request =
                GetSessionRequest { session: session.into(), at_seq, page_token, ..Default::default() };
            view.add_page(self.get_session(request).await?);
            if view.next_page_token.is_none() {
                return Ok(view);
            }
        }
    }

    /// The events after `after_seq`, up to at least the last one stored when the reading began.
    pub fn events(&self, session: &str, mut after_seq: u64) -> Frames<Event> {
        let (client, session) = (self.clone(), session.to_owned());
        Box::pin(try_stream! {
            let mut end = u64::MAX;
            while after_seq < end {
                let request = ReadEventsRequest { session: session.clone(), after_seq, limit: None, ..Default::default() };
                let page = client.read_events(request).await?;
                end = end.min(page.last_seq);
                after_seq = page.events.last().map_or(end, |event| event.seq);
                for event in page.events {
                    yield event;
                }
            }
        })
    }

    /// Every part that waits for a person, oldest first. The request's `limit` is the size of a page.
    ///
    /// If sessions are damaged, all the others' parts come, and then `DATA_LOSS` with their names as its `fields`.
    pub fn pending(&self, mut request: ListPendingRequest) -> Frames<Part> {
        let client = self.clone();
        Box::pin(try_stream! {
            let mut damaged = Vec::new();
            loop {
                let page = client.list_pending(request.clone()).await?;
                for part in page.parts {
                    yield part;
                }
                damaged.extend(page.damaged_sessions);
                let Some(token) = page.next_page_token else { break };
                request.page_token = Some(token);
            }
            Error::unless_whole(damaged)?;
        })
    }

    /// Every session. The request's `limit` is the size of a page. Damage ends it as it does [`Api::pending`].
    pub fn sessions(&self, mut request: ListSessionsRequest) -> Frames<SessionInfo> {
        let client = self.clone();
        Box::pin(try_stream! {
            let mut damaged = Vec::new();
            loop {
                let page = client.list_sessions(request.clone()).await?;
                for session in page.sessions {
                    yield session;
                }
                damaged.extend(page.damaged_sessions);
                let Some(token) = page.next_page_token else { break };
                request.page_token = Some(token);
            }
            Error::unless_whole(damaged)?;
        })
    }
}
