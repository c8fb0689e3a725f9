//! Pipelined appends over one stream.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use futures_util::{StreamExt, TryFutureExt};
use interlog_core::model::{AppendRequest, AppendResponse, Error, Reason, Result};
use interlog_proto::v1;
use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::Api;
use super::calls::with_ids;
use crate::retry::{Failure, Retry, read};

/// Batches are kept until they are acknowledged, so these bound the memory.
const WINDOW_BATCHES: usize = 1_024;
const WINDOW_BYTES: usize = 32 << 20;
const QUEUED_BATCHES: usize = 16;

/// Sends batches without waiting for their replies, in order, and sends the unacknowledged ones again
/// after a reconnect.
///
/// A refusal concerns its batch alone. But once the ledger has been out of reach for the retry time,
/// every later batch fails too, so that none is stored behind a gap: make a new appender then.
#[derive(Debug, Clone)]
pub struct Appender {
    queue: mpsc::Sender<Batch>,
    stopped: Arc<OnceLock<Error>>,
}

/// The reply to one batch. Dropping it does not take the batch back.
#[derive(Debug)]
#[must_use = "a refusal shows only here"]
pub struct Ack {
    reply: oneshot::Receiver<Result<AppendResponse>>,
    stopped: Arc<OnceLock<Error>>,
}

struct Batch {
    request: v1::AppendStreamRequest,
    bytes: usize,
    reply: oneshot::Sender<Result<AppendResponse>>,
}

impl Api {
    /// Starts a pipeline, on a task of the current tokio runtime. It ends once every clone is dropped and
    /// every batch is acknowledged.
    pub fn appender(&self) -> Appender {
        let (queue, batches) = mpsc::channel(QUEUED_BATCHES);
        let appender = Appender { queue, stopped: Arc::default() };
        let (client, stopped) = (self.clone(), Arc::clone(&appender.stopped));
        tokio::spawn(async move {
            let mut pipeline = Pipeline { batches, window: VecDeque::new(), bytes: 0 };
            if let Err(error) = pipeline.run(&client).await {
                stopped.get_or_init(|| error);
            }
        });
        appender
    }
}

impl Appender {
    /// Queues a batch, waiting only while the pipeline is full.
    pub async fn send(&self, batch: AppendRequest) -> Ack {
        let request = v1::AppendStreamRequest { batch: Some(with_ids(batch)) };
        let (sender, reply) = oneshot::channel();
        // If the pipeline has stopped, the batch is dropped and its `Ack` says why.
        let _ = self.queue.send(Batch { bytes: request.encoded_len(), request, reply: sender }).await;
        Ack { reply, stopped: Arc::clone(&self.stopped) }
    }
}

impl Future for Ack {
    type Output = Result<AppendResponse>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let gone = || Error::new(Reason::OutcomeUnknown, "the appender's runtime shut down before the reply");
        let reply = Pin::new(&mut self.reply).poll(context);
        reply.map(|reply| reply.unwrap_or_else(|_| Err(self.stopped.get().cloned().unwrap_or_else(gone))))
    }
}

struct Pipeline {
    batches: mpsc::Receiver<Batch>,
    /// Sent and not yet acknowledged, oldest first.
    window: VecDeque<Batch>,
    bytes: usize,
}

impl Pipeline {
    async fn run(&mut self, client: &Api) -> Result<()> {
        let mut retry = Retry::writing(&client.0);
        loop {
            // An idle pipeline does not reconnect, so an outage while it is idle costs nothing.
            if self.window.is_empty() {
                let Some(batch) = self.batches.recv().await else { return Ok(()) };
                self.push(batch);
            }
            match self.stream(client, &mut retry).await {
                Ok(()) => return Ok(()),
                Err(_) if self.window.is_empty() => {}
                Err(failure) if failure.error.reason == Reason::TooLarge => self.send_singly(client).await?,
                Err(failure) => retry.failed(failure).await?,
            }
        }
    }

    /// Works through one connection, until it fails or nothing is left to send.
    async fn stream(&mut self, client: &Api, retry: &mut Retry<'_>) -> Result<(), Failure> {
        let (outgoing, requests) = mpsc::unbounded_channel();
        // A send fails only on a broken stream, and then the replies say why.
        let send = |batch: &Batch| drop(outgoing.send(batch.request.clone()));
        self.window.iter().for_each(send);
        let mut ledger = client.0.ledger();
        let opening = ledger.append_stream(UnboundedReceiverStream::new(requests));
        let mut replies = std::pin::pin!(opening.map_ok(tonic::Response::into_inner).try_flatten_stream());
        let mut open = true;
        while open || !self.window.is_empty() {
            let room = self.window.len() < WINDOW_BATCHES && self.bytes < WINDOW_BYTES;
            tokio::select! {
                batch = self.batches.recv(), if open && room => match batch {
                    Some(batch) => {
                        send(&batch);
                        self.push(batch);
                    }
                    None => open = false,
                },
                reply = replies.next() => match read::<_, Result<AppendResponse>>(reply.ok_or_else(Failure::cut_off)??)? {
                    Err(error) if error.reason.is_transient() => return Err(error.into()),
                    outcome => {
                        retry.succeeded();
                        self.acknowledge(outcome);
                    }
                },
            }
        }
        Ok(())
    }

    /// A batch too large to read ends the whole stream, and the error does not say which one it was.
    async fn send_singly(&mut self, client: &Api) -> Result<()> {
        while let Some(request) = self.window.front().and_then(|batch| batch.request.batch.as_ref()) {
            match client.send_batch(request).await {
                Err(error) if error.reason.is_transient() => return Err(error),
                outcome => self.acknowledge(outcome),
            }
        }
        Ok(())
    }

    fn push(&mut self, batch: Batch) {
        self.bytes += batch.bytes;
        self.window.push_back(batch);
    }

    fn acknowledge(&mut self, outcome: Result<AppendResponse>) {
        if let Some(batch) = self.window.pop_front() {
            self.bytes -= batch.bytes;
            let _ = batch.reply.send(outcome);
        }
    }
}
