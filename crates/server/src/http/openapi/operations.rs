//! An RPC as an operation: where HTTP puts the fields of its request, and what it answers.

use prost_reflect::{FieldDescriptor, Kind, MethodDescriptor, ServiceDescriptor};
use serde_json::{Value, json};

use super::schemas::{self, Schemas};
use super::{comments, with};
use crate::http::routes::Route;

const STREAM: &str =
    "Unnamed server-sent events. The data of each is one frame, and a failed stream ends with a refusal.";

pub(super) fn of(route: &Route, rpc: &MethodDescriptor, schemas: &mut Schemas) -> Value {
    let (in_path, others): (Vec<_>, Vec<_>) =
        rpc.input().fields().partition(|field| route.path.contains(&format!("{{{}}}", field.name())));
    let mut parameters = Vec::from_iter(in_path.iter().map(|field| parameter(field, "path", schemas)));
    let mut operation = json!({
        "operationId": rpc.name(),
        "tags": [tag(&rpc.parent_service())],
        "description": comments::at(&rpc.parent_file(), rpc.path()),
    });
    if matches!(route.method, "post" | "put") {
        operation = with(operation, json!({"requestBody": body(rpc, others, schemas)}));
    } else {
        parameters.extend(others.iter().map(|field| parameter(field, "query", schemas)));
    }
    parameters.extend(parameters_of_http(rpc.name()));
    let mut responses = responses(success(rpc, schemas));
    if rpc.name() == "Watch" {
        let is_over = "`Last-Event-ID` is the last event of a closed session. This stops an `EventSource`.";
        responses = with(responses, json!({"204": {"description": is_over}}));
    }
    with(operation, json!({"parameters": parameters, "responses": responses}))
}

pub(super) fn tag(service: &ServiceDescriptor) -> String {
    service.name().trim_end_matches("Service").to_owned()
}

pub(super) fn responses(success: Value) -> Value {
    json!({"200": success, "default": {"$ref": "#/components/responses/Refusal"}})
}

fn parameter(field: &FieldDescriptor, place: &str, schemas: &mut Schemas) -> Value {
    let description = comments::of_field(field);
    let parameter = json!({
        "name": field.name(),
        "in": place,
        "required": place == "path",
        "description": description,
        "schema": schemas.field(field),
    });
    match field.name() {
        // Separated by commas, where any other list repeats its key.
        "types" => with(parameter, json!({"explode": false})),
        "since" | "until" => {
            let description =
                format!("{description} A date (UTC), an RFC 3339 time, or an age such as `2h`.");
            with(parameter, json!({"description": description, "schema": {"type": "string"}}))
        }
        _ => parameter,
    }
}

/// Those that gRPC has no field for.
fn parameters_of_http(rpc: &str) -> Vec<Value> {
    let last_event_id = json!({
        "name": "Last-Event-ID",
        "in": "header",
        "description": "Resumes after the event that had this `id`. It beats the query.",
        "schema": {"type": "string"},
    });
    let with_epoch = json!({
        "name": "with_epoch",
        "in": "query",
        "description": "Makes each `id` `EPOCH:SEQ`, so that a reconnect after a restore starts afresh.",
        "schema": {"type": "boolean"},
    });
    match rpc {
        "Watch" => vec![with_epoch, last_event_id],
        "Tail" => vec![last_event_id],
        _ => Vec::new(),
    }
}

fn body(rpc: &MethodDescriptor, fields: Vec<FieldDescriptor>, schemas: &mut Schemas) -> Value {
    let required = fields.iter().any(schemas::is_required);
    let mut content = json!({"application/json": {"schema": schemas.object(fields)}});
    if rpc.name() == "PutPolicy" {
        content = with(content, json!({"application/toml": {"schema": {"type": "string"}}}));
    }
    let description = comments::at(&rpc.parent_file(), rpc.input().path());
    json!({"description": description, "required": required, "content": content})
}

fn success(rpc: &MethodDescriptor, schemas: &mut Schemas) -> Value {
    let output = rpc.output();
    let only = output.fields().next().filter(|field| output.fields().len() == 1 && !field.is_list());
    let description = comments::at(&output.parent_file(), output.path());
    let (description, content) = match only.map(|field| field.kind()) {
        Some(Kind::Bytes) => ("The whole file.".into(), json!({"application/octet-stream": {}})),
        // A reply that only wraps one message is that message.
        Some(Kind::Message(inner)) => {
            (description, json!({"application/json": {"schema": schemas.message(&inner)}}))
        }
        _ if rpc.is_server_streaming() => {
            let frame = json!({"anyOf": [schemas.message(&output), schemas::reference("Refusal")]});
            (STREAM.into(), json!({"text/event-stream": {"schema": frame}}))
        }
        _ => (description, json!({"application/json": {"schema": schemas.message(&output)}})),
    };
    json!({"description": description, "content": content})
}
