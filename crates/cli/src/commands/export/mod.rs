//! `interlog export`

mod columns;
mod csv;
mod destination;
mod events;
mod parquet;
mod table;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use futures_util::{StreamExt, TryStreamExt};
use interlog_client::Api;
use interlog_core::PageRequest;
use interlog_core::analysis::Period;
use interlog_core::model::{
    Error, Event, GetSessionRequest, ListSessionsRequest, Part, PartKind, ReadEventsRequest, Reason, Result,
    SessionInfo,
};

use self::destination::Destination;
use self::table::Table;
use crate::connection::Connection;
use crate::damage::past_damage;
use crate::flags::Scope;
use crate::interrupt::Interrupts;
use crate::output::{self, count, progress, safe};

/// Sessions whose first page is on its way while another is written.
const READ_AHEAD: usize = 4;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  interlog export --out events.jsonl.gz
  interlog export --since 7d --out parts.parquet
  interlog export --messages --turns --out everything.csv")]
pub struct Args {
    /// What to write [default: as the file's name says, or else jsonl]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Where to write. The file appears, or is replaced, only once it is whole. `.gz` compresses [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    /// In a table, add a row for each message of a user or an agent, with its role and its whole text
    #[arg(long)]
    messages: bool,
    /// In a table, add a row for each turn that ended in the range, with its duration and its usage
    #[arg(long)]
    turns: bool,
    /// Leave out arguments, outputs, texts, labels and answers. Such a file cannot be imported
    #[arg(long)]
    keys_only: bool,
    /// With --out, print the file's name and what it holds as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Events as they are stored, one a line, for `interlog import`
    Jsonl,
    /// A table with one row for each call or question
    Parquet,
    /// The same table, safe to open in a spreadsheet
    Csv,
}

/// What goes into the file.
#[derive(Clone, Copy)]
struct Contents {
    period: Period,
    keys_only: bool,
    messages: bool,
    turns: bool,
}

/// A file being written.
trait Sink {
    /// The next events will be those of this session.
    fn begin_session(&mut self, session: &SessionInfo);
    /// Takes the next event of the session at hand.
    fn event(&mut self, event: Event) -> anyhow::Result<()>;
    /// After the session's events: the numbers of the first and the last text part that it wants whole.
    fn wanted_messages(&self) -> Option<(u64, u64)> {
        None
    }
    /// Takes one of those.
    fn message(&mut self, _: Part) -> anyhow::Result<()> {
        Ok(())
    }
    /// The next event will be another session's.
    fn end_session(&mut self) -> anyhow::Result<()>;
    /// Returns how many events or rows it has written.
    fn finish(self: Box<Self>) -> anyhow::Result<u64>;
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (client, period) = (args.connection.client()?, args.scope.period()?);
    let contents = Contents { period, keys_only: args.keys_only, messages: args.messages, turns: args.turns };
    let file = args.out.as_deref().filter(|file| *file != Path::new("-"));
    let format = args.format.unwrap_or_else(|| Format::named_by(file));
    ensure!(file.is_some() || !args.json || format == Format::Jsonl, "--json needs --out for a table");
    let mut destination = Destination::open(file)?;
    let is_terminal = destination.is_terminal();
    ensure!(!(is_terminal && format == Format::Parquet), "Parquet is not text; name a file with --out");
    let mut damaged = BTreeSet::new();
    let export = async {
        let mut sink = format.sink(destination.writer(), contents, is_terminal)?;
        copy(&client, &args.scope, &mut *sink, !is_terminal, &mut damaged).await?;
        sink.finish()
    };
    let written = Interrupts::catch_if(file.is_some())?.or(export).await;
    let written = written.and_then(|written| destination.finish().map(|()| written));
    let Some(name) = file.map(|file| file.display().to_string()) else {
        written.map_err(destination::as_closed_pipe)?;
        return Ok(Error::unless_whole(damaged)?);
    };
    let written = written.with_context(|| format!("no export was written to {name}"))?;
    let noun = if format == Format::Jsonl { "event" } else { "row" };
    if args.json {
        output::json(&serde_json::json!({ "file": name, format!("{noun}s"): written }))?;
    } else {
        output::note(format_args!("Wrote {} to {}.", count(written, noun), safe(&name)));
    }
    Ok(Error::unless_whole(damaged)?)
}

impl Format {
    fn named_by(file: Option<&Path>) -> Self {
        let name = file.map(|file| file.to_string_lossy().to_lowercase()).unwrap_or_default();
        match name.trim_end_matches(".gz").rsplit_once('.') {
            Some((_, "parquet")) => Self::Parquet,
            Some((_, "csv")) => Self::Csv,
            _ => Self::Jsonl,
        }
    }

