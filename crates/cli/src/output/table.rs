//! Rows in aligned columns.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{paint, safe, style};

/// A wider cell sticks out of its column, or one long value would pad every row.
const WIDEST: usize = 300;

/// A table of `N` columns.
pub struct Table<const N: usize> {
    headings: [Cell; N],
    rows: Vec<[Cell; N]>,
}

/// One cell. Its text is made safe.
pub struct Cell {
    text: String,
    style: Style,
    right: bool,
}

impl Cell {
    /// Plain text.
    pub fn new(text: impl AsRef<str>) -> Self {
        Self::styled(text, Style::new())
    }

    /// Text in a style.
    pub fn styled(text: impl AsRef<str>, style: Style) -> Self {
        Self { text: safe(text.as_ref()), style, right: false }
    }

    /// A figure, which sets its column to the right.
    pub fn number(figure: impl ToString) -> Self {
        Self { right: true, ..Self::new(figure.to_string()) }
    }

    fn padded(&self, (width, right): (usize, bool)) -> String {
        let (text, gap) =
            (paint(self.style, &self.text), " ".repeat(width.saturating_sub(self.text.width())));
        if right { gap + &text } else { text + &gap }
    }
}

impl<const N: usize> Table<N> {
    /// An empty table.
    pub fn new(headings: [&str; N]) -> Self {
        Self { headings: headings.map(|heading| Cell::styled(heading, style::DIM)), rows: Vec::new() }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: [Cell; N]) {
        self.rows.push(cells);
    }

    /// Prints the table, or this remark if it has no rows.
    pub fn print_or(&self, empty: &str) -> anyhow::Result<()> {
        if self.rows.is_empty() { super::line(empty) } else { super::print(&self.render()) }
    }

    fn render(&self) -> String {
        let rows: Vec<_> = std::iter::once(&self.headings).chain(&self.rows).collect();
        aligned(&rows)
            .into_iter()
            .map(|line| {
                line + "
"
            })
            .collect()
    }
}

/// A line for each row. All have the same number of cells.
pub fn aligned(rows: &[impl AsRef<[Cell]>]) -> Vec<String> {
    let mut columns = vec![(0, false); rows.first().map_or(0, |row| row.as_ref().len())];
    for row in rows {
        for ((width, right), cell) in columns.iter_mut().zip(row.as_ref()) {
            *width = cell.text.width().min(WIDEST).max(*width);
            *right |= cell.right;
        }
    }
    let line = |row: &[Cell]| {
        let cells: Vec<_> = row.iter().zip(&columns).map(|(cell, column)| cell.padded(*column)).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(|row| line(row.as_ref())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_script() {
        let mut table = Table::new(["NAME", "N", "NOTE"]);
        table.row([Cell::new("日本語"), Cell::number(7), Cell::new("a\nb")]);
        table.row([Cell::new("x"), Cell::number(120), Cell::new("")]);
        let plain = anstream::adapter::strip_str(&table.render()).to_string();
        assert_eq!(plain, "NAME      N  NOTE\n日本語    7  a\\nb\nx       120\n");
    }
}
