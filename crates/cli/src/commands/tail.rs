//! `interlog tail`

use std::time::Duration;

use futures_util::TryStreamExt;
use interlog_client::Api;
use interlog_core::model::{Damage, Event, EventType, Origin, TailFrame, TailItem, TailRequest};

use crate::connection::Connection;
use crate::interrupt::Interrupts;
use crate::output::{self, paint, part, safe, safe_json, style};

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(
    after_help = "It carries on across a restart of the server. It moves a checkpoint every second and on \
leaving, and never past what it has printed, so after a crash some events may come twice."
)]
pub struct Args {
    /// Start at the `beginning` or `now`, unless a cursor or a committed checkpoint says where
    #[arg(long, value_name = "ORIGIN", default_value = "beginning")]
    from: Origin,
    /// Start after the frame that had this cursor
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,
    /// Resume from this named place, and move it on as events are printed
    #[arg(long, value_name = "NAME")]
    checkpoint: Option<String>,
    /// Only events of this type, such as tool_ended. Repeat it, or separate with commas
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<EventType>,
    /// Only sessions whose name starts with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// Include arguments, outputs, texts and answers
    #[arg(long)]
    values: bool,
    /// Stop once everything stored has been printed
    #[arg(long)]
    no_follow: bool,
    /// Print each event or erasure, with its cursor, as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    let mut frames = client.tail(TailRequest {
        cursor: args.cursor,
        checkpoint: args.checkpoint.clone(),
        from: Some(args.from),
        types: args.types,
        session_prefix: args.prefix,
        include_values: args.values,
        ..Default::default()
    });
    let mut place = Place { client, name: args.checkpoint, printed: None, committed: None };
    // Signals are caught only where there is a place to save.
    let mut interrupts = Interrupts::catch_if(place.name.is_some())?;
    let mut ticks = tokio::time::interval(COMMIT_INTERVAL);
    loop {
        let frame = tokio::select! {
            frame = frames.try_next() => frame?,
            _ = interrupts.next() => None,
            _ = ticks.tick() => {
                interrupts.or(place.commit()).await?;
                continue;
            }
        };
        let Some(frame) = frame else { break };
        print(&frame, args.json)?;
        place.printed = Some(frame.cursor);
        if args.no_follow && matches!(frame.item, TailItem::CaughtUp {}) {
            break;
        }
    }
    interrupts.or(place.commit()).await
}

/// A checkpoint. It never passes a frame that has not been printed.
struct Place {
    client: Api,
    name: Option<String>,
    printed: Option<String>,
    committed: Option<String>,
}

impl Place {
    async fn commit(&mut self) -> anyhow::Result<()> {
        if let (Some(name), Some(cursor)) = (&self.name, &self.printed)
            && self.printed != self.committed
        {
            self.client.commit_checkpoint(name, cursor).await?;
            self.committed.clone_from(&self.printed);
        }
        Ok(())
    }
}

fn print(frame: &TailFrame, json: bool) -> anyhow::Result<()> {
    match &frame.item {
        TailItem::CaughtUp {} | TailItem::Heartbeat {} | TailItem::Unrecognized => Ok(()),
        _ if json => output::json(frame),
        TailItem::Event(event) => {
            output::line(output::import_mark(frame.imported.as_ref()) + &event_line(event)?)
        }
        TailItem::Damaged(Damage { entries, sessions, .. }) => output::line(format_args!(
            "{}  {} cannot be read here, of the sessions {}",
            paint(style::BAD, "damaged"),
            if *entries == 1 { "1 entry".to_owned() } else { format!("{entries} entries") },
            if sessions.is_empty() { "that cannot be told".to_owned() } else { safe(&sessions.join(", ")) },
        )),
        TailItem::Erased(erasure) => output::line(format_args!(
            "{}  {}  {} by {}",
            paint(style::DIM, erasure.time),
            paint(style::NAME, safe(&erasure.session)),
            paint(style::BAD, "erased"),
            safe(&erasure.actor),
        )),
    }
}

fn event_line(event: &Event) -> anyhow::Result<String> {
    let state = event.state.map(|state| paint(part::state_style(state), format!("{state:<11}")));
    Ok(format!(
        "{}  {} {:>4}  {:<18}  {}  {}",
        paint(style::DIM, event.time),
        paint(style::NAME, format!("{:<16}", safe(&event.session))),
        event.seq,
        event.data.event_type(),
        state.unwrap_or_else(|| " ".repeat(11)),
        paint(style::DIM, safe_json(&serde_json::to_string(&event.data)?)),
    ))
}
