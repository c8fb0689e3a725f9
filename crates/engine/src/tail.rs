//! The feed of all sessions, and readers' named places in it.

use std::time::Instant;

use bytes::Bytes;
use interlog_core::{Caller, Error, Operation, Origin, Reason, Result, TailFrame, TailItem, TailRequest};
use interlog_store::{Budget, Entry, Position, Stretch, Unread};
use tokio::task::JoinHandle;

use crate::failure::{OrError, joined, stopping, unstalled};
use crate::metrics::Subscriber;
use crate::{Frames, Ledger};

/// A stalled reader can hold on to two of these.
const STEP: Budget = Budget { items: 512, bytes: 256 << 10 };

/// Makes the frame for an entry, given a way to make its cursor, if the reader gets one.
type Show<F> = fn(&dyn Fn() -> String, Unread, &TailRequest) -> Result<Option<F>>;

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

impl Ledger {
    /// Every session's events from some place on, without values unless they are asked for.
    pub async fn tail(&self, caller: &Caller, request: TailRequest) -> Result<Frames<TailFrame>> {
        self.follow_feed(caller, request, |cursor, entry, request| {
            Ok(select(request, entry)?.map(|item| TailFrame { cursor: cursor(), item }))
        })
        .await
    }

    /// As [`Ledger::tail`], for a transport that sends protobuf.
    pub async fn tail_encoded(&self, caller: &Caller, request: TailRequest) -> Result<Frames<FeedFrame>> {
        self.follow_feed(caller, request, |cursor, entry, request| {
            let takes_all =
                request.include_values && request.types.is_empty() && request.session_prefix.is_empty();
            Ok(match if takes_all { entry.into_message() } else { Err(entry) } {
                Ok(event) => Some(FeedFrame::Encoded { cursor: cursor(), event }),
                Err(entry) => select(request, entry)?.map(|item| TailFrame { cursor: cursor(), item }.into()),
            })
        })
        .await
    }

    async fn follow_feed<F: From<TailFrame> + Send + 'static>(
        &self,
        caller: &Caller,
        mut request: TailRequest,
        show: Show<F>,
    ) -> Result<Frames<F>> {
        caller.may(if request.include_values { Operation::Read } else { Operation::Observe })?;
        request.session_prefix = caller.narrow(&request.session_prefix)?;
        let permit = self.stream_permit()?;
        let mut position = self.starting_point(caller, &request).await?;
        let ledger = self.clone();
        Ok(Box::pin(async_stream::try_stream! {
            let shared = &*ledger.0;
            let _held = (permit, shared.metrics.subscriber(Subscriber::Tail));
            let identity = shared.store.identity();
            let frame = |position: &Position, item| F::from(TailFrame { cursor: identity.cursor(position), item });
            let mut feed = shared.feed.subscribe();
            let (mut caught_up, mut last_sent) = (false, Instant::now());
            yield frame(&position, TailItem::Heartbeat {});
            let mut ahead: Option<JoinHandle<Result<Stretch>>> = None;
            while !shared.draining.is_cancelled() {
                let page = match ahead.take() {
                    Some(reading) => joined(reading).await??,
                    None => {
                        feed.mark_unchanged();
                        unstalled(ledger.clone().feed_after(position.clone())).await?
                    }
                };
                // The next page is read while this one is sent.
                ahead = (!page.at_head).then(|| tokio::spawn(ledger.clone().feed_after(page.next.clone())));
                let mut has_sent = false;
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
                let is_overdue = last_sent.elapsed() >= shared.config.heartbeat;
                if is_overdue || (page.at_head && ledger.is_silent(feed.changed()).await) {
                    yield frame(&position, TailItem::Heartbeat {});
                    last_sent = Instant::now();
                }
            }
            Err(stopping())?;
        }))
    }

    async fn feed_after(self, position: Position) -> Result<Stretch> {
        self.0.store.stretch(&position, STEP).await.or_error()
    }

    /// Durably stores the place that a cursor names.
    pub async fn commit_checkpoint(&self, caller: &Caller, name: &str, cursor: &str) -> Result<()> {
        caller.may(Operation::Checkpoint)?;
        self.check_checkpoint_name(caller, name)?;
        let position = self.0.store.identity().position(cursor, &self.0.store.head().await.or_error()?)?;
        self.0.store.set_checkpoint(name, Some(position)).await.or_error()
    }

    /// Forgets a named place.
    pub async fn delete_checkpoint(&self, caller: &Caller, name: &str) -> Result<()> {
        caller.may(Operation::Checkpoint)?;
        if self.checkpoint(caller, name).await?.is_none() {
            return Err(Error::new(Reason::NotFound, format!("there is no checkpoint {name:?}")));
        }
        self.0.store.set_checkpoint(name, None).await.or_error()
    }

    async fn starting_point(&self, caller: &Caller, request: &TailRequest) -> Result<Position> {
        let head = self.0.store.head().await.or_error()?;
        if let Some(cursor) = &request.cursor {
            return self.0.store.identity().position(cursor, &head);
        }
        if let Some(name) = &request.checkpoint
            && let Some(position) = self.checkpoint(caller, name).await?
        {
            return Ok(position);
        }
        Ok(if request.from == Some(Origin::Now) { head } else { head.beginning() })
    }

    async fn checkpoint(&self, caller: &Caller, name: &str) -> Result<Option<Position>> {
        self.check_checkpoint_name(caller, name)?;
        let checkpoints = self.0.store.checkpoints().await.or_error()?;
        Ok(checkpoints.into_iter().find(|(known, _)| known == name).map(|(_, position)| position))
    }

    /// A token with a prefix must not move the place of a reader that sees other sessions.
    fn check_checkpoint_name(&self, caller: &Caller, name: &str) -> Result<()> {
        self.limits().check_name("checkpoint", name)?;
        caller.may_reach(name)
    }
}

fn select(request: &TailRequest, entry: Unread) -> Result<Option<TailItem>> {
    Ok(match entry.into_entry().or_error()? {
        Entry::Erased(erasure) => {
            erasure.session.starts_with(&request.session_prefix).then_some(TailItem::Erased(erasure))
        }
        Entry::Event(mut event) => {
            let has_type = request.types.is_empty() || request.types.contains(&event.data.event_type());
            if !has_type || !event.session.starts_with(&request.session_prefix) {
                return Ok(None);
            }
            if !request.include_values {
                *event = event.without_values();
            }
            Some(TailItem::Event(event))
        }
    })
}
