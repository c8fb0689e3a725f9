//! The pages where people answer: an inbox, and each session with its replay.
//!
//! Pages are rendered here from [`Part`](interlog_core::model::Part) and [`Field`](interlog_core::model::Field), and call the
//! [`Ledger`] as the person who is signed in. They hold no rule and no validator. One script keeps them live by
//! putting rendered pieces in place; it never reads an agent's JSON.
//!
//! A new page is a module in `pages`, a line in [`routes`] and a `Section` in `layout`.

mod answer;
mod assets;
mod digest;
mod guard;
mod headers;
mod json;
mod layout;
mod links;
mod live;
mod pages;
mod problem;
mod text;
mod viewer;
mod widgets;

use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use axum::{Router, middleware};
use interlog_engine::Ledger;

use crate::pages::{inbox, part, policy, session, sessions, sign_in, stats};

/// A form holds one event, indented and percent-encoded.
const FORM_GROWTH: usize = 4;

/// Every page, to be merged into the server's router. It has no fallback.
pub fn routes(ledger: Ledger) -> Router {
    Router::new()
        .route("/", get(inbox::show))
        .route("/sessions", get(sessions::show))
        .route("/sessions/{session}", get(session::show).post(session::give_feedback))
        .route("/sessions/{session}/parts/{part}", get(part::show).post(part::answer))
        .route("/stats", get(stats::show))
        .route("/policy", get(policy::show))
        .route("/sign-in", get(sign_in::show).post(sign_in::enter))
        .route("/sign-out", post(sign_in::leave))
        .route("/ui/live", post(inbox::changes))
        .route("/ui/live/sessions/{session}", post(session::changes))
        .route("/ui/live/sessions/{session}/parts/{part}", post(part::changes))
        .merge(assets::routes())
        .route_layer(DefaultBodyLimit::max(ledger.limits().event_bytes.saturating_mul(FORM_GROWTH)))
        .route_layer(middleware::from_fn(guard::protect))
        .with_state(ledger.engine().clone())
}
