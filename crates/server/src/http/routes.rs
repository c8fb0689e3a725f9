//! The one table of routes, from which both the router and the OpenAPI document are made.

use axum::handler::Handler;
use axum::routing::{self, MethodRouter};

use super::*;

pub(super) const HEALTH: &str = "/healthz";
pub(super) const METRICS: &str = "/metrics";
pub(super) const OPENAPI: &str = "/v1/openapi.json";

/// An RPC as HTTP. Its request's fields come from the path, and the rest from the body or, with none, the query.
pub(super) struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub rpc: &'static str,
    pub handler: MethodRouter,
}

macro_rules! methods {
    ($($method:ident)+) => {$(
        fn $method<T: 'static>(path: &'static str, rpc: &'static str, handler: impl Handler<T, ()>) -> Route {
            Route { method: stringify!($method), path, rpc, handler: routing::$method(handler) }
        }
    )+};
}

methods!(get post put delete);

pub(super) fn table() -> Vec<Route> {
    vec![
        get("/v1/sessions", "ListSessions", list_sessions),
        get("/v1/sessions/{session}", "GetSession", get_session),
        delete("/v1/sessions/{session}", "EraseSession", erase_session),
        get("/v1/sessions/{session}/events", "ReadEvents", read_events),
        post("/v1/sessions/{session}/events", "Append", append),
        post("/v1/sessions/{session}/lookup", "Lookup", lookup),
        get("/v1/sessions/{session}/parts/{part}", "WaitPart", wait_part),
        get("/v1/sessions/{session}/tools", "ListTools", list_tools),
        get("/v1/sessions/{session}/watch", "Watch", streams::watch),
        get("/v1/pending", "ListPending", list_pending),
        get("/v1/decisions", "ListDecisions", list_decisions),
        get("/v1/parts", "ListParts", list_parts),
        get("/v1/stats", "GetStats", get_stats),
        get("/v1/tail", "Tail", streams::tail),
        put("/v1/checkpoints/{name}", "CommitCheckpoint", commit_checkpoint),
        delete("/v1/checkpoints/{name}", "DeleteCheckpoint", delete_checkpoint),
        post("/v1/forms/check", "CheckForm", check_form),
        get("/v1/policy", "GetPolicy", policy::get),
        put("/v1/policy", "PutPolicy", policy::put),
        get("/v1/policy/history", "ListPolicies", policy::history),
        post("/v1/policy/try", "TryPolicy", policy::trial),
        get("/v1/backup", "Backup", streams::backup),
        get("/v1/me", "GetCaller", access::get_caller),
        get("/v1/tokens", "ListTokens", access::list_tokens),
        post("/v1/tokens", "CreateToken", access::create_token),
        delete("/v1/tokens/{name}", "RevokeToken", access::revoke_token),
        post("/v1/tokens/{name}/rotate", "RotateToken", access::rotate_token),
        post("/v1/sessions/{session}/guests", "CreateGuest", access::create_guest),
        get("/v1/audit", "ListAudit", access::list_audit),
        get("/v1/channels", "ListChannels", notices::list),
        post("/v1/channels", "HoldChannels", notices::hold),
        delete("/v1/channels/{name}", "DeleteChannel", notices::delete),
    ]
}
