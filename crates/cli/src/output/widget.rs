//! Widgets and progress as lines. Every function returns text that is safe to print.

use anstyle::Style;
use interlog_core::model::{CallProgress, Json};
use interlog_core::render::{Card, Command, Config, Diff, DiffLine, Mark, Table, Widget};

use super::table::aligned;
use super::{Cell, clip, count, paint, safe, safe_json, safe_lines, style};

const BRIEF_LINES: usize = 24;
const BRIEF_COLUMNS: usize = 200;
const CONTEXT_LINES: usize = 3;
const TAIL_LINES: usize = 10;
const BAR_COLUMNS: usize = 20;

/// Stands before each line of a text that is shown as it is, so that none can pass for one of ours.
pub const QUOTE: &str = "│ ";

/// How much of a widget to show.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// A person decides on it, so nothing is left out.
    Whole,
    /// Enough to follow what happened.
    Brief,
}

pub fn lines(widget: &Widget, extent: Extent) -> Vec<String> {
    let mut lines = match widget {
        Widget::Diff(diff) => extent.diff(diff),
        Widget::Command(command) => extent.command(command),
        Widget::Table(table) => extent.table(table),
        Widget::Card(card) => extent.card(card),
        Widget::Config(config) => extent.config(config),
        Widget::Markdown(text) => extent.quoted(text),
        Widget::Json(value) => safe_json(&value.pretty()).lines().map(|line| extent.text(line)).collect(),
        _ => Vec::new(),
    };
    if extent == Extent::Brief && lines.len() > BRIEF_LINES + 1 {
        let more = count(lines.split_off(BRIEF_LINES).len() as u64, "more line");
        lines.push(paint(style::DIM, format!("… {more}")));
    }
    lines
}

/// The last lines of a call's partial output, and its status.
pub fn progress(progress: &CallProgress) -> Vec<String> {
    let tail = Some(progress.tail(TAIL_LINES)).filter(|tail| !tail.is_empty());
    // A program draws over its line after a carriage return.
    let line = |line: &str| {
        let last = safe_lines(line.rsplit('\r').find(|drawn| !drawn.is_empty()).unwrap_or_default());
        paint(style::DIM, format!("{QUOTE}{}", clip(&last, BRIEF_COLUMNS)))
    };
    tail.into_iter().flat_map(str::lines).map(line).chain(status(progress)).collect()
}

/// A bar if the total is known, the amounts and the message.
pub fn status(progress: &CallProgress) -> Option<String> {
    let bar = progress.fraction().map(|fraction| {
        let filled = (fraction * BAR_COLUMNS as f64) as usize;
        format!("{}{} ", "█".repeat(filled), "░".repeat(BAR_COLUMNS.saturating_sub(filled)))
    });
    Some(paint(style::ACCENT, bar.unwrap_or_else(|| "… ".into()) + &safe(&progress.status()?)))
}

impl Extent {
    fn text(self, text: &str) -> String {
        if self == Self::Whole { safe(text) } else { clip(text, BRIEF_COLUMNS) }
    }

    /// A string has no quotes, unless it could then pass for another value.
    fn value(self, value: &Json) -> String {
        let text = value.to_plain_text();
        let is_plain = !text.is_empty() && text == safe(text.trim()) && text.parse::<Json>().is_err();
        self.text(if is_plain { &text } else { value.as_str() })
    }

    /// A line of a file, in which tabs and a change to the spaces at its end can be seen.
    fn code(self, line: &str) -> String {
        let kept = line.trim_end_matches(' ');
        self.text(&(kept.replace('\t', "⇥   ") + &"·".repeat(line.len() - kept.len())))
    }

    fn quoted(self, text: &str) -> Vec<String> {
        text.split('\n').map(|line| paint(style::DIM, QUOTE) + &self.text(line)).collect()
    }

    fn titled(self, title: &Option<String>, lines: impl IntoIterator<Item = String>) -> Vec<String> {
        title.iter().map(|title| paint(style::NAME, self.text(title))).chain(lines).collect()
    }

    fn diff(self, diff: &Diff) -> Vec<String> {
        let name =
            diff.path.as_deref().map(|path| paint(style::NAME, self.text(path)) + "  ").unwrap_or_default();
        let old = if diff.is_new { "no old text".into() } else { format!("-{}", diff.removed()) };
        let mut lines = vec![name + &paint(style::DIM, format!("+{} {old}", diff.added()))];
        let hunks = if self == Self::Whole { vec![&diff.lines[..]] } else { diff.hunks(CONTEXT_LINES) };
        for (index, hunk) in hunks.into_iter().enumerate() {
            lines.extend((index > 0).then(|| paint(style::DIM, "…")));
            for DiffLine { mark, text, lacks_newline, .. } in hunk {
                let (sign, style) = match mark {
                    Mark::Same => (' ', Style::new()),
                    Mark::Removed => ('-', style::BAD),
                    Mark::Added => ('+', style::GOOD),
                };
                lines.push(paint(style, format!("{sign} {}", self.code(text))));
                lines.extend(lacks_newline.then(|| paint(style::DIM, "\\ no line break at the end")));
            }
        }
        lines
    }

    fn command(self, command: &Command) -> Vec<String> {
        let prompts = std::iter::once("$ ").chain(std::iter::repeat("> "));
        let line = |(prompt, line)| paint(style::DIM, prompt) + &paint(style::NAME, self.code(line));
        let folder = command.cwd.iter().map(|cwd| paint(style::DIM, "in ") + &self.text(cwd));
        prompts.zip(command.command.split('\n')).map(line).chain(folder).collect()
    }

    fn table(self, table: &Table) -> Vec<String> {
        let cell = |value: &Option<Json>| match value {
            Some(number) if number.read::<f64>().is_ok() => Cell::number(self.value(number)),
            value => Cell::new(value.as_ref().map(|value| self.value(value)).unwrap_or_default()),
        };
        let headings = table.columns.iter().map(|name| Cell::styled(self.text(name), style::DIM));
        let headings = table.columns.iter().any(|name| !name.is_empty()).then(|| headings.collect());
        let rows: Vec<Vec<_>> =
            headings.into_iter().chain(table.rows.iter().map(|row| row.iter().map(cell).collect())).collect();
        let empty = table.rows.is_empty().then(|| paint(style::DIM, "no rows"));
        self.titled(&table.title, aligned(&rows).into_iter().chain(empty))
    }

    fn card(self, card: &Card) -> Vec<String> {
        let field = |(label, value): &(String, Json)| {
            [Cell::styled(self.text(label), style::DIM), Cell::new(self.value(value))]
        };
        let fields = aligned(&Vec::from_iter(card.fields.iter().map(field)));
        self.titled(&card.title, card.text.iter().flat_map(|text| self.quoted(text)).chain(fields))
    }

    fn config(self, config: &Config) -> Vec<String> {
        let mut lines = Vec::new();
        for setting in config.settings.iter().filter(|it| self == Self::Whole || it.is_changed()) {
            let line = |sign, style, value: &Json| {
                paint(style, format!("{sign} {}: {}", self.text(&setting.path), self.text(value.as_str())))
            };
            if setting.is_changed() {
                lines.extend(setting.before.iter().map(|value| line('-', style::BAD, value)));
                lines.extend(setting.after.iter().map(|value| line('+', style::GOOD, value)));
            } else {
                lines.extend(setting.after.iter().map(|value| line(' ', style::DIM, value)));
            }
        }
        self.titled(&config.title, lines)
    }
}
