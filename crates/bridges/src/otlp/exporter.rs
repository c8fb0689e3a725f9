//! Follows the feed, and moves the checkpoints only behind what the collector has accepted.
//!
//! The named checkpoint stays just before the oldest open span, and is alone enough to lose nothing. A second
//! one marks how far spans have been sent, so that a restart reads the stretch between them without sending it.

use std::time::{Duration, SystemTime};

use futures_util::TryStreamExt;
use interlog_client::Client;
use interlog_client::api::Frames;
use interlog_core::model::{Origin, Reason, TailFrame, TailItem, TailRequest, Time};
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::assembler::Assembler;
use super::collector::BATCH_SPANS;
use super::{Collector, Error, Hold};

const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
/// Less than the ten seconds that `docker stop` allows.
const GRACE: Duration = Duration::from_secs(8);

/// What to export, and where to.
pub struct Exporter {
    /// Reads the feed.
    pub feed: Client,
    /// Commits the checkpoints.
    pub checkpoints: Client,
    /// Takes the spans.
    pub collector: Collector,
    /// The checkpoint's name. The second one adds `.sent`.
    pub checkpoint: String,
    /// Where to start if there is no such checkpoint.
    pub from: Origin,
    /// Only sessions whose name starts with this.
    pub session_prefix: String,
    /// Put arguments, results and answers on the spans.
    pub include_values: bool,
    /// The limits on open spans.
    pub hold: Hold,
    /// Go on after everything stored has been read.
    pub follow: bool,
}

/// The feed, and what has been made of it so far.
struct Reading {
    frames: Frames<TailFrame>,
    assembler: Assembler,
    /// The two checkpoints as the ledger has them.
    committed: (String, String),
    /// Spans let go unfinished since the last flush.
    released: usize,
}

impl Exporter {
    /// Exports until `stop`, then sends what is complete. Open spans are left for the next run.
    pub async fn run(&self, stop: &CancellationToken) -> Result<(), Error> {
        let Some(reading) = stop.run_until_cancelled(self.resume()).await else { return Ok(()) };
        let reading = reading?;
        info!(checkpoint = self.checkpoint.as_str(), "exporting to {}", self.collector.address());
        let out_of_time = async {
            stop.cancelled().await;
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            outcome = self.export(reading, stop) => outcome,
            () = out_of_time => {
                warn!("stopped before the last spans were accepted and recorded; the next run sends them");
                Ok(())
            }
        }
    }

