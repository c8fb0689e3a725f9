//! What `interlog hook` adds to a call that nobody gates: a whole process, from its start to its exit.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hdrhistogram::Histogram;

use crate::Args;
use crate::report::Report;
use crate::systems::Interlog;

const CALLS: usize = 200;

pub fn measure(args: &Args, report: &mut Report) -> Result<()> {
    let policy = tempfile::NamedTempFile::new()?;
    std::fs::write(&policy, Command::new(&args.binary).args(["hook", "policy"]).output()?.stdout)?;
    let server = Interlog::start_with(
        &args.binary,
        &args.scratch,
        None,
        &["--policy", &policy.path().to_string_lossy()],
    )?;
    let mut hook = Command::new(&args.binary);
    hook.args(["hook", "claude", "--server", server.address(), "--token", &server.token("claude", "agent")?]);
    hook.stdin(Stdio::piped()).stdout(Stdio::piped());
    for round in 0..args.rounds() {
        let mut micros = Histogram::<u64>::new(3)?;
        for call in 0..CALLS {
            let input = format!(
                r#"{{"hook_event_name": "PreToolUse", "session_id": "{round}", "tool_use_id": "{call}",
                    "tool_name": "Bash", "tool_input": {{"command": "cargo test --workspace"}}}}"#
            );
            let started = Instant::now();
            let mut process = hook.spawn()?;
            process.stdin.take().context("the hook has no stdin")?.write_all(input.as_bytes())?;
            let output = process.wait_with_output()?;
            micros.record(started.elapsed().as_micros().try_into()?)?;
            ensure!(output.status.success() && output.stdout.is_empty(), "the hook gave a verdict");
        }
        for (workload, quantile) in [("hook-p50", 0.5), ("hook-p99", 0.99)] {
            report.add(workload, "ms", "interlog", micros.value_at_quantile(quantile) as f64 / 1_000.0);
        }
    }
    Ok(())
}
