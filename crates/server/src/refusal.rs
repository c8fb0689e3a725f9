//! An error as a response.

use axum::Json;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use interlog_core::model::{Error, Reason};
use interlog_proto::{http_status, to_status};
use serde::Serialize;

/// An error as HTTP and server-sent events carry it: `{"error": {…}}`.
#[derive(Serialize)]
pub(crate) struct Refusal {
    pub error: Error,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let reason = self.error.reason;
        tracing::debug!(%reason, "refused");
        let status = StatusCode::from_u16(http_status(reason)).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, Json(self)).into_response();
        if reason == Reason::Unauthenticated {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if reason.is_transient() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}

pub(crate) fn status(error: Error) -> tonic::Status {
    tracing::debug!(reason = %error.reason, "refused");
    to_status(error)
}

/// Answers in the protocol of the request that has these headers.
pub(crate) fn refuse(headers: &HeaderMap, error: Error) -> Response {
    let content_type = headers.get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    if content_type.starts_with(b"application/grpc") && !content_type.starts_with(b"application/grpc-web") {
        return status(error).into_http();
    }
    Refusal { error }.into_response()
}
