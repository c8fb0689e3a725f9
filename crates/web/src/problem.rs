//! The ledger's errors as pages.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use interlog_core::model::{Error, Reason};
use maud::html;

use crate::layout::Page;
use crate::links;
use crate::text::{prose, sentence};

/// What a handler returns.
pub type Reply = Result<Response, Problem>;

/// A page that cannot be shown.
pub struct Problem(Error);

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

pub fn status(error: &Error) -> StatusCode {
    StatusCode::from_u16(interlog_proto::http_status(error.reason))
        .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let title = match self.0.reason {
            Reason::SessionNotFound | Reason::PartNotFound | Reason::NotFound => "Not found",
            Reason::SessionErased => "This session was erased",
            Reason::Unauthenticated => "You are signed out",
            Reason::PermissionDenied => "Not allowed",
            reason if reason.is_transient() => "The ledger is not available",
            _ => "That did not work",
        };
        let body = html! {
            .empty {
                h1 { (title) }
                p #problem { (prose(&sentence(&self.0.message))) }
                .actions {
                    a.button href=(links::to("/")) { "Go to the inbox" }
                    a.button href=(links::to("/sessions")) { "Find a session" }
                }
            }
        };
        (status(&self.0), Page::new(title).render(body)).into_response()
    }
}
