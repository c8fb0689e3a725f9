//! One `turn.run` from the Python SDK, for a call that nobody gates.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use hdrhistogram::Histogram;

use crate::Args;
use crate::report::Report;
use crate::systems::Interlog;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/python/turn_run.py");
const SDK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../clients/python/src");
const CALLS: &str = "500";

pub fn measure(args: &Args, server: &Interlog, report: &mut Report) -> Result<()> {
    let python = || {
        let mut python = Command::new("python3");
        python.arg("-B").env("PYTHONPATH", SDK);
        python
    };
    if !python().args(["-c", "import interlog"]).output().is_ok_and(|output| output.status.success()) {
        eprintln!("Python's gRPC is missing, and is left out. To measure it: pip install grpcio protobuf");
        return Ok(());
    }
    for round in 0..args.rounds() {
        let arguments = [SCRIPT, server.address(), &format!("python-{round}"), CALLS];
        let output = python().args(arguments).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{SCRIPT} failed");
        let mut micros = Histogram::<u64>::new(3)?;
        for line in String::from_utf8(output.stdout)?.lines() {
            micros.record(line.parse()?)?;
        }
        for (workload, quantile) in [("python-p50", 0.5), ("python-p99", 0.99)] {
            report.add(workload, "ms", "interlog", micros.value_at_quantile(quantile) as f64 / 1_000.0);
        }
    }
    Ok(())
}
