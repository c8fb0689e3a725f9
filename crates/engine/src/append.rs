//! The way of a batch to the writer. Costly work is done before it gets there, so that it holds up nobody else.
//!
//! What is rarely awaited is boxed: a future is as large as its largest branch, and is copied for every batch.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{Either, select};
use futures_util::{Stream, StreamExt};
use interlog_core::{AppendRequest, AppendResponse, Batch, Caller, Error, Reason, Refusal, Result};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use crate::decision::{Motion, Outcome};
use crate::failure::{off_thread, outcome_unknown, unstalled};
use crate::job::{Job, Line, Ticket, Work};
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
        self.outcome(&slot, self.enqueue(&slot, Motion::to_sweep(orphaned), None, None).await?)
            .await
            .map(drop)
    }

    async fn submit(&self, caller: &Caller, request: AppendRequest, line: Option<Line>) -> Result<Receipt> {
        let batch = if request.is_costly() {
            let (ledger, caller) = (self.clone(), caller.clone());
            Box::pin(off_thread(move || Batch::admit(request, &caller, ledger.limits(), new_id))).await??
        } else {
            Batch::admit(request, caller, self.limits(), new_id)?
        };

        let slot = self.0.cache.slot(batch.session());
        if slot.is_contested() {
            // Cheaper than the conflict that it saves.
            Box::pin(self.refresh(&slot)).await?;
        }
        let closes_session = batch.closes_session();
        let motion = self.prepare(&slot, Motion::to_append(batch), |_, motion| motion).await?;
        let room = self.queue_room(motion.bytes()).await?;
        let outcome = self.enqueue(&slot, motion, line, Some(room)).await?;
        Ok(Receipt { slot, closes_session, outcome })
    }

    async fn enqueue(
        &self,
        slot: &Arc<Slot>,
        motion: Motion,
        line: Option<Line>,
        room: Option<OwnedSemaphorePermit>,
    ) -> Result<oneshot::Receiver<Outcome>> {
        let (reply, outcome) = oneshot::channel();
        let ticket = Ticket { slot: slot.clone(), line, reply, _room: room };
        if self.0.store.is_exclusive() {
            // With the state still locked, so that a session's decisions are queued in the order that they were made.
            let decide = |session: &mut _, motion| {
                self.queue(|| Job { work: Work::Decided(self.decide(slot, session, motion)), ticket })
            };
            self.prepare(slot, motion, decide).await??;
        } else {
            self.queue(|| Job { work: Work::Undecided(motion), ticket })?;
        }
        Ok(outcome)
    }

    async fn queue_room(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        // A batch that is larger than the whole queue gets the whole queue.
        let bytes = u32::try_from(bytes.min(self.0.config.queue_bytes)).unwrap_or(u32::MAX);
        let room = &self.0.queue_room;
        if let Ok(permit) = room.clone().try_acquire_many_owned(bytes) {
            return Ok(permit);
        }
        let waited =
            Box::pin(tokio::time::timeout(QUEUE_PATIENCE, room.clone().acquire_many_owned(bytes))).await;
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
                let part = unstalled(async move { ledger.part(&slot, part).await.map(Box::new) }).await;
                Err(Error { part: part.ok(), ..*error })
            }
            Ok(Err(Refusal::Unreviewed(_))) | Err(_) => Err(outcome_unknown()),
        }
    }
}
