//! Follows `$ref`, `allOf`, `anyOf`, `oneOf` and `items`, within one budget for time and size.

use super::payload::{entries, list, optional, string};
use super::pointer;
use super::shape::Shape;
use super::{Reading, Unreadable, choices_within, keywords, quoted, unsupported};
use crate::Limits;
use crate::model::json::Node;

/// Schemas within or behind one another. Generators need five or so.
pub(super) const LEVELS: usize = 16;
/// What any form may grow to, however short its payload.
const BASE_BUDGET: usize = 1 << 20;
/// What reading a schema, and each value in it, is charged beside its text.
const SCHEMA_WEIGHT: usize = 32;
pub(crate) const VALUE_WEIGHT: usize = 8;

/// Reads the schemas of one form.
pub(super) struct Walk<'a> {
    root: &'a Node<'a>,
    limits: &'a Limits,
    /// Bytes left. A definition is charged each time that it is used.
    budget: usize,
    property: &'a str,
    /// The schemas being read, outermost first.
    open: Vec<&'a Node<'a>>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(root: &'a Node<'a>, payload_bytes: usize, limits: &'a Limits) -> Self {
        let budget = BASE_BUDGET + payload_bytes.saturating_mul(8).min(limits.event_bytes.saturating_mul(2));
        Self { root, limits, budget, property: "", open: Vec::new() }
    }

    pub(super) fn property(&mut self, name: &'a str, schema: &'a Node<'a>) -> Reading<Shape> {
        self.property = name;
        self.shape(schema)
    }

    /// The schema that a `$ref` names.
    pub(super) fn resolve(&mut self, reference: &str) -> Reading<&'a Node<'a>> {
        let cause = match pointer::resolve(self.root, reference) {
            Ok((target, work)) => return self.spend(work).map(|()| target),
            Err(unresolved) => unresolved.cause(),
        };
        unsupported(format!(
            "has the `$ref` {}, which {cause}; write the definition in place",
            quoted(reference)
        ))
    }

    fn shape(&mut self, schema: &'a Node<'a>) -> Reading<Shape> {
        self.spend(SCHEMA_WEIGHT)?;
        if *schema == Node::Bool(true) {
            return Ok(Shape::default());
        }
        if self.open.iter().any(|open| std::ptr::eq(*open, schema)) {
            return unsupported("has a `$ref` loop; write a flat definition in place");
        }
        if self.open.len() == LEVELS {
            return unsupported("nests schemas too deeply; write a flat definition in place");
        }
        let entries = entries(schema)?;
        self.spend(entries.iter().map(|(key, value)| key.len() + own_weight(key, value)).sum())?;
        let mut shape = keywords::read(schema, entries)?;
        self.open.push(schema);
        self.add_subschemas(&mut shape, schema)?;
        self.open.pop();
        choices_within(self.property, shape.choices.as_ref().map_or(0, Vec::len), self.limits)?;
        Ok(shape)
    }

    fn add_subschemas(&mut self, shape: &mut Shape, schema: &'a Node<'a>) -> Reading<()> {
        let bad = |fault: Unreadable| fault.at("is malformed:");
        match schema.get("items") {
            None | Some(Node::Null) => {}
            Some(Node::Array(_)) => return unsupported("is a tuple; give each item a property of its own"),
            Some(items) => shape.items = Some(Box::new(self.shape(items)?)),
        }
        if let Some(reference) = optional(schema, "$ref", string).map_err(bad)? {
            let definition = self.definition(reference)?;
            self.combine(shape, definition)?;
        }
        for part in optional(schema, "allOf", list).map_err(bad)?.unwrap_or_default() {
            let part = self.shape(part)?;
            self.combine(shape, part)?;
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(branches @ [_, ..]) = optional(schema, keyword, list).map_err(bad)? {
                let branches = branches.iter().map(|branch| self.shape(branch)).collect::<Reading<_>>()?;
                self.combine(shape, Shape::either(branches)?)?;
            }
        }
        Ok(())
    }

    fn definition(&mut self, reference: &str) -> Reading<Shape> {
        let target = self.resolve(reference)?;
        let mut shape = self.shape(target)?;
        // Pydantic titles a definition with its class's name, which would label every field of that class alike.
        let class = reference.rsplit('/').next();
        shape
            .title
            .take_if(|title| Some(title.as_str()) == class && !title.eq_ignore_ascii_case(self.property));
        Ok(shape)
    }

    /// Combining goes over what the shape already holds, so that is charged again.
    fn combine(&mut self, shape: &mut Shape, other: Shape) -> Reading<()> {
        self.spend(shape.compared_bytes())?;
        shape.and(other)
    }

    fn spend(&mut self, bytes: usize) -> Reading<()> {
        let Some(left) = self.budget.checked_sub(bytes) else {
            return unsupported(
                "makes the form too large once each `$ref` is written out; ask for less at once",
            );
        };
        self.budget = left;
        Ok(())
    }
}

/// The weight of a keyword's value, less the schemas in it, which are charged if they are read.
fn own_weight(key: &str, value: &Node) -> usize {
    match key {
        "allOf" | "anyOf" | "oneOf" | "items" | "properties" | "$defs" | "definitions" => VALUE_WEIGHT,
        _ => weight(value),
    }
}

/// Roughly the bytes that a value takes.
pub(crate) fn weight(node: &Node) -> usize {
    VALUE_WEIGHT
        + match node {
            Node::Null | Node::Bool(_) => 0,
            Node::Number(text) | Node::String(text) => text.len(),
            Node::Array(items) => items.iter().map(weight).sum(),
            Node::Object(entries) => entries.iter().map(|(key, value)| key.len() + weight(value)).sum(),
        }
}
