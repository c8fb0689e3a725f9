//! The same operations as HTTP/JSON.

mod access;
mod extract;
mod notices;
mod policy;
mod streams;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, delete, get, post, put};
use axum::{Json, Router};
use interlog_core::Limits;
use interlog_core::model::read_object;
use interlog_core::model::{
    AppendRequest, CheckFormRequest, Error, GetSessionRequest, GetStatsRequest, ListDecisionsRequest,
    ListPartsRequest, ListPendingRequest, ListSessionsRequest, LookupRequest, NewEvent, ReadEventsRequest,
    Reason, Tool, WaitPartRequest,
};
use interlog_engine::Engine;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::extract::{Authenticated, JsonBody, Path, Query, Search};
use crate::intake::{self, QUICK_BYTES};
use crate::refusal::Refusal;

type Reply = Result<Response, Refusal>;

fn table() -> Vec<(&'static str, MethodRouter)> {
    vec![
        ("/v1/sessions", get(list_sessions)),
        ("/v1/sessions/{session}", get(get_session).delete(erase_session)),
        ("/v1/sessions/{session}/events", get(read_events).post(append)),
        ("/v1/sessions/{session}/lookup", post(lookup)),
        ("/v1/sessions/{session}/parts/{part}", get(wait_part)),
        ("/v1/sessions/{session}/tools", get(list_tools)),
        ("/v1/sessions/{session}/watch", get(streams::watch)),
        ("/v1/pending", get(list_pending)),
        ("/v1/decisions", get(list_decisions)),
        ("/v1/parts", get(list_parts)),
        ("/v1/stats", get(get_stats)),
        ("/v1/tail", get(streams::tail)),
        ("/v1/checkpoints/{name}", put(commit_checkpoint).delete(delete_checkpoint)),
        ("/v1/forms/check", post(check_form)),
        ("/v1/policy", get(policy::get).put(policy::put)),
        ("/v1/policy/history", get(policy::history)),
        ("/v1/policy/try", post(policy::trial)),
        ("/v1/backup", get(streams::backup)),
        ("/v1/me", get(access::get_caller)),
        ("/v1/tokens", get(access::list_tokens).post(access::create_token)),
        ("/v1/tokens/{name}", delete(access::revoke_token)),
        ("/v1/tokens/{name}/rotate", post(access::rotate_token)),
        ("/v1/sessions/{session}/guests", post(access::create_guest)),
        ("/v1/audit", get(access::list_audit)),
        ("/v1/channels", get(notices::list).post(notices::hold)),
        ("/v1/channels/{name}", delete(notices::delete)),
        ("/metrics", get(metrics)),
    ]
}

/// The path of every HTTP route that takes a credential, for the test of who may use each.
pub fn paths() -> Vec<&'static str> {
    table().into_iter().map(|(path, _)| path).collect()
}

pub(crate) fn routes() -> Router {
    table()
        .into_iter()
        .fold(Router::new(), |router, (path, methods)| router.route(path, methods))
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
}

/// The one route that needs no token.
pub(crate) fn health(engine: &Engine) -> Router {
    let check = |State(engine): State<Engine>| async move {
        engine.check_health().await.map(|()| "ok\n").map_err(Refusal::from)
    };
    Router::new().route("/healthz", get(check)).with_state(engine.clone())
}

fn reply(outcome: interlog_core::model::Result<impl Serialize>) -> Reply {
    Ok(Json(outcome?).into_response())
}

#[derive(Serialize)]
struct Done {}

async fn append(auth: Authenticated, Path(session): Path<String>, request: Request) -> Reply {
    let (text, _share) = intake::read(request).await?;
    let request = if text.len() > QUICK_BYTES {
        let engine = auth.engine.clone();
        auth.engine.in_turn(&auth.caller, move || read_batch(session, &text, engine.limits())).await?
    } else {
        read_batch(session, &text, auth.engine.limits())
    };
    reply(auth.engine.append(&auth.caller, request?).await)
}

