//! Pipelined appends: each batch is decided without waiting for the commit of the one before.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::{Stream, StreamExt, stream};
use interlog_core::Principal;
use interlog_core::model::{AppendRequest, AppendResponse, Error, Reason, Result};
use tokio::sync::mpsc;

use super::decide::Stage;
use super::writer::Writer;
use crate::quotas::Share;
use crate::streams::{FrameStream, Streams};

/// Batches that may be unacknowledged. Past it the stream is not read, which slows its sender.
const WINDOW: usize = 1_024;

/// It runs on a task of its own, so that a sender who does not read its replies holds no lock.
pub(crate) fn append_stream(
    writer: Arc<Writer>,
    streams: &Streams,
    caller: Principal,
    permit: Share,
    requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
) -> FrameStream<AppendResponse> {
    let draining = streams.draining.child_token();
    let (replies, mut unread) = mpsc::channel(WINDOW);
    tokio::spawn(async move {
        let (_permit, mut requests) = (permit, pin!(requests));
        let mut end = pin!(draining.run_until_cancelled(replies.closed()));
        let mut window =
            Window { epoch: writer.sessions().epoch(), writer, batches: VecDeque::new(), is_broken: false };
        let mut is_open = true;
        while (is_open && !window.is_broken) || !window.batches.is_empty() {
            let may_read = is_open && window.has_room();
            tokio::select! {
                biased;
                () = std::future::poll_fn(|context| window.poll_oldest(context)) => {
                    if let Some(reply) = window.advance_oldest().await
                        && replies.send(reply).await.is_err()
                    {
                        return;
                    }
                }
                request = requests.next(), if may_read => match request {
                    Some(request) => window.admit(&caller, request).await,
                    None => is_open = false,
                },
                // Last, so that it is looked for only between bursts: that takes locks.
                _ = &mut end, if is_open => is_open = false,
            }
        }
    });
    Box::pin(stream::poll_fn(move |context| unread.poll_recv(context)))
}

/// The unacknowledged batches, oldest first. No batch of a session is stored ahead of an earlier one.
struct Window {
    writer: Arc<Writer>,
    batches: VecDeque<Stage>,
    /// If a session has begun an epoch since this one, the window may hold a batch of it that was taken back.
    epoch: u64,
    /// A batch has failed in a way that will have it sent again, so no later one is decided.
    is_broken: bool,
}

impl Window {
    fn has_room(&self) -> bool {
        !self.is_broken
            && self.batches.len() < WINDOW
            && !matches!(self.batches.back(), Some(Stage::Undecided(_)))
    }

    async fn admit(&mut self, caller: &Principal, request: Result<AppendRequest>) {
        let admitted = async { self.writer.admit(caller, request?).await };
        let stage = admitted.await.map_or_else(|error| Stage::Done(Err(error)), Stage::Undecided);
        self.push(stage).await;
    }

    async fn push(&mut self, stage: Stage) {
        let stage = match stage {
            Stage::Undecided(_) if self.is_broken => {
                let message =
                    "an earlier batch of this stream failed; send the unacknowledged ones again, in order";
                Stage::Done(Err(Error::new(Reason::Unavailable, message)))
            }
            Stage::Undecided(append) => self.writer.decider.submit(append, self.epoch).await,
            stage => stage,
        };
        self.is_broken |= is_transient(&stage);
        self.batches.push_back(stage);
    }

    fn poll_oldest(&mut self, context: &mut Context) -> Poll<()> {
        match self.batches.front_mut() {
            Some(Stage::Pending(pending)) => Pin::new(&mut pending.written).poll(context),
            Some(Stage::Undecided(_) | Stage::Done(_)) => Poll::Ready(()),
            None => Poll::Pending,
        }
    }

    /// Returns the oldest batch's reply, or else has all that were taken back decided again.
    async fn advance_oldest(&mut self) -> Option<Result<AppendResponse>> {
        match resolved(self.batches.pop_front()?).await {
            Stage::Done(decision) => {
                self.is_broken |= decision.as_ref().is_err_and(|error| error.reason.is_transient());
                Some(self.writer.reply(decision).await)
            }
            undecided => {
                self.batches.push_front(undecided);
                Box::pin(self.decide_again()).await;
                None
            }
        }
    }

    async fn decide_again(&mut self) {
        let mut batches = Vec::with_capacity(self.batches.len());
        for stage in std::mem::take(&mut self.batches) {
            batches.push(resolved(stage).await);
        }
        self.epoch = self.writer.sessions().epoch();
        for stage in batches {
            self.push(stage).await;
        }
    }
}

async fn resolved(stage: Stage) -> Stage {
    if let Stage::Pending(pending) = stage { pending.resolve().await } else { stage }
}

fn is_transient(stage: &Stage) -> bool {
    matches!(stage, Stage::Done(Err(error)) if error.reason.is_transient())
}
