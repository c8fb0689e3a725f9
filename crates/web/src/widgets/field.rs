//! One [`Field`] as an input. `answer::content` reads these back.

use interlog_core::model::{Field, FieldFormat, FieldType, Json, PartKind};
use maud::{Markup, html};

use super::card::Card;
use crate::answer::{Filling, OTHER, Posted, field_input, is_checkbox, other_input};
use crate::pattern;
use crate::text::{exact, plain, prose, sentence};

/// More plain choices than this go in a dropdown.
const CARDS: usize = 3;

/// How the ledger's fault for a pattern begins.
const UNMATCHED: &str = "must match the pattern ";

struct Input<'a> {
    field: &'a Field,
    kind: PartKind,
    /// It is its part's only field.
    is_alone: bool,
    id: String,
    name: String,
    other_name: String,
    filling: Filling,
    fault: Option<&'a String>,
}

/// The inputs hold what was `posted`, or else the defaults.
pub fn render(card: &Card, fields: &[Field], posted: Option<&Posted>) -> Markup {
    let input = |(index, field)| Input {
        field,
        kind: card.part.kind,
        is_alone: fields.len() == 1,
        id: format!("{}-{}", card.id(), field_input(index)),
        name: field_input(index),
        other_name: other_input(index),
        filling: posted
            .map_or_else(|| Filling::preset(field), |posted| Filling::posted(field, index, posted)),
        fault: card.error().and_then(|error| error.fields.get(&field.name)),
    };
    html! { @for input in fields.iter().enumerate().map(input) { (input.render()) } }
}

/// The ledger's fault, in words that follow a field's label. It quotes a pattern, which few people can read.
pub fn fault_in_words(fault: &str) -> Markup {
    html! {
        @match fault.strip_prefix(UNMATCHED).map(|pattern| (pattern, pattern::in_words(pattern))) {
            None => { (prose(fault)) "." }
            Some((_, Some(words))) => { "must be " (prose(&words)) "." }
            Some((pattern, None)) => {
                "is not written in the form that is asked for."
                details.more { summary { "The exact rule" } code { (exact(pattern)) } }
            }
        }
    }
}

impl Input<'_> {
    fn render(&self) -> Markup {
        let field = self.field;
        let is_described =
            field.choices.iter().any(|it| it.description.is_some() || field.preview(it).is_some());
        let suits_cards = field.multiple || field.allow_other || is_described || field.choices.len() <= CARDS;
        match (field.choices.is_empty(), field.r#type) {
            (false, _) if suits_cards => self.cards(),
            (false, _) => {
                self.dropdown((0..).zip(&field.choices).map(|(at, it)| (format!("{at}"), &*it.label)))
            }
            (true, _) if field.multiple => self.textarea(),
            (true, _) if is_checkbox(field) => self.checkbox(),
            (true, FieldType::Boolean) => {
                self.dropdown([("true".to_owned(), "Yes"), ("false".to_owned(), "No")].into_iter())
            }
            (true, _) if self.needs_lines() => self.textarea(),
            (true, _) => self.line(),
        }
    }

    /// A one-line input would drop the line breaks of a default.
    fn needs_lines(&self) -> bool {
        self.field.format == Some(FieldFormat::Multiline)
            || self.kind == PartKind::Prompt
            || self.filling.text().contains('\n')
    }

    fn is_required(&self) -> bool {
        self.field.required && !self.field.nullable
    }

    /// The choice that leaves the field out.
    fn nothing(&self) -> &'static str {
        if self.kind == PartKind::Tool && self.field.default.is_none() { "Not set" } else { "No answer" }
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
                (prose(&rules))
            }
        }
    }

    fn fault(&self) -> Markup {
        html! { .fault id={ (self.id) "-fault" } { @if let Some(fault) = self.fault { bdi { (prose(&self.field.label)) } " " (fault_in_words(fault)) } } }
    }

    fn labelled(&self, control: Markup) -> Markup {
        html! { .field { label for=(self.id) { (self.label()) } (self.hint()) (control) (self.fault()) } }
    }

    /// A number is typed as text: a number input rounds as it steps, and posts nothing for a typing slip.
    /// So is an address, since an email input rewrites `büro` as punycode.
    /// A date and time is text too until the script, which knows the person's offset, makes it a picker.
    fn line(&self) -> Markup {
        let field = self.field;
        let kind = if field.format == Some(FieldFormat::Date) { "date" } else { "text" };
        // A phone's number pad has no minus.
        let floor = field.minimum.as_ref().or(field.exclusive_minimum.as_ref());
        let pad = if field.r#type == FieldType::Integer { "numeric" } else { "decimal" };
        let pad = floor.filter(|floor| !floor.as_str().starts_with('-')).map(|_| pad);
        let address_pad = match field.format {
            Some(FieldFormat::Email) => Some("email"),
            Some(FieldFormat::Uri) => Some("url"),
            _ => None,
        };
        self.labelled(html! {
            input.code[field.format == Some(FieldFormat::Cron)].number[field.r#type != FieldType::String]
                type=(kind) id=(self.id) name=(self.name) value=(self.filling.text()) inputmode=[address_pad.or(pad)]
                autocapitalize=[address_pad.map(|_| "off")] spellcheck=[address_pad.map(|_| "false")]
                data-instant[field.format == Some(FieldFormat::DateTime)] required[self.is_required()]
                aria-invalid=[self.invalid()] aria-describedby=(self.described_by());
        })
    }

    fn textarea(&self) -> Markup {
        self.labelled(html! {
            // The parser drops a line break that follows the tag.
            textarea id=(self.id) name=(self.name) rows="3" required[self.is_required()] aria-invalid=[self.invalid()]
                aria-describedby=(self.described_by()) { "\n" (self.filling.text()) }
        })
    }

    fn checkbox(&self) -> Markup {
        html! {
            .field.check {
                label {
                    input type="checkbox" id=(self.id) name=(self.name) value="true" checked[self.filling.has("true")]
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
                @if !self.is_required() {
                    option value="" { (self.nothing()) }
                } @else if self.filling.text().is_empty() {
                    option value="" { "Choose…" }
                }
                @for (value, label) in options { option value=(value) selected[self.filling.has(&value)] { (plain(label)) } }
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
                            (pick(&value, self.filling.has(&value)))
                            span {
                                bdi { (prose(&choice.label)) }
                                @if let Some(description) = &choice.description { " " small dir="auto" { (prose(description)) } }
                                @if let Some(preview) = field.preview(choice) { " " span.preview.code { (prose(&preview)) } }
                            }
                        }
                    }
                    @if field.allow_other {
                        .choice.other {
                            label { (pick(OTHER, self.filling.has(OTHER))) "Other" }
                            input type="text" name=(self.other_name) value=(self.filling.other) placeholder="Your own answer"
                                aria-label={ "Other answer for " (plain(&field.label)) };
                        }
                    } @else if !field.multiple && !self.is_required() {
                        label.choice.none { (pick("", self.filling.text().is_empty())) span { (self.nothing()) } }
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
        field.patterns.first().and_then(|it| pattern::in_words(it)),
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
