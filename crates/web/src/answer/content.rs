//! Inputs to an answer's `content`. What cannot be read as its field's type goes in as text, for the ledger to fault.
//! Only what the ledger could not tell is faulted here.

use interlog_core::json::Node;
use interlog_core::model::{Error, Field, FieldErrors, FieldFormat, FieldType, Json, Reason, Result};

use super::Posted;
use super::preset::{Filling, OTHER, is_checkbox};

/// The name of the input with what stands before the decimals where the person is.
const DECIMAL_MARK: &str = "decimal_mark";

/// What is wrong with an input, in words that follow its label.
type Fault = &'static str;

pub(super) fn of(fields: &[Field], posted: &Posted) -> Result<Json> {
    // No input holds every value exactly, so a default that was left alone is not read back from one.
    let entries = changes(fields, posted)?.into_iter().filter_map(|(field, change)| {
        let default = || field.default.as_ref()?.node().ok();
        let untouched = || default().or_else(|| is_checkbox(field).then_some(Node::Bool(false)));
        let value = match change {
            Change::None => untouched().or_else(|| nothing(field)),
            Change::Cleared => nothing(field),
            Change::To(value) => Some(value),
        };
        Some((&*field.name, value?))
    });
    Ok(Json::from(&Node::object(entries)))
}

/// What a person has done to a field.
pub(super) enum Change<'a> {
    None,
    Cleared,
    To(Node<'a>),
}

pub(super) fn changes<'a>(fields: &'a [Field], posted: &Posted) -> Result<Vec<(&'a Field, Change<'a>)>> {
    let (mut changes, mut faults) = (Vec::new(), FieldErrors::new());
    let uses_comma = posted.get(DECIMAL_MARK) == Some(",");
    for (index, field) in fields.iter().enumerate() {
        match change(field, &Filling::posted(field, index, posted), uses_comma) {
            Ok(change) => changes.push((field, change)),
            Err(fault) => faults.extend([(field.name.clone(), fault.to_owned())]),
        }
    }
    if faults.is_empty() { Ok(changes) } else { Err(Error::fields(Reason::InvalidAnswer, faults)) }
}

fn change<'a>(field: &'a Field, filling: &Filling, uses_comma: bool) -> Result<Change<'a>, Fault> {
    if *filling == Filling::preset(field) {
        return Ok(Change::None);
    }
    let read = |text: &str| typed(field, text, uses_comma);
    let picked = |pick: &String| match pick.as_str() {
        OTHER if filling.other.trim().is_empty() => {
            Some(Err("has Other picked; write your own answer beside it"))
        }
        OTHER => Some(read(&filling.other)),
        _ => field.choices.get(pick.parse::<usize>().ok()?)?.value.node().ok().map(Ok),
    };
    let mut values: Vec<_> = if !field.choices.is_empty() {
        filling.values.iter().filter_map(picked).collect::<Result<_, _>>()?
    } else if field.multiple {
        filling.text().lines().filter(|line| !line.trim().is_empty()).map(read).collect::<Result<_, _>>()?
    } else if is_checkbox(field) {
        vec![Node::Bool(!filling.values.is_empty())]
    } else {
        filling.values.iter().map(|text| read(text)).collect::<Result<_, _>>()?
    };
    Ok(match values.pop() {
        Some(last) if field.multiple => Change::To(Node::Array(values.into_iter().chain([last]).collect())),
        Some(only) => Change::To(only),
        None => Change::Cleared,
    })
}

/// An input left empty. Where there is a default the person has cleared it, and leaving the field out would
/// bring it back.
pub(super) fn nothing(field: &Field) -> Option<Node<'static>> {
    (field.required || field.default.is_some()).then(|| match (field.nullable, field.multiple) {
        (true, _) => Node::Null,
        (false, true) => Node::Array(Vec::new()),
        (false, false) => Node::from(""),
    })
}

fn typed(field: &Field, text: &str, uses_comma: bool) -> Result<Node<'static>, Fault> {
    let as_text = |text: &str| Node::from(text).into_owned();
    if field.r#type == FieldType::String {
        // The script gives an offset to every time that exists.
        let lacks_zone = text.split_once('T').is_some_and(|(_, clock)| !clock.contains(['Z', 'z', '+', '-']));
        return match field.format {
            Some(FieldFormat::DateTime) if lacks_zone && !field.multiple => {
                Err("is a time that does not exist in your time zone, since the clocks go forward then")
            }
            Some(FieldFormat::Email | FieldFormat::Uri) => Ok(as_text(text.trim())),
            _ => Ok(as_text(text)),
        };
    }
    Ok(match Node::parse(&as_json_number(&with_point(text.trim(), uses_comma)?)) {
        // A decimal's author takes strings because a number would pass through a float.
        Ok(Node::Number(number)) if field.decimal => as_text(&number),
        Ok(scalar @ (Node::Number(_) | Node::Bool(_))) => scalar.into_owned(),
        _ => as_text(text),
    })
}

/// `1,250` and `1.250` are a thousand apart from one country to the next, so neither is guessed at.
fn with_point(text: &str, uses_comma: bool) -> Result<String, Fault> {
    let digits = text.trim_start_matches(['-', '+']);
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte)) {
        return Ok(text.to_owned());
    }
    let may_be_thousands = |(whole, rest): (&str, &str)| {
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    };
    match (uses_comma, digits.matches(['.', ',']).count()) {
        (true, marks) if marks > 1 || digits.split_once('.').is_some_and(may_be_thousands) => {
            Err("must be written with no separator for thousands, like 1250 or 12,50")
        }
        (true, _) => Ok(text.replace(',', ".")),
        (false, _) if digits.contains(',') => Err(
            "must be written with a point for decimals and no separator for thousands, like 1250 or 12.50",
        ),
        (false, _) => Ok(text.to_owned()),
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
