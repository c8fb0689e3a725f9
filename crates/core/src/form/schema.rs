//! The `form` kind: turns the properties of a flat JSON Schema into fields.

use std::collections::HashSet;

use super::pattern::Patterns;
use super::payload::{Entry, entries, kind_of, list, needed, optional, plain_text, string, words};
use super::shape::{MIXED_TYPES, Shape, Types};
use super::value::{Rules, Scalar};
use super::walk::{LEVELS, Walk};
use super::{Field, FieldType, Form, Reading, fields_within, keywords, quoted, secret, unsupported};
use crate::Limits;
use crate::model::Json;
use crate::model::json::Node;
use crate::model::json::number::Number;

pub(super) fn read(
    payload: &Node,
    payload_bytes: usize,
    limits: &Limits,
    patterns: &mut Patterns,
) -> Reading<Form> {
    let message = needed(payload, "message", words)?;
    let root = needed(payload, "requestedSchema", |root| entries(root).map(|_| root))?;
    let mut walk = Walk::new(root, payload_bytes, limits);
    let (object, properties) =
        object_schema(root, &mut walk).map_err(|fault| fault.at("`requestedSchema`"))?;
    fields_within(properties.len(), limits)?;
    let required = required_names(object, properties)?;
    let mut builder = Builder { patterns, warnings: unenforced_at_root(object)? };
    let mut fields = Vec::with_capacity(properties.len());
    for (name, schema) in properties.iter().filter(|(_, schema)| *schema != Node::Null) {
        let field = check_name(name, limits)
            .and_then(|()| walk.property(name, schema))
            .and_then(|shape| builder.field(name, shape))
            .map_err(|fault| fault.at(format_args!("property {}", quoted(name))))?;
        fields.push(Field { required: field.required || required.contains(name.as_ref()), ..field });
    }
    Ok(Form { message, fields, warnings: builder.warnings, ..Form::default() })
}

/// The schema that has the properties. Some generators put it behind a `$ref` or an `allOf` of one.
fn object_schema<'a>(
    mut schema: &'a Node<'a>,
    walk: &mut Walk<'a>,
) -> Reading<(&'a Node<'a>, &'a [Entry<'a>])> {
    for _ in 0..LEVELS {
        let is_object = |name: &Node| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case("object"));
        let names_object =
            |names: &Node| Ok(is_object(names) || list(names).unwrap_or_default().iter().any(is_object));
        if optional(schema, "type", names_object)? == Some(false) {
            return unsupported(
                "must have the `type` \"object\", with one of its `properties` for each input",
            );
        }
        let reference =
            optional(schema, "$ref", string)?.map(|reference| walk.resolve(reference)).transpose()?;
        if asks_nothing(schema) {
            return Ok((schema, &[]));
        }
        if let Some(properties) = optional(schema, "properties", entries)? {
            return Ok((schema, properties));
        }
        schema = match (reference, optional(schema, "allOf", list)?) {
            (Some(target), _) | (None, Some([target])) => target,
            _ => {
                return unsupported(
                    "has no `properties`; list the inputs there, or give {} to ask for a confirmation",
                );
            }
        };
    }
    unsupported("has a `$ref` loop; list the inputs in `properties`")
}

/// Whether it is one of the ways to write a confirmation. Any other key may be an input in the wrong place.
fn asks_nothing(schema: &Node) -> bool {
    let says_nothing = |(key, value): &Entry| match (key.as_ref(), value) {
        (_, Node::Null) | ("additionalProperties", Node::Bool(_)) => true,
        ("type" | "title" | "description" | "$schema", Node::String(_)) => true,
        ("properties" | "required", Node::Array(items)) => items.is_empty(),
        _ => false,
    };
    entries(schema).is_ok_and(|entries| entries.iter().all(says_nothing))
}

