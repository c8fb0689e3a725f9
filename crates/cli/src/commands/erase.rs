//! `interlog erase`

use std::io::{self, IsTerminal};

use anyhow::ensure;

use crate::connection::Connection;
use crate::output::{self, safe};

#[derive(clap::Args)]
pub struct Args {
    /// The session. Its name can never be used again
    session: String,
    /// Do not ask first, as it otherwise does on a terminal
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (client, name) = (args.connection.client()?, safe(&args.session));
    if !args.yes && io::stdin().is_terminal() && io::stderr().is_terminal() {
        output::note(format_args!("Erase {name} from {} for good? [y/N]", client.server()));
        let reply = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
        let agreed = reply.is_some_and(|reply| matches!(reply.trim().to_lowercase().as_str(), "y" | "yes"));
        ensure!(agreed, "nothing was erased");
    }
    client.erase_session(&args.session).await?;
    output::line(format_args!("Erased {name}. Backups and exports made earlier still hold it."))
}
