//! The one validator: checks a value against a field. Faults are for a person to read.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashSet;

use super::pattern::{Patterns, Unmatched};
use super::{Field, FieldType, clipped, formats, quoted};
use crate::model::Json;
use crate::model::json::Node;
use crate::model::json::number::Number;

const CHOICES_NAMED: usize = 8;

type Verdict = Result<(), String>;

/// A single value, equal to another exactly when JSON Schema says so.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Scalar<'a> {
    Text(Cow<'a, str>),
    Number(Number),
    Bool(bool),
}

impl<'a> Scalar<'a> {
    fn of(node: &Node<'a>) -> Option<Self> {
        match node {
            Node::String(text) => Some(Self::Text(text.clone())),
            Node::Number(text) => Number::parse(text).map(Self::Number),
            Node::Bool(value) => Some(Self::Bool(*value)),
            Node::Null | Node::Array(_) | Node::Object(_) => None,
        }
    }

    pub(super) fn of_json(json: &'a Json) -> Option<Self> {
        Self::of(&json.node().ok()?)
    }
}

/// A limit on a number: it must not be on these sides of the bound.
struct Bound<'a> {
    number: Number,
    written: &'a Json,
    breaks: fn(Ordering) -> bool,
    wording: &'static str,
}

/// A field's rules, parsed once for all the items of a list.
pub(super) struct Rules<'a> {
    field: &'a Field,
    choices: HashSet<Scalar<'a>>,
    bounds: Vec<Bound<'a>>,
    step: Option<(Number, &'a Json)>,
}

impl<'a> Rules<'a> {
    pub(super) fn of(field: &'a Field) -> Self {
        let parsed = |json: &'a Option<Json>| json.as_ref().and_then(|json| Some((Number::of(json)?, json)));
        let bound = |json, breaks: fn(Ordering) -> bool, wording| {
            parsed(json).map(|(number, written)| Bound { number, written, breaks, wording })
        };
        let bounds = [
            bound(&field.minimum, Ordering::is_lt, "at least"),
            bound(&field.exclusive_minimum, Ordering::is_le, "more than"),
            bound(&field.maximum, Ordering::is_gt, "at most"),
            bound(&field.exclusive_maximum, Ordering::is_ge, "less than"),
        ];
        Self {
            field,
            choices: field.choices.iter().filter_map(|choice| Scalar::of_json(&choice.value)).collect(),
            bounds: bounds.into_iter().flatten().collect(),
            step: parsed(&field.multiple_of),
        }
    }

    /// Whether the value has the field's type, whatever other rule it breaks.
    pub(super) fn fits_type(&self, value: &Node) -> bool {
        let fits = |item| {
            Scalar::of(item).is_some_and(|item| self.choices.contains(&item) || self.typed(item).is_some())
        };
        match value {
            Node::Array(items) => self.field.multiple && items.iter().all(fits),
            single => !self.field.multiple && fits(single),
        }
    }

    pub(super) fn check(&self, value: &Node, patterns: &mut Patterns) -> Verdict {
        if !self.field.multiple {
            return self.check_one(value, patterns);
        }
        let Node::Array(items) = value else { return Err("must be a list".to_owned()) };
        check_count(items.len(), self.field.min_items, self.field.max_items, "item")?;
        let mut seen = HashSet::new();
        for (position, item) in (1_usize..).zip(items) {
            self.check_one(item, patterns).map_err(|fault| format!("item {position} {fault}"))?;
            if self.field.unique_items && !seen.insert(Scalar::of(item)) {
                return Err(format!("item {position} repeats an earlier one"));
            }
        }
        Ok(())
    }

