//! As many active sessions as fit in the cache, beside four times as many. Each is used in turn, which is the worst case.

use std::time::Duration;

use anyhow::Result;

use crate::Args;
use crate::report::Report;
use crate::systems::Interlog;
use crate::throughput::{self, Load};
use crate::work::scripts;

const BUDGET_MIB: usize = 20;
/// About as many as fit, with the turns that they have by the end.
const FITTING: usize = 2_300;
const FIRST_TURNS: usize = 20;

pub async fn measure(args: &Args, report: &mut Report) -> Result<()> {
    for _ in 0..args.rounds() {
        for (name, sessions) in [("cache-1x", FITTING), ("cache-4x", 4 * FITTING)] {
            let server = Interlog::start_with(
                &args.binary,
                &args.scratch,
                None,
                &["--cache-bytes", &format!("{BUDGET_MIB}MiB")],
            )?;
            let (mut scripts, mut most) = (scripts(name, sessions), 0.0_f64);
            throughput::fill(&server, &mut scripts, FIRST_TURNS).await?;
            let rates = async {
                let turns = throughput::fill(&server, &mut scripts, 8 * FITTING / sessions).await?;
                anyhow::Ok((
                    turns,
                    throughput::rate(&server, &mut scripts, Load::CONCURRENT, args.run_time()).await?,
                ))
            };
            let sampling = async {
                while let Ok(bytes) = server.metric("interlog_cache_bytes") {
                    most = most.max(bytes);
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            };
            let (turns, concurrent) = tokio::select! {
                rates = rates => rates?,
                () = sampling => anyhow::bail!("the metrics cannot be read"),
            };
            report.add(&format!("{name}-turns"), "events/s", "interlog", turns);
            report.add(&format!("{name}-concurrent"), "events/s", "interlog", concurrent);
            report.add(&format!("{name}-peak"), "MiB", "interlog", most / f64::from(1 << 20));
            report.add(
                &format!("{name}-resident"),
                "MiB",
                "interlog",
                server.peak_memory()? as f64 / f64::from(1 << 20),
            );
            report.add(
                &format!("{name}-spills"),
                "states",
                "interlog",
                server.metric("interlog_cache_spills_total")?,
            );
        }
    }
    Ok(())
}
