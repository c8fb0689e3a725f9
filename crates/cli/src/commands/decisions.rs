//! `interlog decisions`

use futures_util::{StreamExt, TryStreamExt};
use interlog_core::model::{Action, Decision, ListDecisionsRequest};

use crate::connection::Connection;
use crate::damage::past_damage;
use crate::flags::{self, Scope};
use crate::output::{self, Cell, Table, part, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Only this person's
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
    /// Only your own
    #[arg(long, conflicts_with = "person")]
    mine: bool,
    /// Only those with this action: `accept`, `decline` or `cancel`
    #[arg(long)]
    action: Option<Action>,
    /// Only those on calls and questions of this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only sessions with this label. May be repeated
    #[arg(long = "label", value_name = "NAME[=VALUE]")]
    labels: Vec<String>,
    /// List at most this many, or with 0 all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let Args { scope: Scope { prefix, since, until }, person, mine, action, tool, labels, .. } = args;
    let most = Some(args.limit).filter(|limit| *limit > 0);
    let request = ListDecisionsRequest {
        session_prefix: prefix,
        limit: flags::page_size(most),
        person,
        mine,
        action,
        tool,
        labels,
        since,
        until,
        ..Default::default()
    };
    let mut decisions = args.connection.client()?.decisions(request).take(most.unwrap_or(usize::MAX));
    let mut table = Table::new(["WHEN", "WHO", "ACTION", "SESSION", "PART", "ABOUT"]);
    let mut damage = None;
    while let Some(decision) = past_damage(decisions.try_next().await, &mut damage)? {
        if args.json {
            output::json(&decision)?;
        } else {
            table.row(row(&decision));
        }
    }
    if !args.json {
        table.print_or("No decisions.")?;
    }
    damage.map_or(Ok(()), |error| Err(error.into()))
}

fn row(Decision { time, person, action, edited, message, part, .. }: &Decision) -> [Cell; 6] {
    let action = match action {
        Action::Accept => Cell::styled(if *edited { "edit" } else { "accept" }, style::GOOD),
        Action::Decline => Cell::styled("decline", style::BAD),
        Action::Cancel => Cell::styled("cancel", style::DIM),
    };
    let said =
        message.as_ref().map(|message| format!(" · “{}”", output::clip(message, 60))).unwrap_or_default();
    [
        Cell::new(output::ago(*time)),
        Cell::new(person),
        action,
        Cell::styled(&part.session, style::NAME),
        Cell::number(part.part),
        Cell::new(output::import_mark(part.imported.as_ref()) + &part::subject(part) + &said),
    ]
}
