//! `interlog replay`

use std::time::Duration;

use anyhow::ensure;
use futures_util::TryStreamExt;
use interlog_core::model::{ReadEventsRequest, WatchFrame, WatchRequest};

use crate::connection::Connection;
use crate::flags;
use crate::output::{self, Transcript};

#[derive(clap::Args)]
pub struct Args {
    /// The session
    session: String,
    /// How many times faster than it happened
    #[arg(long, value_name = "N", default_value = "1", value_parser = flags::speed)]
    speed: f64,
    /// Shorten any longer pause to this
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = flags::duration)]
    max_pause: Duration,
    /// Print each event and its change as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client()?;
    // A watch would wait for a misspelt session, and run on with a busy one.
    let first = ReadEventsRequest {
        session: args.session.clone(),
        after_seq: 0,
        limit: Some(1),
        ..Default::default()
    };
    let last_seq = client.read_events(first).await?.last_seq;
    let mut frames = client.watch(WatchRequest {
        session: args.session.clone(),
        after_seq: Some(0),
        ..Default::default()
    });
    let mut transcript = Transcript::default();
    let mut previous = None;
    while let Some(frame) = frames.try_next().await? {
        ensure!(
            !matches!(frame, WatchFrame::Snapshot(_)),
            "the ledger was restored during the replay; play it again"
        );
        let WatchFrame::Update(update) = frame else { continue };
        let time = update.event.time;
        let pause = args.pause(time.millis_since(previous.replace(time).unwrap_or(time)));
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        if args.json { output::json(&update) } else { transcript.update(&update) }?;
        if update.event.seq >= last_seq {
            break;
        }
    }
    transcript.finish()
}

impl Args {
    fn pause(&self, gap_ms: u64) -> Duration {
        let scaled = Duration::try_from_secs_f64(gap_ms as f64 / 1_000.0 / self.speed);
        scaled.unwrap_or(Duration::MAX).min(self.max_pause)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        args: Args,
    }

    #[test]
    fn pauses_follow_the_speed_up_to_a_limit() {
        let args = Line::parse_from(["replay", "s", "--speed", "4"]).args;
        assert_eq!([0, 1_000, 3_600_000].map(|gap| args.pause(gap).as_millis()), [0, 250, 2_000]);
        assert!(["0", "-1", "NaN", "fast"].iter().all(|text| flags::speed(text).is_err()));
    }
}
