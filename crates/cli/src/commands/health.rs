//! `interlog health`

use crate::connection::Connection;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.connection.client()?.check_health().await?;
    output::line("ok")
}
