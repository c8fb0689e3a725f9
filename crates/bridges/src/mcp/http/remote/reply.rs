//! Reading a remote server's reply: one JSON body, or a stream of events.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::HeaderValue;
use hyper::{Response, StatusCode};
use sse_stream::{Sse, SseByteStream};

use super::Remote;
use crate::mcp::http::{EVENTS, has_type, one_line};
use crate::mcp::job::Halt;
use crate::mcp::wire::{LINE_BYTES, Message, batch_items};

const REFUSAL_BYTES: usize = 1 << 20;
const RETRY: Duration = Duration::from_secs(1);
const LEAST_RETRY: Duration = Duration::from_millis(100);
const MOST_RETRY: Duration = Duration::from_secs(60);

/// A JSON body is one event.
pub type Events = BoxStream<'static, std::io::Result<Sse>>;

/// Where a stream has got to, and how long its server wants a client to wait before it comes back.
#[derive(Default)]
pub struct Place {
    pub last_event: Option<HeaderValue>,
    retry: Option<Duration>,
}

impl Place {
    pub fn pass(&mut self, event: &Sse) {
        if let Some(id) = &event.id {
            self.last_event = HeaderValue::try_from(id).ok().filter(|id| !id.is_empty());
        }
        self.retry = event.retry.map(Duration::from_millis).or(self.retry);
    }

    pub fn pause(&self) -> Duration {
        self.retry.unwrap_or(RETRY).clamp(LEAST_RETRY, MOST_RETRY)
    }
}

pub fn is_stream(reply: &Response<Incoming>) -> bool {
    reply.status().is_success() && has_type(reply.headers(), EVENTS)
}

/// None of them is longer than a line may be.
pub fn events(reply: Response<Incoming>) -> Events {
    if !is_stream(&reply) {
        let body = async { Ok(Sse { data: Some(text(reply, LINE_BYTES).await?), ..Sse::default() }) };
        return stream::once(body).boxed();
    }
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counted = unparsed.clone();
    let chunks = reply.into_body().into_data_stream().map(move |chunk| {
        let chunk = chunk.map_err(std::io::Error::other)?;
        if counted.fetch_add(chunk.len(), Ordering::Relaxed) > LINE_BYTES {
            return Err(std::io::Error::other(format!("an event is longer than {LINE_BYTES} bytes")));
        }
        Ok(chunk)
    });
    let events = SseByteStream::new(chunks).inspect(move |_| unparsed.store(0, Ordering::Relaxed));
    events.map(|event| event.map_err(std::io::Error::other)).boxed()
}

async fn text(reply: Response<Incoming>, limit: usize) -> std::io::Result<String> {
    let body = Limited::new(reply.into_body(), limit).collect().await.map_err(std::io::Error::other)?;
    String::from_utf8(body.to_bytes().into()).map_err(std::io::Error::other)
}

/// None if any of it is not JSON-RPC.
pub fn messages(data: &str) -> Option<Vec<Message>> {
    let line = one_line(data).ok()?;
    let items = batch_items(&line).unwrap_or_else(|| vec![&line]);
    items.iter().map(|item| Message::parse(item).ok().filter(Message::is_json_rpc)).collect()
}

impl Remote {
    /// What a status of failure means. A 5xx may be a gateway's, behind which the request goes on.
    pub(super) fn fault(&self, status: StatusCode) -> Halt {
        let cause = format!("{} answered {status}", self.host());
        match status.as_u16() {
            300..400 => Halt::NotTaken(format!("{cause}, and redirects are not followed")),
            401 | 403 => Halt::NotTaken(format!("{cause}; check --bearer-env and --header-env")),
            400..500 => Halt::NotTaken(cause),
            _ => Halt::Lost(cause),
        }
    }

    /// The server's own error in a reply whose status is a failure, if it has one.
    pub(super) async fn refusal(
        &self,
        request: &Message,
        reply: Response<Incoming>,
    ) -> Result<Message, Halt> {
        let status = reply.status();
        // A refusal of a credential may quote it.
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(self.fault(status));
        }
        let body = text(reply, REFUSAL_BYTES).await.ok();
        let error = body.and_then(|body| messages(&body)?.pop()).filter(|error| error.fields.has("error"));
        let error = error.filter(|error| status.is_client_error() || error.id == request.id);
        error.map(|error| error.with_id(request.id.as_ref())).ok_or_else(|| self.fault(status))
    }
}
