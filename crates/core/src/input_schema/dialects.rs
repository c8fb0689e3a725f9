//! A schema with no `$schema` may be of any draft, or OpenAPI's. This rewrites its older keywords as today's.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::model::json::Node;

/// The last draft in which `items` may be a list. It lacks only `prefixItems` of what is checked here.
const WITH_TUPLES: &str = "https://json-schema.org/draft/2019-09/schema";

type Entries<'a> = Vec<(Cow<'a, str>, Node<'a>)>;

pub(super) fn modernise(root: &mut Node) {
    if root.get("$schema").is_some() {
        return;
    }
    let (mut has_tuple, mut has_prefix) = (false, false);
    each_schema(root, &mut |schema| {
        has_tuple |= matches!(get(schema, "items"), Some(Node::Array(_)));
        has_prefix |= get(schema, "prefixItems").is_some();
        exclusive_bound(schema, "minimum", "exclusiveMinimum");
        exclusive_bound(schema, "maximum", "exclusiveMaximum");
        required_flags(schema);
        types(schema);
    });
    if let (true, Node::Object(entries)) = (has_tuple && !has_prefix, root) {
        entries.push(("$schema".into(), WITH_TUPLES.into()));
    }
}

/// Parents come first. The depth of a tree is bounded, so this may recurse.
fn each_schema<'a>(schema: &mut Node<'a>, visit: &mut impl FnMut(&mut Entries<'a>)) {
    let Node::Object(entries) = schema else { return };
    visit(entries);
    for (keyword, value) in entries {
        match (keyword.as_ref(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
                | "definitions",
                Node::Object(named),
            ) => named.iter_mut().for_each(|(_, schema)| each_schema(schema, visit)),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Node::Array(listed)) => {
                listed.iter_mut().for_each(|schema| each_schema(schema, visit));
            }
            (
                "items"
                | "additionalItems"
                | "unevaluatedItems"
                | "contains"
                | "additionalProperties"
                | "unevaluatedProperties"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else",
                schema,
            ) => each_schema(schema, visit),
            _ => {}
        }
    }
}

/// In draft 4 and OpenAPI 3.0, exclusiveness is a flag on the bound.
fn exclusive_bound(schema: &mut Entries, bound: &str, exclusive: &'static str) {
    if take_flag(schema, exclusive) {
        schema.iter_mut().filter(|(key, _)| key == bound).for_each(|(key, _)| *key = exclusive.into());
    }
}

/// In draft 3, a property says for itself that it is required.
fn required_flags(schema: &mut Entries) {
    take_flag(schema, "required");
    let Some(Node::Object(properties)) = get(schema, "properties") else { return };
    let flagged =
        properties.iter().filter(|(_, property)| property.get("required") == Some(&Node::Bool(true)));
    let mut names: Vec<_> = flagged.map(|(name, _)| Node::String(name.clone())).collect();
    match get(schema, "required") {
        _ if names.is_empty() => {}
        Some(Node::Array(listed)) => {
            let known: HashSet<_> = listed.iter().filter_map(Node::as_str).collect();
            names.retain(|name| name.as_str().is_none_or(|name| !known.contains(name)));
            listed.extend(names);
        }
        Some(_) => {}
        None => schema.push(("required".into(), Node::Array(names))),
    }
}

/// Gemini writes types in capitals, draft 3 has `any`, and OpenAPI 3.0 has `nullable`.
fn types(schema: &mut Entries) {
    schema.retain(|(key, value)| key != "type" || value.as_str() != Some("any"));
    let is_nullable = take_flag(schema, "nullable");
    let combines =
        |(key, _): &mut (Cow<str>, Node)| matches!(key.as_ref(), "$ref" | "allOf" | "anyOf" | "oneOf");
    let combined: Entries = if is_nullable { schema.extract_if(.., combines).collect() } else { Vec::new() };
    if !combined.is_empty() {
        let null = Node::object([("type", "null".into())]);
        schema.push(("anyOf".into(), Node::Array(vec![Node::Object(combined), null])));
    }
    if let Some(kind) = get(schema, "type")
        && let Some(name) = kind.as_str().map(str::to_ascii_lowercase)
    {
        let is_wider = is_nullable && name != "null";
        let name = Node::String(name.into());
        *kind = if is_wider { Node::Array(vec![name, "null".into()]) } else { name };
    }
    if let (true, Some(Node::Array(values))) = (is_nullable, get(schema, "enum"))
        && !values.contains(&Node::Null)
    {
        values.push(Node::Null);
    }
}

fn get<'e, 'a>(schema: &'e mut Entries<'a>, keyword: &str) -> Option<&'e mut Node<'a>> {
    schema.iter_mut().find(|(key, _)| key == keyword).map(|(_, value)| value)
}

/// Removes the keyword if it is a boolean, and returns whether it was true.
fn take_flag(schema: &mut Entries, keyword: &str) -> bool {
    let at = schema.iter().position(|(key, value)| key == keyword && matches!(value, Node::Bool(_)));
    at.is_some_and(|at| schema.remove(at).1 == Node::Bool(true))
}
