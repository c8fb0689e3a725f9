//! A load generator that drives the real `interlog` binary over gRPC. Run it with `cargo xtask bench`.

mod load;
mod script;
mod server;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;

use crate::load::{Measured, Workload};
use crate::server::Server;

const WORKLOADS: [Workload; 6] = [
    Workload { name: "single", clients: 1, batch: 1, in_flight: Some(1) },
    Workload { name: "concurrent", clients: 64, batch: 1, in_flight: Some(1) },
    Workload { name: "batch", clients: 1, batch: 64, in_flight: Some(1) },
    Workload { name: "pipelined", clients: 64, batch: 1, in_flight: Some(64) },
    Workload { name: "single-unary", clients: 1, batch: 1, in_flight: None },
    Workload { name: "concurrent-unary", clients: 64, batch: 1, in_flight: None },
];

/// Measures durable appends, with every rule on, against a fresh server for each run.
#[derive(Parser)]
struct Args {
    /// The `interlog` to measure
    #[arg(long, value_name = "FILE")]
    binary: PathBuf,
    /// Where to make the data folders. It should be on a real disk
    #[arg(long, value_name = "DIR")]
    scratch: PathBuf,
    /// Only this workload
    #[arg(long, value_parser = WORKLOADS.map(|workload| workload.name))]
    only: Option<String>,
    /// Three runs of one second, not five of four
    #[arg(long)]
    quick: bool,
    /// Print one JSON object a workload
    #[arg(long)]
    json: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    let (rounds, duration) =
        if args.quick { (3, Duration::from_secs(1)) } else { (5, Duration::from_secs(4)) };
    let chosen = WORKLOADS
        .into_iter()
        .filter(|workload| args.only.as_deref().is_none_or(|name| name == workload.name));
    let mut results: Vec<_> = chosen.map(|workload| (workload, Vec::new())).collect();
    // Interleaved, so that a slow minute of the machine does not fall on one workload.
    for _ in 0..rounds {
        for (workload, runs) in &mut results {
            let server = Server::start(&args.binary, &args.scratch)?;
            runs.push(load::run(&server.url, *workload, duration).await?);
        }
    }
    if !args.json {
        println!(
            "{:<18}{:>10}{:>10}{:>10}{:>10}{:>10}",
            "workload", "events/s", "lowest", "highest", "p50 ms", "p99 ms"
        );
    }
    results.into_iter().try_for_each(|(workload, runs)| report(workload.name, runs, args.json))
}

/// The median run, with the spread of all.
fn report(name: &str, mut runs: Vec<Measured>, json: bool) -> Result<()> {
    runs.sort_by(|a, b| a.events_per_second.total_cmp(&b.events_per_second));
    let run = |index: usize| runs.get(index).context("there was no run");
    let rate = |index| run(index).map(|run| run.events_per_second.round());
    let (median, lowest, highest) = (rate(runs.len() / 2)?, rate(0)?, rate(runs.len() - 1)?);
    let micros = &run(runs.len() / 2)?.micros;
    let [p50, p99] = [0.5, 0.99].map(|quantile| micros.value_at_quantile(quantile) as f64 / 1_000.0);
    if json {
        let line = serde_json::json!({
            "workload": name, "interlog": median, "lowest": lowest, "highest": highest, "p50_ms": p50, "p99_ms": p99,
        });
        println!("{line}");
    } else {
        println!("{name:<18}{median:>10}{lowest:>10}{highest:>10}{p50:>10.2}{p99:>10.2}");
    }
    Ok(())
}