    fn check_one(&self, node: &Node, patterns: &mut Patterns) -> Verdict {
        let value = Scalar::of(node);
        let is_choice = value.as_ref().is_some_and(|value| self.choices.contains(value));
        let value = match (is_choice, self.field.allow_other) {
            (true, true) => return Ok(()),
            (true, false) => value,
            (false, false) if !self.field.choices.is_empty() => return Err(self.choices_fault()),
            (false, _) => Some(value.and_then(|value| self.typed(value)).ok_or_else(|| self.type_fault())?),
        };
        if let Some(Scalar::Number(number)) = &value {
            self.check_number(number)?;
        }
        node.as_str().map_or(Ok(()), |text| self.check_text(text, patterns))
    }

    /// The value as the field's type, if it has that type.
    fn typed<'v>(&self, value: Scalar<'v>) -> Option<Scalar<'v>> {
        let value = match value {
            Scalar::Text(text) if self.field.decimal => Scalar::Number(Number::parse(&text)?),
            other => other,
        };
        let fits = match &value {
            Scalar::Text(_) => self.field.r#type == FieldType::String,
            Scalar::Bool(_) => self.field.r#type == FieldType::Boolean,
            Scalar::Number(number) if self.field.r#type == FieldType::Integer => number.is_integer(),
            Scalar::Number(_) => self.field.r#type == FieldType::Number,
        };
        fits.then_some(value)
    }

    fn check_number(&self, number: &Number) -> Verdict {
        let must_be =
            |wording: &str, json: &Json| Err(format!("must be {wording} {}", clipped(json.as_str(), 40)));
        if let Some(bound) = self.bounds.iter().find(|bound| (bound.breaks)(number.cmp(&bound.number))) {
            return must_be(bound.wording, bound.written);
        }
        match &self.step {
            Some((step, written)) if !number.is_multiple_of(step) => must_be("a multiple of", written),
            _ => Ok(()),
        }
    }

    fn check_text(&self, text: &str, patterns: &mut Patterns) -> Verdict {
        check_count(text.chars().count(), self.field.min_length, self.field.max_length, "character")?;
        if let Some(fault) = self.field.format.and_then(|format| formats::fault(format, text)) {
            return Err(fault.to_owned());
        }
        self.field.patterns.iter().try_for_each(|pattern| match patterns.is_match(pattern, text) {
            Ok(true) => Ok(()),
            Ok(false) => Err(format!("must match the pattern {}", clipped(pattern, 120))),
            Err(Unmatched::Text) => {
                Err("is too long to be checked against its pattern; shorten it".to_owned())
            }
            Err(Unmatched::Pattern) => Err("has a pattern that cannot be checked".to_owned()),
        })
    }

    fn type_fault(&self) -> String {
        let wanted = match self.field.r#type {
            FieldType::String => "text",
            FieldType::Number => "a number",
            FieldType::Integer => "a whole number",
            FieldType::Boolean => "true or false",
        };
        format!("must be {wanted}")
    }

    /// Names values rather than labels, since a value is what must be sent.
    fn choices_fault(&self) -> String {
        let shown = |value: &Json| match Scalar::of_json(value) {
            Some(Scalar::Text(text)) => quoted(&text).into(),
            _ => clipped(value.as_str(), 40).into_owned(),
        };
        let choices = &self.field.choices;
        let named: Vec<String> =
            choices.iter().take(CHOICES_NAMED).map(|choice| shown(&choice.value)).collect();
        match choices.len() {
            1 => format!("must be {}", named.concat()),
            ..=CHOICES_NAMED => format!("must be one of {}", named.join(", ")),
            all => format!("must be one of {} or {} more", named.join(", "), all - CHOICES_NAMED),
        }
    }
}

fn check_count(count: usize, least: Option<u64>, most: Option<u64>, unit: &str) -> Verdict {
    let (wording, limit) = match (least, most) {
        (Some(least), _) if (count as u64) < least => ("least", least),
        (_, Some(most)) if count as u64 > most => ("most", most),
        _ => return Ok(()),
    };
    Err(format!("must have at {wording} {limit} {unit}{}", if limit == 1 { "" } else { "s" }))
}
