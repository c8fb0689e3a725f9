//! Which request goes where, and through which checks.

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, Uri, header};
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use interlog_engine::Engine;
use tonic_health::server::health_reporter;
use tonic_web::GrpcWebLayer;
use tower::ServiceExt;
use tower_http::cors::{AllowHeaders, CorsLayer};
use url::form_urlencoded;

use crate::credential::authenticate;
use crate::guard::{Guard, guard};
use crate::intake::meter;
use crate::{grpc, health, http};

/// Returns the router, and a task that keeps its gRPC health current.
pub(crate) fn build(
    engine: &Engine,
    pages: Router,
    origins: Vec<HeaderValue>,
    allows_proxy: bool,
) -> (Router, impl Future<Output = ()> + use<>) {
    let (reporter, health_service) = health_reporter();
    // The token is checked before any of the body is read.
    let auth = from_fn_with_state(engine.clone(), authenticate);
    let grpc = grpc::routes().route_layer(from_fn(meter)).route_layer(auth.clone());
    let checks =
        grpc::add_service(Router::new(), health_service).route_layer(map_response(health::introduce));
    let grpc = grpc.merge(checks).route_layer(GrpcWebLayer::new());
    let mut router = http::routes()
        .layer(auth)
        .layer(from_fn_with_state(pages.clone(), lost))
        .merge(http::public(engine))
        .merge(grpc)
        .merge(pages)
        .layer(from_fn_with_state(Guard::new(engine, &origins, allows_proxy), guard));
    if !origins.is_empty() {
        router = router.layer(cors(origins));
    }
    (router, health::report(engine.clone(), reporter))
}

/// A person who follows a slightly wrong link gets a page that says so. Programs keep their JSON.
async fn lost(State(pages): State<Router>, mut request: Request, next: Next) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_lost = request.method() == Method::GET
        && accepted.is_some_and(|types| types.contains("text/html"))
        && !http::paths().contains(&request.uri().path())
        && !request.uri().path().starts_with("/v1")
        && pages.has_routes();
    let page = |asked: &Uri| {
        let path = form_urlencoded::byte_serialize(asked.path_and_query()?.as_str().as_bytes());
        let mut parts = asked.clone().into_parts();
        parts.path_and_query = Some(format!("/ui/lost?path={}", String::from_iter(path)).parse().ok()?);
        Uri::from_parts(parts).ok()
    };
    let Some(uri) = is_lost.then(|| page(request.uri())).flatten() else { return next.run(request).await };
    *request.uri_mut() = uri;
    pages.oneshot(request).await.into_response()
}

/// The same routes, with or without this path before them.
pub(crate) fn under(path: String, router: Router) -> Router {
    if path.is_empty() {
        return router;
    }
    Router::new().fallback_service(router.map_request(move |mut request: Request| {
        if let Some(uri) = without(&path, request.uri()) {
            *request.uri_mut() = uri;
        }
        request
    }))
}

fn without(path: &str, uri: &Uri) -> Option<Uri> {
    let rest = uri.path_and_query()?.as_str().strip_prefix(path)?;
    let mut parts = uri.clone().into_parts();
    parts.path_and_query = Some(match rest.chars().next() {
        Some('/') => rest.parse().ok()?,
        Some('?') | None => format!("/{rest}").parse().ok()?,
        Some(_) => return None,
    });
    Uri::from_parts(parts).ok()
}

/// Credentials are not allowed, so another origin can send a token of its own but never the pages' cookie.
pub(crate) fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(
            ["grpc-status", "grpc-message", "grpc-status-details-bin"].map(HeaderName::from_static),
        )
        .max_age(Duration::from_secs(600))
}
