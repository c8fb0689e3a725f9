//! What commands print: data on stdout, remarks on stderr, and colour on a terminal only.
//!
//! Text that an agent or a person wrote goes through [`safe`] or [`safe_lines`] before it is printed.
//! [`json`], [`Table`] and [`report`] do that themselves.

mod escape;
pub mod part;
mod progress;
mod table;
mod transcript;
mod units;
mod widget;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Context;
pub use escape::{clip, safe, safe_json, safe_lines, shell_word};
use interlog_core::model::Imported;
pub use progress::progress;
use serde::Serialize;
pub use table::{Cell, Table, aligned};
pub use transcript::Transcript;
pub use units::{ago, count, millis, now, until, used};

/// The palette.
pub mod style {
    use anstyle::{AnsiColor, Style};

    /// Names and headings.
    pub const NAME: Style = Style::new().bold();
    /// Detail.
    pub const DIM: Style = Style::new().dimmed();
    /// It went well.
    pub const GOOD: Style = AnsiColor::Green.on_default();
    /// It was refused or failed.
    pub const BAD: Style = AnsiColor::Red.on_default();
    /// It needs a person.
    pub const WAITING: Style = AnsiColor::Yellow.on_default();
    /// Links, commands and work in progress.
    pub const ACCENT: Style = AnsiColor::Cyan.on_default();
}

/// Nobody reads stdout any more. A command that fails with this ends quietly.
#[derive(Debug)]
pub struct ClosedPipe;

impl Display for ClosedPipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("standard output was closed")
    }
}

impl std::error::Error for ClosedPipe {}

/// The text in a style. Printing drops the style off a terminal and under `NO_COLOR`.
pub fn paint(style: anstyle::Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// What stands before a row or a line of a session that was imported.
pub fn import_mark(import: Option<&Imported>) -> String {
    import.map(|import| format!("(imported by {}) ", safe(&import.by))).unwrap_or_default()
}

/// Prints a line on stdout.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    print(&format!("{text}\n"))
}

/// Prints on stdout at once, with no newline added.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout().lock();
    written(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Prints a value as one line of JSON.
pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    verbatim(&safe_json(&serde_json::to_string(value)?))
}

/// Prints a line for a program to read, byte for byte.
pub fn verbatim(text: &str) -> anyhow::Result<()> {
    written(writeln!(io::stdout().lock(), "{text}"))
}

/// The outcome of a write to stdout, with a closed pipe as [`ClosedPipe`].
pub fn written<T>(outcome: io::Result<T>) -> anyhow::Result<T> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ClosedPipe.into()),
        other => other.context("cannot write to standard output"),
    }
}

/// For `or_else`, where a command must go on although nobody reads its output.
pub fn unless_closed(error: anyhow::Error) -> anyhow::Result<()> {
    if error.is::<ClosedPipe>() { Ok(()) } else { Err(error) }
}

/// Prints a line on stderr. If that fails, there is nowhere left to say so.
pub fn note(text: impl Display) {
    let _ = anstream::stderr().lock().write_all(format!("{text}\n").as_bytes());
}

/// Prints an error and its causes on stderr.
pub fn report(error: &anyhow::Error) {
    let message = safe_lines(&format!("{error:#}")).replace('\n', "\n  ");
    note(format_args!("{} {message}", paint(style::BAD.bold(), "error:")));
}
