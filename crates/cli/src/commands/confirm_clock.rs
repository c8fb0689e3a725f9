//! `interlog confirm-clock`

use crate::output;
use crate::storage::StorageArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    storage: StorageArgs,
}

pub async fn run(Args { storage }: Args) -> anyhow::Result<()> {
    let now = output::now();
    storage.open().await?.edit_notes(move |notes| notes.seen_time = Some(now)).await?;
    output::note(format_args!("Confirmed that it is {now}. Retention goes on from there."));
    Ok(())
}
