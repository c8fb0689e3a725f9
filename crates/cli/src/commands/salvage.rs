//! `interlog salvage`

use std::path::PathBuf;

use interlog_store::embedded::salvage;

use super::{restore, verify};
use crate::output;
use crate::storage::DEFAULT_DATA;

#[derive(clap::Args)]
pub struct Args {
    /// The damaged data folder, with no server running on it. Nothing in it is changed
    #[arg(long, env = "INTERLOG_DATA", default_value = DEFAULT_DATA, value_name = "DIR")]
    data: PathBuf,
    /// The data folder to make. It must be missing or empty
    #[arg(long, value_name = "NEW")]
    into: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let report = salvage(&args.data, &args.into)?;
    verify::print(&report, "Salvaged", args.json)?;
    if !report.losses.sessions.is_empty() {
        output::note("The sessions that lost events are closed, and nothing in them can run.");
    }
    output::note(restore::IN_DOUBT);
    Ok(())
}
