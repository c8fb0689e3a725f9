//! `interlog sessions`

use anstyle::Style;
use futures_util::{StreamExt, TryStreamExt};
use interlog_client::Api;
use interlog_core::model::{
    Hit, ListSessionsRequest, PartKind, PartState, SessionInfo, SessionOrder, SessionState,
};

use crate::connection::Connection;
use crate::damage::past_damage;
use crate::flags::{self, Scope};
use crate::output::{self, Cell, Table, paint, safe, style};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  interlog sessions --text 'order 88213'
  interlog sessions --tool refund --state failed --since 7d")]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// Only sessions with all these words in their name, title or labels
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only sessions with this phrase, in any letter case, in a message, arguments, a result or an answer. Shows
    /// the first place in each, with its link
    #[arg(long, value_name = "PHRASE")]
    text: Option<String>,
    /// Only the subagents of this session
    #[arg(long, value_name = "SESSION")]
    parent: Option<String>,
    /// Only this session and its subagents, at any depth
    #[arg(long, value_name = "SESSION")]
    root: Option<String>,
    /// Only sessions with this label. May be repeated
    #[arg(long = "label", value_name = "NAME[=VALUE]")]
    labels: Vec<String>,
    /// Only sessions with a call or question of this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only sessions that are `open`, `waiting` or `closed`, or whose call or question is in a state such as `failed`
    #[arg(long, value_parser = state)]
    state: Option<State>,
    /// Only sessions with a part of this kind: `tool`, `form`, `questions`, `prompt` or `url`
    #[arg(long)]
    kind: Option<PartKind>,
    /// Only sessions with a call that needed confirmation
    #[arg(long)]
    require_confirmation: bool,
    /// Only sessions with a part that could not be shown, for a reason that `interlog stats` names
    #[arg(long, value_name = "REASON")]
    degradation: Option<String>,
    /// Only sessions with feedback on this tool
    #[arg(long, value_name = "TOOL")]
    feedback_on: Option<String>,
    /// Only sessions that asked for this missing tool
    #[arg(long, value_name = "NAME")]
    requested_tool: Option<String>,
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

/// A session's state or a part's. No name is both.
type State = (Option<SessionState>, Option<PartState>);

fn state(name: &str) -> Result<State, String> {
    match (name.parse().ok(), name.parse::<PartState>()) {
        (None, Err(unknown)) => Err(format!("{unknown}, open, waiting, closed")),
        (of_session, of_part) => Ok((of_session, of_part.ok())),
    }
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (session_state, state) = args.state.unwrap_or_default();
    let request = ListSessionsRequest {
        session_prefix: args.scope.prefix,
        since: args.scope.since,
        until: args.scope.until,
        order: Some(args.order),
        search: args.search,
        text: args.text,
        parent: args.parent,
        root: args.root,
        labels: args.labels,
        session_state,
        tool: args.tool,
        state,
        kind: args.kind,
        require_confirmation: args.require_confirmation,
        degradation: args.degradation,
        feedback_on: args.feedback_on,
        requested_tool: args.requested_tool,
        limit: flags::page_size(args.limit).filter(|limit| *limit > 0),
        ..Default::default()
    };
    let client = args.connection.client()?;
    let mut sessions = client.sessions(request).take(args.limit.unwrap_or(usize::MAX));
    let mut table = Table::new(["SESSION", "STATE", "TURNS", "EVENTS", "UPDATED", "TITLE"]);
    let (mut damage, mut has_hits) = (None, false);
    while let Some(session) = past_damage(sessions.try_next().await, &mut damage)? {
        if args.json {
            output::json(&session)?;
        } else if let Some(hit) = &session.hit {
            let gap = if std::mem::replace(&mut has_hits, true) { "\n" } else { "" };
            output::line(format_args!("{gap}{}", found(&session, hit, &client)))?;
        } else {
            table.row(row(&session));
        }
    }
    if !args.json && !has_hits {
        table.print_or("No sessions.")?;
    }
    damage.map_or(Ok(()), |error| Err(error.into()))
}

/// Where a session stands, in a word or two.
pub fn standing(session: &SessionInfo) -> (String, Style) {
    match session.waiting {
        _ if session.closed => ("closed".into(), style::DIM),
        0 => ("open".into(), Style::new()),
        waiting => (format!("{waiting} waiting"), style::WAITING),
    }
}

/// A session, the place in it with the text, and the link to that.
fn found(session: &SessionInfo, hit: &Hit, client: &Api) -> String {
    let facts = [
        session.title.as_deref().map(|title| output::clip(title, 60)),
        session.imported.as_ref().map(|import| format!("imported by {}", safe(&import.by))),
        Some(format!("in {}", hit.place.in_words())),
        Some(format!("turn {}", hit.turn)).filter(|_| hit.turn > 0),
        hit.part.map(|part| format!("part {part}")),
        Some(output::ago(hit.time)),
    ];
    let facts = paint(style::DIM, Vec::from_iter(facts.into_iter().flatten()).join(" · "));
    let [before, text, after] =
        [&hit.before, &hit.text, &hit.after].map(|piece| safe(&piece.replace(['\r', '\n', '\t'], " ")));
    let (name, text) = (paint(style::NAME, safe(&session.session)), paint(style::WAITING.bold(), text));
    let link = paint(style::ACCENT, client.hit_link(&session.session, hit));
    format!("{name}  {facts}\n  {}{text}{}\n  {link}", before.trim_start(), after.trim_end())
}

fn row(session: &SessionInfo) -> [Cell; 6] {
    let (state, style) = standing(session);
    let mark = output::import_mark(session.imported.as_ref());
    [
        Cell::styled(&session.session, style::NAME),
        Cell::styled(state, style),
        Cell::number(session.turn),
        Cell::number(session.last_seq),
        Cell::new(output::ago(session.updated_at)),
        Cell::new(mark + &output::clip(session.title.as_deref().unwrap_or_default(), 60)),
    ]
}
