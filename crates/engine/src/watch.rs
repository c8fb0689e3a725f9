//! Following one session. Catching up and following are one loop that reads the log at the reader's pace.

use std::sync::Arc;

use futures_util::StreamExt;
use interlog_core::{
    Caller, EndReason, PageRequest, PageSize, Reason, Result, Update, View, WatchFrame, WatchRequest,
};
use tokio::sync::OwnedSemaphorePermit;

use crate::failure::{lost_events, unstalled};
use crate::metrics::Subscriber;
use crate::slot::Slot;
use crate::{Frames, Ledger};

/// What a stalled reader can hold on to.
const STEP: PageSize = PageSize { items: 256, bytes: 128 << 10 };
const SNAPSHOT_BYTES: usize = 1 << 20;

impl Ledger {
    /// A snapshot or the events after `after_seq`, a caught-up mark, and then each event as it is stored.
    pub async fn watch(&self, caller: &Caller, request: WatchRequest) -> Result<Frames<WatchFrame>> {
        let slot = self.readable(caller, &request.session).await?;
        let permit = self.stream_permit()?;
        self.recall(&slot).await;
        slot.settled(&*self.0.store, |session| {
            session.check_seq("after_seq", request.after_seq.unwrap_or(0))
        })
        .await??;
        let frames = self.clone().follow(slot, request.after_seq, permit);
        Ok(Box::pin(frames.map(|frame| match frame {
            Err(error) if error.reason == Reason::SessionErased => {
                Ok(WatchFrame::End { reason: EndReason::Erased })
            }
            frame => frame,
        })))
    }

    fn follow(
        self,
        slot: Arc<Slot>,
        after_seq: Option<u64>,
        permit: OwnedSemaphorePermit,
    ) -> Frames<WatchFrame> {
        Box::pin(async_stream::try_stream! {
            let _held = (permit, self.0.metrics.subscriber(Subscriber::Watch));
            let mut progress = slot.subscribe();
            let mut seq = after_seq.unwrap_or(0);
            let mut next_page = after_seq.is_none().then(PageRequest::default);
            while let Some(page) = next_page {
                let view = unstalled(self.clone().snapshot(slot.clone(), page)).await?;
                next_page = view.next_page_token.as_deref().map(|token| PageRequest::new(None, Some(token))).transpose()?;
                seq = view.last_seq;
                yield WatchFrame::Snapshot(Box::new(view));
            }
            let mut caught_up = false;
            let reason = loop {
                if self.0.draining.is_cancelled() {
                    break EndReason::Shutdown;
                }
                progress.mark_unchanged();
                let Step { updates, head, is_closed } = unstalled(self.clone().step(slot.clone(), seq)).await?;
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
                if self.is_silent(progress.changed()).await {
                    yield WatchFrame::Heartbeat { seq };
                }
            };
            yield WatchFrame::End { reason };
        })
    }

    async fn snapshot(self, slot: Arc<Slot>, page: PageRequest) -> Result<View> {
        let size = PageSize { items: self.limits().page_items, bytes: SNAPSHOT_BYTES };
        self.project(&slot, |session| session.project_page(page, size)).await
    }

    async fn step(self, slot: Arc<Slot>, after_seq: u64) -> Result<Step> {
        let plan = slot.with(&*self.0.store, |session, progress| {
            let is_closed = session.closed_at().is_some_and(|seq| seq <= progress.durable);
            (session.project_updates(after_seq, progress.durable, STEP), progress.durable, is_closed)
        });
        let (projection, head, is_closed) = plan.await?;
        if head < after_seq {
            return Err(lost_events());
        }
        Ok(Step { updates: self.build(&slot, projection).await?, head, is_closed })
    }

    /// Waits for news or for the ledger to drain. True if it is time for a heartbeat instead.
    pub(crate) async fn is_silent(&self, news: impl Future) -> bool {
        tokio::time::timeout(self.0.config.heartbeat, self.0.draining.run_until_cancelled(news))
            .await
            .is_err()
    }
}

struct Step {
    updates: Vec<Update>,
    /// The last seq on disk when the step was planned.
    head: u64,
    is_closed: bool,
}
