//! How an open page learns what has changed.
//!
//! The script posts what the page has, the server holds the request until there is news, and the reply has the
//! [pieces](crate::piece) that differ. The server keeps nothing between requests, so catching up after a lost connection is the
//! same as following, and costs no more than a load. A tab may also ask not to be held: a browser has only six
//! connections to a host, and its other tabs need them.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use interlog_core::model::{Change, EndReason, Error, Reason, Result, WatchFrame, WatchRequest};
use maud::Markup;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use crate::layout::tab_title;
use crate::piece::Sieve;
use crate::problem::Reply;
use crate::viewer::Viewer;

/// The longest that a request is held. Proxies commonly give up after 30 s of silence.
const HOLD: Duration = Duration::from_secs(20);

/// After a first event, how long to wait for more.
const BATCH_TIME: Duration = Duration::from_millis(20);

/// However busy the ledger is, a page rests `REST_FACTOR` times as long as it took to draw, within these bounds.
const REST: Duration = Duration::from_millis(60);
const LONGEST_REST: Duration = Duration::from_secs(3);
const REST_FACTOR: u32 = 4;

/// The script's request.
#[derive(Deserialize)]
pub struct Poll<Cursor> {
    pub cursor: Cursor,
    hold: bool,
    epoch: Option<String>,
    /// The looks of the page's pieces.
    #[serde(default)]
    have: String,
    /// The page is to be drawn whether or not there is news.
    #[serde(default)]
    pub all: bool,
    /// The person has gone to another address.
    #[serde(default)]
    pub moved: bool,
    /// Where the list that the person is reading begins.
    pub keep: Option<String>,
}

impl<Cursor> Poll<Cursor> {
    /// The reply that has the page load anew, if it shows a history that a restore has replaced.
    pub fn reset(&self, viewer: &Viewer) -> Option<Reply> {
        viewer.is_outdated(self.epoch.as_deref()).then(|| Ok(StatusCode::RESET_CONTENT.into_response()))
    }

    /// When to reply even without news.
    pub fn deadline(&self) -> Instant {
        Instant::now() + if self.hold { HOLD } else { Duration::ZERO }
    }

    pub fn sieve(&self) -> Sieve {
        Sieve::new(&self.have)
    }
}

/// How long to rest after a drawing that began then.
pub fn rest(began: Instant) -> Duration {
    (began.elapsed() * REST_FACTOR).clamp(REST, LONGEST_REST)
}

/// The reply.
#[derive(Serialize)]
pub struct Changes {
    cursor: String,
    /// Pieces, and lists of pieces.
    html: String,
    title: Option<String>,
    pause_ms: u128,
    /// Nothing can follow.
    over: bool,
}

impl Changes {
    pub fn new(cursor: impl ToString, pieces: Markup, pause: Duration) -> Self {
        let (cursor, html) = (cursor.to_string(), pieces.into_string());
        Self { cursor, html, title: None, pause_ms: pause.as_millis(), over: false }
    }

    pub fn titled(self, title: &str) -> Self {
        Self { title: Some(tab_title(title)), ..self }
    }

    pub fn over(self, over: bool) -> Self {
        Self { over, ..self }
    }

    /// Sends them, if the token is still good.
    pub async fn send(self, viewer: &Viewer) -> Reply {
        viewer.confirm().await?;
        Ok(Json(self).into_response())
    }
}

/// What has happened in a session since a page was drawn.
pub enum News {
    /// Nothing. If the session is closed, nothing will.
    None { is_over: bool },
    /// These texts, or the progress of these calls, have grown, up to this event and its change.
    Text { parts: BTreeSet<u64>, seq: u64, change: Box<Change> },
    /// Anything else.
    More,
}

impl News {
    /// Waits for an event after the cursor, until `deadline`.
    pub async fn await_in(
        viewer: &Viewer,
        session: &str,
        poll: &Poll<u64>,
        deadline: Instant,
    ) -> Result<Self> {
        if poll.all {
            return Ok(Self::More);
        }
        let request =
            WatchRequest { session: session.to_owned(), after_seq: Some(poll.cursor), ..Default::default() };
        let mut frames = viewer.engine.watch(&viewer.caller, request).await?;
        let (mut parts, mut last, mut is_over) = (BTreeSet::new(), None, false);
        let (mut until, mut count) = (Instant::now() + HOLD, 0);
        while let Ok(Some(frame)) = timeout_at(until, frames.next()).await {
            match frame? {
                WatchFrame::Update(update) => {
                    count += 1;
                    let Change { delta, progress, .. } = &update.change;
                    let grown = delta.as_ref().map(|it| it.part).or(progress.as_ref().map(|it| it.part));
                    let Some(part) = grown.filter(|_| count < Self::DELTAS) else {
                        return Ok(Self::More);
                    };
                    parts.insert(part);
                    last = Some((update.event.seq, Box::new(update.change)));
                    until = until.min(Instant::now() + BATCH_TIME);
                }
                WatchFrame::CaughtUp { .. } => until = until.min(deadline),
                WatchFrame::End { reason: EndReason::Closed } => is_over = true,
                WatchFrame::End { reason: EndReason::Erased } => {
                    return Err(Error::new(Reason::SessionErased, "the session was erased"));
                }
                WatchFrame::End { reason: EndReason::Shutdown } => {
                    return Err(Error::new(Reason::Unavailable, "the server is stopping"));
                }
                WatchFrame::Snapshot(_) | WatchFrame::Heartbeat { .. } | WatchFrame::Unrecognized => {}
            }
        }
        Ok(last.map_or(Self::None { is_over }, |(seq, change)| Self::Text { parts, seq, change }))
    }

    /// A page that is further behind than this is drawn anew.
    const DELTAS: usize = 100;
}
