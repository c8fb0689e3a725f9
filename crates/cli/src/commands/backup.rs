//! `interlog backup`

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use futures_util::TryStreamExt;
use interlog_client::Api;
use interlog_store::embedded::losses_in;

use crate::connection::Connection;
use crate::damage::print_losses;
use crate::interrupt::Interrupts;
use crate::output::{self, count, safe};

#[derive(clap::Args)]
#[command(after_help = "The file is for `interlog restore`, and only its owner can read it.")]
pub struct Args {
    /// Where to write the backup. It appears only once it is whole and on disk
    file: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    /// Print the file's name and size as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (client, name) = (args.connection.client()?, args.file.display().to_string());
    if let Ok(there) = args.file.metadata() {
        ensure!(there.is_file(), "{name} is not a regular file; name the file to write");
        ensure!(args.force, "{name} exists; name another file, or replace it with --force");
    }
    let saved = Interrupts::catch()?.or(save(&client, &args.file, args.force)).await;
    let bytes = saved.with_context(|| format!("no backup was written to {name}"))?;
    let losses = losses_in(File::open(&args.file).with_context(|| format!("cannot read {name} back"))?)?;
    if args.json {
        let mut report = serde_json::json!({ "file": name, "bytes": bytes });
        if let Some(report) = report.as_object_mut().filter(|_| !losses.is_empty()) {
            report.insert("losses".into(), serde_json::to_value(&losses)?);
        }
        output::json(&report)?;
    } else {
        output::line(format_args!("Wrote {} to {}.", count(bytes, "byte"), safe(&name)))?;
        print_losses(&losses)?;
    }
    ensure!(
        losses.is_empty(),
        "the ledger is damaged, so the backup has only what could be read. Keep your older backups"
    );
    Ok(())
}

async fn save(client: &Api, file: &Path, replace: bool) -> anyhow::Result<u64> {
    let folder = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Readable by its owner alone, and removed if it is dropped.
    let mut draft = tempfile::Builder::new().prefix(".interlog-backup-").tempfile_in(folder)?;
    let mut chunks = client.backup().await?;
    let mut bytes = 0;
    while let Some(chunk) = chunks.try_next().await? {
        draft.write_all(&chunk)?;
        bytes += chunk.len() as u64;
    }
    draft.as_file().sync_all()?;
    if replace { draft.persist(file) } else { draft.persist_noclobber(file) }
        .map_err(|failed| failed.error)?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(bytes)
}
