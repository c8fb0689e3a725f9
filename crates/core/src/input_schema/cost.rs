//! A dry run that takes every branch. If it stays within bounds of depth and work, so will the library.

use super::graph::{Graph, Subschema, Target, items, members};
use super::{Checked, numbers, unchecked, unmatched};
use crate::form::pattern::{Patterns, Unmatched};
use crate::form::pointer::comparison_weight;
use crate::form::walk::{VALUE_WEIGHT, weight};
use crate::model::json::Node;

/// Subschemas within or behind one another.
const LEVELS: usize = 96;
/// What applying a subschema is charged, whatever its size.
const VISIT_WEIGHT: usize = 256;

/// What is left for all the checks of one request.
pub(super) struct Allowance {
    /// Of schema and arguments gone over.
    bytes: usize,
    /// Those of `patternProperties`.
    patterns: Patterns,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { bytes: 32 << 20, patterns: Patterns::default() }
    }
}

pub(super) fn check(graph: &Graph, args: &Node, left: &mut Allowance) -> Checked<()> {
    let mut run = DryRun { graph, left };
    // With no value, which finds a loop or a fan-out even where these arguments do not lead.
    for index in 0..graph.subschemas.len() {
        run.apply(index, None, Path::START)?;
    }
    run.apply(0, Some(args), Path::START)
}

#[derive(Clone, Copy)]
struct Path {
    depth: usize,
    /// How often the library may come this way.
    passes: usize,
    /// Of the names on the way, which each fault found here would repeat.
    bytes: usize,
}

impl Path {
    const START: Self = Self { depth: 0, passes: 1, bytes: 0 };
}

struct DryRun<'g, 'a> {
    graph: &'g Graph<'a>,
    left: &'g mut Allowance,
}

impl DryRun<'_, '_> {
    fn apply(&mut self, index: usize, value: Option<&Node>, path: Path) -> Checked<()> {
        let Some(subschema @ Subschema { node, children, .. }) = self.graph.subschemas.get(index) else {
            return Ok(());
        };
        if path.depth == LEVELS {
            return unchecked(
                "the tool's input_schema has a `$ref` loop, or it or the arguments nest too deeply",
            );
        }
        let repeats = if subschema.has_unevaluated() { 3 } else { 1 };
        let path = Path { depth: path.depth + 1, passes: path.passes.saturating_mul(repeats), ..path };
        let work = VISIT_WEIGHT
            + path.bytes
            + own_weight(node)
            + children.len() * VALUE_WEIGHT
            + value.map_or(0, weight);
        self.spend(work.saturating_mul(path.passes))?;
        value.map_or(Ok(()), |value| numbers::check_exact(node, value))?;
        children.iter().try_for_each(|&(target, child)| self.descend(target, child, value, path))
    }

    fn descend(&mut self, target: Target, child: usize, value: Option<&Node>, path: Path) -> Checked<()> {
        if let Target::Matching(pattern) = target {
            self.match_names(pattern, value)?;
        }
        let value = match (target, value) {
            (Target::Itself, value) => return self.apply(child, value, path),
            (_, Some(value)) => value,
            (_, None) => return Ok(()),
        };
        if let Target::Member(name) = target {
            self.spend(members(value).len() * comparison_weight(name))?;
        }
        let mut apply = |(name, value): (&str, &Node)| {
            self.apply(child, Some(value), Path { bytes: path.bytes + name.len(), ..path })
        };
        match target {
            Target::Member(name) => value.get(name).map_or(Ok(()), |member| apply((name, member))),
            Target::Members | Target::Matching(_) => members(value).try_for_each(apply),
            Target::Names => members(value).try_for_each(|(name, _)| apply(("", &name.into()))),
            Target::Item(index) => items(value).get(index).map_or(Ok(()), |item| apply(("", item))),
            Target::Items => items(value).iter().try_for_each(|item| apply(("", item))),
            Target::Itself | Target::Nothing => Ok(()),
        }
    }

    fn match_names(&mut self, pattern: &str, value: Option<&Node>) -> Checked<()> {
        if !self.left.patterns.admit(pattern) {
            return Err(unmatched(pattern, Unmatched::Pattern));
        }
        for (name, _) in value.into_iter().flat_map(members) {
            self.left.patterns.is_match(pattern, name).map_err(|why| unmatched(pattern, why))?;
        }
        Ok(())
    }

    fn spend(&mut self, work: usize) -> Checked<()> {
        let Some(left) = self.left.bytes.checked_sub(work) else {
            return unchecked("the tool's input_schema would take too much work for these arguments");
        };
        self.left.bytes = left;
        Ok(())
    }
}

/// What applying a schema goes over, apart from its subschemas.
fn own_weight(schema: &Node) -> usize {
    let keyword = |(key, value): (&str, &Node)| match key {
        "enum" | "const" | "required" | "dependentRequired" | "type" | "pattern" => weight(value),
        _ if matches!(value, Node::Number(_)) => weight(value),
        _ => VALUE_WEIGHT,
    };
    // Such as the list of names that `dependencies` may have in a schema's place.
    let list: usize = items(schema).iter().map(weight).sum();
    list + members(schema).map(keyword).sum::<usize>()
}
