//! Inputs to an answer's `content`. What cannot be read as its field's type goes in as text, for the ledger to fault.

use interlog_core::json::Node;
use interlog_core::model::{Field, FieldType, Json};

use super::Posted;

/// The value of the "Other" row. A choice's value is its index.
pub const OTHER: &str = "other";

/// The name of a field's inputs. A field's own name could be anything, such as `intent`.
pub fn field_input(index: usize) -> String {
    format!("f{index}")
}

/// The name of the text input in a field's "Other" row.
pub fn other_input(index: usize) -> String {
    format!("f{index}-other")
}

pub(super) fn of(fields: &[Field], posted: &Posted) -> Json {
    let entries = fields.iter().enumerate();
    Json::from(&Node::object(
        entries.filter_map(|(at, field)| Some((&*field.name, value(field, at, posted)?))),
    ))
}

fn value<'a>(field: &'a Field, index: usize, posted: &Posted) -> Option<Node<'a>> {
    let name = field_input(index);
    let mut values: Vec<_> = if !field.choices.is_empty() {
        let picked = |pick: &str| match pick {
            OTHER => Some(typed(field, &posted.words(&other_input(index))?)),
            _ => field.choices.get(pick.parse::<usize>().ok()?)?.value.node().ok(),
        };
        posted.all(&name).filter_map(picked).collect()
    } else if field.multiple {
        posted
            .text(&name)
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| typed(field, line))
            .collect()
    } else if field.r#type == FieldType::Boolean && !field.nullable {
        vec![Node::Bool(posted.get(&name).is_some())]
    } else {
        Some(posted.text(&name))
            .iter()
            .filter(|text| !text.is_empty())
            .map(|text| typed(field, text))
            .collect()
    };
    match values.pop() {
        Some(last) if field.multiple => Some(Node::Array(values.into_iter().chain([last]).collect())),
        Some(only) => Some(only),
        None => nothing(field),
    }
}

/// An input left empty. Where there is a default the person has cleared it, and leaving the field out would
/// bring it back.
fn nothing(field: &Field) -> Option<Node<'static>> {
    (field.required || field.default.is_some()).then(|| match (field.nullable, field.multiple) {
        (true, _) => Node::Null,
        (false, true) => Node::Array(Vec::new()),
        (false, false) => Node::from(""),
    })
}

fn typed(field: &Field, text: &str) -> Node<'static> {
    let as_text = |text: &str| Node::from(text).into_owned();
    if field.r#type == FieldType::String {
        return as_text(text);
    }
    match Node::parse(&as_json_number(text.trim())) {
        // A decimal's author takes strings because a number would pass through a float.
        Ok(Node::Number(number)) if field.decimal => as_text(&number),
        Ok(scalar @ (Node::Number(_) | Node::Bool(_))) => scalar.into_owned(),
        _ => as_text(text),
    }
}

/// People write `+5`, `.5` and `007`, which JSON does not.
fn as_json_number(text: &str) -> String {
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let rest = digits.trim_start_matches('0');
    let needs_zero = digits.starts_with(['0', '.']) && !rest.starts_with(|next: char| next.is_ascii_digit());
    format!("{sign}{}{rest}", if needs_zero { "0" } else { "" })
}
