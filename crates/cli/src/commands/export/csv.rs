//! The table as CSV.

use std::io::{self, Write};

use super::columns::{COLUMNS, Column};
use super::table::{Record, TableWriter};
use crate::output::safe;

/// What starts a formula in some spreadsheet, and the apostrophe, so that taking one off always gives the text back.
const GUARDED: [char; 9] = ['=', '+', '-', '@', '＝', '＋', '－', '＠', '\''];

pub struct Writer<W: Write> {
    csv: csv::Writer<W>,
    is_terminal: bool,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, is_terminal: bool) -> anyhow::Result<Self> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(COLUMNS.iter().map(|(name, _)| name)).map_err(cause)?;
        Ok(Self { csv, is_terminal })
    }
}

impl<W: Write> TableWriter for Writer<W> {
    fn row(&mut self, row: &Record) -> anyhow::Result<()> {
        let is_terminal = self.is_terminal;
        let cell = |&(_, column): &(&str, Column)| match column {
            Column::Text(get) => get(row).map(|text| as_text(if is_terminal { safe(&text) } else { text })),
            Column::Number(get) => get(row).map(|number| number.to_string()),
            Column::Time(get) => get(row).map(|time| time.to_string()),
            Column::Flag(get) => Some(get(row).to_string()),
        };
        Ok(self.csv.write_record(COLUMNS.iter().map(cell).map(Option::unwrap_or_default)).map_err(cause)?)
    }

    fn finish(mut self) -> anyhow::Result<()> {
        Ok(self.csv.flush()?)
    }
}

/// A spreadsheet may skip spacing and control characters before it looks for a formula. One that is set to
/// another separator also starts a cell after each semicolon, tab and line break, whatever the quotes say.
fn as_text(text: String) -> String {
    let is_skipped = |first: char| first.is_whitespace() || first.is_control();
    let guard = |(index, cell): (usize, &str)| {
        let is_formula =
            cell.trim_start_matches(|first| is_skipped(first) || first == '"').starts_with(GUARDED);
        let apostrophe = if is_formula || (index == 0 && cell.starts_with(is_skipped)) { "'" } else { "" };
        format!("{apostrophe}{cell}")
    };
    text.split_inclusive([';', '\t', '\n', '\r']).enumerate().map(guard).collect()
}

/// Keeps the kind of a failed write, by which a closed pipe is known.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_separator_frees_a_formula() {
        assert_eq!(as_text("boom;=1+1;x\t \"@a\nplain; text".into()), "boom;'=1+1;x\t' \"@a\nplain; text");
    }
}
