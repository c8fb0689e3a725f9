//! Another service than the ledger on a port, such as the MCP bridge, with the ledger's idea of a stranger.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower_http::cors::Any;

use crate::{guard, router};

/// Among a request's extensions: whether a ledger with no token would serve it.
#[derive(Debug, Clone, Copy)]
pub struct IsLocal(pub bool);

pub(crate) fn guarded(service: Router, origins: Vec<HeaderValue>, allows_proxy: bool) -> Router {
    let service = service.layer(router::cors(origins.clone()).expose_headers(Any));
    service.layer(from_fn_with_state((Arc::from(origins), allows_proxy), check))
}

async fn check(
    State((origins, allows_proxy)): State<(Arc<[HeaderValue]>, bool)>,
    mut request: Request,
    next: Next,
) -> Response {
    if guard::has_foreign_origin(&request, &origins) {
        return (StatusCode::FORBIDDEN, "--allow-origin does not name this Origin\n").into_response();
    }
    let is_local = guard::foreign_trait(&request, &origins, allows_proxy).is_none();
    request.extensions_mut().insert(IsLocal(is_local));
    next.run(request).await
}
