//! `interlog pending`

use futures_util::{StreamExt, TryStreamExt};
use interlog_core::model::{Error, ListPendingRequest, Part, PartKind, PendingOrder};

use crate::connection::Connection;
use crate::damage::past_damage;
use crate::flags;
use crate::output::{self, Cell, Table, part, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print only how many there are
    #[arg(long, conflicts_with_all = ["limit", "json"])]
    count: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

/// Which waiting parts, and in what order.
#[derive(clap::Args)]
pub struct Scope {
    /// Only this session and its subagents
    session: Option<String>,
    /// Only sessions whose name starts with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// Only calls and questions of this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only those that this token opened
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only those of the agent with this name
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only those of this kind: `tool`, `form`, `questions`, `prompt` or `url`
    #[arg(long)]
    kind: Option<PartKind>,
    /// Only sessions with this label. May be repeated
    #[arg(long = "label", value_name = "NAME[=VALUE]")]
    labels: Vec<String>,
    /// Only those that you may decide, and have not voted on
    #[arg(long)]
    for_me: bool,
    /// Only those with all these words in their question, arguments or tool, or their session's name, title or labels
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// `age` for the oldest first, as is the default, or `deadline` for the soonest to expire
    #[arg(long)]
    order: Option<PendingOrder>,
}

impl Scope {
    pub fn request(self) -> ListPendingRequest {
        let Self {
            session: root,
            prefix: session_prefix,
            tool,
            actor,
            agent,
            kind,
            labels,
            for_me,
            search,
            order,
        } = self;
        ListPendingRequest {
            root,
            session_prefix,
            tool,
            actor,
            agent,
            kind,
            labels,
            for_me,
            search,
            order,
            ..Default::default()
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (client, request) = (args.connection.client()?, args.scope.request());
    if args.count {
        let page = client.list_pending(ListPendingRequest { limit: Some(1), ..request }).await?;
        output::line(page.total)?;
        return Ok(Error::unless_whole(page.damaged_sessions)?);
    }
    let is_narrowed = request
        != ListPendingRequest {
            root: request.root.clone(),
            session_prefix: request.session_prefix.clone(),
            order: request.order,
            ..Default::default()
        };
    let request = ListPendingRequest { limit: flags::page_size(args.limit), ..request };
    let mut parts = client.pending(request).take(args.limit.unwrap_or(usize::MAX));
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
        } else if is_narrowed {
            "Nothing that waits meets these conditions."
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
