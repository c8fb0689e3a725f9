//! One [`Field`] as an input. `answer::content` reads these back.

use interlog_core::json::Node;
use interlog_core::model::{Field, FieldFormat, FieldType, Json, PartKind};
use maud::{Markup, html};

use super::card::Card;
use crate::answer::{OTHER, field_input, other_input};
use crate::text::{plain, prose, sentence};

/// More plain choices than this go in a dropdown.
const CARDS: usize = 3;

struct Input<'a> {
    field: &'a Field,
    kind: PartKind,
    /// It is its part's only field.
    is_alone: bool,
    id: String,
    name: String,
    other_name: String,
    /// What was posted under `name`, or else the default in that form.
    values: Vec<String>,
    other: String,
    fault: Option<&'a String>,
}

pub fn render(card: &Card, index: usize, field: &Field) -> Markup {
    let (name, other_name) = (field_input(index), other_input(index));
    let posted = card.attempt.map(|attempt| &attempt.posted);
    let input = Input {
        field,
        kind: card.part.kind,
        is_alone: card.part.fields.len() == 1,
        id: format!("{}-{name}", card.id()),
        values: posted.map_or_else(|| preset(field), |posted| posted.all(&name).map(str::to_owned).collect()),
        other: posted.map(|posted| posted.text(&other_name)).unwrap_or_default(),
        fault: card.error().and_then(|error| error.fields.get(&field.name)),
        name,
        other_name,
    };
    let is_described = field.choices.iter().any(|choice| choice.description.is_some());
    let suits_cards = field.multiple || field.allow_other || is_described || field.choices.len() <= CARDS;
    match (field.choices.is_empty(), field.r#type) {
        (false, _) if suits_cards => input.cards(),
        (false, _) => input.dropdown((0..).zip(&field.choices).map(|(at, it)| (format!("{at}"), &*it.label))),
        (true, _) if field.multiple => input.textarea(),
        (true, FieldType::Boolean) if field.nullable => {
            input.dropdown([("true".to_owned(), "Yes"), ("false".to_owned(), "No")].into_iter())
        }
        (true, FieldType::Boolean) => input.checkbox(),
        (true, _) if input.needs_lines() => input.textarea(),
        (true, _) => input.line(),
    }
}

