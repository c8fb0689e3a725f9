//! The feed of all sessions, and readers' named places in it.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use interlog_core::model::{Error, Origin, Reason, Result, TailFrame, TailItem, TailRequest};
use interlog_store::backend::{Budget, Entry, FeedEntry, FeedPage, Position};
use tokio::task::JoinHandle;

use super::imports;
use crate::errors::{OrError, stopping};
use crate::metrics::{Metrics, Subscriber};
use crate::quotas::Share;
use crate::sessions::{Sessions, Sight};
use crate::streams::{FrameStream, Streams};
use crate::tasks::{joined, unstalled};

/// A stalled reader can hold on to two of these.
const STEP: Budget = Budget { items: 512, bytes: 256 << 10 };

/// Makes the frame for an entry, given a way to make its cursor, if the reader gets one.
type Show<F> = fn(&dyn Fn() -> String, FeedEntry, &TailRequest) -> Result<Option<F>>;

/// A frame of the feed, for a transport that sends protobuf.
#[derive(Debug)]
#[expect(missing_docs, reason = "only the server uses it")]
pub enum WireFrame {
    /// An event that the reader gets whole, as an `interlog.v1.Event` that was never decoded.
    Protobuf {
        cursor: String,
        event: Bytes,
    },
    Decoded(TailFrame),
}

impl From<TailFrame> for WireFrame {
    fn from(frame: TailFrame) -> Self {
        Self::Decoded(frame)
    }
}

pub(crate) struct Feed {
    pub sessions: Arc<Sessions>,
    pub streams: Streams,
    pub metrics: Arc<Metrics>,
}

impl Feed {
    pub async fn tail(
        &self,
        request: TailRequest,
        permit: Share,
        sight: Option<Sight>,
    ) -> Result<FrameStream<TailFrame>> {
        self.follow(request, permit, sight, select).await
    }

    pub async fn tail_for_wire(
        &self,
        request: TailRequest,
        permit: Share,
        sight: Option<Sight>,
    ) -> Result<FrameStream<WireFrame>> {
        self.follow(request, permit, sight, |cursor, entry, request| {
            let takes_all =
                request.include_values && request.types.is_empty() && request.session_prefix.is_empty();
            Ok(match if takes_all { entry.into_protobuf() } else { Err(entry) } {
                Ok(event) => Some(WireFrame::Protobuf { cursor: cursor(), event }),
                Err(entry) => select(cursor, entry, request)?.map(WireFrame::Decoded),
            })
        })
        .await
    }

    pub async fn commit_checkpoint(&self, name: &str, cursor: &str) -> Result<()> {
        let store = self.sessions.store();
        let position = store.identity().position(cursor, &store.head().await.or_error()?)?;
        store.set_checkpoint(name, Some(position)).await.or_error()
    }

    pub async fn delete_checkpoint(&self, name: &str) -> Result<()> {
        if self.checkpoint(name).await?.is_none() {
            return Err(Error::new(Reason::NotFound, format!("there is no checkpoint {name:?}")));
        }
        self.sessions.store().set_checkpoint(name, None).await.or_error()
    }

