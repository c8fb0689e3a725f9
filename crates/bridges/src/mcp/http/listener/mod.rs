//! The endpoint for hosts that connect by URL.
//!
//! Each session is a `connection`: a bridge of its own, which reads and writes lines as it does over stdio.
//! The requests that have no session share one for each token.

mod caller;
mod connection;
mod connections;
mod reply;
mod routes;

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{ALLOW, CONTENT_LENGTH};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use interlog_client::Builder;
use rmcp::model::{ErrorData, ProtocolVersion};
use tokio::time::timeout;

use self::caller::Caller;
use self::connection::Connection;
use self::connections::Connections;
use self::reply::Refusal;
use super::{JSON, MOST_REQUESTS, PROTOCOL_VERSION, SESSION_ID, has_type, header, one_line};
use crate::mcp::server::REVISIONS;
use crate::mcp::wire::{Message, batch_items, meta, method, screen};
use crate::mcp::{Backend, Setup};

const BODY_BYTES: usize = 16 << 20;
const BODY_TIME: Duration = Duration::from_secs(30);
/// From 2026-07-28 an error has a status of its own, so a reply's head waits this long for one.
const HEAD_TIME: Duration = Duration::from_secs(10);
const HANDSHAKE_TIME: Duration = Duration::from_secs(120);

/// What an [`Endpoint`] serves, and to whom.
#[non_exhaustive]
pub struct Listening {
    /// For each host's bridge. Its client gives way to one with the host's token, and unless the ledger is
    /// open, its session becomes `SESSION/NAME`, after that token.
    pub setup: Setup,
    /// What stands behind each bridge.
    pub backend: Backend,
    /// How to reach the ledger.
    pub ledger: Builder,
    /// The names of the tokens that are let in. If there are none, any is that may record calls in its session.
    pub allowed_tokens: Vec<String>,
    /// How many bridges may run at once.
    pub max_sessions: usize,
}

impl Listening {
    /// The default of [`Listening::max_sessions`].
    pub const MAX_SESSIONS: usize = 64;

    /// With the defaults.
    pub fn new(setup: Setup, backend: Backend, ledger: Builder) -> Self {
        Self { setup, backend, ledger, allowed_tokens: Vec::new(), max_sessions: Self::MAX_SESSIONS }
    }
}

/// An MCP endpoint. Whoever serves it must refuse a foreign `Origin` first.
#[derive(Clone)]
pub struct Endpoint(Arc<Connections>);

impl Endpoint {
    /// It starts nothing until a host comes.
    pub fn new(listening: Listening) -> Self {
        Self(Arc::new(Connections::new(listening)))
    }

    /// Answers a request. A ledger with no token serves only one that `is_local`: made on this machine,
    /// to a loopback name and through no proxy.
    pub async fn handle(&self, request: Request, is_local: bool) -> Response {
        self.answer(request, is_local).await.into_response()
    }

    /// Waits for the signal to stop, and then until every bridge has left.
    pub async fn finished(&self) {
        self.0.finished().await;
    }

