//! A schema as a graph: its subschemas, and what each applies the others to.

use std::collections::{HashMap, HashSet};

use super::{Checked, unchecked};
use crate::form::pointer::{self, Unresolved};
use crate::form::quoted;
use crate::model::json::Node;

const SUBSCHEMAS: usize = 10_000;
/// Subschemas written in one another.
const NESTING: usize = 24;
/// Definitions that the library compiles one inside another, on the call stack, before it defers the next.
const STACKED_DEFINITIONS: usize = 8;
/// The levels that those and the root may have in all. One takes up to 20 KiB of stack in a debug build.
const STACKED_LEVELS: usize = 56;
/// The library copies a name into the location of every subschema below it.
const NAME_BYTES: usize = 256;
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
    /// Levels of subschemas written in it.
    height: usize,
}

impl Subschema<'_> {
    /// Whether it has a keyword that goes over its other branches again.
    pub(super) fn has_unevaluated(&self) -> bool {
        self.node.get("unevaluatedProperties").or(self.node.get("unevaluatedItems")).is_some()
    }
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
        let (mut next, mut definitions) = (0, HashSet::new());
        while let Some(&Subschema { node, .. }) = graph.subschemas.get(next) {
            if node.get("$dynamicRef").or(node.get("$recursiveRef")).is_some() {
                return unchecked("the tool's input_schema has a dynamic reference");
            }
            if let Some(reference) = node.get("$ref").and_then(Node::as_str) {
                let target = graph.resolve(root, reference)?;
                let child = (Target::Itself, graph.add(target)?);
                graph.subschemas.get_mut(next).into_iter().for_each(|parent| parent.children.push(child));
                definitions.insert(child.1);
            }
            next += 1;
        }
        if graph.stacked_levels(&definitions) > STACKED_LEVELS {
            return unchecked("the tool's input_schema has too many deeply nested definitions");
        }
        if !definitions.is_empty() && graph.has_inner_base() {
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
        self.subschemas.push(Subschema { node, children: Vec::new(), height: 0 });
        let (mut children, mut height) = (Vec::new(), 0);
        for (target, child) in written_in(node) {
            let child = self.add(child)?;
            height = height.max(self.subschemas.get(child).map_or(0, |child| child.height + 1));
            children.push((target, child));
        }
        if height > NESTING {
            return unchecked(format!("the tool's input_schema nests over {NESTING} subschemas"));
        }
        if has_long_name(node) {
            return unchecked(format!("the tool's input_schema has a name of over {NAME_BYTES} bytes"));
        }
        if let Some(subschema) = self.subschemas.get_mut(index) {
            (subschema.children, subschema.height) = (children, height);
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
            Ok(_) => "is one reference too many",
            Err(unresolved) => unresolved.cause(),
        };
        unchecked(format!("the tool's input_schema refers to {}, which {fault}", quoted(reference)))
    }

    /// The one subschema with this `$anchor`, and the number of keys compared.
    fn anchored(&self, name: &str) -> Result<(&'a Node<'a>, usize), Unresolved> {
        let nodes = || self.subschemas.iter().map(|subschema| subschema.node);
        let has_name = |node: &Node, key| node.get(key).and_then(Node::as_str) == Some(name);
        let mut named = nodes().filter(|node| has_name(node, "$anchor") || has_name(node, "$dynamicAnchor"));
        let only = named.next().filter(|_| named.next().is_none()).ok_or(Unresolved::Missing)?;
        Ok((only, nodes().map(|node| 1 + members(node).len()).sum()))
    }

    /// The levels of the root and of the tallest definitions, were each to refer to the next.
    fn stacked_levels(&self, definitions: &HashSet<usize>) -> usize {
        let definitions = definitions.iter().filter_map(|&index| self.subschemas.get(index));
        let mut heights: Vec<_> = definitions.map(|definition| definition.height + 1).collect();
        heights.sort_unstable();
        // Under these keywords the library stacks many times as deep, so every definition counts.
        let has_unevaluated = self.subschemas.iter().any(Subschema::has_unevaluated);
        let stacked = if has_unevaluated { heights.len() } else { STACKED_DEFINITIONS };
        let root = self.subschemas.first().map_or(0, |root| root.height);
        root + heights.iter().rev().take(stacked).sum::<usize>()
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

fn has_long_name(schema: &Node) -> bool {
    members(schema).any(|(keyword, value)| match keyword {
        "$ref" | "$id" | "id" => value.as_str().is_some_and(|uri| uri.len() > NAME_BYTES),
        "const" | "default" | "example" => false,
        _ => members(value).any(|(name, _)| name.len() > NAME_BYTES),
    })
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
