//! `interlog restore`

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use anyhow::Context;
use interlog_store::embedded::restore;

use super::verify;
use crate::storage::DEFAULT_DATA;

#[derive(clap::Args)]
pub struct Args {
    /// A file that `interlog backup` made
    file: PathBuf,
    /// The data folder to make. It must be missing or empty
    #[arg(long, env = "INTERLOG_DATA", default_value = DEFAULT_DATA, value_name = "DIR")]
    data: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let file = File::open(&args.file).with_context(|| format!("cannot open {}", args.file.display()))?;
    verify::print(&restore(BufReader::new(file), &args.data)?, "Restored", args.json)
}
