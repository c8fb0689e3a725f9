//! `interlog restore`

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use interlog_store::embedded::{restore, restore_with_nothing_lost};
use interlog_store::postgres::{Address, Options, Postgres};

use super::verify;
use crate::output;
use crate::storage::DEFAULT_DATA;

/// What a restore or a salvage does to the parts that were open.
pub const IN_DOUBT: &str = "Calls that were approved may have run since, so they become unknown. \
    Cards that wait say that they may have been answered.";

#[derive(clap::Args)]
pub struct Args {
    /// A file that `interlog backup` made
    #[arg(required_unless_present = "store")]
    file: Option<PathBuf>,
    /// The data folder to make. It must be missing or empty
    #[arg(long, env = "INTERLOG_DATA", default_value = DEFAULT_DATA, value_name = "DIR")]
    data: PathBuf,
    /// With no file: tell the ledger in this PostgreSQL database that it was restored, or has failed over
    // Plain text, and hidden in the help: clap would quote the password.
    #[arg(long, env = "INTERLOG_STORE", hide_env_values = true, value_name = "URL")]
    store: Option<String>,
    /// The ledger has stored nothing since the backup, as in a planned move. Approvals and cursors then still hold
    #[arg(long)]
    nothing_lost: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    match (&args.file, &args.store) {
        (Some(_), Some(_)) if std::env::var_os("INTERLOG_STORE").is_none() => {
            bail!("load a dump with PostgreSQL's own tools, and then run this with --store and no file")
        }
        (Some(file), _) => into_folder(file, &args)?,
        (None, url) => {
            let address = Address::parse(url.as_deref().unwrap_or_default())?;
            let store = Postgres::connect(address, Options::default()).await?;
            if args.nothing_lost {
                output::note("Nothing was lost, so the ledger stays as it is.");
            } else {
                store.note_restore().await?;
                output::note("The ledger has a new epoch. Restart every server that is running on it.");
            }
        }
    }
    if !args.nothing_lost {
        output::note(IN_DOUBT);
    }
    Ok(())
}

fn into_folder(file: &Path, args: &Args) -> anyhow::Result<()> {
    let backup = BufReader::new(File::open(file).with_context(|| format!("cannot open {}", file.display()))?);
    let report = if args.nothing_lost {
        restore_with_nothing_lost(backup, &args.data)
    } else {
        restore(backup, &args.data)
    };
    verify::print(&report?, "Restored", args.json)
}
