//! JSON Schemas for the form in which `interlog_core::model` writes each message, which is not protobuf's JSON.

use std::collections::BTreeMap;

use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Map, Value, json};

use super::{comments, with};

/// Fields that only gRPC has.
const NOT_OVER_HTTP: &[&str] = &["Event.later_type", "WatchResponse.epoch"];

/// Where [`is_required`] would be wrong.
const REQUIRED: &[&str] = &["AppendRequest.events", "ToolEnded.ok"];
const NOT_REQUIRED: &[&str] = &[
    "LookupRequest.occurrence",
    "NoticeChannel.backlog",
    "NoticeChannel.failures",
    "NoticeChannel.holder",
    "NoticeChannel.sent",
    "TryPolicyRequest.session_prefix",
];

/// The schemas that have been referred to.
#[derive(Default)]
pub(super) struct Schemas {
    pub named: BTreeMap<String, Value>,
}

pub(super) fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

impl Schemas {
    pub fn message(&mut self, message: &MessageDescriptor) -> Value {
        if message.full_name() == "google.protobuf.Timestamp" {
            return json!({"type": "string", "format": "date-time"});
        }
        // A wrapper is there only so that protobuf can tell "none" from "unchanged".
        if let Some(values) = message.get_field_by_name("values").filter(|_| message.fields().len() == 1) {
            return self.field(&values);
        }
        let name = message.name();
        if !self.named.contains_key(name) {
            self.named.insert(name.into(), Value::Null);
            let schema = match name {
                "Event" | "NewEvent" => self.event(message),
                _ => self.object(message.fields()),
            };
            let description = comments::at(&message.parent_file(), message.path());
            self.named.insert(name.into(), with(json!({"description": description}), schema));
        }
        reference(name)
    }

    pub fn object(&mut self, fields: impl IntoIterator<Item = FieldDescriptor>) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for field in fields.into_iter().filter(|field| !is_among(NOT_OVER_HTTP, field)) {
            required.extend(is_required(&field).then(|| field.name().to_owned()));
            let schema = with(self.field(&field), json!({"description": comments::of_field(&field)}));
            properties.insert(field.name().into(), schema);
        }
        json!({"type": "object", "properties": properties, "required": required})
    }

    pub fn field(&mut self, field: &FieldDescriptor) -> Value {
        let kind = match field.kind() {
            Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
            kind => kind,
        };
        let item = match kind {
            _ if comments::is_json(field) => json!({}),
            // Protobuf has no exact decimal.
            Kind::String if field.name() == "usage" => json!({"type": "number", "minimum": 0}),
            Kind::Message(message) => self.message(&message),
            Kind::Enum(names) => self.names(&names),
            Kind::Bool => json!({"type": "boolean"}),
            Kind::Double | Kind::Float => json!({"type": "number"}),
            Kind::String | Kind::Bytes => json!({"type": "string"}),
            Kind::Uint32 | Kind::Uint64 => json!({"type": "integer", "format": "int64", "minimum": 0}),
            _ => json!({"type": "integer", "format": "int64"}),
        };
        match (field.is_map(), field.is_list()) {
            (true, _) => json!({"type": "object", "additionalProperties": item}),
            (_, true) => json!({"type": "array", "items": item}),
            _ => item,
        }
    }

    /// An event has `type` and `data` in place of a field for each type, all of which `NewEvent` lists.
    fn event(&mut self, event: &MessageDescriptor) -> Value {
        let new_event = event.parent_pool().get_message_by_name("interlog.v1.NewEvent");
        let types = Vec::from_iter(new_event.iter().flat_map(|it| it.fields()).filter(is_a_case));
        let envelope = event.fields().filter(|field| types.iter().all(|it| it.name() != field.name()));
        let cases = Vec::from_iter(types.iter().map(|case| {
            let needs_data =
                case.kind().as_message().is_some_and(|data| data.fields().any(|it| is_required(&it)));
            let required =
                if needs_data || event.name() == "Event" { json!(["type", "data"]) } else { json!(["type"]) };
            json!({
                "title": format!("{}.{}", event.name(), case.name()),
                "description": comments::of_field(case),
                "type": "object",
                "properties": {"type": {"type": "string", "const": case.name()}, "data": self.field(case)},
                "required": required,
            })
        }));
        json!({"allOf": [self.object(envelope), {"oneOf": cases}]})
    }

    fn names(&mut self, names: &EnumDescriptor) -> Value {
        self.named.entry(names.name().into()).or_insert_with(|| {
            let (file, unspecified) = (names.parent_file(), names.default_value());
            let prefix = unspecified.name().trim_end_matches("UNSPECIFIED");
            let (mut description, mut values) = (comments::at(&file, names.path()) + "\n", Vec::new());
            for value in names.values().filter(|value| *value != unspecified) {
                let name = value.name().strip_prefix(prefix).unwrap_or(value.name());
                let name = match names.name() {
                    "ErrorReason" => name.to_owned(),
                    "FieldFormat" => name.to_lowercase().replace('_', "-"),
                    _ => name.to_lowercase(),
                };
                let comment = comments::at(&file, value.path());
                description.extend((!comment.is_empty()).then(|| format!("\n- `{name}`: {comment}")));
                values.push(name);
            }
            json!({"description": description.trim_end(), "type": "string", "enum": values})
        });
        reference(names.name())
    }
}

/// A plain string, number or enum is always there. A flag, a list, a map or a message may be left out.
pub(super) fn is_required(field: &FieldDescriptor) -> bool {
    let is_plain =
        !(field.supports_presence() || field.is_list() || field.is_map() || field.kind() == Kind::Bool);
    is_among(REQUIRED, field) || is_plain && !is_among(NOT_REQUIRED, field)
}

fn is_a_case(field: &FieldDescriptor) -> bool {
    field.containing_oneof().is_some_and(|oneof| !oneof.is_synthetic())
}

fn is_among(names: &[&str], field: &FieldDescriptor) -> bool {
    field.full_name().strip_prefix("interlog.v1.").is_some_and(|name| names.contains(&name))
}