/// The default, as a browser would post it.
fn preset(field: &Field) -> Vec<String> {
    let items = match field.default.as_ref().and_then(|default| default.node().ok()) {
        Some(Node::Array(items)) => items,
        single => single.into_iter().collect(),
    };
    if field.choices.is_empty() {
        return vec![
            items.iter().map(|item| Json::from(item).to_plain_text()).collect::<Vec<_>>().join("\n"),
        ];
    }
    let index = |item| field.choices.iter().position(|choice| is_same(&choice.value, item));
    items.iter().filter_map(index).map(|index| index.to_string()).collect()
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

impl Input<'_> {
    fn text(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }

    fn has(&self, value: &str) -> bool {
        self.values.iter().any(|held| held == value)
    }

    /// A one-line input would drop the line breaks of a default.
    fn needs_lines(&self) -> bool {
        self.field.format == Some(FieldFormat::Multiline)
            || self.kind == PartKind::Prompt
            || self.text().contains('\n')
    }

    fn may_be_empty(&self) -> bool {
        self.field.nullable || !(self.field.required || self.field.default.is_some())
    }

    fn is_required(&self) -> bool {
        self.field.required && !self.field.nullable
    }

    fn invalid(&self) -> Option<&'static str> {
        self.fault.map(|_| "true")
    }

    fn described_by(&self) -> String {
        format!("{0}-hint {0}-fault", self.id)
    }

    fn label(&self) -> Markup {
        let field = self.field;
        html! {
            @if self.kind == PartKind::Questions {
                span.badge { (prose(&field.label)) } " "
                span.unseen[self.is_alone] { (prose(field.description.as_deref().unwrap_or_default())) }
            } @else {
                bdi { (prose(&field.label)) }
                @if !self.is_required() && field.r#type != FieldType::Boolean { " " span.optional { "optional" } }
            }
        }
    }

    fn hint(&self) -> Markup {
        let description = self.field.description.as_ref().filter(|_| self.kind != PartKind::Questions);
        let rules = rules(self.field);
        html! {
            p.hint.prose id={ (self.id) "-hint" } {
                @if let Some(description) = description { bdi { (prose(description)) } @if !rules.is_empty() { " · " } }
                (rules)
            }
        }
    }

    fn fault(&self) -> Markup {
        html! { p.fault id={ (self.id) "-fault" } { @if let Some(fault) = self.fault { bdi { (prose(&self.field.label)) } " " (prose(fault)) "." } } }
    }

    fn labelled(&self, control: Markup) -> Markup {
        html! { .field { label for=(self.id) { (self.label()) } (self.hint()) (control) (self.fault()) } }
    }

    /// A number is typed as text: a number input rounds as it steps, and posts nothing for a typing slip.
    /// A date and time is text too until the script, which knows the person's offset, makes it a picker.
    fn line(&self) -> Markup {
        let field = self.field;
        let kind = match field.format {
            Some(FieldFormat::Date) => "date",
            Some(FieldFormat::Email) => "email",
            Some(FieldFormat::Uri) => "url",
            _ => "text",
        };
        // A phone's number pad has no minus.
        let floor = field.minimum.as_ref().or(field.exclusive_minimum.as_ref());
        let pad = if field.r#type == FieldType::Integer { "numeric" } else { "decimal" };
        let pad = floor.filter(|floor| !floor.as_str().starts_with('-')).map(|_| pad);
        self.labelled(html! {
            input.code[field.format == Some(FieldFormat::Cron)].number[field.r#type != FieldType::String]
                type=(kind) id=(self.id) name=(self.name) value=(self.text()) inputmode=[pad]
                data-instant[field.format == Some(FieldFormat::DateTime)] required[self.is_required()]
                aria-invalid=[self.invalid()] aria-describedby=(self.described_by());
        })
    }

    fn textarea(&self) -> Markup {
        self.labelled(html! {
            // The parser drops a line break that follows the tag.
            textarea id=(self.id) name=(self.name) rows="3" required[self.is_required()] aria-invalid=[self.invalid()]
                aria-describedby=(self.described_by()) { "\n" (self.text()) }
        })
    }

    fn checkbox(&self) -> Markup {
        html! {
            .field.check {
                label {
                    input type="checkbox" id=(self.id) name=(self.name) value="true" checked[self.has("true")]
                        aria-invalid=[self.invalid()] aria-describedby=(self.described_by());
                    (self.label())
                }
                (self.hint())
                (self.fault())
            }
        }
    }

    fn dropdown<'a>(&self, options: impl Iterator<Item = (String, &'a str)>) -> Markup {
        self.labelled(html! {
            select id=(self.id) name=(self.name) required[self.is_required()] aria-invalid=[self.invalid()]
                aria-describedby=(self.described_by()) {
                @if self.may_be_empty() {
                    option value="" { "No answer" }
                } @else if self.text().is_empty() {
                    option value="" { "Choose…" }
                }
                @for (value, label) in options { option value=(value) selected[self.has(&value)] { (plain(label)) } }
            }
        })
    }

    fn cards(&self) -> Markup {
        let field = self.field;
        let pick = |value: &str, is_checked: bool| {
            html! {
                input type=(if field.multiple { "checkbox" } else { "radio" }) name=(self.name) value=(value)
                    checked[is_checked] aria-invalid=[self.invalid()];
            }
        };
        html! {
            fieldset.field aria-describedby=(self.described_by()) {
                legend.unseen[self.kind == PartKind::Prompt] { (self.label()) }
                (self.hint())
                .choices {
                    @for (index, choice) in field.choices.iter().enumerate() {
                        @let value = index.to_string();
                        label.choice {
                            (pick(&value, self.has(&value)))
                            span {
                                bdi { (prose(&choice.label)) }
                                @if let Some(description) = &choice.description { " " small dir="auto" { (prose(description)) } }
                            }
                        }
                    }
                    @if field.allow_other {
                        .choice.other {
                            label { (pick(OTHER, self.has(OTHER))) "Other" }
                            input type="text" name=(self.other_name) value=(self.other) placeholder="Your own answer"
                                aria-label={ "Other answer for " (plain(&field.label)) };
                        }
                    } @else if !field.multiple && self.may_be_empty() {
                        label.choice.none { (pick("", self.text().is_empty())) span { "No answer" } }
                    }
                }
                (self.fault())
            }
        }
    }
}

/// The field's bounds in words, so that nobody has to find them by failing.
fn rules(field: &Field) -> String {
    let (length, items) = (" characters", if field.choices.is_empty() { " lines" } else { " choices" });
    let number = |words, bound: &Option<Json>| bound.as_ref().map(|bound| format!("{words} {bound}"));
    let count = |words, bound: Option<u64>, unit: &str| {
        bound.map(|bound| {
            format!("{words} {bound}{}", if bound == 1 { unit.trim_end_matches('s') } else { unit })
        })
    };
    let list = if field.choices.is_empty() { "one on each line" } else { "pick all that apply" };
    let rules = [
        field.multiple.then(|| list.to_owned()),
        (field.format == Some(FieldFormat::Cron)).then(|| "a cron schedule, such as 0 9 * * 1".to_owned()),
        number("at least", &field.minimum),
        number("more than", &field.exclusive_minimum),
        number("at most", &field.maximum),
        number("less than", &field.exclusive_maximum),
        number("in steps of", &field.multiple_of),
        count("at least", field.min_length.filter(|&least| least > 1), length),
        count("at most", field.max_length, length),
        count("at least", field.min_items.filter(|&least| least > 0), items),
        count("at most", field.max_items, items),
    ];
    let rules: Vec<_> = rules.into_iter().flatten().collect();
    if rules.is_empty() { String::new() } else { sentence(&rules.join(", ")) }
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
        let field = Field { choices, default: r#"[1,"é"]"#.parse().ok(), ..Field::default() };
        assert_eq!(preset(&field), ["1", "2"]);
    }
}
