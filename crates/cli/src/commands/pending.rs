//! `interlog pending`

use futures_util::TryStreamExt;
use interlog_core::model::{ListPendingRequest, Part};

use crate::connection::Connection;
use crate::damage::past_damage;
use crate::output::{self, Cell, Table, part, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

/// Whose waiting parts.
#[derive(clap::Args)]
pub struct Scope {
    /// Only this session and its subagents
    session: Option<String>,
    /// Only sessions whose name starts with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
}

impl Scope {
    pub fn request(self) -> ListPendingRequest {
        ListPendingRequest { root: self.session, session_prefix: self.prefix, ..Default::default() }
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut parts = args.connection.client()?.pending(args.scope.request());
    let mut table = Table::new(["SESSION", "PART", "KIND", "ASKED", "EXPIRES", "ABOUT"]);
    let mut damage = None;
    while let Some(part) = past_damage(parts.try_next().await, &mut damage)? {
        if args.json {
            output::json(&part)?;
        } else {
            table.row(row(&part));
        }
    }
    if !args.json {
        table.print_or(if damage.is_some() {
            "Nothing waits in a whole session."
        } else {
            "Nothing waits for a person."
        })?;
    }
    damage.map_or(Ok(()), |error| Err(error.into()))
}

fn row(part: &Part) -> [Cell; 6] {
    [
        Cell::styled(&part.session, style::NAME),
        Cell::number(part.part),
        Cell::styled(part::kind(part), style::WAITING),
        Cell::new(output::ago(part.opened_at)),
        Cell::new(part.expires_at.map_or_else(|| "never".into(), output::until)),
        Cell::new(output::import_mark(part.imported.as_ref()) + &part::subject(part)),
    ]
}