    async fn follow<F: From<TailFrame> + Send + 'static>(
        &self,
        request: TailRequest,
        permit: Share,
        sight: Option<Sight>,
        show: Show<F>,
    ) -> Result<FrameStream<F>> {
        let held = (permit, self.metrics.subscriber(Subscriber::Tail));
        let mut position = self.starting_point(&request).await?;
        let (sessions, streams) = (self.sessions.clone(), self.streams.clone());
        Ok(Box::pin(async_stream::try_stream! {
            let _held = held;
            let identity = sessions.store().identity();
            let frame = |position: &Position, item| F::from(TailFrame::new(identity.cursor(position), item));
            let mut feed = sessions.subscribe();
            let (mut caught_up, mut last_sent) = (false, Instant::now());
            yield frame(&position, TailItem::Heartbeat {});
            let mut ahead: Option<JoinHandle<Result<(FeedPage, bool)>>> = None;
            while !streams.draining.is_cancelled() {
                let (mut page, has_imports) = match ahead.take() {
                    Some(reading) => joined(reading).await??,
                    None => {
                        feed.mark_unchanged();
                        unstalled(page_after(sessions.clone(), position.clone())).await?
                    }
                };
                // The next page is read while this one is sent.
                ahead = (!page.at_head).then(|| tokio::spawn(page_after(sessions.clone(), page.next.clone())));
                let mut has_sent = false;
                if has_imports || sight.is_some() {
                    let decode = |(after, entry)| select(&|| identity.cursor(&after), entry, &request).transpose();
                    let frames = page.entries.drain(..).filter_map(decode).collect::<Result<_>>()?;
                    for frame in unstalled(look_up(sessions.clone(), sight.clone(), frames)).await? {
                        yield F::from(frame);
                        has_sent = true;
                    }
                }
                for (after, entry) in page.entries {
                    let shown = show(&|| identity.cursor(&after), entry, &request)?;
                    if let Some(shown) = shown {
                        yield shown;
                        has_sent = true;
                    }
                }
                if has_sent {
                    last_sent = Instant::now();
                }
                position = page.next;
                if page.at_head && !std::mem::replace(&mut caught_up, true) {
                    yield frame(&position, TailItem::CaughtUp {});
                }
                // A filter can pass over events for ever, and its reader's checkpoint should still move.
                let is_overdue = last_sent.elapsed() >= streams.heartbeat;
                if is_overdue || (page.at_head && streams.is_silent(feed.changed()).await) {
                    yield frame(&position, TailItem::Heartbeat {});
                    last_sent = Instant::now();
                }
            }
            Err(stopping())?;
        }))
    }

    async fn starting_point(&self, request: &TailRequest) -> Result<Position> {
        let store = self.sessions.store();
        let head = store.head().await.or_error()?;
        if let Some(cursor) = &request.cursor {
            return store.identity().position(cursor, &head);
        }
        if let Some(name) = &request.checkpoint
            && let Some(position) = self.checkpoint(name).await?
        {
            return Ok(position);
        }
        Ok(if request.from == Some(Origin::Now) { head } else { head.beginning() })
    }

    async fn checkpoint(&self, name: &str) -> Result<Option<Position>> {
        let checkpoints = self.sessions.store().checkpoints().await.or_error()?;
        Ok(checkpoints.into_iter().find(|(known, _)| known == name).map(|(_, position)| position))
    }
}

/// Also tells whether any of its sessions may have been imported.
async fn page_after(sessions: Arc<Sessions>, position: Position) -> Result<(FeedPage, bool)> {
    let page = sessions.store().feed(&position, STEP).await.or_error()?;
    Ok((page, sessions.store().has_imports().await.or_error()?))
}

/// Leaves out the sessions that the reader does not see, and marks those that were imported.
async fn look_up(
    sessions: Arc<Sessions>,
    sight: Option<Sight>,
    frames: Vec<TailFrame>,
) -> Result<Vec<TailFrame>> {
    let mut frames = Sight::filter(sight.as_ref(), frames, |frame| session_of(&frame.item)).await?;
    for frame in &mut frames {
        if let TailItem::Damaged(damage) = &mut frame.item {
            damage.sessions =
                Sight::filter(sight.as_ref(), std::mem::take(&mut damage.sessions), |name| name).await?;
        }
    }
    imports::mark(sessions.store(), &mut frames, |frame| (session_of(&frame.item), &mut frame.imported))
        .await?;
    Ok(frames)
}

fn session_of(item: &TailItem) -> &str {
    match item {
        TailItem::Event(event) => &event.session,
        TailItem::Erased(erasure) => &erasure.session,
        TailItem::Damaged(_) | TailItem::CaughtUp {} | TailItem::Heartbeat {} | TailItem::Unrecognized => "",
    }
}

fn select(cursor: &dyn Fn() -> String, entry: FeedEntry, request: &TailRequest) -> Result<Option<TailFrame>> {
    let is_wanted = |session: &str| session.starts_with(&request.session_prefix);
    if let Some(mut damage) = entry.damage().cloned() {
        damage.sessions.retain(|session| is_wanted(session));
        return Ok(Some(TailFrame::new(cursor(), TailItem::Damaged(damage))));
    }
    let item = match entry.decode().or_error()? {
        Entry::Erased(erasure) if is_wanted(&erasure.session) => TailItem::Erased(erasure),
        Entry::Event(mut event)
            if is_wanted(&event.session)
                && (request.types.is_empty() || request.types.contains(&event.data.event_type())) =>
        {
            if !request.include_values {
                *event = event.without_values();
            }
            TailItem::Event(event)
        }
        Entry::Erased(_) | Entry::Event(_) => return Ok(None),
    };
    Ok(Some(TailFrame::new(cursor(), item)))
}