fn read_batch(session: String, text: &str, limits: &Limits) -> interlog_core::model::Result<AppendRequest> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Batch<'a> {
        #[serde(borrow)]
        events: Vec<&'a RawValue>,
        expected_seq: Option<u64>,
        turn: Option<u64>,
    }
    let Batch { events, expected_seq, turn } = read_object(text, Reason::InvalidEvent)?;
    limits.check_batch_length(events.len())?;
    let read = |(index, event): (usize, &RawValue)| {
        NewEvent::from_json(event.get()).map_err(|error| error.in_event(index, None))
    };
    let events = events.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
    Ok(AppendRequest { session, events, expected_seq, turn, ..Default::default() })
}

async fn get_session(
    auth: Authenticated,
    Path(session): Path<String>,
    Query(query): Query<GetSessionRequest>,
) -> Reply {
    reply(auth.engine.get_session(&auth.caller, GetSessionRequest { session, ..query }).await)
}

async fn read_events(
    auth: Authenticated,
    Path(session): Path<String>,
    Query(query): Query<ReadEventsRequest>,
) -> Reply {
    reply(auth.engine.read_events(&auth.caller, ReadEventsRequest { session, ..query }).await)
}

async fn lookup(
    auth: Authenticated,
    Path(session): Path<String>,
    JsonBody(body): JsonBody<LookupRequest>,
) -> Reply {
    reply(auth.engine.lookup(&auth.caller, LookupRequest { session, ..body }).await)
}

async fn wait_part(
    auth: Authenticated,
    Path((session, part)): Path<(String, u64)>,
    Query(query): Query<WaitPartRequest>,
) -> Reply {
    reply(auth.wait_part(WaitPartRequest { session, part, ..query }).await)
}

async fn list_tools(auth: Authenticated, Path(session): Path<String>) -> Reply {
    #[derive(Serialize)]
    struct Tools {
        tools: Vec<Tool>,
    }
    reply(auth.engine.list_tools(&auth.caller, &session).await.map(|tools| Tools { tools }))
}

async fn list_pending(auth: Authenticated, Search(query): Search<ListPendingRequest>) -> Reply {
    reply(auth.engine.list_pending(&auth.caller, query).await)
}

async fn list_decisions(auth: Authenticated, Search(query): Search<ListDecisionsRequest>) -> Reply {
    reply(auth.engine.list_decisions(&auth.caller, query).await)
}

async fn list_parts(auth: Authenticated, Search(query): Search<ListPartsRequest>) -> Reply {
    reply(auth.engine.list_parts(&auth.caller, query).await)
}

async fn get_stats(auth: Authenticated, Search(query): Search<GetStatsRequest>) -> Reply {
    reply(auth.engine.get_stats(&auth.caller, query).await)
}

async fn list_sessions(auth: Authenticated, Search(query): Search<ListSessionsRequest>) -> Reply {
    reply(auth.engine.list_sessions(&auth.caller, query).await)
}

async fn check_form(auth: Authenticated, JsonBody(body): JsonBody<CheckFormRequest>) -> Reply {
    reply(auth.engine.check_form(&auth.caller, body).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Checkpoint {
    cursor: String,
}

async fn commit_checkpoint(
    auth: Authenticated,
    Path(name): Path<String>,
    JsonBody(body): JsonBody<Checkpoint>,
) -> Reply {
    reply(auth.engine.commit_checkpoint(&auth.caller, &name, &body.cursor).await.map(|()| Done {}))
}

async fn delete_checkpoint(auth: Authenticated, Path(name): Path<String>) -> Reply {
    reply(auth.engine.delete_checkpoint(&auth.caller, &name).await.map(|()| Done {}))
}

async fn erase_session(auth: Authenticated, Path(session): Path<String>) -> Reply {
    reply(auth.engine.erase_session(&auth.caller, &session).await.map(|()| Done {}))
}

async fn metrics(auth: Authenticated) -> Reply {
    let content_type = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((content_type, auth.engine.metrics(&auth.caller).await?).into_response())
}

async fn no_route(method: Method, uri: Uri) -> Refusal {
    Error::new(Reason::NotFound, format!("there is no route {method} {}", uri.path())).into()
}

async fn wrong_method(method: Method, uri: Uri) -> impl IntoResponse {
    (StatusCode::METHOD_NOT_ALLOWED, no_route(method, uri).await)
}
