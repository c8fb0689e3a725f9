//! What a schema says of one value, and how several schemas combine into one.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::payload::Entry;
use super::value::Scalar;
use super::{Choice, Field, Reading, unsupported};
use crate::model::Json;
use crate::model::json::number::Number;

/// A set of JSON types, null aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Types(u8);

impl Types {
    pub(super) const NONE: Self = Self(0);
    pub(super) const STRING: Self = Self(1);
    pub(super) const INTEGER: Self = Self(2);
    /// Integers and fractions.
    pub(super) const NUMBER: Self = Self(2 | 4);
    pub(super) const BOOLEAN: Self = Self(8);
    pub(super) const ARRAY: Self = Self(16);
    pub(super) const OBJECT: Self = Self(32);

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub(super) const fn holds(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The types of these values.
    pub(super) fn of<'a>(values: impl IntoIterator<Item = &'a Json>) -> Self {
        let type_of = |value: &Json| match value.as_str().bytes().next() {
            Some(b'"') => Self::STRING,
            Some(b't' | b'f') => Self::BOOLEAN,
            Some(b'[') => Self::ARRAY,
            Some(b'{') => Self::OBJECT,
            _ if Number::of(value).is_some_and(|number| number.is_integer()) => Self::INTEGER,
            _ => Self::NUMBER,
        };
        values.into_iter().map(type_of).fold(Self::NONE, Self::or)
    }
}

/// One schema, with its references followed.
#[derive(Default)]
pub(super) struct Shape {
    /// The keywords that a field holds as they are.
    pub(super) field: Field,
    pub(super) title: Option<String>,
    /// None if no type is stated.
    pub(super) types: Option<Types>,
    /// None if the values are not listed.
    pub(super) choices: Option<Vec<Choice>>,
    pub(super) items: Option<Box<Shape>>,
    pub(super) hints: Vec<Entry<'static>>,
    /// Some title on the way names a secret.
    pub(super) secret_title: bool,
    /// A keyword that no field can enforce.
    pub(super) ignored: Option<&'static str>,
}

impl Shape {
    /// Adds a schema that must hold too. Where the two describe the value differently, `self` wins.
    pub(super) fn and(&mut self, other: Self) -> Reading<()> {
        match other.choices {
            Some(choices) if self.choices.is_none() || self.field.allow_other => {
                (self.choices, self.field.allow_other) = (Some(choices), other.field.allow_other);
            }
            Some(choices) if !other.field.allow_other => self.restrict(choices),
            _ => {}
        }
        tighten(&mut self.field, other.field)?;
        keep_first(&mut self.title, other.title);
        keep_first(&mut self.ignored, other.ignored);
        self.types = self.types.into_iter().chain(other.types).reduce(Types::and);
        self.secret_title |= other.secret_title;
        self.hints.extend(other.hints);
        match (&mut self.items, other.items) {
            (Some(items), Some(more)) => items.and(*more)?,
            (items, more) => keep_first(items, more),
        }
        Ok(())
    }

    /// The size of what [`Self::and`] may have to compare.
    pub(super) fn compared_bytes(&self) -> usize {
        let Field { minimum, maximum, exclusive_minimum, exclusive_maximum, multiple_of, .. } = &self.field;
        let bounds =
            [minimum, maximum, exclusive_minimum, exclusive_maximum, multiple_of].into_iter().flatten();
        let values = self.choices.iter().flatten().map(|choice| &choice.value);
        let own: usize = bounds.chain(values).map(|json| json.as_str().len()).sum();
        own + self.items.as_deref().map_or(0, Self::compared_bytes)
    }

    /// Allows no values but these.
    pub(super) fn restrict(&mut self, mut choices: Vec<Choice>) {
        if let Some(mut own) = self.choices.take() {
            // The list that has titles is the one to show.
            if !choices.iter().any(|choice| choice.label != choice.value.to_plain_text()) {
                std::mem::swap(&mut own, &mut choices);
            }
            let allowed: HashSet<_> = own.iter().map(|choice| Scalar::of_json(&choice.value)).collect();
            choices.retain(|choice| allowed.contains(&Scalar::of_json(&choice.value)));
        }
        self.choices = Some(choices);
    }

