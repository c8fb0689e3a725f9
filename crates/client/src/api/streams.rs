//! Streams that resume where they broke off.

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use interlog_core::model::{
    EndReason, Error, Reason, Result, TailFrame, TailItem, TailRequest, View, WatchFrame, WatchRequest,
};
use interlog_proto::{Convert, v1};
use tonic::{Response, Status, Streaming};

use super::{Api, Frames};
use crate::retry::{Failure, Retry, read};

impl Api {
    /// Follows one session, which need not exist yet, until it is closed or erased.
    ///
    /// Reconnecting leaves no trace in the frames: the snapshot comes once and whole, however many pages
    /// it had, `CaughtUp` comes once, and a server's shutdown is not an `End`. But if the ledger was restored meanwhile,
    /// the watch starts afresh: a snapshot comes, which replaces all that came before, and then `CaughtUp` again.
    pub fn watch(&self, mut request: WatchRequest) -> Frames<WatchFrame> {
        let client = self.clone();
        Box::pin(try_stream! {
            let mut retry = Retry::reading(&client.0);
            let mut caught_up = false;
            'watch: loop {
                let asked: v1::WatchRequest = request.clone().into_proto();
                let mut source = Source::from(client.0.ledger().watch(asked).await);
                let mut epoch = None;
                let failure = loop {
                    let frame = match source.watch_frame(&mut epoch).await {
                        Ok(frame) => frame,
                        Err(failure) => break failure,
                    };
                    retry.succeeded();
                    // Only with a whole frame, or a break in a new snapshot would pair the new epoch with the old seq.
                    request.epoch = epoch.take().or(request.epoch);
                    request.after_seq = frame.resume_point().or(request.after_seq);
                    caught_up &= !matches!(frame, WatchFrame::Snapshot(_));
                    match frame {
                        WatchFrame::CaughtUp { .. } if std::mem::replace(&mut caught_up, true) => {}
                        WatchFrame::End { .. } => {
                            yield frame;
                            break 'watch;
                        }
                        _ => yield frame,
                    }
                };
                retry.failed(failure).await?;
            }
        })
    }

    /// Follows all sessions for ever, resuming from the last cursor. `CaughtUp` comes once.
    pub fn tail(&self, mut request: TailRequest) -> Frames<TailFrame> {
        let client = self.clone();
        Box::pin(try_stream! {
            let mut retry = Retry::reading(&client.0);
            let mut caught_up = false;
            loop {
                let asked: v1::TailRequest = request.clone().into_proto();
                let mut source = Source::from(client.0.ledger().tail(asked).await);
                let failure = loop {
                    let mut frame: TailFrame = match source.message().await {
                        Ok(message) => read(message)?,
                        Err(failure) => break failure,
                    };
                    retry.succeeded();
                    request.cursor = Some(frame.cursor.clone());
                    if let TailItem::Damaged(damage) = &frame.item {
                        // A reader of the released frames gets only a heartbeat.
                        tracing::warn!(entries = damage.entries, sessions = ?damage.sessions, "the feed has a gap: the ledger is damaged");
                    }
                    if matches!(frame.item, TailItem::CaughtUp {}) && std::mem::replace(&mut caught_up, true) {
                        frame.item = TailItem::Heartbeat {};
                    }
                    yield frame;
                };
                retry.failed(failure).await?;
            }
        })
    }

    /// A session's view that can be kept current.
    pub fn live_view(&self, session: &str) -> LiveView {
        let frames =
            self.watch(WatchRequest { session: session.into(), after_seq: None, ..Default::default() });
        LiveView { view: View::default(), frames }
    }

    /// The bytes of a consistent copy of the ledger. Needs the admin role.
    ///
    /// A second connection would give another copy, so this stream does not resume: discard what came
    /// before an error.
    pub async fn backup(&self) -> Result<Frames<Bytes>> {
        let open = || async { self.0.admin().backup(v1::BackupRequest {}).await };
        let chunks = Retry::reading(&self.0).call(open).await?;
        Ok(Box::pin(chunks.map_ok(|piece| piece.chunk).map_err(|status| Failure::from(status).error)))
    }
}

/// A session's view, moved on one event at a time.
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

/// One connection's messages. Failing to open, breaking and ending all show as a failure to read.
struct Source<T> {
    messages: Result<Streaming<T>, Status>,
}

impl<T> From<Result<Response<Streaming<T>>, Status>> for Source<T> {
    fn from(opened: Result<Response<Streaming<T>>, Status>) -> Self {
        Self { messages: opened.map(Response::into_inner) }
    }
}

impl<T> Source<T> {
    async fn message(&mut self) -> Result<T, Failure> {
        let messages = self.messages.as_mut().map_err(|status| status.clone())?;
        messages.message().await?.ok_or_else(Failure::cut_off)
    }
}

impl Source<v1::WatchResponse> {
    /// The next frame of a known kind, with a snapshot's pages joined. A failure drops the pages so far.
    async fn watch_frame(&mut self, epoch: &mut Option<String>) -> Result<WatchFrame, Failure> {
        let mut snapshot = View::default();
        loop {
            let message = self.message().await?;
            *epoch = message.epoch.or(epoch.take());
            let Some(frame) = message.frame else { continue };
            match read(frame)? {
                WatchFrame::Snapshot(page) => {
                    snapshot.add_page(*page);
                    if snapshot.next_page_token.is_none() {
                        return Ok(WatchFrame::Snapshot(snapshot.into()));
                    }
                }
                WatchFrame::End { reason: EndReason::Shutdown } => return Err(Failure::cut_off()),
                frame => return Ok(frame),
            }
        }
    }
}
