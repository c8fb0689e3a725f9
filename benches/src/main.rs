//! Measures the real `interlog` binary. Run it with `cargo xtask bench`; `docs/reference/performance.md` has the method.

mod aims;
mod analysis;
mod cache;
mod conflict;
mod disk;
mod fairness;
mod hook;
mod latency;
mod peers;
mod policy;
mod python;
mod report;
mod scale;
mod search;
mod systems;
mod throughput;
mod work;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::systems::Ceiling;

/// The generator shares the cores with the server, so it should take as little of them as it can.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WORKLOADS: [&str; 27] = [
    "single",
    "concurrent",
    "batch",
    "pipelined",
    "pipelined-singly",
    "single-unary",
    "concurrent-unary",
    "batch-unary",
    "ack",
    "watch",
    "tail",
    "sync",
    "concurrent-on-postgres",
    "conflict",
    "policy",
    "hook",
    "python",
    "search",
    "2M",
    "20M",
    "length",
    "idle",
    "waiting",
    "fairness",
    "cache",
    "analysis",
    "analysis-20M",
];

/// What `--quick` leaves out, unless it is named.
const EXTRAS: [&str; 8] =
    ["pipelined-singly", "batch-unary", "ack", "conflict", "policy", "hook", "python", "search"];

/// Measures Interlog, with every rule on, beside Valkey and PostgreSQL at the same durability.
#[derive(Parser)]
struct Args {
    /// The `interlog` to measure
    #[arg(long, value_name = "FILE")]
    binary: PathBuf,
    /// An older `interlog`, for `analysis` to compare with
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Where to make the data folders. Not /tmp, which is often in memory, where a sync costs nothing
    #[arg(long, value_name = "DIR", default_value = "/var/tmp")]
    scratch: PathBuf,
    /// Only these workloads. The last nine are those of --scale
    #[arg(long, value_name = "WORKLOAD", value_delimiter = ',', value_parser = WORKLOADS)]
    only: Vec<String>,
    /// Leave the other systems out, as when profiling
    #[arg(long)]
    alone: bool,
    /// Three runs of 0.3 s, not five of 2 s, and eight workloads fewer
    #[arg(long)]
    quick: bool,
    /// Measure large ledgers and busy servers instead. It takes twenty minutes and 12 GB of disk
    #[arg(long)]
    scale: bool,
    /// Print one JSON object a workload
    #[arg(long)]
    json: bool,
}

impl Args {
    fn wants(&self, workload: &str) -> bool {
        if self.only.is_empty() {
            !(self.quick && EXTRAS.contains(&workload))
        } else {
            self.only.iter().any(|name| name == workload)
        }
    }

    const fn rounds(&self) -> usize {
        if self.quick { 3 } else { 5 }
    }

    const fn run_time(&self) -> Duration {
        Duration::from_millis(if self.quick { 300 } else { 2_000 })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == Ceiling::ARGUMENT) {
        return Ceiling::serve().await;
    }
    let args = Args::parse();
    ensure!(args.scratch.is_dir(), "{} is not a folder; name one with --scratch", args.scratch.display());
    // Each watcher has a connection.
    rlimit::increase_nofile_limit(16_384)?;
    let measuring = async {
        match args.scale {
            true => Ok((scale::measure(&args).await?, &[][..])),
            false => anyhow::Ok((peers::compare(&args).await?, &peers::SUBJECTS[..])),
        }
    };
    // Returning drops the servers, which stops them and removes their folders.
    let (report, subjects) = tokio::select! {
        measured = measuring => measured?,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    };
    ensure!(!report.is_empty(), "nothing was measured; see --help for which workloads go with --scale");
    if args.json {
        report.print_json(subjects)
    } else {
        report.print_table()
    }
    Ok(())
}
