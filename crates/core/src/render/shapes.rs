//! The documented shapes, and the keys under which each looks for its fields.

use super::source::{Source, text, texts};
use super::{Config, Diff, Widget};
use crate::model::Json;
use crate::model::json::Node;

pub(super) const MOST_COLUMNS: usize = 50;

/// Short rows are filled up, so a small value could make a huge table.
const MOST_CELLS: usize = 100_000;

const PATH: &[&str] = &["path", "file_path", "filePath", "file"];
const OLD: &[&str] = &["old", "old_string", "old_str", "old_text", "oldString", "oldText"];
const NEW: &[&str] = &["new", "new_string", "new_str", "new_text", "newString", "newText", "content"];
const COMMAND: &[&str] = &["command", "cmd"];
const CWD: &[&str] = &["cwd", "workdir"];
const MARKDOWN: &[&str] = &["text", "markdown"];

/// A command line.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// A list of words is quoted as a POSIX shell would need it.
    pub command: String,
    /// The folder in which it runs.
    pub cwd: Option<String>,
}

/// Rows and columns.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// Its heading.
    pub title: Option<String>,
    /// The heading of each column, which is empty if none was given.
    pub columns: Vec<String>,
    /// Each has an item for every column, which is `None` where the row has no value.
    pub rows: Vec<Vec<Option<Json>>>,
}

/// A title, a text and some facts.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Card {
    /// Its heading.
    pub title: Option<String>,
    /// Plain text.
    pub text: Option<String>,
    /// Labels and their values, in order.
    pub fields: Vec<(String, Json)>,
}

/// `None` if there is no such shape, or the value does not fit it.
pub(super) fn read(kind: &str, source: &mut Source) -> Option<Widget> {
    Some(match kind {
        "diff" => Widget::Diff(diff(source)?),
        "command" => Widget::Command(command(source)?),
        "table" => Widget::Table(table(source)?),
        "card" => Widget::Card(card(source)?),
        "config-card" => Widget::Config(Config::read(source)?),
        "json" => Widget::Json(source.take_all(|node| Some(node.into()))?),
        "markdown" => Widget::Markdown(source.text(MARKDOWN).or_else(|| source.take_all(text))?),
        _ => return None,
    })
}

/// The usual keys of each field of a shape.
pub(super) fn fields(kind: &str) -> &'static [&'static [&'static str]] {
    match kind {
        "diff" => &[PATH, OLD, NEW],
        "command" => &[COMMAND, CWD],
        "table" => &[&["title"], &["columns"], &["rows"]],
        "card" => &[&["title"], &["text"], &["fields"]],
        "config-card" => &[&["title"], &["before"], &["after"]],
        "markdown" => &[MARKDOWN],
        _ => &[],
    }
}

/// The arguments of an edit tool, which need no render. `old` and `new` alone could be anything.
pub(super) fn edit(source: &mut Source) -> Option<Widget> {
    let mut pairs = OLD.iter().zip(NEW).skip(1);
    let (old, new) = pairs.find_map(|(old, new)| Some((source.text(&[old])?, new)))?;
    let new = source.text(&[new])?;
    Some(Widget::Diff(Diff::new(source.text(PATH), Some(&old), &new)))
}

pub(super) fn diff(source: &mut Source) -> Option<Diff> {
    let new = source.text(NEW)?;
    let old = source.take(OLD, |node| if *node == Node::Null { Some(None) } else { text(node).map(Some) });
    Some(Diff::new(source.text(PATH), old.flatten().as_deref(), &new))
}

fn command(source: &mut Source) -> Option<Command> {
    let line = |node: &Node| text(node).or_else(|| texts(node).map(shell_words::join));
    Some(Command { command: source.take(COMMAND, line)?, cwd: source.text(CWD) })
}

fn card(source: &mut Source) -> Option<Card> {
    let fields = |node: &Node| {
        let Node::Object(entries) = node else { return None };
        Some(entries.iter().map(|(label, value)| (label.to_string(), value.into())).collect())
    };
    let (title, text) = (source.text(&["title"]), source.text(&["text"]));
    let card = Card { title, text, fields: source.take(&["fields"], fields).unwrap_or_default() };
    (card != Card::default()).then_some(card)
}

fn table(source: &mut Source) -> Option<Table> {
    let columns = source.take(&["columns"], texts).unwrap_or_default();
    let read = |rows: &Node| grid(columns.clone(), rows);
    let table = source.take(&["rows"], read).or_else(|| source.take_all(read))?;
    Some(Table { title: source.text(&["title"]), ..table })
}

/// A row is a list, or an object by column. A value that has no column gets one, so that none is hidden.
fn grid(mut columns: Vec<String>, rows: &Node) -> Option<Table> {
    let Node::Array(rows) = rows else { return None };
    let mut grid = Vec::new();
    for row in rows {
        let mut cells: Vec<Option<Json>> = Vec::new();
        match row {
            Node::Array(values) => cells.extend(values.iter().map(|value| Some(value.into()))),
            Node::Object(entries) if entries.len().max(columns.len()) <= MOST_COLUMNS => {
                for (key, value) in entries {
                    let known = columns.iter().position(|column| column == key);
                    let index = known.unwrap_or(columns.len());
                    columns.extend(known.is_none().then(|| key.to_string()));
                    cells.resize(columns.len(), None);
                    cells.get_mut(index)?.replace(value.into()).is_none().then_some(())?;
                }
            }
            _ => return None,
        }
        columns.resize(columns.len().max(cells.len()), String::new());
        grid.push(cells);
        (columns.len().max(1) * grid.len() <= MOST_CELLS).then_some(())?;
    }
    (columns.len() <= MOST_COLUMNS).then_some(())?;
    grid.iter_mut().for_each(|cells| cells.resize(columns.len(), None));
    Some(Table { title: None, columns, rows: grid })
}
