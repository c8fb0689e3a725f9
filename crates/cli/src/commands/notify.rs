//! `interlog notify`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use interlog_notify::{Config, Remote, Sample};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use super::serve::logs;
use crate::connection::Connection;
use crate::interrupt::Interrupts;
use crate::output::{self, paint, safe, style};
use crate::settings_file;

/// The notifier tries again by itself, for ever.
const RETRY_TIME: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(after_help = "It takes a token with the delegate role. `interlog serve --notify FILE` needs none.

A file with one channel:
  [[channel]]
  name = \"wake\"
  type = \"webhook\"                       # or slack, telegram, email
  url = \"https://agents.example.com/hook\"
  secret_env = \"HOOK_SECRET\"
  on = [\"part.waiting\", \"part.settled\"]  # also part.escalated, call.unknown
  when = \"tool == 'refund'\"              # CEL, as in a policy")]
pub struct Args {
    /// The channels, in TOML
    file: PathBuf,
    /// Send one sample to each channel, say what went wrong, and exit
    #[arg(long)]
    test: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let config = settings_file::notifier(&args.file)?;
    let ledger = Arc::new(Remote::new(args.connection.builder().retry_time(RETRY_TIME))?);
    let site = ledger.server().to_owned();
    if args.test {
        return test(&config, ledger, &site).await;
    }
    logs::init(LevelFilter::INFO);
    let stop = Interrupts::catch()?.into_token();
    Ok(interlog_notify::run(config, ledger, &site, CancellationToken::new(), stop).await?)
}

async fn test(config: &Config, ledger: Arc<Remote>, site: &str) -> anyhow::Result<()> {
    let (access, samples) = interlog_notify::send_samples(config, ledger, site).await;
    for Sample { channel, outcome, .. } in &samples {
        let outcome = match outcome {
            Ok(place) => format!("{} to {}", paint(style::GOOD, "sent"), safe(place)),
            Err(cause) => format!("{} {cause}", paint(style::BAD, "failed:")),
        };
        output::line(format_args!("{}: {outcome}", paint(style::NAME, safe(channel))))?;
    }
    // The file may be meant for `serve --notify`, which needs no token and may not be running yet.
    if let Err(error) = access {
        let warning = paint(style::WAITING, "warning:");
        output::note(format_args!(
            "{warning} `interlog notify` could not run like this: {}",
            safe(&error.message)
        ));
    }
    let failed = samples.iter().filter(|sample| sample.outcome.is_err()).count();
    ensure!(failed == 0, "{failed} of {} channels failed", samples.len());
    Ok(())
}