    /// The one shape that stands for the branches of an `anyOf` or a `oneOf`.
    pub(super) fn either(mut branches: Vec<Self>) -> Reading<Self> {
        let nullable = branches.iter().any(|branch| branch.field.nullable);
        branches.retain(|branch| !branch.has_no_value());
        let is_whole = matches!(branches.as_slice(), [only] if !only.is_constant());
        let is_listed = |branch: &Self| !is_whole && branch.choices.is_some() && !branch.field.allow_other;
        let (listed, open): (Vec<_>, Vec<_>) = branches.into_iter().partition(is_listed);
        let is_open = !open.is_empty();
        let mut shape = Self::either_type(open)?;
        if !listed.is_empty() || !is_open {
            if shape.items.is_some() || shape.types == Some(Types::ARRAY) {
                return unsupported(MIXED_TYPES);
            }
            shape.field.allow_other = is_open;
            shape.choices.get_or_insert_default().extend(listed.into_iter().flat_map(Self::into_choices));
        }
        shape.field.nullable = nullable;
        Ok(shape)
    }

    /// Of several types, only those of one number can be one input.
    fn either_type(mut branches: Vec<Self>) -> Reading<Self> {
        if branches.len() < 2 {
            return Ok(branches.pop().unwrap_or_default());
        }
        let mut take = |types: Types| {
            let is_plain = |branch: &Self| branch.types == Some(types) && branch.field.format.is_none();
            branches.iter().position(is_plain).map(|index| branches.remove(index))
        };
        let (number, integer, text) = (take(Types::NUMBER), take(Types::INTEGER), take(Types::STRING));
        let Some(mut shape) = number.or(integer).filter(|_| branches.is_empty()) else {
            return unsupported(MIXED_TYPES);
        };
        if let Some(text) = text {
            let types = shape.types.map(|types| types.or(Types::STRING));
            shape.and(text)?;
            shape.types = types;
        }
        Ok(shape)
    }

    pub(super) fn has_no_value(&self) -> bool {
        self.types == Some(Types::NONE) || self.choices.as_ref().is_some_and(Vec::is_empty)
    }

    fn is_constant(&self) -> bool {
        self.choices.as_ref().is_some_and(|choices| choices.len() == 1)
    }

    /// A branch's title and description are those of its one value.
    fn into_choices(self) -> Vec<Choice> {
        let mut choices = self.choices.unwrap_or_default();
        if let [only] = choices.as_mut_slice() {
            only.label = self.title.unwrap_or_else(|| std::mem::take(&mut only.label));
            keep_first(&mut only.description, self.field.description);
        }
        choices
    }
}

pub(super) const MIXED_TYPES: &str =
    "allows values of several kinds; give it one type, or list its values in `enum`";

fn keep_first<T>(first: &mut Option<T>, second: Option<T>) {
    *first = first.take().or(second);
}

/// Keeps the bound that is on the given side of the other.
pub(super) fn keep_bound(bound: &mut Option<Json>, other: Option<Json>, side: Ordering) {
    let pick = |a: Json, b: Json| if Number::of(&b).cmp(&Number::of(&a)) == side { b } else { a };
    *bound = bound.take().into_iter().chain(other).reduce(pick);
}

fn tighten(field: &mut Field, other: Field) -> Reading<()> {
    keep_first(&mut field.description, other.description);
    keep_first(&mut field.format, other.format);
    keep_first(&mut field.default, other.default);
    keep_bound(&mut field.minimum, other.minimum, Ordering::Greater);
    keep_bound(&mut field.exclusive_minimum, other.exclusive_minimum, Ordering::Greater);
    keep_bound(&mut field.maximum, other.maximum, Ordering::Less);
    keep_bound(&mut field.exclusive_maximum, other.exclusive_maximum, Ordering::Less);
    field.min_length = field.min_length.max(other.min_length);
    field.min_items = field.min_items.max(other.min_items);
    field.max_length = field.max_length.into_iter().chain(other.max_length).min();
    field.max_items = field.max_items.into_iter().chain(other.max_items).min();
    field.required |= other.required;
    field.nullable |= other.nullable;
    field.unique_items |= other.unique_items;
    field.patterns.extend(other.patterns);
    let step = |step: &Option<Json>| step.as_ref().and_then(Number::of);
    if let (Some(a), Some(b)) = (step(&field.multiple_of), step(&other.multiple_of))
        && !a.is_multiple_of(&b)
        && !b.is_multiple_of(&a)
    {
        return unsupported("has two different `multipleOf`; give one");
    }
    keep_bound(&mut field.multiple_of, other.multiple_of, Ordering::Greater);
    Ok(())
}
