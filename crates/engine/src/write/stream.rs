//! Pipelined appends: each batch is decided without waiting for the commit of the one before.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::poll_immediate;
use futures_util::stream::Peekable;
use futures_util::{Stream, StreamExt, stream};
use interlog_core::Principal;
use interlog_core::model::{AppendRequest, AppendResponse, Error, Reason, Result};
use tokio::sync::{Semaphore, mpsc};

use super::decide::Stage;
use super::writer::Writer;
use crate::quotas::Share;
use crate::streams::{FrameStream, Streams};

/// Batches that may be unacknowledged, and replies that may be unread. Past either the stream is not read, which slows its sender.
const WINDOW: usize = 1_024;

/// These bound a run, which holds its session's lock, and keep it in its token's lane for small batches.
const RUN_BATCHES: usize = 64;
const RUN_BATCH_BYTES: usize = 4 << 10;

/// It runs on a task of its own, so that a sender who does not read its replies holds no lock.
pub(crate) fn append_stream(
    writer: Arc<Writer>,
    streams: &Streams,
    caller: Principal,
    permit: Share,
    requests: impl Stream<Item = Result<AppendRequest>> + Send + 'static,
) -> FrameStream<AppendResponse> {
    let draining = streams.draining.child_token();
    let ((replies, mut unread), room) = (mpsc::unbounded_channel(), Arc::new(Semaphore::new(WINDOW)));
    tokio::spawn(async move {
        let (_permit, mut requests) = (permit, pin!(requests.peekable()));
        let mut end = pin!(draining.run_until_cancelled(replies.closed()));
        let mut window = Window {
            epoch: writer.sessions().epoch(),
            writer,
            stages: VecDeque::new(),
            batches: 0,
            is_broken: false,
        };
        let mut is_open = true;
        while (is_open && !window.is_broken) || !window.stages.is_empty() {
            let may_read = is_open && window.has_room();
            tokio::select! {
                biased;
                () = std::future::poll_fn(|context| window.poll_oldest(context)) => {
                    let Some(ready) = window.advance_oldest().await else { continue };
                    let taken = room.clone().acquire_many_owned(ready.len() as u32).await;
                    if replies.send((ready, taken)).is_err() {
                        return;
                    }
                }
                request = requests.next(), if may_read => match request {
                    Some(Ok(first)) => window.admit(&caller, run_from(first, requests.as_mut()).await).await,
                    Some(Err(error)) => window.push(Stage::Failed(error, 1)),
                    None => is_open = false,
                },
                // Last, so that it is looked for only between bursts: that takes locks.
                _ = &mut end, if is_open => is_open = false,
            }
        }
    });
    Box::pin(
        stream::poll_fn(move |context| unread.poll_recv(context)).flat_map(|(ready, _)| stream::iter(ready)),
    )
}

/// A *run*: small batches of one event for one session, which have arrived together. They are admitted, queued and
/// answered as one, since that costs more than deciding them does. It never waits for a batch.
async fn run_from(
    first: AppendRequest,
    mut requests: Pin<&mut Peekable<impl Stream<Item = Result<AppendRequest>>>>,
) -> Vec<AppendRequest> {
    let is_light = |request: &AppendRequest| request.events.len() == 1 && request.bulk() <= RUN_BATCH_BYTES;
    let mut run = vec![first];
    while let Some(last) = run.last().filter(|last| run.len() < RUN_BATCHES && is_light(last)) {
        let joins = |next: &Result<AppendRequest>| {
            next.as_ref().is_ok_and(|next| next.session == last.session && is_light(next))
        };
        let Some(Some(Ok(next))) = poll_immediate(requests.as_mut().next_if(joins)).await else { break };
        run.push(next);
    }
    run
}

/// The unacknowledged batches, oldest first. No batch of a session is stored ahead of an earlier one.
struct Window {
    writer: Arc<Writer>,
    stages: VecDeque<Stage>,
    /// In all the stages.
    batches: usize,
    /// If a session has begun an epoch since this one, the window may hold a batch of it that was taken back.
    epoch: u64,
    /// A batch has failed in a way that will have it sent again, so no later one is decided.
    is_broken: bool,
}

impl Window {
    fn has_room(&self) -> bool {
        !self.is_broken && self.batches < WINDOW && !matches!(self.stages.back(), Some(Stage::Undecided(_)))
    }

    async fn admit(&mut self, caller: &Principal, run: Vec<AppendRequest>) {
        for stage in self.writer.admit(caller, run).await {
            self.submit(stage).await;
        }
    }

    async fn submit(&mut self, stage: Stage) {
        let Stage::Undecided(mut append) = stage else { return self.push(stage) };
        while let batches @ 1.. = append.batches() {
            if self.is_broken {
                let message =
                    "an earlier batch of this stream failed; send the unacknowledged ones again, in order";
                return self.push(Stage::Failed(Error::new(Reason::Unavailable, message), batches));
            }
            match self.writer.decider.submit(&mut append, self.epoch).await {
                Some(stage) => self.push(stage),
                None => return self.push(Stage::Undecided(append)),
            }
        }
    }

    fn push(&mut self, stage: Stage) {
        self.is_broken |= is_transient(&stage);
        self.batches += stage.batches();
        self.stages.push_back(stage);
    }

    fn poll_oldest(&mut self, context: &mut Context) -> Poll<()> {
        match self.stages.front_mut() {
            Some(Stage::Pending(pending)) => Pin::new(&mut pending.written).poll(context),
            Some(Stage::Undecided(_) | Stage::Done(_) | Stage::Failed(..)) => Poll::Ready(()),
            None => Poll::Pending,
        }
    }

    /// Returns the oldest batches' replies, or else has all that were taken back decided again.
    async fn advance_oldest(&mut self) -> Option<Vec<Result<AppendResponse>>> {
        let stage = resolved(self.stages.pop_front()?).await;
        self.is_broken |= is_transient(&stage);
        let batches = stage.batches();
        let decision = match stage {
            Stage::Done(decision) => Ok(decision),
            Stage::Failed(error, _) => Err(error),
            undecided => {
                self.stages.push_front(undecided);
                Box::pin(self.decide_again()).await;
                return None;
            }
        };
        self.batches -= batches;
        Some(self.writer.replies(decision, batches).await)
    }

    async fn decide_again(&mut self) {
        let mut stages = Vec::with_capacity(self.stages.len());
        for stage in std::mem::take(&mut self.stages) {
            stages.push(resolved(stage).await);
        }
        (self.epoch, self.batches) = (self.writer.sessions().epoch(), 0);
        for stage in stages {
            self.submit(stage).await;
        }
    }
}

async fn resolved(stage: Stage) -> Stage {
    if let Stage::Pending(pending) = stage { pending.resolve().await } else { stage }
}

fn is_transient(stage: &Stage) -> bool {
    matches!(stage, Stage::Failed(error, _) if error.reason.is_transient())
}
