//! A schema as a graph: its subschemas, and what each applies the others to.

use std::collections::HashMap;

use super::{Checked, unchecked};
use crate::form::pointer::{self, Unresolved};
use crate::form::quoted;
use crate::json::Node;

const SUBSCHEMAS: usize = 10_000;
/// Keys compared in resolving all references.
const LOOKUP_STEPS: usize = 4 << 20;

/// What a subschema is applied to, given the value that its parent is applied to.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// The same value.
    Itself,
    /// The member with this name.
    Member(&'a str),
    /// The members whose names match.
    Matching(&'a str),
    /// At most every member.
    Members,
    /// The name of every member.
    Names,
    /// The item at this index.
    Item(usize),
    /// At most every item.
    Items,
    /// Nothing, unless a reference names it.
    Nothing,
}

pub(super) struct Subschema<'a> {
    pub(super) node: &'a Node<'a>,
    /// Each with its index in the graph.
    pub(super) children: Vec<(Target<'a>, usize)>,
}

/// The subschemas, with the root first.
pub(super) struct Graph<'a> {
    pub(super) subschemas: Vec<Subschema<'a>>,
    indexes: HashMap<*const Node<'a>, usize>,
    lookup_steps: usize,
}

impl<'a> Graph<'a> {
    pub(super) fn of(root: &'a Node<'a>) -> Checked<Self> {
        let mut graph = Self { subschemas: Vec::new(), indexes: HashMap::new(), lookup_steps: 0 };
        graph.add(root)?;
        let (mut next, mut has_references) = (0, false);
        while let Some(&Subschema { node, .. }) = graph.subschemas.get(next) {
            if node.get("$dynamicRef").or(node.get("$recursiveRef")).is_some() {
                return unchecked("the tool's input_schema has a dynamic reference");
            }
            if let Some(reference) = node.get("$ref").and_then(Node::as_str) {
                let target = graph.resolve(root, reference)?;
                let child = (Target::Itself, graph.add(target)?);
                graph.subschemas.get_mut(next).into_iter().for_each(|parent| parent.children.push(child));
                has_references = true;
            }
            next += 1;
        }
        if has_references && graph.has_inner_base() {
            return unchecked("the tool's input_schema has both `$ref` and an inner `$id`");
        }
        Ok(graph)
    }

    /// Adds a schema and those written in it. The depth of a tree is bounded, so this may recurse.
    fn add(&mut self, node: &'a Node<'a>) -> Checked<usize> {
        let index = self.subschemas.len();
        let known = *self.indexes.entry(node).or_insert(index);
        if known != index {
            return Ok(known);
        }
        if index == SUBSCHEMAS {
            return unchecked(format!("the tool's input_schema has over {SUBSCHEMAS} subschemas"));
        }
        self.subschemas.push(Subschema { node, children: Vec::new() });
        let children = written_in(node).into_iter().map(|(target, child)| Ok((target, self.add(child)?)));
        let children = children.collect::<Checked<_>>()?;
        if let Some(subschema) = self.subschemas.get_mut(index) {
            subschema.children = children;
        }
        Ok(index)
    }

    fn resolve(&mut self, root: &'a Node<'a>, reference: &str) -> Checked<&'a Node<'a>> {
        let found = match reference.strip_prefix('#').filter(|name| name.starts_with(char::is_alphabetic)) {
            Some(name) => self.anchored(name),
            None => pointer::resolve(root, reference),
        };
        let fault = match found {
            Ok((target, steps)) if self.lookup_steps + steps <= LOOKUP_STEPS => {
                self.lookup_steps += steps;
                return Ok(target);
            }
            Ok(_) => "one reference too many",
            Err(Unresolved::Remote) => "which is not within it, and nothing is ever fetched",
            Err(Unresolved::Missing) => "which names no one place in it",
        };
        unchecked(format!("the tool's input_schema refers to {}, {fault}", quoted(reference)))
    }

    /// The one subschema with this `$anchor`, and the number of keys compared.
    fn anchored(&self, name: &str) -> Result<(&'a Node<'a>, usize), Unresolved> {
        let nodes = || self.subschemas.iter().map(|subschema| subschema.node);
        let has_name = |node: &Node, key| node.get(key).and_then(Node::as_str) == Some(name);
        let mut named = nodes().filter(|node| has_name(node, "$anchor") || has_name(node, "$dynamicAnchor"));
        let only = named.next().filter(|_| named.next().is_none()).ok_or(Unresolved::Missing)?;
        Ok((only, nodes().map(|node| 1 + members(node).len()).sum()))
    }

    /// Whether a subschema has a base URI of its own, under which the library would resolve references elsewhere.
    fn has_inner_base(&self) -> bool {
        let texts =
            |key| self.subschemas.iter().map(move |subschema| subschema.node.get(key).and_then(Node::as_str));
        let is_draft_4 = texts("$schema").flatten().any(|uri| uri.contains("draft-04"));
        let is_inner = |key| texts(key).skip(1).any(|id| id.is_some());
        is_inner("$id") || (is_draft_4 && is_inner("id"))
    }
}

pub(super) fn members<'n, 'a>(node: &'n Node<'a>) -> impl ExactSizeIterator<Item = (&'n str, &'n Node<'a>)> {
    let entries = if let Node::Object(entries) = node { entries.as_slice() } else { &[] };
    entries.iter().map(|(key, value)| (key.as_ref(), value))
}

pub(super) fn items<'n, 'a>(node: &'n Node<'a>) -> &'n [Node<'a>] {
    if let Node::Array(items) = node { items } else { &[] }
}

/// The subschemas that any draft finds directly in a schema.
fn written_in<'a>(schema: &'a Node<'a>) -> Vec<(Target<'a>, &'a Node<'a>)> {
    let mut found = Vec::new();
    for (keyword, value) in members(schema) {
        let named = |target: fn(&'a str) -> Target<'a>| {
            members(value).map(move |(name, child)| (target(name), child))
        };
        let listed = |target: fn(usize) -> Target<'a>| (0..).map(target).zip(items(value));
        match keyword {
            "properties" => found.extend(named(Target::Member)),
            "patternProperties" => found.extend(named(Target::Matching)),
            "dependentSchemas" | "dependencies" => found.extend(named(|_| Target::Itself)),
            "$defs" | "definitions" => found.extend(named(|_| Target::Nothing)),
            "allOf" | "anyOf" | "oneOf" => found.extend(listed(|_| Target::Itself)),
            "prefixItems" | "items" if matches!(value, Node::Array(_)) => found.extend(listed(Target::Item)),
            "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
                found.push((Target::Items, value))
            }
            "additionalProperties" | "unevaluatedProperties" => found.push((Target::Members, value)),
            "propertyNames" => found.push((Target::Names, value)),
            "not" | "if" | "then" | "else" => found.push((Target::Itself, value)),
            "contentSchema" => found.push((Target::Nothing, value)),
            _ => {}
        }
    }
    found
}
