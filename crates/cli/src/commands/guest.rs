//! `interlog guest`

use std::time::Duration;

use interlog_core::model::CreateGuestRequest;

use crate::connection::Connection;
use crate::{flags, output};

#[derive(clap::Args)]
pub struct Args {
    /// The one session that the token reaches
    session: String,
    /// Who it is for. Only the session's requester sees and answers what is meant for the requester
    #[arg(long)]
    person: String,
    /// Stop working after this long, which is at most a day [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    expires_in: Option<Duration>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { session, person, expires_in, connection }: Args) -> anyhow::Result<()> {
    let request = CreateGuestRequest {
        session,
        person,
        expires_in_ms: expires_in.map(flags::millis),
        ..Default::default()
    };
    output::verbatim(&connection.client()?.create_guest(request).await?.token)
}
