//! The widgets that a `render` can ask for.

use interlog_core::model::Json;
use interlog_core::render::{Card, Command, Config, Diff, DiffLine, Mark, Table, Widget};
use maud::{Markup, html};

use crate::text::{counted, exact, prose};
use crate::{json, markdown};

/// The unchanged lines that a readable diff keeps around a change.
const CONTEXT: usize = 3;

/// An exact table with more columns is shown as records, since nothing of it may be scrolled out of sight.
const EXACT_COLUMNS: usize = 5;

/// What matters more in a widget.
#[derive(Clone, Copy, PartialEq)]
pub enum Fidelity {
    /// It shows arguments: every line and character, and a string apart from a number.
    Exact,
    Readable,
}

impl Fidelity {
    fn text(self, text: &str) -> Markup {
        if self == Self::Exact {
            exact(text)
        } else {
            html! { bdi { (prose(text)) } }
        }
    }

    fn value(self, value: &Json) -> Markup {
        match value.read::<String>() {
            Ok(text) if self == Self::Readable => self.text(&text),
            _ => json::inline(value),
        }
    }

    fn title(self, title: Option<&String>) -> Markup {
        html! { @if let Some(title) = title { p.title { (self.text(title)) } } }
    }
}

pub fn render(widget: &Widget, fidelity: Fidelity) -> Markup {
    match widget {
        Widget::Diff(it) => diff(it, fidelity),
        Widget::Command(it) => command(it),
        Widget::Table(it) => table(it, fidelity),
        Widget::Card(it) => card(it, fidelity),
        Widget::Config(it) => config(it),
        Widget::Json(it) => json::value(it),
        Widget::Markdown(text) => html! {
            .widget data-widget="markdown" { .markdown { (markdown::render(text)) } }
            // Markdown can hold text that it does not draw.
            @if fidelity == Fidelity::Exact { .values.code { (exact(text)) } }
        },
        _ => Markup::default(),
    }
}

fn diff(diff: &Diff, fidelity: Fidelity) -> Markup {
    let hunks = if fidelity == Fidelity::Exact { vec![diff.lines.as_slice()] } else { diff.hunks(CONTEXT) };
    html! {
        .widget data-widget="diff" {
            p.caption {
                code { @if let Some(path) = &diff.path { (exact(path)) } }
                // That no old text was given does not mean that there is none.
                @if diff.is_new { span { @if diff.lines.is_empty() { "empty" } @else { "the whole content" } "; replaces what is there" } }
                span.added { "+" (diff.added()) } span.removed { "−" (diff.removed()) }
            }
            .diff.numbered.code {
                @for (index, hunk) in hunks.iter().enumerate() {
                    @if index > 0 { div.skipped { "⋯" } }
                    @for line in *hunk { (diff_line(line)) }
                }
            }
        }
    }
}

fn diff_line(line: &DiffLine) -> Markup {
    let number = line.new.or(line.old);
    let trailing = (line.text.len() - line.text.trim_end_matches(' ').len()) as u64;
    let text = html! {
        (exact(&line.text))
        @if trailing > 0 && line.mark != Mark::Same { mark { (counted(trailing, "trailing space")) } }
        @if line.lacks_newline { " " mark { "no line break" } }
    };
    html! {
        @match line.mark {
            Mark::Removed => del data-line=[number] { (text) },
            Mark::Added => ins data-line=[number] { (text) },
            Mark::Same => div data-line=[number] { (text) },
        }
    }
}

fn command(command: &Command) -> Markup {
    html! {
        .widget data-widget="command" {
            @if let Some(cwd) = &command.cwd { p.caption { span { "in " code { (exact(cwd)) } } } }
            p.command.code { (exact(&command.command)) }
        }
    }
}

fn table(table: &Table, fidelity: Fidelity) -> Markup {
    let is_exact = fidelity == Fidelity::Exact;
    let is_number =
        |cell: &Json| cell.as_str().starts_with(|first: char| first == '-' || first.is_ascii_digit());
    let is_numeric = Vec::from_iter(
        (0..table.columns.len())
            .map(|column| table.rows.iter().filter_map(|row| row.get(column)?.as_ref()).all(is_number)),
    );
    html! {
        .widget data-widget="table" {
            (fidelity.title(table.title.as_ref()))
            @if is_exact && table.columns.len() > EXACT_COLUMNS && !table.rows.is_empty() {
                @for row in &table.rows {
                    dl.values.code {
                        @for (column, cell) in table.columns.iter().zip(row) {
                            dt { (exact(column)) } dd { @if let Some(cell) = cell { (json::inline(cell)) } }
                        }
                    }
                }
            } @else {
                .grid.exact[is_exact] tabindex="0" role="group" aria-label="Table" { table {
                    tr.headings { @for (column, is_right) in table.columns.iter().zip(&is_numeric) { th.right[*is_right] scope="col" { (fidelity.text(column)) } } }
                    @for row in &table.rows {
                        tr {
                            @for ((column, is_right), cell) in table.columns.iter().zip(&is_numeric).zip(row) {
                                td.right[*is_right] {
                                    @if is_exact { (stacked_heading(column)) }
                                    @if let Some(cell) = cell { (fidelity.value(cell)) }
                                }
                            }
                        }
                    }
                } }
            }
        }
    }
}

/// A narrow screen stacks the cells of an exact table, each under its own heading.
fn stacked_heading(column: &str) -> Markup {
    html! { span.column { (exact(column)) } }
}

fn card(card: &Card, fidelity: Fidelity) -> Markup {
    html! {
        .widget data-widget="card" {
            (fidelity.title(card.title.as_ref()))
            @if let Some(text) = &card.text { p.prose { (fidelity.text(text)) } }
            @if !card.fields.is_empty() {
                dl.values { @for (name, value) in &card.fields { dt { (fidelity.text(name)) } dd { (fidelity.value(value)) } } }
            }
        }
    }
}

fn config(config: &Config) -> Markup {
    let side = |value: &Option<Json>| html! { @if let Some(value) = value { (json::inline(value)) } @else { i { "not set" } } };
    html! {
        .widget data-widget="config-card" {
            (Fidelity::Exact.title(config.title.as_ref()))
            .grid.exact { table {
                tr.headings { @for heading in ["Setting", "Before", "After"] { th scope="col" { (heading) } } }
                @for setting in &config.settings {
                    tr.code.same[!setting.is_changed()] {
                        th scope="row" { (exact(&setting.path)) }
                        td.before { (stacked_heading("Before")) (side(&setting.before)) }
                        td.after { (stacked_heading("After")) @if setting.is_changed() { (side(&setting.after)) } @else { i { "the same" } } }
                    }
                }
            } }
        }
    }
}
