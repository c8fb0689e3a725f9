//! Two servers on PostgreSQL race for one long session. Does that slow an append to another?

use std::time::{Duration, Instant};

use anyhow::Result;
use hdrhistogram::Histogram;
use interlog_proto::v1;

use crate::Args;
use crate::report::Report;
use crate::systems::{Grpc, Interlog};

const CONTESTED: &str = "contested";
const LENGTH: usize = 20_000;
const BATCH: usize = 1_000;
/// The server that streams does so 50 times a second, and the one that is measured 10 times.
const PERIODS: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(100)];

pub async fn measure(args: &Args, database: &str, report: &mut Report) -> Result<()> {
    let start = || Interlog::start(&args.binary, &args.scratch, Some(database));
    let (streaming, measured) = (start()?, start()?);
    let (mut rival, mut loser, mut bystander) =
        (streaming.connect().await?, measured.connect().await?, measured.connect().await?);
    for _ in 0..LENGTH / BATCH {
        append(&mut loser, CONTESTED, BATCH).await?;
    }
    append(&mut rival, CONTESTED, 1).await?;
    for _ in 0..args.rounds() {
        let idle = latencies(&mut bystander, args.run_time()).await?;
        let (during, (), ()) = tokio::try_join!(
            latencies(&mut bystander, args.run_time()),
            contest(&mut rival, PERIODS[0], args.run_time()),
            contest(&mut loser, PERIODS[1], args.run_time()),
        )?;
        for (name, quantile) in [("p50", 0.5), ("p99", 0.99), ("max", 1.0)] {
            for (when, latencies) in [("idle", &idle), ("during", &during)] {
                let millis = latencies.value_at_quantile(quantile) as f64 / 1_000.0;
                report.add(&format!("conflict-{when}-{name}"), "ms", "interlog", millis);
            }
        }
    }
    Ok(())
}

/// Of one append after another to a session that nobody contests, in microseconds.
async fn latencies(grpc: &mut Grpc, time: Duration) -> Result<Histogram<u64>> {
    let (mut latencies, end) = (Histogram::new(3)?, Instant::now() + time);
    while Instant::now() < end {
        let started = Instant::now();
        append(grpc, "unrelated", 1).await?;
        latencies.record(started.elapsed().as_micros().try_into()?)?;
    }
    Ok(latencies)
}

async fn contest(grpc: &mut Grpc, period: Duration, time: Duration) -> Result<()> {
    let (mut ticks, end) = (tokio::time::interval(period), Instant::now() + time);
    while Instant::now() < end {
        ticks.tick().await;
        append(grpc, CONTESTED, 1).await?;
    }
    Ok(())
}

async fn append(grpc: &mut Grpc, session: &str, events: usize) -> Result<()> {
    let text = v1::Text { message_id: "m".into(), delta: "word ".into(), ..Default::default() };
    let event = v1::NewEvent { data: Some(v1::new_event::Data::Text(text)), ..Default::default() };
    let request =
        v1::AppendRequest { session: session.into(), events: vec![event; events], ..Default::default() };
    Ok(grpc.append(request).await.map(drop)?)
}
