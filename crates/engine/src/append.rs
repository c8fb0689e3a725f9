//! The way of a batch to the writer. All costly work is done here, so that the writer does none.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use futures_util::{Stream, StreamExt};
use interlog_core::{AppendRequest, AppendResponse, Batch, Caller, Error, Reason, Refusal, Result};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use crate::failure::{OrError, off_thread, outcome_unknown, stopping, unstalled};
use crate::family::parent_for;
use crate::job::{Job, Line, Outcome};
use crate::ledger::new_id;
use crate::slot::Slot;
use crate::{Frames, Ledger};

/// Batches of one stream that may be unacknowledged. Past it the stream is not read, which slows its sender.
const STREAM_WINDOW: usize = 1_024;

/// How long a batch waits for room in a full queue before it is refused.
const QUEUE_PATIENCE: Duration = Duration::from_secs(1);

/// A batch that is in the queue.
struct Receipt {
    slot: Arc<Slot>,
    closes_session: bool,
    outcome: oneshot::Receiver<Outcome>,
}

impl Ledger {
    /// Appends a batch, all or nothing, and returns once it is on disk.
    pub async fn append(&self, caller: &Caller, request: AppendRequest) -> Result<AppendResponse> {
        let receipt = self.submit(caller, request, None).await;
        self.redeem(receipt).await
    }

    /// Appends batches in order without waiting for each, and yields an outcome for each in the same order.
    ///
    /// A request that is an error is answered with that error. After a transient error no further request is
    /// read, since a later batch must not overtake one that will be sent again. On a shared store, batches for
    /// different sessions may be decided in another order.
    pub fn append_stream(
        &self,
        caller: Caller,
        requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
    ) -> Result<Frames<AppendResponse>> {
        let permit = self.stream_permit()?;
        let (sender, mut receipts) = mpsc::channel(STREAM_WINDOW);
        let ledger = self.clone();
        tokio::spawn(async move {
            let _permit = permit;
            let (line, draining) = (Line::default(), ledger.0.draining.child_token());
            let mut requests = pin!(requests);
            let mut end = pin!(draining.run_until_cancelled(sender.closed()));
            // The end is looked for only between bursts, since that takes locks.
            while let Either::Left((Some(request), _)) = select(requests.next(), &mut end).await {
                let receipt = match request {
                    Ok(request) => ledger.submit(&caller, request, Some(line.clone())).await,
                    Err(error) => Err(error),
                };
                let is_last =
                    line.is_broken() || receipt.as_ref().is_err_and(|error| error.reason.is_transient());
                if sender.send(receipt).await.is_err() || is_last {
                    return;
                }
            }
        });
        let ledger = self.clone();
        Ok(Box::pin(async_stream::stream! {
            while let Some(receipt) = receipts.recv().await {
                yield ledger.redeem(receipt).await;
            }
        }))
    }

    /// Closes a session's overdue parts, or with `orphaned` all that it holds.
    pub(crate) async fn sweep(&self, session: &str, orphaned: bool) -> Result<()> {
        let slot = self.0.cache.slot(session);
        self.refresh(&slot).await?;
        if slot.with(&*self.0.store, |session, _| session.held_parts()).await? == 0 {
            return Ok(());
        }
        let (reply, outcome) = oneshot::channel();
        self.0
            .queue
            .send(Job { slot: slot.clone(), batch: None, orphaned, line: None, reply, _room: None })
            .map_err(|_| stopping())?;
        self.outcome(&slot, outcome).await.map(drop)
    }

