//! The library holds numbers in 64 bits. This hands them over, and finds where rounding could change its verdict.

use serde_json::Value;

use super::graph::{items, members};
use super::{Checked, unchecked};
use crate::form::clipped;
use crate::model::json::Node;
use crate::model::json::number::Number;

pub(super) fn to_value(node: &Node) -> Value {
    match node {
        Node::Null => Value::Null,
        Node::Bool(value) => Value::Bool(*value),
        Node::Number(text) => exact(text).unwrap_or_else(|| nearest(text).into()),
        Node::String(text) => text.as_ref().into(),
        Node::Array(items) => items.iter().map(to_value).collect(),
        Node::Object(_) => members(node).map(|(key, value)| (key, to_value(value))).collect(),
    }
}

fn nearest(text: &str) -> f64 {
    text.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX)
}

/// A 64-bit integer, or a fraction such as `0.07` that its float prints as again. These keep their order.
fn exact(text: &str) -> Option<Value> {
    let number = Number::parse(text)?;
    if number.is_integer() {
        let whole = number.to_i128()?;
        return i64::try_from(whole).map(Value::from).or_else(|_| u64::try_from(whole).map(Value::from)).ok();
    }
    let float = nearest(text);
    (Number::parse(&format!("{float:e}"))? == number).then(|| float.into())
}

/// Some number in the value that would be rounded.
fn rounded<'n>(node: &'n Node) -> Option<&'n str> {
    match node {
        Node::Number(text) => exact(text).is_none().then_some(text),
        _ => items(node).iter().chain(members(node).map(|(_, value)| value)).find_map(rounded),
    }
}

/// Fails if a keyword of this schema would judge this value by a rounded number.
pub(super) fn check_exact(schema: &Node, value: &Node) -> Checked<()> {
    match members(schema).find_map(|(keyword, limit)| doubtful(keyword, limit, value)) {
        Some(number) => {
            unchecked(format!("the number {} is too large or too precise to compare", clipped(number, 40)))
        }
        None => Ok(()),
    }
}

fn doubtful<'n>(keyword: &str, limit: &'n Node, value: &'n Node) -> Option<&'n str> {
    let either = || rounded(value).or_else(|| rounded(limit));
    match (keyword, limit, value) {
        // Rounding keeps the order of numbers that it does not make equal.
        (
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum",
            Node::Number(a),
            Node::Number(b),
        ) => (nearest(a) == nearest(b)).then(either)?,
        ("multipleOf", _, Node::Number(_))
        | ("enum" | "const", _, Node::Number(_) | Node::Array(_) | Node::Object(_)) => either(),
        ("uniqueItems", Node::Bool(true), Node::Array(_)) => rounded(value),
        ("type", _, Node::Number(text)) => {
            let mut names = items(limit).iter().chain([limit]);
            let is_whole = Number::parse(text).map(|number| number.is_integer());
            let is_misread = is_whole != Some(nearest(text).fract() == 0.0);
            (is_misread && names.any(|name| name.as_str() == Some("integer"))).then(|| rounded(value))?
        }
        _ => None,
    }
}
