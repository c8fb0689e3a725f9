//! Checks the arguments of a call, or those that a person edited, against a tool's `input_schema`.
//!
//! The `jsonschema` crate decides. It is called only once the schema and the arguments are known to
//! be within its means; whatever is not fails closed.

mod cost;
mod dialects;
mod graph;
mod numbers;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::Value;

use crate::form::answer::{CONTENT, FAULTS_NAMED, content_fault, tree};
use crate::form::pattern::{Patterns, Unmatched};
use crate::form::{clipped, quoted};
use crate::model::json::Node;
use crate::model::{FieldErrors, Json};

/// For each pattern of `patternProperties`, which the library compiles itself.
const REGEX_BYTES: usize = 1 << 20;
/// Well above what the dry run allows those patterns.
const BACKTRACKS: usize = 10_000;

/// Why arguments can be neither passed nor faulted.
struct Unchecked(String);

type Checked<T> = Result<T, Unchecked>;

fn unchecked<T>(why: impl Into<String>) -> Checked<T> {
    Err(Unchecked(why.into()))
}

/// Checks edited arguments. A fault's key is the argument's path, such as `amount` or `to.0.name`, or
/// `content` for the arguments as a whole.
pub fn validate(schema: &Json, args: &Json) -> Result<(), FieldErrors> {
    let faults = Checker::default().faults(schema, &tree(args)?).unwrap_or_else(|Unchecked(why)| {
        content_fault(format!(
            "the edit cannot be checked: {why}. The call can still be approved unedited, or declined"
        ))
    });
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

/// Checks the calls of one batch. They share one budget, so that a long batch costs no more than one hard call.
#[derive(Default)]
pub(crate) struct Checker {
    allowance: cost::Allowance,
    matching: Matching,
}

impl Checker {
    /// What is wrong with a call's own arguments, for the person who decides on it.
    pub(crate) fn warnings(&mut self, schema: &Json, args: &Node) -> Vec<String> {
        let warning = |(path, fault): (String, String)| {
            let subject = if fault.starts_with("is ") || fault.starts_with("must ") { "it " } else { "" };
            match path.as_str() {
                CONTENT => format!("the arguments do not fit the tool's schema: {subject}{fault}"),
                _ => {
                    format!("the argument {} does not fit the tool's schema: {subject}{fault}", quoted(&path))
                }
            }
        };
        match self.faults(schema, args) {
            Ok(faults) => faults.into_iter().take(FAULTS_NAMED).map(warning).collect(),
            Err(Unchecked(why)) => vec![format!("the arguments cannot be checked: {why}")],
        }
    }

    fn faults(&mut self, schema: &Json, args: &Node) -> Checked<FieldErrors> {
        let written = schema.node().or_else(|flaw| unchecked(format!("the tool's input_schema {flaw}")))?;
        let mut schema = written.decoded().map(Node::into_owned).unwrap_or(written);
        if let Some(key) = schema.repeated_key() {
            return unchecked(format!("the tool's input_schema has the key {} twice", quoted(key)));
        }
        dialects::modernise(&mut schema);
        cost::check(&graph::Graph::of(&schema)?, args, &mut self.allowance)?;
        let validator = compile(&numbers::to_value(&schema), &self.matching)?;
        let mut faults = FieldErrors::new();
        for error in validator.iter_errors(&numbers::to_value(args)).take(FAULTS_NAMED) {
            add_fault(&mut faults, &error);
        }
        self.matching.state().undecided.take().map_or(Ok(faults), Err)
    }
}

fn compile(schema: &Value, matching: &Matching) -> Checked<Validator> {
    let matching = matching.clone();
    jsonschema::options()
        .offline()
        .with_pattern_options(
            PatternOptions::fancy_regex().backtrack_limit(BACKTRACKS).size_limit(REGEX_BYTES),
        )
        .with_keyword("pattern", move |_, source, _| match source.as_str() {
            Some(source) => Ok(Box::new(Pattern { source: source.to_owned(), matching: matching.clone() })),
            None => Err(ValidationError::schema("a pattern must be a string")),
        })
        .build(schema)
        .or_else(|error| {
            unchecked(format!("the tool's input_schema is invalid ({})", clipped(&error.to_string(), 200)))
        })
}

fn add_fault(faults: &mut FieldErrors, error: &ValidationError) {
    let pointer = error.instance_path().as_str();
    let steps = || pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
    let mut add = |member: Option<&str>, fault: &str| {
        let path: Vec<_> = steps().chain(member.map(str::to_owned)).collect();
        let key =
            if path.is_empty() { CONTENT.to_owned() } else { clipped(&path.join("."), 256).into_owned() };
        faults.entry(key).or_insert_with(|| clipped(fault, 300).into_owned());
    };
    match error.kind() {
        ValidationErrorKind::Required { property } => add(property.as_str(), "is required"),
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
            unexpected
                .iter()
                .take(FAULTS_NAMED)
                .for_each(|name| add(Some(name), "is not an argument of this tool"));
        }
        _ => add(None, &error.masked_with("the value").to_string()),
    }
}

/// What the `pattern` keywords of one check share.
#[derive(Clone, Default)]
struct Matching(Arc<Mutex<MatchingState>>);

#[derive(Default)]
struct MatchingState {
    patterns: Patterns,
    /// Fails the whole check, since under a `not` a mere mismatch would let the value through.
    undecided: Option<Unchecked>,
}

impl Matching {
    fn state(&self) -> MutexGuard<'_, MatchingState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stands in for the library's `pattern`, so that work is bounded as in a form, and so that a pattern
/// which cannot be compiled matters only to arguments that meet it.
struct Pattern {
    source: String,
    matching: Matching,
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        Err(ValidationError::custom(format!("must match the pattern {}", clipped(&self.source, 120))))
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        let Some(text) = instance.as_str() else { return true };
        let mut state = self.matching.state();
        state.patterns.is_match(&self.source, text).unwrap_or_else(|why| {
            state.undecided.get_or_insert_with(|| unmatched(&self.source, why));
            false
        })
    }
}

fn unmatched(pattern: &str, why: Unmatched) -> Unchecked {
    let pattern = quoted(pattern);
    Unchecked(match why {
        Unmatched::Pattern => {
            format!("the pattern {pattern} is invalid, too large, or needs back-references")
        }
        Unmatched::Text => format!("a text is too long for the pattern {pattern}"),
    })
}

#[cfg(test)]
mod tests;
