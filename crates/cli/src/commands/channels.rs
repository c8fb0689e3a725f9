//! `interlog channels`

use interlog_core::model::NoticeChannel;

use crate::connection::Connection;
use crate::output::{self, Cell, Table, millis, style};

#[derive(clap::Args)]
pub struct Args {
    /// Forget this channel, which no notifier may hold, with all that it has yet to deliver
    #[arg(long, value_name = "NAME", conflicts_with = "json")]
    forget: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    if let Some(name) = &args.forget {
        return Ok(client.delete_channel(name).await?);
    }
    let channels = client.list_channels().await?;
    if args.json {
        return channels.iter().try_for_each(output::json);
    }
    let mut table = Table::new(["CHANNEL", "NOTIFIER", "BACKLOG", "LAG", "SENT", "FAILURES", "FAULT"]);
    channels.into_iter().for_each(|channel| table.row(row(channel)));
    table.print_or("No channels. `interlog notify` makes them.")
}

fn row(
    NoticeChannel { name, held_until, backlog, oldest_due, sent, failures, fault, .. }: NoticeChannel,
) -> [Cell; 7] {
    [
        Cell::styled(name, style::NAME),
        if held_until.is_some() {
            Cell::styled("running", style::GOOD)
        } else {
            Cell::styled("none", style::BAD)
        },
        Cell::new(backlog.to_string()),
        Cell::new(oldest_due.map(|due| millis(output::now().millis_since(due))).unwrap_or_default()),
        Cell::new(sent.to_string()),
        Cell::new(failures.to_string()),
        Cell::new(fault.unwrap_or_default()),
    ]
}
