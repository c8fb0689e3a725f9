//! What a field's inputs hold, before and after a person has been at them.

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

/// A field's inputs, as a browser posts them.
#[derive(Debug, PartialEq)]
pub struct Filling {
    /// The text, or the choices that are picked, in order.
    pub values: Vec<String>,
    pub other: String,
}

impl Filling {
    /// How the field starts.
    pub fn preset(field: &Field) -> Self {
        let items = match field.default.as_ref().and_then(|default| default.node().ok()) {
            Some(Node::Array(items)) => items,
            Some(Node::Null) => Vec::new(),
            single => single.into_iter().collect(),
        };
        let text = |item: &Node| Json::from(item).to_plain_text();
        if field.choices.is_empty() {
            return Self::new(field, vec![Vec::from_iter(items.iter().map(text)).join("\n")], String::new());
        }
        let index = |item: &Node| field.choices.iter().position(|choice| is_same(&choice.value, item));
        let other = Vec::from_iter(items.iter().filter(|item| index(item).is_none()).map(text)).join(", ");
        let values = items.iter().map(|item| index(item).map_or(OTHER.to_owned(), |index| index.to_string()));
        Self::new(field, values.collect(), other.replace(['\r', '\n'], " "))
    }

    pub fn posted(field: &Field, index: usize, posted: &Posted) -> Self {
        Self::new(
            field,
            posted.all(&field_input(index)).map(str::to_owned).collect(),
            posted.text(&other_input(index)),
        )
    }

    /// Leaves out the differences that a browser makes by itself.
    fn new(field: &Field, values: Vec<String>, other: String) -> Self {
        let as_in_a_page =
            |text: &String| text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}");
        let is_unticked = |value: &String| is_checkbox(field) && value == "false";
        let mut values =
            Vec::from_iter(values.iter().filter(|it| !it.is_empty() && !is_unticked(it)).map(as_in_a_page));
        values.sort_by_key(|value| value.parse().unwrap_or(usize::MAX));
        values.dedup();
        Self { values, other }
    }

    pub fn text(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }

    pub fn has(&self, value: &str) -> bool {
        self.values.iter().any(|held| held == value)
    }
}

pub fn is_checkbox(field: &Field) -> bool {
    field.r#type == FieldType::Boolean && field.choices.is_empty() && !field.multiple && !field.nullable
}

/// A schema may spell a choice `1.0` and its default `1`.
pub fn is_same(choice: &Json, value: &Node) -> bool {
    let trimmed = |number: &str| match number.split_once('.') {
        Some((whole, fraction)) if !number.contains(['e', 'E']) => {
            format!("{whole}.{}", fraction.trim_end_matches('0'))
        }
        _ => format!("{number}."),
    };
    match (choice.node(), value) {
        (Ok(Node::Number(a)), Node::Number(b)) => trimmed(&a) == trimmed(b),
        (choice, _) => choice.as_ref() == Ok(value),
    }
}

#[cfg(test)]
mod tests {
    use interlog_core::model::Choice;

    use super::*;

    #[test]
    fn a_default_picks_its_choice_however_it_is_spelt() {
        let choice =
            |value: &str| Choice { value: value.parse().unwrap(), label: String::new(), description: None };
        let choices = ["10", "1.0", r#""\u00e9""#].map(choice).to_vec();
        let field = Field { choices, default: r#"["é",1]"#.parse().ok(), ..Field::default() };
        assert_eq!(Filling::preset(&field).values, ["1", "2"]);
    }
}
