//! `interlog revoke`

use crate::connection::Connection;
use crate::output::{self, part};

#[derive(clap::Args)]
pub struct Args {
    /// The session
    session: String,
    /// The call that was approved, or one that reused its approval
    part: u64,
    /// Print the part as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    let revocation = client.part(&args.session, args.part).await?.revocation();
    client.record(&args.session, revocation.clone()).await?;
    let approved = client.part(&args.session, revocation.part).await?;
    if args.json { output::json(&approved) } else { output::line(part::card(&approved)) }
}
