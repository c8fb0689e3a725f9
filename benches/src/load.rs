//! Clients that append as fast as they are acknowledged.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hdrhistogram::Histogram;
use interlog_proto::v1::AppendStreamRequest;
use interlog_proto::v1::append_stream_response::Outcome;
use interlog_proto::v1::ledger_service_client::LedgerServiceClient;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::{Channel, Endpoint};

use crate::script::Script;

const SESSIONS: usize = 10_000;

/// Each client stays with a session for this many events, a whole turn, so that every run has the whole mix.
const EVENTS_A_VISIT: usize = 10;

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    /// Each has a connection of its own.
    pub clients: usize,
    /// Events in a batch.
    pub batch: usize,
    /// Batches that a client has in flight on an `AppendStream`; `None` for unary calls.
    pub in_flight: Option<usize>,
}

pub struct Measured {
    pub events_per_second: f64,
    /// Of batches, from sending to acknowledgement.
    pub micros: Histogram<u64>,
}

/// Any refusal fails the run, so what is counted was decided, stored and synced.
pub async fn run(url: &str, workload: Workload, duration: Duration) -> Result<Measured> {
    let mut clients = Vec::new();
    for number in 0..workload.clients {
        let grpc = LedgerServiceClient::new(Endpoint::from_shared(url.to_owned())?.connect().await?);
        let scripts = (number..SESSIONS)
            .step_by(workload.clients)
            .map(|session| Script::new(format!("session-{session}")));
        clients.push(Client {
            grpc,
            scripts: scripts.collect(),
            batch: workload.batch,
            sent: 0,
            micros: Histogram::new(3)?,
        });
    }
    let started = Instant::now();
    let mut running: JoinSet<_> =
        clients.into_iter().map(|client| client.run(workload.in_flight, started + duration)).collect();
    let mut micros = Histogram::new(3)?;
    while let Some(finished) = running.join_next().await {
        micros.add(finished??)?;
    }
    let events = micros.len() as f64 * workload.batch as f64;
    Ok(Measured { events_per_second: events / started.elapsed().as_secs_f64(), micros })
}

struct Client {
    grpc: LedgerServiceClient<Channel>,
    scripts: Vec<Script>,
    batch: usize,
    sent: usize,
    micros: Histogram<u64>,
}

impl Client {
    async fn run(mut self, in_flight: Option<usize>, until: Instant) -> Result<Histogram<u64>> {
        match in_flight {
            Some(in_flight) => self.stream(in_flight, until).await?,
            None => self.call(until).await?,
        }
        Ok(self.micros)
    }

    async fn call(&mut self, until: Instant) -> Result<()> {
        while Instant::now() < until {
            let (batch, sent) = (self.next_batch()?, Instant::now());
            self.grpc.append(batch).await?;
            self.record(sent)?;
        }
        Ok(())
    }

    async fn stream(&mut self, in_flight: usize, until: Instant) -> Result<()> {
        let (requests, queued) = mpsc::unbounded_channel();
        let mut replies = self.grpc.append_stream(UnboundedReceiverStream::new(queued)).await?.into_inner();
        let mut unacknowledged = VecDeque::new();
        loop {
            while unacknowledged.len() < in_flight && Instant::now() < until {
                requests.send(AppendStreamRequest { batch: Some(self.next_batch()?) })?;
                unacknowledged.push_back(Instant::now());
            }
            let Some(sent) = unacknowledged.pop_front() else { return Ok(()) };
            match replies.message().await?.and_then(|reply| reply.outcome) {
                Some(Outcome::Reply(_)) => self.record(sent)?,
                other => bail!("a batch was not stored: {other:?}"),
            }
        }
    }

    fn next_batch(&mut self) -> Result<interlog_proto::v1::AppendRequest> {
        let session = self.sent / EVENTS_A_VISIT.div_ceil(self.batch) % self.scripts.len();
        self.sent += 1;
        Ok(self.scripts.get_mut(session).context("a client has no session")?.next_batch(self.batch))
    }

    fn record(&mut self, sent: Instant) -> Result<()> {
        Ok(self.micros.record(sent.elapsed().as_micros().try_into()?)?)
    }
}
