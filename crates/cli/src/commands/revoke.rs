//! `interlog revoke`

use interlog_core::model::ApprovalRevoked;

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
    let revoked = client.record(&args.session, ApprovalRevoked::new(args.part)).await?;
    let approved = client.part(&args.session, revoked.part.unwrap_or(args.part)).await?;
    if args.json { output::json(&approved) } else { output::line(part::card(&approved)) }
}
