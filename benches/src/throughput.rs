//! Clients that append as fast as they are acknowledged.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;

use crate::systems::{System, Writer};
use crate::work::{EVENTS_IN_A_TURN, Rota, Script};

#[derive(Clone, Copy)]
pub struct Load {
    /// Each has a connection of its own.
    pub clients: usize,
    /// Events that a client sends before it waits for them all.
    pub in_flight: usize,
    /// Events in one batch, which is for one session. It divides `in_flight`.
    pub batch: usize,
}

impl Load {
    pub const SINGLE: Self = Self { clients: 1, in_flight: 1, batch: 1 };
    pub const CONCURRENT: Self = Self { clients: 64, in_flight: 1, batch: 1 };
    pub const BATCH: Self = Self { clients: 1, in_flight: 64, batch: 64 };
    pub const PIPELINED: Self = Self { clients: 64, in_flight: 64, batch: 64 };
    pub const PIPELINED_SINGLY: Self = Self { batch: 1, ..Self::PIPELINED };
}

pub async fn writers(system: &dyn System, count: usize) -> Result<Vec<Box<dyn Writer>>> {
    let mut writers = Vec::new();
    for _ in 0..count {
        writers.push(system.writer().await?);
    }
    Ok(writers)
}

/// Events a second, over about this long.
pub async fn rate(system: &dyn System, scripts: &mut [Script], load: Load, time: Duration) -> Result<f64> {
    run(system, scripts, load, |_, _, elapsed| if elapsed < time { usize::MAX } else { 0 }).await
}

/// Gives each session this many more turns, a turn a batch, and returns the events a second.
pub async fn fill(system: &dyn System, scripts: &mut [Script], turns: usize) -> Result<f64> {
    let load = Load { in_flight: 6 * EVENTS_IN_A_TURN, batch: EVENTS_IN_A_TURN, ..Load::PIPELINED };
    run(system, scripts, load, |sessions, sent, _| sessions * turns * EVENTS_IN_A_TURN - sent).await
}

/// `allowance` says how many more events a client may send, given its sessions, its events so far and the time.
async fn run(
    system: &dyn System,
    scripts: &mut [Script],
    load: Load,
    allowance: impl Fn(usize, usize, Duration) -> usize,
) -> Result<f64> {
    let clients = writers(system, load.clients).await?.into_iter().zip(Rota::split(scripts, load.clients));
    let (started, allowance) = (Instant::now(), &allowance);
    let running = clients.map(|(mut writer, mut rota)| async move {
        let mut sent = 0;
        while let events @ 1.. = allowance(rota.sessions(), sent, started.elapsed()).min(load.in_flight) {
            let batches: Option<_> = (0..events / load.batch).map(|_| rota.next_batch(load.batch)).collect();
            writer.append(batches.context("a client has no session")?).await?;
            sent += events;
        }
        anyhow::Ok(sent)
    });
    let sent: Vec<usize> = running.collect::<FuturesUnordered<_>>().try_collect().await?;
    Ok(sent.iter().sum::<usize>() as f64 / started.elapsed().as_secs_f64())
}
