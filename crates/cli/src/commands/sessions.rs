//! `interlog sessions`

use futures_util::{StreamExt, TryStreamExt};
use interlog_core::{ListSessionsRequest, SessionInfo, SessionOrder};

use crate::connection::Connection;
use crate::output::{self, Cell, Table, style};

#[derive(clap::Args)]
pub struct Args {
    /// Only sessions whose name starts with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// `newest` or `name`
    #[arg(long, default_value = "newest")]
    order: SessionOrder,
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let request =
        ListSessionsRequest { session_prefix: args.prefix, order: Some(args.order), ..Default::default() };
    let mut sessions = args.connection.client()?.sessions(request).take(args.limit.unwrap_or(usize::MAX));
    let mut table = Table::new(["SESSION", "STATE", "TURNS", "EVENTS", "UPDATED", "TITLE"]);
    while let Some(session) = sessions.try_next().await? {
        if args.json {
            output::json(&session)?;
        } else {
            table.row(row(&session));
        }
    }
    if args.json { Ok(()) } else { table.print_or("No sessions.") }
}

fn row(session: &SessionInfo) -> [Cell; 6] {
    let state = match session.waiting {
        _ if session.closed => Cell::styled("closed", style::DIM),
        0 => Cell::new("open"),
        waiting => Cell::styled(format!("{waiting} waiting"), style::WAITING),
    };
    [
        Cell::styled(&session.session, style::NAME),
        state,
        Cell::number(session.turn),
        Cell::number(session.last_seq),
        Cell::new(output::ago(session.updated_at)),
        Cell::new(output::clip(session.title.as_deref().unwrap_or_default(), 60)),
    ]
}
