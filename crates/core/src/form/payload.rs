//! Takes a payload as models write it: any part may be JSON text, and null stands for an absent key.

use super::{Reading, quoted, unsupported};
use crate::model::Json;
use crate::model::json::{Flaw, Node};

/// How deep JSON text is looked for. Each decoded string can add a whole tree's depth.
const DECODED_LEVELS: usize = 6;

/// The payload as an object, with each part that came as JSON text decoded.
pub(super) fn decode(tree: Result<Node<'_>, Flaw>) -> Reading<Node<'_>> {
    let mut tree = tree.or_else(|flaw| unsupported(format!("the payload {}", explain(flaw, ""))))?;
    decode_text(&mut tree);
    entries(&tree).map_err(|fault| fault.at("the payload"))?;
    decode_members(&mut tree, DECODED_LEVELS);
    match tree.repeated_key() {
        Some(key) => unsupported(format!("the key {} is repeated in one object; give it once", quoted(key))),
        None => Ok(tree),
    }
}

/// A string that is meant as JSON text.
fn json_text<'n>(node: &'n Node) -> Option<&'n str> {
    node.as_str().filter(|text| text.trim_start().starts_with(['{', '[', '"']))
}

fn decode_text(node: &mut Node) {
    let Some(text) = json_text(node) else { return };
    let decoded = match Node::parse(text) {
        Ok(twice_encoded @ Node::String(_)) => twice_encoded.decoded().map(Node::into_owned),
        Ok(tree @ (Node::Object(_) | Node::Array(_))) => Some(tree.into_owned()),
        _ => None,
    };
    if let Some(decoded) = decoded {
        *node = decoded;
    }
}

/// Only keys that must hold structure are decoded: a title or a default that looks like JSON is text.
fn decode_members(node: &mut Node, levels: usize) {
    let (Node::Object(members), Some(levels)) = (node, levels.checked_sub(1)) else { return };
    let decode_object = |node: &mut Node| {
        if node.as_str().is_some_and(|text| text.trim_start().starts_with('{')) {
            decode_text(node);
        }
        decode_members(node, levels);
    };
    for (key, value) in members {
        match key.as_ref() {
            "requestedSchema" | "items" => decode_object(value),
            "required" | "enum" | "enumNames" | "type" | "choices" => decode_text(value),
            "properties" | "$defs" | "definitions" | "questions" | "options" | "anyOf" | "oneOf"
            | "allOf" => {
                decode_text(value);
                match value {
                    Node::Object(members) => members.iter_mut().for_each(|(_, member)| decode_object(member)),
                    Node::Array(items) => items.iter_mut().for_each(decode_object),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

fn explain(flaw: Flaw, text: &str) -> String {
    match flaw {
        Flaw::Syntax => {
            let cause = text.parse::<Json>().err().map(|error| format!(" ({error})"));
            format!("{flaw}{}; send it again as complete JSON", cause.unwrap_or_default())
        }
        Flaw::TooDeep => format!("{flaw}; send a flat one"),
        Flaw::HalfSurrogate => format!("{flaw}; send the whole character or leave it out"),
    }
}

/// The fault of a value that should have been an object or a list.
fn mismatch<T>(node: &Node, expected: &str) -> Reading<T> {
    match json_text(node).and_then(|text| Node::parse(text).err().map(|flaw| explain(flaw, text))) {
        Some(flaw) => unsupported(flaw),
        None => unsupported(format!("must be {expected}, not {}", kind_of(node))),
    }
}

pub(super) const fn kind_of(node: &Node) -> &'static str {
    match node {
        Node::Null => "null",
        Node::Bool(_) => "a boolean",
        Node::Number(_) => "a number",
        Node::String(_) => "a string",
        Node::Array(_) => "a list",
        Node::Object(_) => "an object",
    }
}

pub(super) type Entry<'a> = (std::borrow::Cow<'a, str>, Node<'a>);

pub(super) fn entries<'n, 'a>(node: &'n Node<'a>) -> Reading<&'n [Entry<'a>]> {
    match node {
        Node::Object(entries) => Ok(entries),
        other => mismatch(other, "a JSON object"),
    }
}

pub(super) fn list<'n, 'a>(node: &'n Node<'a>) -> Reading<&'n [Node<'a>]> {
    match node {
        Node::Array(items) => Ok(items),
        other => mismatch(other, "a list"),
    }
}

pub(super) fn string<'n>(node: &'n Node) -> Reading<&'n str> {
    node.as_str().map_or_else(|| unsupported(format!("must be a string, not {}", kind_of(node))), Ok)
}

pub(super) fn flag(node: &Node) -> Reading<bool> {
    match (node, node.as_str().and_then(|text| text.parse().ok())) {
        (&Node::Bool(value), _) | (_, Some(value)) => Ok(value),
        _ => unsupported("must be true or false"),
    }
}

/// A string that says something.
pub(super) fn words(node: &Node) -> Reading<String> {
    match string(node)? {
        blank if blank.trim().is_empty() => unsupported("is blank; write what the user should read"),
        text => Ok(text.to_owned()),
    }
}

/// A string's own text, and any other value's JSON.
pub(super) fn plain_text(node: &Node) -> String {
    node.as_str().map_or_else(|| node.to_string(), str::to_owned)
}

/// Reads the value under a key, unless it is absent or null. A fault names the key.
pub(super) fn optional<'n, 'a, T>(
    object: &'n Node<'a>,
    key: &str,
    read: impl FnOnce(&'n Node<'a>) -> Reading<T>,
) -> Reading<Option<T>> {
    let value = object.get(key).filter(|value| !matches!(value, Node::Null));
    value.map(read).transpose().map_err(|fault| fault.at(format_args!("`{key}`")))
}

/// Reads the value under a key that must be there.
pub(super) fn needed<'n, 'a, T>(
    object: &'n Node<'a>,
    key: &str,
    read: impl FnOnce(&'n Node<'a>) -> Reading<T>,
) -> Reading<T> {
    optional(object, key, read)?.map_or_else(|| unsupported(format!("`{key}` is missing; add it")), Ok)
}