fn required_names<'a>(object: &'a Node, properties: &[Entry]) -> Reading<HashSet<&'a str>> {
    let is_property =
        |name: &str| properties.iter().any(|(key, schema)| key == name && *schema != Node::Null);
    let mut names = HashSet::new();
    for entry in optional(object, "required", list)?.unwrap_or_default() {
        if !entry.as_str().is_some_and(|name| !names.insert(name) || is_property(name)) {
            let name = quoted(&plain_text(entry));
            return unsupported(format!(
                "`required` names {name}, which is no property; add it or remove the name"
            ));
        }
    }
    Ok(names)
}

fn unenforced_at_root(object: &Node) -> Reading<Vec<String>> {
    let is_unenforced = |key: &str| {
        keywords::unenforced(key).is_some() || matches!(key, "$ref" | "allOf" | "anyOf" | "oneOf")
    };
    let ignored = entries(object)?.iter().filter(|(key, value)| is_unenforced(key) && *value != Node::Null);
    Ok(ignored.map(|(key, _)| format!("the schema's `{key}` is not enforced")).collect())
}

fn check_name(name: &str, limits: &Limits) -> Reading<()> {
    if name.trim().is_empty() || name.len() > limits.name_bytes {
        return unsupported(format!(
            "needs a name of 1 to {} bytes; put the question in `title`",
            limits.name_bytes
        ));
    }
    Ok(())
}

struct Builder<'a> {
    patterns: &'a mut Patterns,
    warnings: Vec<String>,
}

