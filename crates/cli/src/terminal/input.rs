//! One field of a form: a list of choices, a line of text, or both.

use std::collections::BTreeSet;

use anstyle::Style;
use interlog_core::json::Node;
use interlog_core::model::{Choice, Field, FieldFormat, FieldType, Json};
use tui_input::InputRequest;

use super::screen::{Key, Line};
use crate::output::{clip, style};
use crate::values;

const ROWS_SHOWN: usize = 9;
const PREVIEW_COLUMNS: usize = 68;

pub struct Input {
    pub field: Field,
    /// The ledger's objection to the value last sent.
    pub error: Option<String>,
    /// A row: the choices come first, then any line of text. A single choice follows it.
    cursor: Option<usize>,
    picked: BTreeSet<usize>,
    text: tui_input::Input,
}

impl Input {
    pub fn new(mut field: Field) -> Self {
        let choice = |value, label: &str| Choice { value, label: label.into(), description: None };
        if field.r#type == FieldType::Boolean && field.choices.is_empty() && !field.multiple {
            field.choices = [(true, "Yes"), (false, "No")]
                .map(|(value, label)| choice(Json::from(&Node::Bool(value)), label))
                .into();
        }
        if !field.choices.is_empty() && !field.multiple && (field.nullable || !field.required) {
            field.choices.push(choice(values::cleared(&field), "(none)"));
        }
        let mut input = Self { field, error: None, cursor: None, picked: BTreeSet::new(), text: "".into() };
        input.preselect();
        input
    }

    /// A line of text that belongs to no field of the part.
    pub fn text(name: &str, description: &str, text: Option<String>) -> Self {
        let description = (!description.is_empty()).then(|| description.into());
        let field =
            Field { name: name.into(), label: name.into(), description, required: true, ..Field::default() };
        Self { text: text.unwrap_or_default().into(), ..Self::new(field) }
    }

    fn preselect(&mut self) {
        let default = self.field.default.as_ref();
        let defaults: Vec<Json> = match default {
            Some(list) if self.field.multiple => list.read().unwrap_or_default(),
            _ => default.cloned().into_iter().collect(),
        };
        let rows = defaults
            .iter()
            .filter_map(|value| self.field.choices.iter().position(|choice| &choice.value == value));
        self.picked = rows.collect();
        if self.field.choices.is_empty() {
            self.text = default.map(Json::to_plain_text).unwrap_or_default().into();
        }
        // A single choice without a default starts on no row, so that Enter alone picks nothing.
        let on_first_row = self.field.multiple || self.field.choices.is_empty();
        self.cursor = if on_first_row { Some(0) } else { self.picked.pop_first() };
    }

    fn text_row(&self) -> Option<usize> {
        (self.field.choices.is_empty() || self.field.allow_other).then_some(self.field.choices.len())
    }

    fn rows(&self) -> usize {
        self.field.choices.len() + usize::from(self.text_row().is_some())
    }

    /// What has been typed.
    pub fn typed(&self) -> &str {
        self.text.value()
    }

    pub fn press(&mut self, key: Key) {
        match key {
            Key::Up | Key::Down => self.cursor = moved(self.cursor, self.rows(), &key),
            Key::Edit(InputRequest::InsertChar(' ')) if self.cursor != self.text_row() => {
                if let Some(row) = self.cursor.filter(|_| self.field.multiple)
                    && !self.picked.remove(&row)
                {
                    self.picked.insert(row);
                }
            }
            Key::Edit(request) if self.text_row().is_some() => {
                self.cursor = self.text_row();
                self.text.handle(request);
            }
            Key::Paste(text) if self.text_row().is_some() => {
                self.cursor = self.text_row();
                let (at, old) = (self.text.cursor(), || self.text.value().chars());
                let new: String = old().take(at).chain(text.chars()).chain(old().skip(at)).collect();
                self.text = tui_input::Input::new(new).with_cursor(at + text.chars().count());
            }
            _ => {}
        }
    }

    /// The field's value, or none to leave it out.
    pub fn value(&self) -> Option<Json> {
        let (field, typed) = (&self.field, self.typed());
        let chosen = |row: usize| field.choices.get(row).map(|choice| choice.value.clone());
        let written = || (!typed.is_empty()).then(|| values::item(field, typed));
        let value = if !field.multiple {
            self.cursor.and_then(|row| chosen(row).or_else(written))
        } else if field.choices.is_empty() {
            let is_json = typed.starts_with('[') && typed.parse::<Json>().is_ok();
            let items: Vec<_> = typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
            (!items.is_empty())
                .then(|| values::value(field, if is_json { std::slice::from_ref(&typed) } else { &items }))
        } else {
            let items: Vec<_> = self.picked.iter().filter_map(|&row| chosen(row)).chain(written()).collect();
            (!items.is_empty()).then(|| values::list(items))
        };
        // Left out, a field that the person cleared would get its default back.
        let cleared = field.default.is_some() || (field.nullable && field.required);
        value.or_else(|| cleared.then(|| values::cleared(field)))
    }

    /// The label and the value, for a review of the whole form.
    pub fn summary(&self) -> String {
        let words = |value: &Json| {
            let choice = self.field.choices.iter().find(|choice| &choice.value == value);
            choice.map_or_else(|| value.to_plain_text(), |choice| choice.label.clone())
        };
        let shown = match self.value().filter(|value| *value != values::cleared(&self.field)) {
            None => "(none)".into(),
            Some(list) if self.field.multiple => {
                list.read::<Vec<Json>>().unwrap_or_default().iter().map(words).collect::<Vec<_>>().join(", ")
            }
            Some(value) => words(&value),
        };
        format!("{}: {shown}", self.field.label)
    }

    pub fn lines(&self, place: &str) -> Vec<Line> {
        let optional = if self.field.required { "" } else { " (optional)" };
        let mut lines = vec![(style::NAME, format!("{place}{}{optional}", self.field.label))];
        lines.extend(
            self.field
                .description
                .iter()
                .flat_map(|text| text.lines())
                .map(|line| (Style::new(), line.into())),
        );
        let first = self
            .cursor
            .unwrap_or(0)
            .saturating_sub(ROWS_SHOWN / 2)
            .min(self.rows().saturating_sub(ROWS_SHOWN));
        lines.extend((first..self.rows()).take(ROWS_SHOWN).map(|row| self.row(row)));
        lines.extend((self.rows() > ROWS_SHOWN).then(|| (style::DIM, format!("  … {} in all", self.rows()))));
        lines.extend(self.preview());
        lines.extend(self.error.iter().map(|error| (style::BAD, format!("✗ {error}"))));
        lines
    }

    /// Of the choice at the cursor. The form is drawn anew in place, so it must fit the screen.
    fn preview(&self) -> Vec<Line> {
        let choice = self.cursor.and_then(|row| self.field.choices.get(row));
        let text =
            choice.and_then(|choice| self.field.preview(choice)).unwrap_or_default().replace('\t', "    ");
        let shown = text
            .lines()
            .take(ROWS_SHOWN)
            .map(|line| (style::DIM, format!("  │ {}", clip(line, PREVIEW_COLUMNS))));
        shown.chain(text.lines().nth(ROWS_SHOWN).map(|_| (style::DIM, "  │ …".into()))).collect()
    }

    fn row(&self, row: usize) -> Line {
        let here = self.cursor == Some(row);
        let choice = self.field.choices.get(row);
        let mark = match choice {
            _ if self.field.choices.is_empty() => "",
            _ if !self.field.multiple => {
                if here {
                    "(•) "
                } else {
                    "( ) "
                }
            }
            Some(_) if self.picked.contains(&row) => "[x] ",
            None if !self.typed().is_empty() => "[x] ",
            _ => "[ ] ",
        };
        let words = match choice {
            Some(Choice { label, description: Some(description), .. }) => format!("{label} · {description}"),
            Some(choice) => choice.label.clone(),
            None if self.field.choices.is_empty() => self.edited_text(here),
            None => format!("Other: {}", self.edited_text(here)),
        };
        pointed(here, &format!("{mark}{words}"))
    }

    fn edited_text(&self, with_caret: bool) -> String {
        let (at, text) = (self.text.cursor(), || self.typed().chars());
        text().take(at).chain(with_caret.then_some('▏')).chain(text().skip(at)).collect()
    }

    /// The keys and the form of value that matter here.
    pub fn help(&self) -> &'static str {
        match (self.field.choices.is_empty(), self.field.multiple, self.field.format) {
            (false, true, _) => "↑↓ move · Space toggle · ",
            (false, false, _) => "↑↓ choose · ",
            (true, true, _) => "commas between items · ",
            (.., Some(FieldFormat::Multiline)) => "Ctrl-J new line · ",
            (.., Some(FieldFormat::Date)) => "YYYY-MM-DD · ",
            (.., Some(FieldFormat::DateTime)) => "YYYY-MM-DDThh:mm:ssZ · ",
            _ => "",
        }
    }
}

/// A row of a list, with the pointer if the cursor is on it.
pub fn pointed(here: bool, words: &str) -> Line {
    if here { (style::ACCENT, format!("❯ {words}")) } else { (Style::new(), format!("  {words}")) }
}

/// The cursor after an arrow key. It goes round at the ends.
pub fn moved(cursor: Option<usize>, rows: usize, key: &Key) -> Option<usize> {
    match key {
        Key::Up => cursor.filter(|&row| row > 0).unwrap_or(rows).checked_sub(1),
        _ => cursor.map_or(0, |row| row + 1).checked_rem(rows),
    }
}
