//! `interlog import`

mod backlog;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use interlog_client::Api;
use interlog_core::model::read_object;
use interlog_core::model::{Error, Event, Reason};
use serde::{Deserialize, Serialize};

use self::backlog::{Backlog, Entry};
use super::append::at_line;
use crate::connection::Connection;
use crate::input::{Record, Records};
use crate::output::{self, count, progress};

const MOST_REFUSALS_SHOWN: usize = 10;

#[derive(clap::Args)]
#[command(after_help = "Example, from one ledger to another:
  interlog export --server $OLD | interlog import - --server $NEW")]
pub struct Args {
    /// What `interlog export` wrote as JSON Lines, perhaps gzipped; `-` for stdin
    file: PathBuf,
    /// Print how many events were stored and skipped as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

/// What the ledger has acknowledged.
#[derive(Default, Serialize)]
struct Done {
    stored: u64,
    skipped: u64,
    /// The rest of a refused session is passed over, and the other sessions go on.
    #[serde(skip)]
    refused: HashSet<String>,
    #[serde(skip)]
    faults: Vec<String>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (client, records) = (args.connection.client()?, Records::open(Some(&args.file))?);
    let mut done = Done::default();
    let stopped = load(&client, records, &mut done).await.err();
    if stopped.is_some() || !done.refused.is_empty() {
        bail!(done.failure(stopped));
    }
    match (done.stored, done.skipped) {
        _ if args.json => output::json(&done),
        (0, 0) => output::line("The input holds no events, so nothing was imported."),
        _ => output::line(format_args!("Imported {}.", done.tally())),
    }
}

async fn load(client: &Api, records: Records, done: &mut Done) -> anyhow::Result<()> {
    let (file, bar) = (records.name().to_owned(), progress("Importing", true));
    let mut backlog = Backlog::default();
    // Reading blocks only the main thread, which has nothing else to do.
    for record in records {
        let record = record?;
        let event = read(&record).with_context(|| format!("{file}:{}", record.line))?;
        bar.inc(1);
        done.send(client, &file, backlog.push(Entry { line: record.line, event })).await?;
    }
    done.send(client, &file, backlog.finish()).await
}

fn read(record: &Record) -> anyhow::Result<Event> {
    #[derive(Deserialize)]
    struct Marks {
        #[serde(default)]
        keys_only: bool,
        seq: Option<serde::de::IgnoredAny>,
    }
    let marks: Marks = read_object(&record.text, Reason::InvalidEvent)?;
    ensure!(
        !marks.keys_only,
        "this was exported with --keys-only, so its values are gone; export again without it"
    );
    ensure!(
        marks.seq.is_some(),
        "this has no `seq`, so it is no line of `interlog export`; new events go in with `interlog append`"
    );
    Ok(Event::from_json(&record.text)?)
}

impl Done {
    async fn send(&mut self, client: &Api, file: &str, entries: Vec<Entry>) -> anyhow::Result<()> {
        let wanted = entries.into_iter().filter(|entry| !self.refused.contains(&entry.event.session));
        let (lines, events): (Vec<_>, Vec<_>) = wanted.map(|entry| (entry.line, entry.event)).unzip();
        let Some((first, last)) = lines.iter().min().zip(lines.iter().max()) else { return Ok(()) };
        let reply =
            client.import(events).await.with_context(|| format!("{file}, lines {first} to {last}"))?;
        for result in reply.results {
            self.stored += result.stored;
            self.skipped += result.skipped;
            let Some(error) = result.error else { continue };
            self.refused.insert(result.session);
            if self.faults.len() < MOST_REFUSALS_SHOWN {
                self.faults.push(at_line(error, file, &lines).to_string());
            }
        }
        Ok(())
    }

    fn tally(&self) -> String {
        let stored = count(self.stored, "event");
        if self.skipped == 0 { stored } else { format!("{stored} ({} already there)", self.skipped) }
    }

    fn failure(&self, stopped: Option<anyhow::Error>) -> String {
        let mut lines = self.faults.clone();
        if self.refused.len() > lines.len() {
            lines.push(format!("In all, {} sessions were refused.", self.refused.len()));
        }
        let in_doubt = (stopped.iter().filter_map(|error| error.downcast_ref::<Error>()))
            .any(|error| error.reason == Reason::OutcomeUnknown);
        lines.extend(stopped.map(|error| format!("{error:#}")));
        let again = "Importing again is safe: what is there is skipped.";
        lines.push(match self.stored {
            _ if in_doubt => format!("Stored so far: {}, and perhaps those lines. {again}", self.tally()),
            0 => "Nothing was stored.".to_owned(),
            _ => format!("Stored so far: {}. {again}", self.tally()),
        });
        lines.join("\n")
    }
}
