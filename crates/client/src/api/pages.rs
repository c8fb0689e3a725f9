//! Reads that go through every page.

use async_stream::try_stream;
use interlog_core::model::{
    Decision, Error, Event, GetSessionRequest, ListDecisionsRequest, ListPartsRequest, ListPendingRequest,
    ListSessionsRequest, Part, ReadEventsRequest, Result, SessionInfo, View,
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

    /// Every waiting part that the request finds, in its order. Its `limit` is the size of a page.
    ///
    /// If sessions are damaged, all the others' parts come, and then `DATA_LOSS` with their names as its `fields`.
    pub fn pending(&self, request: ListPendingRequest) -> Frames<Part> {
        let client = self.clone();
        every_item(request.page_token.clone(), move |page_token| {
            let (client, request) = (client.clone(), ListPendingRequest { page_token, ..request.clone() });
            async move {
                client
                    .list_pending(request)
                    .await
                    .map(|it| (it.parts, it.next_page_token, it.damaged_sessions))
            }
        })
    }

    /// Every decision that the request finds, newest first. Its `limit` and damage are as for [`Api::pending`].
    pub fn decisions(&self, request: ListDecisionsRequest) -> Frames<Decision> {
        let client = self.clone();
        every_item(request.page_token.clone(), move |page_token| {
            let (client, request) = (client.clone(), ListDecisionsRequest { page_token, ..request.clone() });
            async move {
                client
                    .list_decisions(request)
                    .await
                    .map(|it| (it.decisions, it.next_page_token, it.damaged_sessions))
            }
        })
    }

    /// Every call or question that the request finds, newest first. Its `limit` and damage are as for [`Api::pending`].
    pub fn parts(&self, request: ListPartsRequest) -> Frames<Part> {
        let client = self.clone();
        every_item(request.page_token.clone(), move |page_token| {
            let (client, request) = (client.clone(), ListPartsRequest { page_token, ..request.clone() });
            async move {
                client.list_parts(request).await.map(|it| (it.parts, it.next_page_token, it.damaged_sessions))
            }
        })
    }

    /// Every session that the request finds. Its `limit` and damage are as for [`Api::pending`].
    pub fn sessions(&self, request: ListSessionsRequest) -> Frames<SessionInfo> {
        let client = self.clone();
        every_item(request.page_token.clone(), move |page_token| {
            let (client, request) = (client.clone(), ListSessionsRequest { page_token, ..request.clone() });
            async move {
                client
                    .list_sessions(request)
                    .await
                    .map(|it| (it.sessions, it.next_page_token, it.damaged_sessions))
            }
        })
    }
}

/// `page` gives the items at a token, the next token, and the damaged sessions.
fn every_item<T: Send + 'static, F>(
    mut token: Option<String>,
    page: impl Fn(Option<String>) -> F + Send + 'static,
) -> Frames<T>
where
    F: Future<Output = Result<(Vec<T>, Option<String>, Vec<String>)>> + Send,
{
    Box::pin(try_stream! {
        let mut damaged = Vec::new();
        loop {
            let (items, next, lost) = page(token).await?;
            for item in items {
                yield item;
            }
            damaged.extend(lost);
            let Some(next) = next else { break };
            token = Some(next);
        }
        Error::unless_whole(damaged)?;
    })
}
