//! The client as it was first released: [`Api`] with the released shape of each type.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt};
use interlog_core::released::*;

use crate::api::{self, Api};

/// A stream from the ledger. An error is its last item.
pub type Frames<T> = Pin<Box<dyn Stream<Item = Result<T>> + Send>>;

/// A ledger. Clones are cheap and share one connection.
///
/// Its types never change. What the ledger has gained since they were released is on [`Client::api`].
#[derive(Debug, Clone)]
pub struct Client(Api);

impl From<Api> for Client {
    fn from(api: Api) -> Self {
        Self(api)
    }
}

fn frames<T: From<M>, M: 'static>(frames: api::Frames<M>) -> Frames<T> {
    Box::pin(frames.map(|frame| Ok(frame?.into())))
}

macro_rules! calls {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $reply:ty;)+) => {$(
        #[doc = concat!("As [`Api::", stringify!($name), "`].")]
        pub async fn $name(&self, $($parameter: $type),*) -> Result<$reply> {
            Ok(self.0.$name($($parameter.into()),*).await?.into())
        }
    )+};
}

macro_rules! streams {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $item:ty;)+) => {$(
        #[doc = concat!("As [`Api::", stringify!($name), "`].")]
        pub fn $name(&self, $($parameter: $type),*) -> Frames<$item> {
            frames(self.0.$name($($parameter.into()),*))
        }
    )+};
}

macro_rules! links {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $link:ty;)+) => {$(
        #[doc = concat!("As [`Api::", stringify!($name), "`].")]
        pub fn $name(&self, $($parameter: $type),*) -> $link {
            self.0.$name($($parameter),*)
        }
    )+};
}

impl Client {
    /// The same connection, with types that have every field and can grow.
    pub const fn api(&self) -> &Api {
        &self.0
    }

    calls! {
        append(batch: AppendRequest) -> AppendResponse;
        append_event(session: &str, event: NewEvent) -> AppendResult;
        get_session(request: GetSessionRequest) -> View;
        view(session: &str, at_seq: Option<u64>) -> View;
        read_events(request: ReadEventsRequest) -> ReadEventsResponse;
        lookup(request: LookupRequest) -> LookupResponse;
        wait_part(request: WaitPartRequest) -> Part;
        part(session: &str, part: u64) -> Part;
        wait(session: &str, part: u64) -> Part;
        commit_checkpoint(name: &str, cursor: &str) -> ();
        delete_checkpoint(name: &str) -> ();
        list_pending(request: ListPendingRequest) -> ListPendingResponse;
        list_sessions(request: ListSessionsRequest) -> ListSessionsResponse;
        list_tools(session: &str) -> Vec<Tool>;
        check_form(request: CheckFormRequest) -> CheckFormResponse;
        get_stats(request: GetStatsRequest) -> GetStatsResponse;
        check_health() -> ();
        erase_session(session: &str) -> ();
    }

    streams! {
        events(session: &str, after_seq: u64) -> Event;
        pending(request: ListPendingRequest) -> Part;
        sessions(request: ListSessionsRequest) -> SessionInfo;
        watch(request: WatchRequest) -> WatchFrame;
        tail(request: TailRequest) -> TailFrame;
    }

    links! {
        server() -> &str;
        inbox_link() -> String;
        session_link(session: &str) -> String;
        part_link(session: &str, part: u64) -> String;
    }

    /// As [`Api::record`].
    pub async fn record(&self, session: &str, data: impl Into<Data>) -> Result<AppendResult> {
        self.append_event(session, NewEvent::new(data)).await
    }

    /// As [`Api::import`].
    pub async fn import(&self, events: Vec<Event>) -> Result<ImportResponse> {
        Ok(self.0.import(events.into_iter().map(Into::into).collect()).await?.into())
    }

    /// As [`Api::backup`].
    pub async fn backup(&self) -> Result<Frames<Bytes>> {
        Ok(frames(self.0.backup().await?))
    }

    /// As [`Api::appender`].
    pub fn appender(&self) -> Appender {
        Appender(self.0.appender())
    }

    /// As [`Api::live_view`].
    pub fn live_view(&self, session: &str) -> LiveView {
        let frames = self.watch(WatchRequest { session: session.into(), after_seq: None });
        LiveView { view: View::default(), frames }
    }
}

/// As [`api::Appender`].
#[derive(Debug, Clone)]
pub struct Appender(api::Appender);

impl Appender {
    /// Queues a batch, waiting only while the pipeline is full.
    pub async fn send(&self, batch: AppendRequest) -> Ack {
        Ack(self.0.send(batch.into()).await)
    }
}

/// The reply to one batch. Dropping it does not take the batch back.
#[derive(Debug)]
#[must_use = "a refusal shows only here"]
pub struct Ack(api::Ack);

impl Future for Ack {
    type Output = Result<AppendResponse>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.poll_unpin(context).map(|reply| Ok(reply?.into()))
    }
}

/// As [`api::LiveView`]. It keeps a view of its own, since converting one for each event would copy all of it.
pub struct LiveView {
    view: View,
    frames: Frames<WatchFrame>,
}

impl LiveView {
    /// The view so far; empty before the first [`LiveView::changed`].
    pub const fn view(&self) -> &View {
        &self.view
    }

    /// The view at first, then after each event. `None` once the session is closed. Safe to cancel.
    pub async fn changed(&mut self) -> Result<Option<&View>> {
        while let Some(frame) = self.frames.next().await {
            match frame? {
                WatchFrame::Snapshot(view) => self.view = *view,
                WatchFrame::Update(update) => self.view.update(*update),
                WatchFrame::End { reason: EndReason::Erased } => {
                    self.view = View::default();
                    return Err(Error::new(Reason::SessionErased, "the session was erased"));
                }
                _ => continue,
            }
            return Ok(Some(&self.view));
        }
        Ok(None)
    }
}
