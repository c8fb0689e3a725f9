//! Reads the keywords of one schema that hold no other schema.

use std::cmp::Ordering;

use super::payload::{Entry, flag, kind_of, list, optional, plain_text, string};
use super::shape::{Shape, Types, keep_bound};
use super::{Choice, Reading, formats, quoted, secret, unsupported};
use crate::model::Json;
use crate::model::json::Node;
use crate::model::json::number::Number;

/// Constraints that no field can hold.
const UNENFORCED: &[&str] = &[
    "not",
    "if",
    "contains",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "minProperties",
    "maxProperties",
];

pub(super) fn unenforced(key: &str) -> Option<&'static str> {
    UNENFORCED.iter().copied().find(|keyword| *keyword == key)
}

pub(super) fn read(schema: &Node, entries: &[Entry]) -> Reading<Shape> {
    if secret::is_marked(schema) {
        return unsupported(secret::REFUSAL);
    }
    let mut shape = Shape::default();
    for (key, value) in entries {
        if key.starts_with("x-") {
            shape.hints.push((key.to_string().into(), value.clone().into_owned()));
        } else if *value != Node::Null {
            keyword(&mut shape, key, value).map_err(|fault| fault.at(format_args!("has `{key}`, which")))?;
        }
    }
    // As in draft 4 and OpenAPI 3.0, where exclusiveness is a flag on the bound.
    let field = &mut shape.field;
    if schema.get("exclusiveMinimum") == Some(&Node::Bool(true)) {
        keep_bound(&mut field.exclusive_minimum, field.minimum.take(), Ordering::Greater);
    }
    if schema.get("exclusiveMaximum") == Some(&Node::Bool(true)) {
        keep_bound(&mut field.exclusive_maximum, field.maximum.take(), Ordering::Less);
    }
    listed_values(&mut shape, schema).map_err(|fault| fault.at("has bad choices:"))?;
    Ok(shape)
}

fn keyword(shape: &mut Shape, key: &str, value: &Node) -> Reading<()> {
    let field = &mut shape.field;
    match key {
        "type" => types(shape, value)?,
        "title" => {
            shape.title = note(value);
            shape.secret_title = shape.title.as_deref().is_some_and(secret::is_asked_for);
        }
        "description" => field.description = note(value),
        "default" => field.default = Some(value.into()),
        "format" => match value.as_str().unwrap_or_default().trim().to_lowercase().as_str() {
            "password" => return unsupported(secret::REFUSAL),
            name => field.format = formats::named(name),
        },
        "writeOnly" if flag(value)? => return unsupported(secret::REFUSAL),
        "nullable" => field.nullable |= flag(value)?,
        "required" => field.required = *value == Node::Bool(true),
        "uniqueItems" => field.unique_items = flag(value)?,
        "pattern" => field.patterns.push(string(value)?.to_owned()),
        "minimum" => field.minimum = Some(bound(value)?),
        "maximum" => field.maximum = Some(bound(value)?),
        "exclusiveMinimum" | "exclusiveMaximum" if matches!(value, Node::Bool(_)) => {}
        "exclusiveMinimum" => field.exclusive_minimum = Some(bound(value)?),
        "exclusiveMaximum" => field.exclusive_maximum = Some(bound(value)?),
        "multipleOf" => field.multiple_of = Some(step(value)?),
        "minLength" => field.min_length = Some(count(value)?),
        "maxLength" => field.max_length = Some(count(value)?),
        "minItems" => field.min_items = Some(count(value)?),
        "maxItems" => field.max_items = Some(count(value)?),
        "properties" => shape.types = Some(Types::OBJECT),
        "prefixItems" => return unsupported("makes it a tuple; give each item a property of its own"),
        _ => shape.ignored = shape.ignored.or_else(|| unenforced(key)),
    }
    Ok(())
}

fn types(shape: &mut Shape, value: &Node) -> Reading<()> {
    let mut types = Types::NONE;
    for name in list(value).unwrap_or(std::slice::from_ref(value)) {
        types = types.or(match plain_text(name).trim().to_ascii_lowercase().as_str() {
            "string" => Types::STRING,
            "number" => Types::NUMBER,
            "integer" => Types::INTEGER,
            "boolean" => Types::BOOLEAN,
            "array" => Types::ARRAY,
            "object" => Types::OBJECT,
            "null" => {
                shape.field.nullable = true;
                Types::NONE
            }
            unknown => {
                let known = "string, number, integer, boolean or array";
                return unsupported(format!("is {}; use {known}", quoted(unknown)));
            }
        });
    }
    shape.types.get_or_insert(types);
    Ok(())
}

/// Text for a person, unless it is blank.
fn note(value: &Node) -> Option<String> {
    (*value != Node::Null).then(|| plain_text(value)).filter(|text| !text.trim().is_empty())
}

fn bound(value: &Node) -> Reading<Json> {
    let number = plain_text(value).parse().ok().filter(|json| Number::of(json).is_some());
    number.map_or_else(|| unsupported("must be a number"), Ok)
}

fn step(value: &Node) -> Reading<Json> {
    let step = bound(value).ok().filter(|json| Number::of(json).is_some_and(|step| step.is_step()));
    step.map_or_else(|| unsupported("must be a number above 0, of at most 19 digits"), Ok)
}

fn count(value: &Node) -> Reading<u64> {
    let count = Number::parse(&plain_text(value)).and_then(|number| number.count());
    count.map_or_else(|| unsupported("must be a whole number, 0 or more"), Ok)
}

fn listed_values(shape: &mut Shape, schema: &Node) -> Reading<()> {
    let values = optional(schema, "enum", list)?;
    if let Some(values) = values {
        let names = optional(schema, "enumNames", list)?.unwrap_or_default();
        restrict(shape, values, names)?;
    }
    match schema.get("const") {
        // Beside a type or a list, null is a model's way to leave the key out.
        Some(Node::Null) if values.is_some() || shape.types.is_some() => Ok(()),
        Some(value) => restrict(shape, std::slice::from_ref(value), &[]),
        None => Ok(()),
    }
}

fn restrict(shape: &mut Shape, values: &[Node], names: &[Node]) -> Reading<()> {
    let mut choices = Vec::with_capacity(values.len());
    for (index, value) in values.iter().enumerate() {
        match value {
            Node::Null => shape.field.nullable = true,
            Node::Array(_) | Node::Object(_) => {
                return unsupported(format!("one is {}; list strings, numbers or booleans", kind_of(value)));
            }
            _ => {
                let label = names.get(index).and_then(note).unwrap_or_else(|| plain_text(value));
                choices.push(Choice { value: value.into(), label, description: None });
            }
        }
    }
    shape.restrict(choices);
    Ok(())
}