    fn sink<'a>(
        self,
        out: &'a mut (dyn Write + Send),
        contents: Contents,
        is_terminal: bool,
    ) -> anyhow::Result<Box<dyn Sink + 'a>> {
        let Contents { period, keys_only, .. } = contents;
        Ok(match self {
            Self::Jsonl => {
                Box::new(events::Lines { out, period, keys_only, is_terminal, imported: None, written: 0 })
            }
            Self::Csv => Table::boxed(csv::Writer::new(out, is_terminal)?, contents),
            Self::Parquet => Table::boxed(parquet::Writer::new(out)?, contents),
        })
    }
}

/// Hands over each session, by name, as far as it had come when it was listed. Those that are not whole are noted.
async fn copy(
    client: &Api,
    scope: &Scope,
    sink: &mut dyn Sink,
    shows_progress: bool,
    damaged: &mut BTreeSet<String>,
) -> anyhow::Result<()> {
    let Scope { prefix, since, until } = scope.clone();
    let listing = ListSessionsRequest { session_prefix: prefix, since, until, ..Default::default() };
    let (bar, mut unlisted) = (progress("Exporting", shows_progress), None);
    if !bar.is_hidden() {
        let sizes =
            client.sessions(listing.clone()).map(|session| session.map_or(0, |session| session.last_seq));
        bar.set_length(sizes.fold(0, async |sum, size| sum + size).await);
    }
    let first_page = |session: Result<SessionInfo>| async {
        let session = session?;
        Ok((page(client, &session, 0).await, session))
    };
    let mut sessions = client.sessions(listing).map(first_page).buffered(READ_AHEAD);
    while let Some((mut next, session)) = past_damage(sessions.try_next().await, &mut unlisted)? {
        let mut last = None;
        sink.begin_session(&session);
        loop {
            let events = match (next, last) {
                (Err(error), None) if error.reason == Reason::SessionErased => break,
                (Err(error), _) if error.reason == Reason::SessionErased => {
                    bail!(
                        "the session {:?} was erased while it was being written; export again",
                        session.session
                    )
                }
                (Err(error), _) if error.reason == Reason::DataLoss => {
                    // What is written cannot be taken back, but it must not pass for the whole session.
                    let mark =
                        last.map(|(seq, turn, time)| Event::lost(&session.session, seq + 1, turn, time));
                    mark.into_iter().try_for_each(|mark| sink.event(mark))?;
                    damaged.insert(session.session.clone());
                    break;
                }
                (events, _) => events?,
            };
            let Some(&Event { seq, turn, time, .. }) = events.last() else { break };
            bar.inc(events.len() as u64);
            events.into_iter().try_for_each(|event| sink.event(event))?;
            (last, next) = (Some((seq, turn, time)), page(client, &session, seq).await);
        }
        if !damaged.contains(&session.session) {
            copy_messages(client, &session.session, session.last_seq, sink).await?;
        }
        sink.end_session()?;
    }
    damaged.extend(unlisted.into_iter().flat_map(|error| error.fields.into_keys()));
    Ok(())
}

/// The next events, which are none at the end.
async fn page(client: &Api, session: &SessionInfo, after_seq: u64) -> Result<Vec<Event>> {
    if after_seq >= session.last_seq {
        return Ok(Vec::new());
    }
    let request = ReadEventsRequest { session: session.session.clone(), after_seq, ..Default::default() };
    Ok(client
        .read_events(request)
        .await?
        .events
        .into_iter()
        .filter(|event| event.seq <= session.last_seq)
        .collect())
}

/// Any message of a turn may yet grow, so joining deltas here could hold a whole session. The view has them joined.
async fn copy_messages(client: &Api, session: &str, at_seq: u64, sink: &mut dyn Sink) -> anyhow::Result<()> {
    let Some((first, last)) = sink.wanted_messages() else { return Ok(()) };
    let mut page_token = Some(PageRequest::token(at_seq, first - 1));
    while page_token.is_some() {
        let request = GetSessionRequest { session: session.into(), page_token, ..Default::default() };
        let view = client.get_session(request).await;
        let view = view.with_context(|| format!("cannot read the messages of {session:?}; export again"))?;
        page_token = view.next_page_token.filter(|_| view.parts.last().is_none_or(|part| part.part < last));
        let mut messages =
            view.parts.into_iter().filter(|part| part.kind == PartKind::Text && part.part <= last);
        messages.try_for_each(|message| sink.message(message))?;
    }
    Ok(())
}