impl Builder<'_> {
    fn field(&mut self, name: &str, mut shape: Shape) -> Reading<Field> {
        let multiple = take_items(&mut shape)?;
        let (r#type, decimal) = field_type(&shape, multiple)?;
        let takes_any_text =
            r#type == FieldType::String && (shape.choices.is_none() || shape.field.allow_other);
        if takes_any_text && (shape.secret_title || secret::is_asked_for(name)) {
            return unsupported(secret::REFUSAL);
        }
        let mut field = Field {
            name: name.to_owned(),
            label: shape.title.unwrap_or_else(|| name.to_owned()),
            r#type,
            decimal,
            multiple,
            format: shape.field.format.filter(|_| r#type == FieldType::String),
            choices: shape.choices.unwrap_or_default(),
            hints: hints(shape.hints),
            ..shape.field
        };
        drop_repeated_choices(&mut field);
        check_ranges(&field)?;
        if let Some(keyword) = shape.ignored {
            self.warn(name, &format!("`{keyword}` is not enforced"));
        }
        self.keep_usable_patterns(&mut field);
        field.default =
            field.default.take().map_or(Ok(None), |default| self.usable_default(&field, default))?;
        Ok(field)
    }

    fn keep_usable_patterns(&mut self, field: &mut Field) {
        let stated = field.patterns.len();
        field.patterns.retain(|pattern| self.patterns.admit(pattern));
        if field.patterns.len() < stated {
            let why = "it is invalid, too large, or needs back-references";
            self.warn(&field.name, &format!("a `pattern` is not enforced: {why}"));
        }
    }

    /// Generators do not check defaults, so one of the right type that breaks a rule is only dropped.
    fn usable_default(&mut self, field: &Field, default: Json) -> Reading<Option<Json>> {
        let Ok(written) = default.node() else { return Ok(None) };
        let decoded = written.decoded().filter(|_| field.multiple);
        let value = decoded.as_ref().unwrap_or(&written);
        let rules = Rules::of(field);
        if !rules.fits_type(value) {
            let (found, list) = (kind_of(value), if field.multiple { "a list of " } else { "" });
            let wanted = field.r#type;
            return unsupported(format!(
                "has a `default` that is {found}; make it {list}{wanted}, or leave it out"
            ));
        }
        match rules.check(value, self.patterns) {
            Ok(()) => Ok(Some(value.into())),
            Err(fault) => {
                self.warn(&field.name, &format!("the `default` is dropped: it {fault}"));
                Ok(None)
            }
        }
    }

    fn warn(&mut self, name: &str, warning: &str) {
        self.warnings.push(format!("property {}: {warning}", quoted(name)));
    }
}

/// If the shape is a list, makes it describe one item, as a field does.
fn take_items(shape: &mut Shape) -> Reading<bool> {
    let items = shape.items.take();
    let default_is_list = Types::of(&shape.field.default) == Types::ARRAY && shape.choices.is_none();
    if !shape.types.map_or(items.is_some() || default_is_list, |types| types == Types::ARRAY) {
        return Ok(false);
    }
    let mut item = items.map(|item| *item).unwrap_or_default();
    if item.items.is_some() || item.types.is_some_and(|types| types.holds(Types::ARRAY)) {
        return unsupported("is a list of lists; use a list of strings, numbers or choices");
    }
    (item.title, item.field.default, item.field.nullable, item.field.required) = (None, None, false, false);
    shape.types = None;
    shape.and(item)?;
    Ok(true)
}

/// The field's type, and whether it is a number that may come as a string.
fn field_type(shape: &Shape, multiple: bool) -> Reading<(FieldType, bool)> {
    if shape.has_no_value() {
        return unsupported("allows no value; give it a type, or at least one choice");
    }
    let listed = shape.choices.as_ref().filter(|_| !shape.field.allow_other);
    let listed = listed.map(|choices| Types::of(choices.iter().map(|choice| &choice.value)));
    let types = shape.types.or(listed).unwrap_or_else(|| implied_types(&shape.field, multiple));
    if types.holds(Types::OBJECT) {
        return unsupported("holds a nested object; make each of its values a property of the form");
    }
    if listed.is_some_and(|listed| !types.holds(listed)) {
        return unsupported("has a choice that is not of its `type`; make them agree");
    }
    Ok(match types {
        Types::STRING => (FieldType::String, false),
        Types::INTEGER => (FieldType::Integer, false),
        Types::NUMBER => (FieldType::Number, false),
        Types::BOOLEAN => (FieldType::Boolean, false),
        _ if listed.is_some() => (FieldType::String, false),
        _ if types == Types::NUMBER.or(Types::STRING) => (FieldType::Number, true),
        _ if types == Types::INTEGER.or(Types::STRING) => (FieldType::Integer, true),
        _ => return unsupported(MIXED_TYPES),
    })
}

/// What a schema with no `type` and no choices is after.
fn implied_types(field: &Field, multiple: bool) -> Types {
    let bounds = [&field.minimum, &field.maximum, &field.exclusive_minimum, &field.exclusive_maximum];
    match Types::of(field.default.as_ref().filter(|_| !multiple)) {
        Types::INTEGER => Types::NUMBER,
        Types::NONE if bounds.into_iter().chain([&field.multiple_of]).any(Option::is_some) => Types::NUMBER,
        Types::NONE => Types::STRING,
        of_default => of_default,
    }
}

fn hints(mut hints: Vec<Entry>) -> Option<Json> {
    let mut keys = HashSet::new();
    hints.retain(|(key, _)| keys.insert(key.clone()));
    (!hints.is_empty()).then(|| Json::from(&Node::Object(hints)))
}

fn drop_repeated_choices(field: &mut Field) {
    let mut values = HashSet::new();
    let is_first: Vec<_> =
        field.choices.iter().map(|choice| values.insert(Scalar::of_json(&choice.value))).collect();
    let mut is_first = is_first.into_iter();
    field.choices.retain(|_| is_first.next().unwrap_or(true));
}

/// A person must not be left with a form that nothing satisfies.
fn check_ranges(field: &Field) -> Reading<()> {
    let number = |bound: &Option<Json>| bound.as_ref().and_then(Number::of);
    let (least, above) = (number(&field.minimum), number(&field.exclusive_minimum));
    let (most, below) = (number(&field.maximum), number(&field.exclusive_maximum));
    let touch = |low: &Option<Number>, high: &Option<Number>| high.is_some() && low >= high;
    let cross = |low: Option<u64>, high: Option<u64>| high.is_some() && low > high;
    let is_empty = (most.is_some() && least > most)
        || touch(&least, &below)
        || touch(&above, &most)
        || touch(&above, &below)
        || cross(field.min_length, field.max_length)
        || cross(field.min_items, field.max_items);
    if is_empty {
        return unsupported("has a minimum and a maximum that no value satisfies; correct them");
    }
    Ok(())
}
