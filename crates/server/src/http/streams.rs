//! Streams over HTTP: server-sent events that honour `Last-Event-ID`, and the backup as a download.

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use interlog_core::UnknownName;
use interlog_core::model::{
    EndReason, Error, Origin, Reason, Result, TailFrame, TailRequest, WatchFrame, WatchRequest,
};
use interlog_engine::FrameStream;
use serde::{Deserialize, Serialize};

use super::Reply;
use super::extract::{Authenticated, Path, Query};
use crate::refusal::Refusal;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WatchQuery {
    after_seq: Option<u64>,
    epoch: Option<String>,
    /// Makes each id `EPOCH:SEQ`, so that a reconnect after a restore starts afresh.
    with_epoch: bool,
}

pub(super) async fn watch(
    auth: Authenticated,
    Path(session): Path<String>,
    Query(query): Query<WatchQuery>,
    headers: HeaderMap,
) -> Reply {
    let resumed = last_event_id(&headers).map(|id| read_id(&id)).transpose()?;
    let current = auth.engine.epoch();
    if let Some((epoch, seq)) = &resumed
        && epoch.as_ref().is_none_or(|epoch| *epoch == current)
        && auth.engine.is_over(&auth.caller, &session, *seq).await?
    {
        // The one reply after which an `EventSource` neither fails nor comes back.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let (epoch, after_seq) = match resumed {
        Some((epoch, seq)) => (epoch, Some(seq)),
        None => (query.epoch, query.after_seq),
    };
    let request = WatchRequest { session, after_seq, epoch, ..Default::default() };
    let frames = auth.engine.watch(&auth.caller, request).await?;
    let (prefix, mut has_id) = (if query.with_epoch { format!("{current}:") } else { String::new() }, false);
    Ok(events(auth, frames, move |frame: &WatchFrame| {
        let seq = match frame {
            WatchFrame::CaughtUp { seq } if query.with_epoch => Some(*seq),
            // With no id at all, the reader would come back with the same address for ever.
            WatchFrame::End { reason: EndReason::Closed } if !has_id => after_seq,
            frame => frame.resume_point(),
        };
        has_id |= seq.is_some();
        seq.map(|seq| format!("{prefix}{seq}"))
    }))
}

fn read_id(id: &str) -> Result<(Option<String>, u64)> {
    let (epoch, seq) = id.split_once(':').map_or((None, id), |(epoch, seq)| (Some(epoch.to_owned()), seq));
    let not_a_seq = |_| Error::field(Reason::InvalidRequest, "Last-Event-ID", "must be the seq of an event");
    Ok((epoch, seq.parse().map_err(not_a_seq)?))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TailQuery {
    cursor: Option<String>,
    checkpoint: Option<String>,
    from: Option<Origin>,
    /// Separated by commas.
    types: String,
    session_prefix: String,
    include_values: bool,
}

pub(super) async fn tail(auth: Authenticated, Query(query): Query<TailQuery>, headers: HeaderMap) -> Reply {
    let TailQuery { cursor, checkpoint, from, types, session_prefix, include_values } = query;
    let unknown = |name: UnknownName| Error::field(Reason::InvalidRequest, "types", name.to_string());
    let types = types
        .split_terminator(',')
        .map(|name| name.trim().parse().map_err(unknown))
        .collect::<Result<_>>()?;
    let request = TailRequest {
        cursor: last_event_id(&headers).or(cursor),
        checkpoint,
        from,
        types,
        session_prefix,
        include_values,
        ..Default::default()
    };
    let frames = auth.engine.tail(&auth.caller, request).await?;
    Ok(events(auth, frames, |frame: &TailFrame| Some(frame.cursor.clone())))
}

pub(super) async fn backup(Authenticated(auth): Authenticated) -> Reply {
    let chunks = auth.engine.backup(&auth.caller)?;
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Body::from_stream(auth.while_valid(chunks)))
        .into_response())
}

fn last_event_id(headers: &HeaderMap) -> Option<String> {
    Some(String::from_utf8_lossy(headers.get("last-event-id")?.as_bytes()).into_owned())
        .filter(|id| !id.is_empty())
}

/// No event is named, so that `EventSource.onmessage` gets them all; the key in the data says what each is.
fn events<T: Serialize + Send + 'static>(
    auth: Authenticated,
    frames: FrameStream<T>,
    mut id: impl FnMut(&T) -> Option<String> + Send + 'static,
) -> Response {
    let events = auth.0.while_valid(frames).map(move |frame| match frame {
        Ok(frame) => id(&frame).into_iter().fold(Event::default(), Event::id).json_data(frame),
        Err(error) => Event::default().json_data(Refusal { error }),
    });
    // Without the header, nginx holds frames back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events)).into_response()
}
