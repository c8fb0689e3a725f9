//! What a host gets back: a JSON body, a stream of events, or a refusal.

use std::convert::Infallible;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use rmcp::model::{ErrorCode, ErrorData};

use super::connection::Stream;
use crate::mcp::http::JSON;
use crate::mcp::job::Halt;
use crate::mcp::wire::Message;

/// A status of failure, with a JSON-RPC error that says why.
pub struct Refusal(StatusCode, Box<Message>);

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        let code =
            if status.is_server_error() { ErrorCode::INTERNAL_ERROR } else { ErrorCode::INVALID_REQUEST };
        Self(status, Message::unaddressed(&ErrorData::new(code, why.into(), None)).into())
    }

    /// The bridge's stderr has the cause, which may name a command.
    pub fn unanswered(request: &Message) -> Self {
        let error = ErrorData::internal_error(Halt::ServerGone.to_string(), None);
        Self(StatusCode::BAD_GATEWAY, request.refuse(&error).into())
    }
}

impl From<Box<Message>> for Refusal {
    fn from(error: Box<Message>) -> Self {
        Self(StatusCode::BAD_REQUEST, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = (self.0 == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (challenge, json(self.0, &self.1)).into_response()
    }
}

pub fn json(status: StatusCode, message: &Message) -> Response {
    (status, [(CONTENT_TYPE, JSON)], message.line().to_owned()).into_response()
}

/// The status of a response, from 2026-07-28 on.
pub fn status_of(response: &Message) -> StatusCode {
    const MALFORMED: [ErrorCode; 6] = [
        ErrorCode::PARSE_ERROR,
        ErrorCode::INVALID_REQUEST,
        ErrorCode::INVALID_PARAMS,
        ErrorCode::HEADER_MISMATCH,
        ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
    ];
    match response.fields.object("error").read::<ErrorCode>("code") {
        Some(code) if code == ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        Some(code) if MALFORMED.contains(&code) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

pub fn stream(first: Option<Message>, rest: Stream) -> Response {
    let rest = stream::unfold(rest, |mut rest| async move { Some((rest.next().await?, rest)) });
    let event =
        |message: Message| Ok::<_, Infallible>(Event::default().event("message").data(message.line()));
    let events = Sse::new(stream::iter(first).chain(rest).map(event)).keep_alive(KeepAlive::new());
    ([("x-accel-buffering", "no")], events).into_response()
}
