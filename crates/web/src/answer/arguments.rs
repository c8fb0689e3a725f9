//! A call's arguments as fields, made from its `input_schema`. Each field's default is the argument as it stands.

use interlog_core::hidden::is_hidden;
use interlog_core::json::Node;
use interlog_core::model::{ElicitationKind, Field, FieldFormat, FieldType, Json, Part, Result, Time};
use interlog_core::{Limits, form};

use super::Posted;
use super::content::{self, Change};
use super::preset::{is_checkbox, is_same};

/// A larger schema is edited as JSON: its fields would be made anew for every drawing.
const SCHEMA_BYTES: usize = 32 << 10;
const PROPERTIES: usize = 40;

/// A field for each argument that one can hold exactly. The others are edited as JSON.
pub fn fields(part: &Part) -> Vec<Field> {
    let schema = part.input_schema.as_ref().filter(|schema| schema.as_str().len() <= SCHEMA_BYTES);
    let Some(schema) = schema.and_then(|schema| schema.node().ok()) else { return Vec::new() };
    let args = part.current_args().map_or(Ok(Node::Object(Vec::new())), Json::node);
    let (Some(Node::Object(properties)), Ok(args @ Node::Object(_))) = (schema.get("properties"), args)
    else {
        return Vec::new();
    };
    let is_required = |name: &str| matches!(schema.get("required"), Some(Node::Array(names)) if names.iter().any(|it| it.as_str() == Some(name)));
    // One at a time, since a form is refused whole for one nested object.
    let field = |(name, property): &(_, Node)| {
        let name: &str = AsRef::as_ref(name);
        let definitions =
            ["$defs", "definitions"].into_iter().filter_map(|key| Some((key, schema.get(key)?.clone())));
        let alone =
            Node::object(definitions.chain([("properties", Node::object([(name, property.clone())]))]));
        let payload =
            Json::from(&Node::object([("message", Node::from("Edit")), ("requestedSchema", alone)]));
        let field = form::read(ElicitationKind::Form, &payload, &Limits::DEFAULT).ok()?.fields.pop()?;
        holding(Field { required: is_required(name), ..field }, args.get(name))
    };
    properties.iter().take(PROPERTIES).filter_map(field).collect()
}

fn holding(field: Field, value: Option<&Node>) -> Option<Field> {
    let fits = |item: &Node| match (item, field.r#type) {
        _ if !field.choices.is_empty() => field.choices.iter().any(|choice| is_same(&choice.value, item)),
        (Node::String(text), FieldType::String) if field.multiple => {
            !text.trim().is_empty() && !text.contains(is_hidden)
        }
        (Node::String(text), FieldType::String) => !text.contains(|it| is_hidden(it) && !"\n\t".contains(it)),
        (Node::String(_), _) => field.decimal,
        (Node::Number(_), FieldType::Number | FieldType::Integer) => !field.decimal,
        (Node::Bool(_), FieldType::Boolean) => true,
        _ => false,
    };
    let is_held = match value {
        None => true,
        Some(Node::Null) => field.nullable,
        Some(Node::Array(items)) => field.multiple && items.iter().all(fits),
        Some(single) => !field.multiple && fits(single),
    };
    // A picker would blank a text that is not its kind of date.
    let text = value.and_then(Node::as_str);
    let format = field.format.filter(|format| match (format, text) {
        (FieldFormat::Date, Some(text)) => format!("{text}T00:00:00Z").parse::<Time>().is_ok(),
        (FieldFormat::DateTime, Some(text)) => text.parse::<Time>().is_ok(),
        _ => true,
    });
    let field = if value.is_none() { unset(field) } else { field };
    is_held.then(|| Field { default: value.map(Json::from), format, ..field })
}

/// The field of an absent argument says what holds in its place. A checkbox could not tell absent from false.
fn unset(field: Field) -> Field {
    let default = field.default.as_ref().map(|default| match default.as_str() {
        "true" => "Default if not set: yes".to_owned(),
        "false" => "Default if not set: no".to_owned(),
        other => format!("Default if not set: {other}"),
    });
    let hints = field.description.iter().cloned().chain(default);
    let description = hints.reduce(|first, second| format!("{first} · {second}"));
    Field { nullable: field.nullable || is_checkbox(&field), description, ..field }
}

/// `args` with the changes that were made in the fields. An optional argument that was cleared is left out.
pub(super) fn changed(part: &Part, args: Json, posted: &Posted) -> Result<Json> {
    let fields = fields(part);
    let changes = content::changes(&fields, posted)?;
    let Ok(Node::Object(mut entries)) = args.node() else { return Ok(args) };
    if changes.iter().all(|(_, change)| matches!(change, Change::None)) {
        return Ok(args);
    }
    for (field, change) in changes {
        let value = match change {
            Change::None => continue,
            Change::Cleared => content::nothing(field).filter(|_| field.required),
            Change::To(value) => Some(value),
        };
        match (entries.iter_mut().find(|(name, _)| *name == field.name), value) {
            (Some((_, old)), Some(value)) => *old = value,
            (None, Some(value)) => entries.push((field.name.as_str().into(), value)),
            (_, None) => entries.retain(|(name, _)| *name != field.name),
        }
    }
    Ok(Json::from(&Node::Object(entries)))
}
