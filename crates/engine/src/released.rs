//! The ledger as it was first released: an [`Engine`] with the released shape of each type.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use interlog_core::model;
use interlog_core::released::*;
use interlog_store::Store;
use tokio::runtime::Handle;

use crate::config::Config;
use crate::engine::Engine;
use crate::read::WireFrame;
use crate::streams::FrameStream;

/// A stream of frames. An error is its last item.
pub type Frames<T> = BoxStream<'static, Result<T>>;

/// A running ledger. Clones share it.
///
/// Its types never change. What the ledger has gained since they were released is on [`Ledger::engine`].
#[derive(Clone)]
pub struct Ledger(Engine);

/// A frame of the feed. An event that the reader gets whole is passed on as it is stored.
#[derive(Debug)]
pub enum FeedFrame {
    /// An event.
    Encoded {
        /// Resumes after this frame.
        cursor: String,
        /// An `interlog.v1.Event` message.
        event: Bytes,
    },
    /// Any frame.
    Decoded(TailFrame),
}

impl From<TailFrame> for FeedFrame {
    fn from(frame: TailFrame) -> Self {
        Self::Decoded(frame)
    }
}

impl From<WireFrame> for FeedFrame {
    fn from(frame: WireFrame) -> Self {
        match frame {
            WireFrame::Protobuf { cursor, event } => Self::Encoded { cursor, event },
            WireFrame::Decoded(frame) => Self::Decoded(frame.into()),
        }
    }
}

fn frames<T: From<M>, M: 'static>(frames: model::Result<FrameStream<M>>) -> Result<Frames<T>> {
    Ok(Box::pin(frames?.map(|frame| Ok(frame?.into()))))
}

macro_rules! calls {
    ($($name:ident($(@$caller:ident)? $(, $parameter:ident: $type:ty)*) -> $reply:ty;)+) => {$(
        #[doc = concat!("As [`Engine::", stringify!($name), "`].")]
        pub async fn $name(&self $(, $caller: &Caller)? $(, $parameter: $type)*) -> Result<$reply> {
            Ok(self.0.$name($(&$caller.into(),)? $($parameter.into()),*).await?.into())
        }
    )+};
}

impl Ledger {
    /// The timers and the commits run on the current runtime. Call [`Ledger::close`] to stop them.
    pub async fn start(store: Arc<dyn Store>, config: Config) -> Self {
        Self(Engine::start(interlog_store::backend_of(store), config).await)
    }

    /// The same ledger, with types that have every field and can grow.
    pub const fn engine(&self) -> &Engine {
        &self.0
    }

    calls! {
        check_health() -> ();
        close() -> ();
        is_open() -> bool;
        append(@caller, request: AppendRequest) -> AppendResponse;
        erase_session(@caller, session: &str) -> ();
        get_session(@caller, request: GetSessionRequest) -> View;
        read_events(@caller, request: ReadEventsRequest) -> ReadEventsResponse;
        lookup(@caller, request: LookupRequest) -> LookupResponse;
        wait_part(@caller, request: WaitPartRequest) -> Part;
        list_tools(@caller, session: &str) -> Vec<Tool>;
        check_form(@caller, request: CheckFormRequest) -> CheckFormResponse;
        list_pending(@caller, request: ListPendingRequest) -> ListPendingResponse;
        list_sessions(@caller, request: ListSessionsRequest) -> ListSessionsResponse;
        get_stats(@caller, request: GetStatsRequest) -> GetStatsResponse;
        commit_checkpoint(@caller, name: &str, cursor: &str) -> ();
        delete_checkpoint(@caller, name: &str) -> ();
        metrics(@caller) -> String;
    }

    /// As [`Engine::authenticate`]. It refuses a credential whose role or reach a [`Caller`] cannot hold.
    pub async fn authenticate(&self, secret: Option<&str>) -> Result<Caller> {
        Ok(self.0.authenticate(secret).await?.try_into()?)
    }

    /// As [`Engine::limits`].
    pub fn limits(&self) -> &Limits {
        self.0.limits()
    }

    /// As [`Engine::config`].
    pub fn config(&self) -> &Config {
        self.0.config()
    }

    /// As [`Engine::add_runtimes`].
    pub fn add_runtimes(&self, runtimes: &[Handle]) {
        self.0.add_runtimes(runtimes);
    }

    /// As [`Engine::drain`].
    pub fn drain(&self) {
        self.0.drain();
    }

    /// As [`Engine::append_stream`].
    pub fn append_stream(
        &self,
        caller: Caller,
        requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
    ) -> Result<Frames<AppendResponse>> {
        frames(self.0.append_stream((&caller).into(), requests.map(|request| Ok(request?.into()))))
    }

    /// As [`Engine::import`].
    pub async fn import(
        &self,
        caller: &Caller,
        events: impl Stream<Item = Result<Vec<Event>>>,
    ) -> Result<ImportResponse> {
        let events = events.map(|events| Ok(events?.into_iter().map(Into::into).collect()));
        Ok(self.0.import(&caller.into(), events).await?.into())
    }

    /// As [`Engine::watch`].
    pub async fn watch(&self, caller: &Caller, request: WatchRequest) -> Result<Frames<WatchFrame>> {
        frames(self.0.watch(&caller.into(), request.into()).await)
    }

    /// As [`Engine::tail`].
    pub async fn tail(&self, caller: &Caller, request: TailRequest) -> Result<Frames<TailFrame>> {
        frames(self.0.tail(&caller.into(), request.into()).await)
    }

    /// As [`Ledger::tail`], for a transport that sends protobuf.
    pub async fn tail_encoded(&self, caller: &Caller, request: TailRequest) -> Result<Frames<FeedFrame>> {
        frames(self.0.tail_for_wire(&caller.into(), request.into()).await)
    }

    /// As [`Engine::backup`].
    pub fn backup(&self, caller: &Caller) -> Result<Frames<Bytes>> {
        frames(self.0.backup(&caller.into()))
    }
}