    async fn submit(&self, caller: &Caller, request: AppendRequest, line: Option<Line>) -> Result<Receipt> {
        let mut batch = if request.is_costly() {
            let (ledger, caller) = (self.clone(), caller.clone());
            off_thread(move || Batch::admit(request, &caller, ledger.limits(), new_id)).await??
        } else {
            Batch::admit(request, caller, self.limits(), new_id)?
        };

        let slot = self.0.cache.slot(batch.session());
        if slot.is_contested() {
            // Cheaper than the conflict that it saves.
            Box::pin(self.refresh(&slot)).await?;
        }
        let (can_decide, durable, parent) = slot
            .with(&*self.0.store, |session, progress| {
                (session.can_decide(&batch), progress.durable, parent_for(session, &batch))
            })
            .await?;
        if !can_decide {
            Box::pin(self.reload(&slot)).await?;
        }
        for part in batch.unreviewed_parts().into_iter().filter(|part| (1..=durable).contains(part)) {
            batch = Box::pin(self.review(&slot, batch, part)).await?;
        }
        let orphaned = parent.is_some() && Box::pin(self.has_ended_ancestor(parent)).await?;

        let room = self.queue_room(batch.bytes()).await?;

        let (reply, outcome) = oneshot::channel();
        let receipt = Receipt { slot: slot.clone(), closes_session: batch.closes_session(), outcome };
        self.0
            .queue
            .send(Job { slot, batch: Some(batch), orphaned, line, reply, _room: Some(room) })
            .map_err(|_| stopping())?;
        Ok(receipt)
    }

    /// Here, or the writer would have to wait for the load.
    async fn reload(&self, slot: &Slot) -> Result<()> {
        self.recall(slot).await;
        slot.with(&*self.0.store, |_, _| ()).await
    }

    async fn review(&self, slot: &Slot, mut batch: Batch, part: u64) -> Result<Batch> {
        let opening = match slot.take_question(part) {
            Some(opening) => Some(opening),
            None => self.0.store.fetch(&slot.name, vec![part]).await.or_error()?.pop(),
        };
        let Some(opening) = opening else { return Ok(batch) };
        if !batch.is_costly_to_review(&opening) {
            return batch.review(&opening, self.limits()).map(|()| batch);
        }
        let ledger = self.clone();
        off_thread(move || batch.review(&opening, ledger.limits()).map(|()| batch)).await?
    }

    async fn queue_room(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        // A batch that is larger than the whole queue gets the whole queue.
        let bytes = u32::try_from(bytes.min(self.0.config.queue_bytes)).unwrap_or(u32::MAX);
        let room = &self.0.queue_room;
        if let Ok(permit) = room.clone().try_acquire_many_owned(bytes) {
            return Ok(permit);
        }
        let waited = tokio::time::timeout(QUEUE_PATIENCE, room.clone().acquire_many_owned(bytes)).await;
        let full = || {
            Error::new(
                Reason::ResourceExhausted,
                "the server's queue of appends is full; retry after a pause",
            )
        };
        waited.ok().and_then(Result::ok).ok_or_else(full)
    }

    async fn redeem(&self, receipt: Result<Receipt>) -> Result<AppendResponse> {
        let outcome = async {
            let Receipt { slot, closes_session, outcome } = receipt?;
            let response = self.outcome(&slot, outcome).await?;
            if closes_session {
                // Also queued as a chore, in case this caller leaves. Done here so that the reply comes after it.
                let ledger = self.clone();
                unstalled(async move { ledger.withdraw_below(&slot.name).await }).await.ok();
            }
            Ok(response)
        };
        let outcome = outcome.await;
        self.0.metrics.appended(&outcome);
        outcome
    }

    async fn outcome(&self, slot: &Arc<Slot>, outcome: oneshot::Receiver<Outcome>) -> Result<AppendResponse> {
        match outcome.await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(Refusal::Rule { error, part: None })) => Err(*error),
            Ok(Err(Refusal::Rule { error, part: Some(part) })) => {
                // The part may have been the refused batch's own, and gone with it.
                let (ledger, slot) = (self.clone(), slot.clone());
                let part = unstalled(async move { ledger.part(&slot, part).await }).await;
                Err(Error { part: part.ok().map(Box::new), ..*error })
            }
            Ok(Err(Refusal::Unreviewed(_))) | Err(_) => Err(outcome_unknown()),
        }
    }
}
