//! `interlog append`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use interlog_client::Api;
use interlog_core::Limits;
use interlog_core::model::{AppendRequest, AppendResponse, Error, NewEvent, PartState, Reason};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use crate::connection::Connection;
use crate::input::Records;
use crate::output::{self, count, paint, safe, style};
use crate::responder::warn;

/// With one more event of the largest size, a batch still fits the default limit.
const BATCH_BYTES: usize = Limits::DEFAULT.batch_bytes / 2;
/// How long an event from a pipe waits for others to share its batch.
const LINGER: Duration = Duration::from_millis(100);
const READ_AHEAD: usize = 64;
const MOST_LINKS: usize = 10;

#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"type":"turn_started","data":{"text":"Hello"}}' | interlog append ticket-42"#)]
pub struct Args {
    /// The session, which its first event creates
    session: String,
    /// Events `{id?, type, data}`, one a line or in one array, perhaps gzipped [default: stdin]
    file: Option<PathBuf>,
    /// Leave out the first N events, which an earlier run stored
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip: usize,
    /// The most events in one all-or-nothing batch
    #[arg(long, value_name = "N", default_value_t = 1_000, value_parser = clap::value_parser!(u32).range(1..))]
    batch_size: u32,
    /// Print the reply to each batch as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

struct Entry {
    line: u64,
    bytes: usize,
    event: NewEvent,
}

/// What the ledger has acknowledged.
#[derive(Default)]
struct Stored {
    events: u64,
    duplicates: u64,
    last_line: u64,
    last_seq: u64,
    waiting: Vec<u64>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    if args.file.is_none() && std::io::stdin().is_terminal() {
        output::note("Reading events from the terminal, one JSON object a line. Ctrl-D ends.");
    }
    let mut batches = Batches::read(Records::open(args.file.as_deref())?, &args);
    let mut stored = Stored::default();
    if let Err(error) = send(&client, &args, &mut batches, &mut stored).await {
        let in_doubt =
            error.downcast_ref().is_some_and(|error: &Error| error.reason == Reason::OutcomeUnknown);
        return Err(anyhow!("{error:#}\n{}", stored.so_far(args.skip, in_doubt)));
    }
    if args.json { Ok(()) } else { stored.print(&client, &args.session) }
}

async fn send(client: &Api, args: &Args, batches: &mut Batches, stored: &mut Stored) -> anyhow::Result<()> {
    while let Some(batch) = batches.next().await? {
        let (lines, events): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|entry| (entry.line, entry.event)).unzip();
        let reply = client.append(AppendRequest::new(&args.session, events)).await;
        let reply = reply.map_err(|error| at_line(error, &batches.name, &lines))?;
        stored.add(&reply, &lines);
        for part in reply.results.iter().flat_map(|result| &result.dropped) {
            warn(&format!("part {part} was approved, but its turn ended before it ran"));
        }
        if args.json {
            // The events matter more than the report, so a closed pipe does not stop them.
            output::json(&reply).or_else(output::unless_closed)?;
        }
    }
    Ok(())
}

/// Puts the file and line in place of the event's index in its batch.
pub(super) fn at_line(mut error: Error, file: &str, lines: &[u64]) -> Error {
    if let Some(index) = error.event
        && let Some(line) = lines.get(index as usize)
    {
        let fault = error.message.trim_start_matches(&format!("events[{index}]"));
        error.message = format!("{file}:{line}{fault}");
    }
    error
}

struct Batches {
    name: String,
    live: bool,
    size: usize,
    entries: mpsc::Receiver<anyhow::Result<Entry>>,
}

impl Batches {
    fn read(records: Records, args: &Args) -> Self {
        let (sender, entries) = mpsc::channel(READ_AHEAD);
        let (name, skip) = (records.name().to_owned(), args.skip);
        let batches =
            Self { name: name.clone(), live: records.is_live(), size: args.batch_size as usize, entries };
        std::thread::spawn(move || {
            let wanted = records.enumerate().filter(|(index, record)| *index >= skip || record.is_err());
            let mut entries = wanted.map(|(_, record)| {
                let record = record?;
                let event =
                    NewEvent::from_json(&record.text).with_context(|| format!("{name}:{}", record.line))?;
                Ok(Entry { line: record.line, bytes: record.text.len(), event })
            });
            entries.try_for_each(|entry| sender.blocking_send(entry).ok())
        });
        batches
    }

    async fn next(&mut self) -> anyhow::Result<Option<Vec<Entry>>> {
        let Some(first) = self.entries.recv().await.transpose()? else { return Ok(None) };
        let deadline = Instant::now() + LINGER;
        let mut bytes = first.bytes;
        let mut batch = vec![first];
        while batch.len() < self.size && bytes < BATCH_BYTES {
            let next = self.entries.recv();
            let next = if self.live { timeout_at(deadline, next).await.ok().flatten() } else { next.await };
            let Some(entry) = next.transpose()? else { break };
            bytes += entry.bytes;
            batch.push(entry);
        }
        Ok(Some(batch))
    }
}

impl Stored {
    fn add(&mut self, reply: &AppendResponse, lines: &[u64]) {
        self.last_line = lines.last().copied().unwrap_or_default();
        self.last_seq = reply.last_seq;
        for result in &reply.results {
            self.events += 1;
            self.duplicates += u64::from(result.duplicate);
            let Some(part) = result.part else { continue };
            self.waiting.retain(|&known| known != part);
            if result.state.is_some_and(PartState::is_waiting) && self.waiting.len() < MOST_LINKS {
                self.waiting.push(part);
            }
        }
    }

    fn so_far(&self, skipped: usize, in_doubt: bool) -> String {
        let (events, line, skip) =
            (count(self.events, "event"), self.last_line, self.events + skipped as u64);
        match (self.events, in_doubt) {
            (0, false) => "Nothing was stored.".into(),
            (0, true) => "No batch was acknowledged. See what is there with `interlog show`.".into(),
            (_, false) => {
                format!("Stored so far: {events}, through line {line}. Go on with `--skip {skip}`.")
            }
            (_, true) => format!(
                "Stored so far: {events}, through line {line}, and perhaps the next batch. See `interlog show`."
            ),
        }
    }

    fn print(&self, client: &Api, session: &str) -> anyhow::Result<()> {
        if self.events == 0 {
            return output::line("The input holds no events, so nothing was appended.");
        }
        let (new, name) = (count(self.events - self.duplicates, "event"), paint(style::NAME, safe(session)));
        let known = match self.duplicates {
            0 => String::new(),
            duplicates => format!(" ({duplicates} already there)"),
        };
        output::line(format_args!("Appended {new} to {name}{known}; its last seq is {}.", self.last_seq))?;
        self.waiting.iter().try_for_each(|&part| {
            let link = paint(style::ACCENT, client.part_link(session, part));
            output::line(format_args!("Part {part} asks a person: {link}"))
        })
    }
}