    async fn answer(&self, request: Request, is_local: bool) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let caller = self.0.admit(&head.headers, is_local).await?;
        match (&head.method, self.session(&caller, &head.headers)) {
            (&Method::POST, session) => self.post(caller, session, &head.headers, body).await,
            (&Method::GET, Some(session)) => Ok(reply::stream(None, session?.listen())),
            (&Method::DELETE, Some(session)) => {
                session?.close();
                Ok(StatusCode::OK.into_response())
            }
            _ => Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response()),
        }
    }

    /// The session that a request names, if it names one.
    fn session(&self, caller: &Caller, headers: &HeaderMap) -> Option<Result<Arc<Connection>, Refusal>> {
        let found = self.0.find(caller, Some(header(headers, SESSION_ID)?));
        if !has_handshake(headers) {
            return Some(Err(Refusal::new(
                StatusCode::BAD_REQUEST,
                "no session has this MCP-Protocol-Version",
            )));
        }
        Some(found.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "the session has ended; begin another")))
    }

    async fn post(
        &self,
        caller: Caller,
        session: Option<Result<Arc<Connection>, Refusal>>,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<Response, Refusal> {
        let line = read(headers, body).await?;
        if let Some(items) = batch_items(&line).filter(|items| !items.is_empty()) {
            if items.len() > MOST_REQUESTS {
                let why = format!("a batch may have {MOST_REQUESTS} messages");
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, why));
            }
            let messages = items.into_iter().map(screen).collect::<Result<_, _>>()?;
            return in_session(session, messages).await;
        }
        let message = screen(&line)?;
        let is_handshake = message.is(method::INITIALIZE) && message.is_request();
        if message.revision().is_some() || session.is_none() && !has_handshake(headers) {
            self.alone(caller, message, headers).await
        } else if is_handshake && session.is_none() {
            self.begin(caller, message).await
        } else {
            in_session(session, vec![message]).await
        }
    }

    async fn begin(&self, caller: Caller, handshake: Message) -> Result<Response, Refusal> {
        let connection = self.0.open_session(caller).await?;
        let unless_begun = connection.closing.drop_guard_ref();
        let mut stream = connection.post(vec![handshake.clone()]).await?;
        let response = timeout(HANDSHAKE_TIME, stream.response()).await.ok().flatten();
        let response = response.ok_or_else(|| Refusal::unanswered(&handshake))?;
        let session = connection.id.clone().filter(|_| response.fields.has("result"));
        if session.is_some() {
            unless_begun.disarm();
        }
        Ok((session.map(|id| [(SESSION_ID, id)]), reply::json(StatusCode::OK, &response)).into_response())
    }

    /// A message that needs no session, as from 2026-07-28.
    async fn alone(
        &self,
        caller: Caller,
        request: Message,
        headers: &HeaderMap,
    ) -> Result<Response, Refusal> {
        // A cancellation could be of any host's request with that id, and there is no other notification.
        if !request.is_request() {
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        let refuse = |error: ErrorData| Refusal::from(Box::new(request.refuse(&error)));
        if let Some(key) =
            [meta::PROTOCOL_VERSION, meta::CLIENT_CAPABILITIES].iter().find(|key| !request.meta().has(key))
        {
            return Err(refuse(ErrorData::invalid_params(format!("`_meta` lacks {key}"), None)));
        }
        let connection = self.0.shared(caller).await?;
        connection
            .check(&request, headers)
            .map_err(|fault| refuse(ErrorData::header_mismatch(fault, None)))?;
        let mut stream = connection.post(vec![request.clone()]).await?;
        match timeout(HEAD_TIME, stream.next()).await {
            Ok(None) => Err(Refusal::unanswered(&request)),
            Ok(Some(first)) if first.is_response() => Ok(reply::json(reply::status_of(&first), &first)),
            first => Ok(reply::stream(first.ok().flatten(), stream)),
        }
    }
}

async fn in_session(
    session: Option<Result<Arc<Connection>, Refusal>>,
    messages: Vec<Message>,
) -> Result<Response, Refusal> {
    let lacking = || Refusal::new(StatusCode::BAD_REQUEST, "send `initialize`, and then its Mcp-Session-Id");
    let has_requests = messages.iter().any(Message::is_request);
    let stream = session.ok_or_else(lacking)??.post(messages).await?;
    Ok(if has_requests { reply::stream(None, stream) } else { StatusCode::ACCEPTED.into_response() })
}

/// Whether the revision in the headers is one with sessions. The first of those names none.
fn has_handshake(headers: &HeaderMap) -> bool {
    let mut revisions = REVISIONS.into_iter().filter(ProtocolVersion::has_initialize);
    headers.get(PROTOCOL_VERSION).is_none_or(|named| revisions.any(|revision| named == revision.as_str()))
}

async fn read(headers: &HeaderMap, body: Body) -> Result<String, Refusal> {
    if !has_type(headers, JSON) {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the body must be {JSON}")));
    }
    let large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have {BODY_BYTES} bytes"));
    if header(headers, CONTENT_LENGTH).and_then(|length| length.parse().ok()) > Some(BODY_BYTES) {
        return Err(large());
    }
    let slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIME:?}"));
    let body = timeout(BODY_TIME, to_bytes(body, BODY_BYTES)).await.map_err(slow)?.map_err(|_| large())?;
    let line = str::from_utf8(&body).map_err(|error| error.to_string());
    line.and_then(|text| one_line(text).map_err(|error| error.to_string())).map_err(|fault| {
        let error = ErrorData::parse_error(format!("the body is not JSON: {fault}"), None);
        Box::new(Message::unaddressed(&error)).into()
    })
}
