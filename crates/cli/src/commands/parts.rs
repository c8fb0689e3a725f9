//! `interlog parts`

use futures_util::TryStreamExt;
use interlog_core::model::{Action, ListPartsRequest, Part, PartKind, PartState};

use crate::connection::Connection;
use crate::damage::past_damage;
use crate::flags::{self, Scope};
use crate::output::{self, Cell, Table, part, style};

#[derive(clap::Args)]
#[command(
    after_help = "A part is in a range by when it was opened. With --decided-by or --action, it is in it by when
that answer was given.

Examples:
  interlog parts --decided-by ada --action accept --since 7d
  interlog parts --tool refund --state failed --label team=red"
)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Only calls and questions of this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only those that are now in this state, such as `pending`, `succeeded` or `failed`
    #[arg(long)]
    state: Option<PartState>,
    /// Only those of this kind: `tool`, `form`, `questions`, `prompt` or `url`
    #[arg(long)]
    kind: Option<PartKind>,
    /// Only those that the token with this name opened
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only those that say they are from this agent or, if they name none, that this token opened
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only those that this person answered or voted on, whatever has become of them since
    #[arg(long, value_name = "PERSON")]
    decided_by: Option<String>,
    /// Only those with such an answer or vote, that person's with --decided-by: `accept`, `decline` or `cancel`
    #[arg(long)]
    action: Option<Action>,
    /// Only those under this rule of the policy
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Only those in sessions with this label. May be repeated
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
    let Args { scope: Scope { prefix, since, until }, tool, state, kind, actor, agent, .. } = args;
    let Args { decided_by, action, rule, labels, limit, json, .. } = args;
    let most = Some(limit).filter(|limit| *limit > 0);
    let request = ListPartsRequest {
        session_prefix: prefix,
        // One more tells whether the list is cut.
        limit: flags::page_size(most.map(|most| most.saturating_add(1))),
        tool,
        state,
        kind,
        actor,
        agent,
        decided_by,
        action,
        rule,
        labels,
        since,
        until,
        ..Default::default()
    };
    let mut parts = args.connection.client()?.parts(request);
    let mut table = Table::new(["OPENED", "SESSION", "PART", "STATE", "DECIDED", "ABOUT"]);
    let (mut damage, mut listed) = (None, 0);
    let is_cut = loop {
        match past_damage(parts.try_next().await, &mut damage)? {
            None => break false,
            Some(_) if Some(listed) == most => break true,
            Some(part) if json => output::json(&part)?,
            Some(part) => table.row(row(&part)),
        }
        listed += 1;
    };
    if !json {
        table.print_or("No calls or questions.")?;
    }
    if is_cut {
        output::note(format_args!("These are the newest {listed}. `--limit 0` lists them all."));
    }
    damage.map_or(Ok(()), |error| Err(error.into()))
}

fn row(part: &Part) -> [Cell; 6] {
    [
        Cell::new(output::ago(part.opened_at)),
        Cell::styled(&part.session, style::NAME),
        Cell::number(part.part),
        part.state
            .map_or_else(|| Cell::new(""), |state| Cell::styled(state.as_str(), part::state_style(state))),
        Cell::new(output::clip(&part::decider(part).unwrap_or_default(), 50)),
        Cell::new(output::import_mark(part.imported.as_ref()) + &part::subject(part)),
    ]
}
