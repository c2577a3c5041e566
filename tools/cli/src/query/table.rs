//! Rows in aligned columns, for people.

use std::io::{self, Write};

use rules::scalar::Value;
use unicode_width::UnicodeWidthStr;

/// What ends a cell, and says how it is aligned. A cell's own control characters are escaped.
const LEFT: char = '\x01';
const RIGHT: char = '\x02';

/// No line can be printed until the widest cells are known, so the text of all cells is kept: in
/// one string, which takes less memory than the output has bytes.
pub(crate) struct Table {
    cells: String,
    widths: Vec<usize>,
    rows: usize,
}

impl Table {
    pub(crate) fn new(names: &[&str]) -> Self {
        let mut table = Self {
            cells: String::new(),
            widths: vec![1; names.len()],
            rows: 0,
        };
        for (column, name) in names.iter().enumerate() {
            table.add_cell(column, name, LEFT);
        }
        table
    }

    pub(crate) fn add_row(&mut self, row: &[Value]) {
        for (column, value) in row.iter().enumerate() {
            let is_number = value.data_type().is_numeric();
            self.add_cell(
                column,
                &value.to_string(),
                if is_number { RIGHT } else { LEFT },
            );
        }
        self.rows += 1;
    }

    fn add_cell(&mut self, column: usize, text: &str, end: char) {
        let start = self.cells.len();
        for c in text.chars() {
            // Keeps the data from steering the terminal.
            match c.is_control() && c != '\n' {
                true => self.cells.extend(c.escape_debug()),
                false => self.cells.push(c),
            }
        }
        let widths = self.cells[start..].split('\n').map(str::width);
        self.widths[column] = widths.fold(self.widths[column], usize::max);
        self.cells.push(end);
    }

    pub(crate) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let dashes: Vec<_> = self
            .widths
            .iter()
            .map(|width| "-".repeat(width + 2))
            .collect();
        let border = dashes.join("+");
        let mut cells = self.cells.split_inclusive([LEFT, RIGHT]);
        writeln!(out, "+{border}+")?;
        self.write_row(&mut cells, out)?;
        writeln!(out, "+{}+", "=".repeat(border.len()))?;
        for _ in 0..self.rows {
            self.write_row(&mut cells, out)?;
        }
        let unit = if self.rows == 1 { "row" } else { "rows" };
        writeln!(out, "+{border}+\n{} {unit}", self.rows)
    }

    /// A row has as many lines as its tallest cell.
    fn write_row<'c>(
        &self,
        cells: impl Iterator<Item = &'c str>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let mut cells: Vec<_> = cells
            .take(self.widths.len())
            .map(|cell| {
                (
                    cell[..cell.len() - 1].split('\n').peekable(),
                    cell.ends_with(RIGHT),
                )
            })
            .collect();
        while cells.iter_mut().any(|(lines, _)| lines.peek().is_some()) {
            let mut line = String::new();
            for ((lines, is_right), width) in cells.iter_mut().zip(&self.widths) {
                let text = lines.next().unwrap_or_default();
                let padding = " ".repeat(width - text.width());
                line.extend(match is_right {
                    true => ["| ", &padding, text, " "],
                    false => ["| ", text, &padding, " "],
                });
            }
            writeln!(out, "{line}|")?;
        }
        Ok(())
    }
}
