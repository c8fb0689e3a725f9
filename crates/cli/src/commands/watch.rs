//! `interlog watch`

use futures_util::TryStreamExt;
use interlog_core::model::{EndReason, WatchFrame, WatchRequest};

use crate::connection::Connection;
use crate::output::{self, Transcript, paint, safe, style};

pub const RESTORED: &str = "The ledger was restored, and some of the above may be gone. Starting afresh.";

#[derive(clap::Args)]
#[command(
    after_help = "It prints what `interlog show` does, and then each event until the session closes. It carries \
on across a restart of the server."
)]
pub struct Args {
    /// The session, which need not exist yet
    session: String,
    /// Start with the events after this one, in place of the view so far
    #[arg(long, value_name = "SEQ")]
    after: Option<u64>,
    /// Stop once everything stored has been printed
    #[arg(long)]
    no_follow: bool,
    /// Print each frame but heartbeats as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let request = WatchRequest { session: args.session.clone(), after_seq: args.after, ..Default::default() };
    let mut frames = args.connection.client()?.watch(request);
    let mut transcript = Transcript::default();
    let mut expects_snapshot = args.after.is_none();
    while let Some(frame) = frames.try_next().await? {
        if matches!(frame, WatchFrame::Snapshot(_)) && !std::mem::take(&mut expects_snapshot) {
            transcript.finish()?;
            output::note(paint(style::WAITING, RESTORED));
        }
        match &frame {
            WatchFrame::Heartbeat { .. } => {}
            _ if args.json => output::json(&frame)?,
            WatchFrame::Snapshot(view) if view.last_seq > 0 => Transcript::view(view)?,
            WatchFrame::Update(update) => transcript.update(update)?,
            WatchFrame::CaughtUp { seq: 0 } => {
                output::note(paint(style::DIM, format!("{} has no event yet.", safe(&args.session))));
            }
            WatchFrame::End { reason: EndReason::Erased } => {
                transcript.finish()?;
                output::line("The session was erased.")?;
            }
            _ => {}
        }
        if args.no_follow && matches!(frame, WatchFrame::CaughtUp { .. }) {
            break;
        }
    }
    transcript.finish()
}
