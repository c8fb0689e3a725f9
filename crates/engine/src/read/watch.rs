//! Following one session. Catching up and following are one loop that reads the log at the reader's pace.

use std::sync::Arc;

use futures_util::StreamExt;
use interlog_core::model::{EndReason, Reason, Result, Update, View, WatchFrame, WatchRequest};
use interlog_core::{PageRequest, PageSize};

use super::imports;
use crate::errors::lost_events;
use crate::metrics::{Metrics, Subscriber};
use crate::quotas::Share;
use crate::sessions::{Follower, SessionEntry, Sessions, Sight};
use crate::streams::{FrameStream, Streams};
use crate::tasks::unstalled;

/// What a stalled reader can hold on to.
const STEP: PageSize = PageSize { items: 256, bytes: 128 << 10 };
const SNAPSHOT_BYTES: usize = 1 << 20;

pub(crate) struct Watches {
    pub sessions: Arc<Sessions>,
    pub streams: Streams,
    pub metrics: Arc<Metrics>,
    pub page_items: usize,
}

impl Watches {
    pub async fn watch(
        &self,
        request: WatchRequest,
        permit: Share,
        sight: Option<Sight>,
    ) -> Result<FrameStream<WatchFrame>> {
        let entry = self.sessions.fresh_entry(&request.session).await?;
        let held = (permit, self.metrics.subscriber(Subscriber::Watch));
        let is_same_history = request.epoch.is_none_or(|epoch| epoch == self.sessions.store().epoch());
        let after_seq = request.after_seq.filter(|_| is_same_history);
        entry.read(|session| session.check_seq("after_seq", after_seq.unwrap_or(0))).await??;
        Ok(Box::pin(self.follow(Follower::new(entry), after_seq, held, sight).map(|frame| match frame {
            Err(error) if error.reason == Reason::SessionErased => {
                Ok(WatchFrame::End { reason: EndReason::Erased })
            }
            frame => frame,
        })))
    }

    fn follow(
        &self,
        entry: Follower,
        after_seq: Option<u64>,
        held: impl Send + 'static,
        mut sight: Option<Sight>,
    ) -> FrameStream<WatchFrame> {
        let (streams, size) =
            (self.streams.clone(), PageSize { items: self.page_items, bytes: SNAPSHOT_BYTES });
        let sessions = self.sessions.clone();
        Box::pin(async_stream::try_stream! {
            let _held = held;
            let mut progress = entry.subscribe();
            let mut seq = after_seq.unwrap_or(0);
            let mut next_page = after_seq.is_none().then(PageRequest::default);
            while let Some(page) = next_page {
                let view = unstalled(snapshot(sessions.clone(), entry.clone(), page, size)).await?;
                check_owner(&mut sight, &entry.name, view.last_seq).await?;
                next_page = view.next_page_token.as_deref().map(|token| PageRequest::new(None, Some(token))).transpose()?;
                seq = view.last_seq;
                yield WatchFrame::Snapshot(Box::new(view));
            }
            let mut caught_up = false;
            let reason = loop {
                if streams.draining.is_cancelled() {
                    break EndReason::Shutdown;
                }
                progress.mark_unchanged();
                let Step { updates, head, is_closed } = unstalled(step(sessions.clone(), entry.clone(), seq)).await?;
                check_owner(&mut sight, &entry.name, head).await?;
                for update in updates {
                    seq = update.event.seq;
                    yield WatchFrame::Update(Box::new(update));
                }
                if seq < head {
                    continue;
                }
                if !std::mem::replace(&mut caught_up, true) {
                    yield WatchFrame::CaughtUp { seq };
                }
                if is_closed {
                    break EndReason::Closed;
                }
                // A heartbeat needs no state, so an idle watch loads none.
                while streams.is_silent(progress.changed()).await {
                    yield WatchFrame::Heartbeat { seq };
                }
            };
            yield WatchFrame::End { reason };
        })
    }
}

struct Step {
    updates: Vec<Update>,
    /// The last seq on disk when the step was planned.
    head: u64,
    is_closed: bool,
}

/// A watch may begin before its session does, and another token may then create that.
async fn check_owner(sight: &mut Option<Sight>, session: &str, last_seq: u64) -> Result<()> {
    let Some(sight) = sight.take_if(|_| last_seq > 0) else { return Ok(()) };
    let session = session.to_owned();
    unstalled(async move { sight.check(&session).await }).await?.then_some(()).ok_or_else(lost_events)
}

async fn snapshot(
    sessions: Arc<Sessions>,
    entry: Arc<SessionEntry>,
    page: PageRequest,
    size: PageSize,
) -> Result<View> {
    let projection =
        entry.read_back(|session| session.is_whole().then(|| session.project_page(page, size))).await??;
    let view = entry.build(projection).await?;
    Ok(View { imported: imports::of(sessions.store(), &entry.name).await?, ..view })
}

async fn step(sessions: Arc<Sessions>, entry: Arc<SessionEntry>, after_seq: u64) -> Result<Step> {
    let (projection, head, is_closed) = loop {
        {
            let (session, head) = (&entry.lock().await?.session, entry.progress().durable);
            if session.can_follow(after_seq) {
                let is_closed = session.closed_at().is_some_and(|seq| seq <= head);
                break (session.project_updates(after_seq, head, STEP), head, is_closed);
            }
        }
        entry.untrim().await?;
    };
    if head < after_seq {
        return Err(lost_events());
    }
    let mut updates: Vec<Update> = entry.build(projection).await?;
    if let Some(first) = updates.first_mut() {
        first.change.imported = imports::of(sessions.store(), &entry.name).await?;
    }
    Ok(Step { updates, head, is_closed })
}
