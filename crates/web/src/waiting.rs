//! How much waits, for every tab's title, and what has just arrived, for a desktop notification.

use std::time::Duration;

use axum::response::IntoResponse;
use axum::{Form, Json};
use futures_util::StreamExt;
use interlog_core::model::{
    EventType, ListPendingRequest, Origin, Part, PartState, Result, TailFrame, TailItem, TailRequest,
};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use crate::links;
use crate::live::Poll;
use crate::pages::{Current, page_limit};
use crate::problem::Reply;
use crate::text::{gist, plain};
use crate::viewer::Viewer;

/// A burst is over after this much quiet, and is cut off after `LONGEST_BURST`.
const QUIET: Duration = Duration::from_millis(400);
const LONGEST_BURST: Duration = Duration::from_secs(3);

/// No more of a burst's arrivals are read than this.
const ARRIVALS: usize = 100;
const COUNTED: usize = 99;

/// Every event that can make a part wait, or stop waiting.
const MOVES: [EventType; 6] = [
    EventType::ToolStarted,
    EventType::Elicitation,
    EventType::Answer,
    EventType::PartClosed,
    EventType::ToolClaimed,
    EventType::ToolEnded,
];

#[derive(Serialize)]
struct Waiting {
    cursor: String,
    count: String,
    notice: Option<Notice>,
}

/// It holds no arguments, since a desktop may show it on a locked screen.
#[derive(Serialize)]
struct Notice {
    title: String,
    body: String,
    link: String,
}

/// What the feed has brought since a cursor.
#[derive(Default)]
struct Burst {
    cursor: String,
    arrivals: Vec<(String, u64)>,
    is_cut_off: bool,
}

/// With an empty cursor, this replies at once and tells of no arrival.
pub async fn changes(viewer: Viewer, Form(poll): Form<Poll<String>>) -> Reply {
    let mut burst = match Burst::after(&viewer, &poll.cursor, poll.deadline()).await {
        // A cursor from before a restore names no place.
        Err(error) if !error.reason.is_transient() => Burst::after(&viewer, "", Instant::now()).await?,
        burst => burst?,
    };
    if burst.is_cut_off {
        burst.cursor = Burst::after(&viewer, "", Instant::now()).await?.cursor;
    }
    let (count, notice) = (count(&viewer).await?, burst.notice(&viewer).await);
    viewer.confirm().await?;
    Ok(Json(Waiting { cursor: burst.cursor, count, notice }).into_response())
}

async fn count(viewer: &Viewer) -> Result<String> {
    let request = ListPendingRequest { limit: page_limit(viewer, COUNTED), ..Default::default() };
    let listed = viewer.engine.list_pending(&viewer.caller, request).await?;
    Ok(format!("{}{}", listed.parts.len(), if listed.next_page_token.is_some() { "+" } else { "" }))
}

impl Burst {
    async fn after(viewer: &Viewer, cursor: &str, deadline: Instant) -> Result<Self> {
        let request = TailRequest {
            cursor: Some(cursor.to_owned()).filter(|cursor| !cursor.is_empty()),
            from: cursor.is_empty().then_some(Origin::Now),
            types: MOVES.to_vec(),
            ..Default::default()
        };
        let mut feed = viewer.engine.tail(&viewer.caller, request).await?;
        let mut burst = Self { cursor: cursor.to_owned(), ..Self::default() };
        let (mut until, mut latest, mut is_caught_up) = (Instant::now() + LONGEST_BURST, None, false);
        while let Ok(Some(frame)) = timeout_at(until, feed.next()).await {
            let TailFrame { cursor: next, item, .. } = frame?;
            burst.cursor = next;
            match item {
                TailItem::Event(event) if event.state.is_some_and(PartState::is_waiting) => {
                    burst.arrivals.extend(event.opens_part().then_some((event.session, event.seq)));
                }
                // A call that needs nobody begins and ends with no change to the count.
                TailItem::Event(event) if event.opens_part() => continue,
                TailItem::Event(_) | TailItem::Erased(_) => {}
                _ if cursor.is_empty() => return Ok(burst),
                TailItem::CaughtUp {} => {
                    is_caught_up = true;
                    until = if latest.is_some() { until } else { deadline };
                    continue;
                }
                _ => continue,
            }
            let latest = *latest.get_or_insert_with(|| Instant::now() + LONGEST_BURST);
            until = latest.min(Instant::now() + QUIET);
            if Instant::now() >= latest {
                break;
            }
        }
        Ok(Self { is_cut_off: !is_caught_up, ..burst })
    }

    /// One notice for all that still wait and that this person could answer.
    async fn notice(&self, viewer: &Viewer) -> Option<Notice> {
        let mut found = Vec::new();
        for (session, part) in self.arrivals.iter().take(ARRIVALS) {
            let current = Current::read(viewer, session, *part).await.ok();
            found.extend(current.filter(|it| it.part.is_waiting() && it.card(viewer).lock.is_none()));
        }
        let Current { info, part } = found.first()?;
        let at_least = if self.arrivals.len() > ARRIVALS { "At least " } else { "" };
        let title = match found.len() {
            1 if part.require_confirmation => "An approval is waiting".to_owned(),
            1 => "A question is waiting".to_owned(),
            count => format!("{at_least}{count} new requests are waiting"),
        };
        let body = format!("{}\n{}", subject(part), gist(info.title.as_ref().unwrap_or(&info.session)));
        Some(Notice { title, body: plain(&body), link: links::part(&part.session, part.part) })
    }
}

fn subject(part: &Part) -> String {
    gist(part.message.as_ref().or(part.tool.as_ref()).map_or("", String::as_str))
}
