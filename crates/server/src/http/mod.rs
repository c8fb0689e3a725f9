//! The same operations as HTTP/JSON.

mod access;
mod extract;
mod notices;
mod openapi;
mod policy;
mod routes;
mod streams;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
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
use crate::health::introduce;
use crate::intake::{self, QUICK_BYTES};
use crate::refusal::Refusal;

type Reply = Result<Response, Refusal>;

/// The path of every HTTP route that takes a credential, for the test of who may use each.
pub fn paths() -> Vec<&'static str> {
    routes::table().into_iter().map(|route| route.path).chain([routes::METRICS]).collect()
}

pub(crate) fn routes() -> Router {
    routes::table()
        .into_iter()
        .fold(Router::new(), |router, route| router.route(route.path, route.handler))
        .route(routes::METRICS, get(metrics))
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
}

/// The routes that need no token.
pub(crate) fn public(engine: &Engine) -> Router {
    let check = |State(engine): State<Engine>| async move {
        engine.check_health().await.map(|()| "ok\n").map_err(Refusal::from)
    };
    Router::new()
        .route(routes::HEALTH, get(check).layer(map_response(introduce)))
        .route(routes::OPENAPI, get(openapi::serve))
        .with_state(engine.clone())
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
