//! `interlog demo`

mod policy;
mod props;
mod repair;
mod stage;
mod story;

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches};
use interlog_client::Api;
use interlog_core::model::{ReadEventsRequest, Reason};
use interlog_engine::Engine;

use self::stage::{Theatre, server_flag};
use super::serve::{self, ServeArgs};
use crate::flags;
use crate::interrupt::Interrupts;
use crate::output::{self, paint, style};

const BEAT: Duration = Duration::from_millis(30);

#[derive(clap::Args)]
#[command(
    after_help = "A support agent deals with a damaged order. Each time it waits, it prints a link and a ready \
`interlog answer` line. Any answer or refusal will do. Then an operations agent mends a service, with a table, a diff, a \
command that reports its progress and a change of settings. In the last scene a policy asks two people for one call, of \
whom a script is the first, and denies another; a data folder that has a policy already skips it. Without --auto, the \
server stays up at the end."
)]
pub struct Args {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1:7420", value_name = "ADDR")]
    listen: String,
    /// Keep the data in this folder [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Let a script answer in place of a person, and exit at the end
    #[arg(long)]
    auto: bool,
    /// How many times faster the agent acts and its deadline passes
    #[arg(long, value_name = "N", default_value = "1", value_parser = flags::speed)]
    speed: f64,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let scratch = tempfile::Builder::new().prefix("interlog-demo-").tempdir()?;
    let running = serve::start(args.serve_args(scratch.path())?, Vec::new()).await?;
    let mut interrupts = Interrupts::catch()?;
    let outcome = tokio::select! {
        outcome = args.perform(running.url(), running.ledger().engine()) => outcome,
        _ = interrupts.next() => Ok(()),
    };
    running.stop().await?;
    outcome
}

impl Args {
    /// The variables that configure a real ledger, such as its retention, do not apply to the demo's.
    fn serve_args(&self, scratch: &Path) -> anyhow::Result<ServeArgs> {
        let data = self.data.as_deref().unwrap_or(scratch);
        let words = ["interlog demo", "--log=error", "--listen", &self.listen, "--data"].map(OsStr::new);
        let command = ServeArgs::command().mut_args(|flag| flag.env(None));
        Ok(ServeArgs::from_arg_matches(
            &command.get_matches_from(words.into_iter().chain([data.as_os_str()])),
        )?)
    }

    async fn perform(&self, url: &str, engine: &Engine) -> anyhow::Result<()> {
        let client = interlog_client::Client::new(url)?.api().clone();
        let session = unused_session(&client).await?;
        let unwatched = self.auto && !std::io::stdout().is_terminal();
        let beat = if unwatched { Duration::ZERO } else { BEAT.div_f64(self.speed.max(0.01)) };
        let theatre = Theatre { client: client.clone(), auto: self.auto, beat };

        let answerer = if self.auto { "a scripted responder answers" } else { "you answer" };
        output::line(format_args!(
            "{}: a scripted agent asks, and {answerer}.",
            paint(style::NAME, "Interlog demo")
        ))?;
        output::line(format_args!("Inbox: {}", paint(style::ACCENT.bold(), client.inbox_link())))?;
        let told = async {
            story::tell(&theatre, &session).await?;
            repair::tell(&theatre, &session).await?;
            policy::tell(&theatre, engine, &session).await
        };
        match told.await {
            Ok(()) if self.auto => return output::line("\nThe story is over."),
            Ok(()) => self.epilogue(&client, &session)?,
            Err(error) if self.auto || error.is::<output::ClosedPipe>() => return Err(error),
            // Someone is trying things out, and may have closed or erased the session.
            Err(error) => {
                output::report(&error.context("the agent has stopped, but the ledger still serves"))
            }
        }
        std::future::pending().await
    }

    fn epilogue(&self, client: &Api, session: &str) -> anyhow::Result<()> {
        output::line("\nThe story is over, and the ledger still serves. Look back at it:")?;
        output::line(format_args!("  {}", paint(style::ACCENT, client.session_link(session))))?;
        for command in [&format!("show {session}"), &format!("replay {session} --speed 2"), "tail"] {
            output::line(paint(style::ACCENT, format!("  interlog {command}{}", server_flag(client))))?;
        }
        output::line(if self.data.is_some() {
            "Ctrl-C stops it."
        } else {
            "Ctrl-C stops it and deletes its data."
        })
    }
}

/// A folder that is kept may hold earlier runs.
async fn unused_session(client: &Api) -> anyhow::Result<String> {
    let mut run = 1;
    loop {
        let session = if run == 1 { "demo".into() } else { format!("demo-{run}") };
        match client
            .read_events(ReadEventsRequest {
                session: session.clone(),
                after_seq: 0,
                limit: Some(1),
                ..Default::default()
            })
            .await
        {
            Err(error) if error.reason == Reason::SessionNotFound => return Ok(session),
            Err(error) if error.reason != Reason::SessionErased => {
                return Err(error).context("the demo needs a data folder with no tokens; leave out --data");
            }
            _ => run += 1,
        }
    }
}
