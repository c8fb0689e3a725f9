//! The pages where people answer: an inbox, and each session with its replay.
//!
//! Pages are rendered here from [`Part`](interlog_core::model::Part) and [`Field`](interlog_core::model::Field), and call the
//! [`Ledger`] as the person who is signed in. They hold no rule and no validator. One script keeps them live by
//! putting rendered pieces in place; it never reads an agent's JSON.
//!
//! A new page is a module in `pages`, a line in `table` and a `Section` in `layout`.

mod answer;
mod assets;
mod cookies;
mod digest;
mod guard;
mod headers;
mod json;
mod layout;
mod links;
mod live;
mod markdown;
mod pages;
mod params;
mod pattern;
mod piece;
mod problem;
mod reading;
mod site;
mod text;
mod viewer;
mod waiting;
mod widgets;

use axum::extract::DefaultBodyLimit;
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};
use interlog_engine::{Engine, Ledger};
pub use site::Site;

use crate::pages::{
    audit, command_line, inbox, lost, part, parts, policy, provider, session, sessions, sign_in, stats,
    tokens,
};

/// A form holds one event, indented and percent-encoded.
const FORM_GROWTH: usize = 4;

/// Every page, to be merged into the server's router. It has no fallback.
pub fn routes(ledger: Ledger) -> Router {
    routes_at(ledger, Site::default())
}

/// As [`routes`], with links and cookies for this address.
pub fn routes_at(ledger: Ledger, site: Site) -> Router {
    table()
        .into_iter()
        .fold(Router::new(), |router, (path, methods)| router.route(path, methods))
        .merge(assets::routes())
        .route_layer(DefaultBodyLimit::max(ledger.limits().event_bytes.saturating_mul(FORM_GROWTH)))
        .route_layer(middleware::from_fn_with_state(site, guard::protect))
        .with_state(ledger.engine().clone())
}

/// The path of every page, for the test of who may use each.
#[doc(hidden)]
pub fn paths() -> Vec<&'static str> {
    table().into_iter().map(|(path, _)| path).collect()
}

fn table() -> Vec<(&'static str, MethodRouter<Engine>)> {
    vec![
        ("/", get(inbox::show)),
        ("/inbox/history", get(inbox::history::show)),
        ("/inbox/review", get(inbox::review::show).post(inbox::review::decide)),
        ("/sessions", get(sessions::show)),
        ("/sessions/{session}", get(session::show).post(session::give_feedback)),
        ("/sessions/{session}/parts/{part}", get(part::show).post(part::answer)),
        ("/parts", get(parts::show)),
        ("/stats", get(stats::show)),
        ("/policy", get(policy::show)),
        ("/tokens", get(tokens::show).post(tokens::change)),
        ("/audit", get(audit::show)),
        ("/sign-in", get(sign_in::show).post(sign_in::enter)),
        (provider::BEGIN, get(provider::begin)),
        (provider::CALLBACK, get(provider::finish)),
        ("/sign-in/command-line", get(command_line::show).post(command_line::confirm)),
        ("/sign-out", post(sign_in::leave)),
        ("/ui/lost", get(lost::show)),
        ("/ui/waiting", post(waiting::changes)),
        ("/ui/live", post(inbox::changes)),
        ("/ui/live/sessions/{session}", post(session::changes)),
        ("/ui/live/sessions/{session}/parts/{part}", post(part::changes)),
    ]
}