    async fn export(&self, mut reading: Reading, stop: &CancellationToken) -> Result<(), Error> {
        let mut ticks = tokio::time::interval(FLUSH_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut caught_up = false;
        while self.follow || !caught_up {
            let frame = tokio::select! {
                biased;
                () = stop.cancelled() => break,
                _ = ticks.tick() => {
                    self.flush(&mut reading).await?;
                    // A slow flush must leave time to read.
                    ticks.reset();
                    continue;
                }
                frame = next(&mut reading.frames) => frame?,
            };
            caught_up |= matches!(frame.item, TailItem::CaughtUp {});
            if caught_up && matches!(frame.item, TailItem::CaughtUp {} | TailItem::Heartbeat {}) {
                reading.assembler.pass_time(now());
            }
            reading.assembler.take(frame, now());
            reading.released += reading.assembler.release_overdue();
            if reading.assembler.ready.len() >= BATCH_SPANS {
                self.flush(&mut reading).await?;
            }
        }
        self.flush(&mut reading).await
    }

    async fn flush(&self, reading: &mut Reading) -> Result<(), Error> {
        self.collector.deliver(&std::mem::take(&mut reading.assembler.ready)).await?;
        if reading.released > 0 {
            let spans = std::mem::take(&mut reading.released);
            info!(spans, "sent unfinished spans that were past a --hold limit");
        }
        let (oldest_open, sent) = reading.assembler.marks();
        // In this order, a crash between the two leaves the second ahead of the first, as it must be.
        self.commit(&self.sent_checkpoint(), &mut reading.committed.1, sent).await?;
        self.commit(&self.checkpoint, &mut reading.committed.0, oldest_open).await
    }

    async fn commit(&self, name: &str, committed: &mut String, cursor: &str) -> Result<(), Error> {
        if committed != cursor {
            self.checkpoints.api().commit_checkpoint(name, cursor).await?;
            cursor.clone_into(committed);
        }
        Ok(())
    }

    async fn resume(&self) -> Result<Reading, Error> {
        let (start, sent) = match self.stored(&self.checkpoint).await? {
            Some(start) => (start, self.stored(&self.sent_checkpoint()).await?),
            None => (self.first_cursor(&self.checkpoint, self.from).await?, None),
        };
        let sent = sent.unwrap_or_else(|| start.clone());
        // This fixes what "now" means before a crash can move it, and finds a token that may not commit.
        self.checkpoints.api().commit_checkpoint(&self.sent_checkpoint(), &sent).await?;
        self.checkpoints.api().commit_checkpoint(&self.checkpoint, &start).await?;
        if let Some(reading) = self.rebuild(&start, &sent).await? {
            return Ok(reading);
        }
        warn!("cannot tell how far the last run came, so spans since the oldest open one are sent again");
        Ok(self.read_from(&start, &sent))
    }

    /// Reads up to `sent` and keeps only the spans that are open there. `None` if that cursor does not come up:
    /// its event was erased, or the store interleaves sessions in another way this time.
    async fn rebuild(&self, start: &str, sent: &str) -> Result<Option<Reading>, Error> {
        let mut reading = self.read_from(start, sent);
        let mut has_arrived = start == sent;
        while !has_arrived {
            let frame = next(&mut reading.frames).await?;
            // Nothing may be let go here, since it would not be sent. The last run stayed within the limit.
            let is_lost = reading.assembler.open_bytes() / 2 > self.hold.bytes;
            if is_lost || matches!(frame.item, TailItem::CaughtUp {}) {
                return Ok(None);
            }
            has_arrived = frame.cursor == sent;
            reading.assembler.take(frame, now());
            reading.assembler.ready.clear();
        }
        Ok(Some(reading))
    }

    fn read_from(&self, start: &str, sent: &str) -> Reading {
        Reading {
            frames: self.feed.api().tail(TailRequest { cursor: Some(start.to_owned()), ..self.request() }),
            assembler: Assembler::new(self.hold, start),
            committed: (start.to_owned(), sent.to_owned()),
            released: 0,
        }
    }

    /// A checkpoint's cursor. The feed starts there whatever the origin only if it exists.
    async fn stored(&self, name: &str) -> Result<Option<String>, Error> {
        let cursor = self.first_cursor(name, Origin::Beginning).await?;
        Ok((cursor == self.first_cursor(name, Origin::Now).await?).then_some(cursor))
    }

    async fn first_cursor(&self, checkpoint: &str, from: Origin) -> Result<String, Error> {
        let request =
            TailRequest { checkpoint: Some(checkpoint.to_owned()), from: Some(from), ..self.request() };
        Ok(next(&mut self.feed.api().tail(request)).await?.cursor)
    }

    fn request(&self) -> TailRequest {
        let (session_prefix, include_values) = (self.session_prefix.clone(), self.include_values);
        TailRequest { session_prefix, include_values, ..TailRequest::default() }
    }

    fn sent_checkpoint(&self) -> String {
        format!("{}.sent", self.checkpoint)
    }
}

async fn next(frames: &mut Frames<TailFrame>) -> interlog_core::model::Result<TailFrame> {
    frames
        .try_next()
        .await?
        .ok_or_else(|| interlog_core::model::Error::new(Reason::Unavailable, "the feed ended"))
}

fn now() -> Time {
    SystemTime::now().into()
}
