//! `interlog verify`

use std::path::PathBuf;

use anyhow::ensure;
use interlog_store::embedded::{Report, verify};

use crate::damage::print_losses;
use crate::output::{self, count, paint, safe, style};
use crate::storage::DEFAULT_DATA;

#[derive(clap::Args)]
pub struct Args {
    /// The data folder of a ledger that is not running. Nothing in it is changed
    #[arg(long, env = "INTERLOG_DATA", default_value = DEFAULT_DATA, value_name = "DIR")]
    data: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let report = verify(&args.data)?;
    print(&report, "Checked", args.json)?;
    ensure!(
        report.differences.is_empty(),
        "the log is sound, but the index differs from it. Delete {}, and the next start rebuilds it",
        args.data.join("index").display()
    );
    Ok(())
}

pub fn print(report: &Report, verb: &str, json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(report);
    }
    let [events, sessions, segments] =
        [(report.events, "event"), (report.sessions, "session"), (report.segments, "segment")]
            .map(|(n, noun)| count(n, noun));
    output::line(format_args!("{verb} {events} of {sessions}, in {segments}."))?;
    for note in &report.notes {
        output::line(paint(style::DIM, format_args!("note: {}", safe(note))))?;
    }
    print_losses(&report.losses)?;
    report.differences.iter().try_for_each(|difference| output::line(paint(style::BAD, safe(difference))))
}
