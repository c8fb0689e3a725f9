//! Appends on a fixed schedule. Each is timed from when it was due, so a stall counts against every event
//! that it held up, not only the one in flight.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use hdrhistogram::Histogram;
use tokio::sync::mpsc;

use crate::systems::{Readable, System, Writer};
use crate::throughput::writers;
use crate::work::{Batch, Rota, Script};

const EVENTS_A_SECOND: u32 = 5_000;
const CLIENTS: usize = 64;
pub const WATCHERS: usize = 1_000;
/// Events that are sent before any is timed: one for each watcher, so that no connection or session is new.
const WARM_UP: usize = WATCHERS;

/// In microseconds.
pub struct Latencies(RefCell<Histogram<u64>>);

impl Latencies {
    fn new() -> Result<Self> {
        Ok(Self(Histogram::new(3)?.into()))
    }

    fn record(&self, schedule: Schedule, event: usize) -> Result<()> {
        if event < WARM_UP {
            return Ok(());
        }
        Ok(self.0.borrow_mut().record(schedule.due(event).elapsed().as_micros().try_into()?)?)
    }

    pub fn millis(&self, quantile: f64) -> f64 {
        self.0.borrow().value_at_quantile(quantile) as f64 / 1_000.0
    }
}

/// When each event is due. Event `n` goes to session `n % sessions`.
#[derive(Clone, Copy)]
struct Schedule {
    start: Instant,
    events: usize,
}

impl Schedule {
    fn new(time: Duration) -> Self {
        let events = WARM_UP + (time.as_secs_f64() * f64::from(EVENTS_A_SECOND)) as usize;
        // Time enough for every watcher to start waiting.
        Self { start: Instant::now() + Duration::from_millis(50), events }
    }

    fn due(self, event: usize) -> Instant {
        self.start + Duration::from_secs(event as u64) / EVENTS_A_SECOND
    }
}

/// From an event's due time to its acknowledgement.
pub async fn of_appends(system: &dyn System, scripts: &mut [Script], time: Duration) -> Result<Latencies> {
    let (writers, latencies) = (writers(system, CLIENTS).await?, Latencies::new()?);
    let (schedule, rotas) = (Schedule::new(time), RefCell::new(Rota::split(scripts, CLIENTS)));
    let batch = |event: usize| rotas.borrow_mut().get_mut(event % CLIENTS)?.next_batch(1);
    send(writers, schedule, |event| event % CLIENTS, batch, |event| latencies.record(schedule, event))
        .await?;
    Ok(latencies)
}

/// From an event's due time to its receipt by its session's watcher. The sessions must be new.
pub async fn of_watchers(system: &dyn Readable, scripts: Vec<Script>, time: Duration) -> Result<Latencies> {
    let (writers, latencies, sessions) = (writers(system, CLIENTS).await?, Latencies::new()?, scripts.len());
    let mut watchers = Vec::new();
    for script in &scripts {
        watchers.push(system.watcher(&script.session).await?);
    }
    let schedule = Schedule::new(time);
    let receiving = watchers.iter_mut().enumerate().map(async |(session, watcher)| {
        let mut expected = (session..schedule.events).step_by(sessions);
        while expected.len() > 0 {
            let mut received = expected.by_ref().take(watcher.receive().await?);
            received.try_for_each(|event| latencies.record(schedule, event))?;
        }
        anyhow::Ok(())
    });
    let scripts = RefCell::new(scripts);
    let batch = |event: usize| Some(scripts.borrow_mut().get_mut(event % sessions)?.next_batch(1));
    let sending = send(writers, schedule, move |event| event % sessions % CLIENTS, batch, |_| Ok(()));
    tokio::try_join!(receiving.collect::<FuturesUnordered<_>>().try_collect::<()>(), sending)?;
    Ok(latencies)
}

async fn send(
    mut writers: Vec<Box<dyn Writer>>,
    schedule: Schedule,
    client_of: impl Fn(usize) -> usize + Send + 'static,
    batch: impl Fn(usize) -> Option<Batch>,
    acknowledged: impl Fn(usize) -> Result<()>,
) -> Result<()> {
    let (queues, dues): (Vec<_>, Vec<_>) = writers.iter().map(|_| mpsc::unbounded_channel()).unzip();
    // A thread, because tokio's timers are up to a millisecond late.
    std::thread::spawn(move || {
        (0..schedule.events).try_for_each(|event| {
            std::thread::sleep(schedule.due(event).saturating_duration_since(Instant::now()));
            queues.get(client_of(event))?.send(event).ok()
        })
    });
    let clients = writers.iter_mut().zip(dues).map(async |(writer, mut due)| {
        while let Some(event) = due.recv().await {
            writer.append(vec![batch(event).context("an event has no session")?]).await?;
            acknowledged(event)?;
        }
        Ok(())
    });
    clients.collect::<FuturesUnordered<_>>().try_collect().await
}
