//! How an open page learns what has changed.
//!
//! The script posts the page's cursor, the server holds the request until there is news, and the reply has
//! rendered pieces and the next cursor. The server keeps nothing between requests, so catching up after a lost
//! connection is the same as following. A tab may also ask not to be held: a browser has only six connections to
//! a host, and its other tabs need them.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use interlog_core::model::{EndReason, Error, Reason, Result, Update, WatchFrame, WatchRequest};
use maud::Markup;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use crate::problem::Reply;
use crate::viewer::Viewer;
use crate::widgets::import_notice;

/// The longest that a request is held. Proxies commonly give up after 30 s of silence.
const HOLD: Duration = Duration::from_secs(20);

/// The most events in one reply, and the time after which no more are added.
const BATCH: usize = 2_000;
const BATCH_TIME: Duration = Duration::from_millis(100);

/// The least time between two requests of a page. What happens in between comes as one reply.
const PAUSE: Duration = Duration::from_millis(60);

/// The script's request.
#[derive(Deserialize)]
pub struct Poll<Cursor> {
    pub cursor: Cursor,
    hold: bool,
    epoch: Option<String>,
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
}

/// One change to a page. Each piece of HTML is one element with an id, except in `Extend`.
#[derive(Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Patch {
    /// As `Replace`, but goes at the end of the page's list if it is new.
    Add { html: String },
    /// Takes the place of the element with its id, if the page has that.
    Replace { html: String },
    /// Goes at the end of the text of an item.
    Extend { id: String, html: String },
}

impl Patch {
    pub fn add(element: Markup) -> Self {
        Self::Add { html: element.into_string() }
    }

    pub fn replace(element: Markup) -> Self {
        Self::Replace { html: element.into_string() }
    }
}

/// The reply.
#[derive(Serialize)]
pub struct Changes {
    cursor: String,
    patches: Vec<Patch>,
    pause_ms: u128,
    /// Nothing can follow.
    over: bool,
}

impl Changes {
    pub fn new(cursor: String, patches: Vec<Patch>, pause: Duration) -> Self {
        Self { cursor, patches, pause_ms: pause.as_millis(), over: false }
    }

    /// Sends them, if the token is still good.
    pub async fn send(self, viewer: &Viewer) -> Reply {
        viewer.confirm().await?;
        Ok(Json(self).into_response())
    }
}

/// The next events of a session.
pub struct News {
    pub updates: Vec<Update>,
    seq: u64,
    over: bool,
}

impl News {
    /// The events after the cursor, waiting for one if there is none yet.
    pub async fn gather(viewer: &Viewer, session: &str, poll: &Poll<u64>) -> Result<Self> {
        let request =
            WatchRequest { session: session.to_owned(), after_seq: Some(poll.cursor), ..Default::default() };
        let mut frames = viewer.engine.watch(&viewer.caller, request).await?;
        let mut news = Self { updates: Vec::new(), seq: poll.cursor, over: false };
        let (mut until, mut full_at) = (Instant::now() + HOLD, None);
        while let Ok(Some(frame)) = timeout_at(until, frames.next()).await {
            match frame? {
                WatchFrame::Update(update) => {
                    news.seq = update.event.seq;
                    news.updates.push(*update);
                    let full_at = *full_at.get_or_insert_with(|| Instant::now() + BATCH_TIME);
                    until = until.min(full_at);
                    if news.updates.len() >= BATCH || Instant::now() >= full_at {
                        break;
                    }
                }
                WatchFrame::Unrecognized => {}
                WatchFrame::CaughtUp { .. } => until = until.min(poll.deadline()),
                WatchFrame::End { reason: EndReason::Closed } => news.over = true,
                WatchFrame::End { reason: EndReason::Erased } => {
                    return Err(Error::new(Reason::SessionErased, "the session was erased"));
                }
                WatchFrame::End { reason: EndReason::Shutdown } => {
                    return Err(Error::new(Reason::Unavailable, "the server is stopping"));
                }
                WatchFrame::Snapshot(_) | WatchFrame::Heartbeat { .. } => {}
            }
        }
        Ok(news)
    }

    /// The session is closed, and these are its last events.
    pub const fn is_over(&self) -> bool {
        self.over
    }

    pub fn into_changes(self, mut patches: Vec<Patch>) -> Changes {
        let imported = self.updates.iter().rev().find_map(|update| update.change.imported.as_ref());
        patches.extend(imported.map(|imported| Patch::replace(import_notice(Some(imported)))));
        Changes { over: self.over, ..Changes::new(self.seq.to_string(), patches, PAUSE) }
    }
}
