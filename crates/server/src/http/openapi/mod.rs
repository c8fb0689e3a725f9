//! The OpenAPI document, made from the table of routes and the protos' descriptors.

mod comments;
mod operations;
mod schemas;

use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use interlog_core::model::{Error, Reason};
use prost_reflect::DescriptorPool;
use serde_json::{Map, Value, json};

use self::schemas::Schemas;
use super::Reply;
use super::routes::{self, HEALTH, METRICS, OPENAPI};

const DESCRIPTION: &str = "\
A ledger of what AI agents do and ask. These are the operations of the gRPC package `interlog.v1`, as plain JSON.

An unknown field or query parameter is refused. Replies may gain fields, enums may gain values, and streams may gain \
kinds of frame and types of event: pass over those that you do not know. A flag that is false and a list or a map \
that is empty may be left out.";

pub(super) async fn serve() -> Reply {
    static TEXT: LazyLock<Option<String>> = LazyLock::new(|| Some(document()?.to_string()));
    let text = TEXT.as_deref().ok_or_else(|| Error::new(Reason::Internal, "a route names no RPC"))?;
    Ok(([(CONTENT_TYPE, "application/json")], text).into_response())
}

fn document() -> Option<Value> {
    let pool = DescriptorPool::decode(interlog_proto::DESCRIPTOR).ok()?;
    let (mut schemas, mut paths) = (Schemas::default(), Map::new());
    let error = schemas.message(&pool.get_message_by_name("interlog.v1.Error")?);
    schemas.named.insert(
        "Refusal".into(),
        json!({"type": "object", "properties": {"error": error}, "required": ["error"]}),
    );
    for route in routes::table() {
        let rpc =
            pool.services().find_map(|service| service.methods().find(|rpc| rpc.name() == route.rpc))?;
        let methods = paths.entry(route.path).or_insert_with(|| json!({})).as_object_mut()?;
        methods.insert(route.method.into(), operations::of(&route, &rpc, &mut schemas));
    }
    paths.extend(without_an_rpc());
    let tag =
        |service| json!({"name": operations::tag(&service), "description": comments::of_service(&service)});
    let mut tags = Vec::from_iter(pool.services().map(tag));
    tags.push(json!({"name": "Server", "description": "About the server itself."}));
    Some(json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Interlog",
            "version": env!("CARGO_PKG_VERSION"),
            "description": DESCRIPTION,
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        // Relative to the document, so that it holds under any path.
        "servers": [{"url": ".."}],
        // An open ledger needs none.
        "security": [{"token": []}, {}],
        "tags": tags,
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refusal": {
                "description": "A refusal or a failure. Retry 429 and 503 with the same ids.",
                "content": {"application/json": {"schema": schemas::reference("Refusal")}},
            }},
            "schemas": schemas.named,
        },
    }))
}

fn without_an_rpc() -> [(String, Value); 3] {
    let (open, default) = (json!([]), json!([{"token": []}, {}]));
    [
        (HEALTH, "CheckHealth", "Answers 200 while the ledger takes appends.", "text/plain", &open),
        (METRICS, "GetMetrics", "Returns Prometheus metrics.", "application/openmetrics-text", &default),
        (OPENAPI, "GetOpenApi", "Returns this document.", "application/json", &open),
    ]
    .map(|(path, id, description, media_type, security)| {
        let responses =
            operations::responses(json!({"description": "Success.", "content": {media_type: {}}}));
        let operation = json!({
            "operationId": id,
            "tags": ["Server"],
            "description": description,
            "security": security,
            "responses": responses,
        });
        (path.to_owned(), json!({"get": operation}))
    })
}

/// The object with these members too.
fn with(mut object: Value, more: Value) -> Value {
    if let (Some(members), Value::Object(more)) = (object.as_object_mut(), more) {
        members.extend(more);
    }
    object
}
