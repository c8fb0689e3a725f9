//! Making room for the bridge's note in a gated tool's `outputSchema`.

use interlog_core::model::Json;
use interlog_core::model::json::Node;

use crate::mcp::notes::NOTE_KEY;
use crate::mcp::wire::{Object, json};

const DESCRIPTION: &str =
    "Present if Interlog must tell you something, such as that a person changed the arguments.";
/// Keywords that say nothing about the value, or that only work at the root.
const ROOT_KEYWORDS: [&str; 8] =
    ["$schema", "$id", "id", "$defs", "definitions", "$comment", "title", "description"];
/// Keywords that have nothing against a key once `properties` lists it.
const FLAT_KEYWORDS: [&str; 5] =
    ["type", "properties", "required", "additionalProperties", "unevaluatedProperties"];

/// Clients also look for vendors' keywords there, such as `x-fastmcp-wrap-result`.
fn stays_at_root(keyword: &str) -> bool {
    ROOT_KEYWORDS.contains(&keyword) || keyword.starts_with("x-")
}

/// A schema that takes whatever this one takes, and the same with a note. None if it cannot be read.
pub fn with_room(schema: &Json) -> Option<Json> {
    let root = Object::of(schema)?;
    let note = Object::new().with("description", DESCRIPTION);
    let is_object = root.text("type").as_deref() == Some("object");
    let is_flat = root.entries().all(|(key, _)| stays_at_root(key) || FLAT_KEYWORDS.contains(&key));
    if is_object && is_flat && !root.object("properties").has(NOTE_KEY) {
        return Some(json(&root.edit("properties", |properties| properties.with(NOTE_KEY, &note))));
    }
    // Any other keyword may forbid the key from afar, so a result with a note becomes an alternative.
    let mut tree = schema.node().ok()?;
    redirect(&mut tree, root.text("$id").unwrap_or_default().trim_end_matches('#'));
    let root = Object::of(&Json::from(&tree))?;
    let (staying, moving): (Vec<_>, Vec<_>) =
        root.entries().map(|(key, _)| key).partition(|key| stays_at_root(key));
    let noted = Object::new()
        .with("type", "object")
        .with("properties", &Object::new().with(NOTE_KEY, &note))
        .with("required", &[NOTE_KEY]);
    let wrapper = root.only(&staying).with_optional("type", is_object.then_some(&"object"));
    Some(json(&wrapper.with("anyOf", &[root.only(&moving), noted])))
}

/// Makes each `$ref` follow the keywords that move into the first alternative. `base` is the root's `$id`.
fn redirect(node: &mut Node, base: &str) {
    // Within a schema that has an `$id` of its own, `#` means that schema.
    let is_resource =
        |node: &Node| node.get("$id").and_then(Node::as_str).is_some_and(|id| !id.starts_with('#'));
    let descend = |child: &mut Node| {
        if !is_resource(child) {
            redirect(child, base);
        }
    };
    match node {
        Node::Array(items) => items.iter_mut().for_each(descend),
        Node::Object(entries) => {
            for (key, value) in entries {
                match value.as_str().filter(|_| key == "$ref").and_then(|target| moved(target, base)) {
                    Some(target) => *value = Node::String(target.into()),
                    None => descend(value),
                }
            }
        }
        _ => {}
    }
}

fn moved(target: &str, base: &str) -> Option<String> {
    let pointer = target.strip_prefix(base).unwrap_or(target).strip_prefix('#')?;
    let moves = match pointer.strip_prefix('/') {
        Some(path) => !stays_at_root(path.replace("%24", "$").split('/').next()?),
        // Anything else names an anchor, which is found wherever it is.
        None => pointer.is_empty(),
    };
    moves.then(|| format!("#/anyOf/0{pointer}"))
}
