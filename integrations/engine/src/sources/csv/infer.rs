//! Infers the table of a CSV file that no schema declares.

use ruleplan_sql::__private::UNTYPED;
use rules::catalog::Table;
use rules::scalar::DataType;

use super::records::Records;
use super::spelling::{is_one_of, type_of};
use super::{CsvFile, header};
use crate::error::{Error, Result};

const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// What the cells of a column have in common.
#[derive(Clone, Copy)]
struct Cells {
    data_type: DataType,
    has_undecided: bool,
    has_year: bool,
}

impl Cells {
    const NONE: Self = Self {
        data_type: DataType::Null,
        has_undecided: false,
        has_year: false,
    };

    fn add(&mut self, records: &Records, cell: usize) {
        if self.data_type.is_text() {
            return;
        }
        let found = match records.text(cell, "") {
            Ok(text) if records.is_null(text) || records.is_null(text.trim()) => return,
            Ok(text) => {
                let found = type_of(text);
                self.has_undecided |= found == DataType::Null && !text.trim().is_empty();
                self.has_year |= is_year(text.trim());
                found
            }
            Err(_) => DataType::TEXT,
        };
        self.data_type = self.data_type.common(found).unwrap_or(DataType::TEXT);
    }

    /// A column without any value keeps the type of NULL, which can be compared with anything.
    fn column_type(self) -> DataType {
        match self.data_type {
            DataType::Null if self.has_undecided => DataType::TEXT,
            known => known,
        }
    }

    /// Whether a label could be one of these cells, if that tells anything. Years often head
    /// columns of other numbers.
    fn includes(self, label: &str) -> Option<bool> {
        let own_type = type_of(label);
        let is_typed = |data_type: DataType| !data_type.is_text() && data_type != DataType::Null;
        (is_typed(self.data_type) && own_type != DataType::Null).then(|| {
            own_type.common(self.data_type).is_some() && (self.has_year || !is_year(label))
        })
    }
}

/// Gives the columns that a schema leaves without a type, as SQLite allows, that of their cells.
pub(in crate::sources) fn infer_untyped(table: &Table, file: CsvFile<'_>) -> Result<Table> {
    let columns = table.columns();
    let untyped =
        (0..columns.len()).filter(|&at| columns[at].unsupported.as_deref() == Some(UNTYPED));
    let mut untyped: Vec<_> = untyped.map(|at| (at, Cells::NONE)).collect();
    if untyped.is_empty() {
        return Ok(table.clone());
    }
    let (mut records, cell_of) = header::find_declared(file, columns)?;
    untyped.retain(|(at, _)| cell_of[*at].is_some());
    while records.advance()? {
        for (at, cells) in &mut untyped {
            cell_of[*at].inspect(|cell| cells.add(&records, *cell));
        }
    }
    let typed = untyped
        .into_iter()
        .fold(table.to_builder(), |table, (at, cells)| {
            table.column_type(at, cells.column_type())
        });
    Ok(typed.build()?)
}

/// Reads the whole file, and gives each column the narrowest type that holds all its cells.
pub(in crate::sources) fn infer_table(name: &str, file: CsvFile<'_>) -> Result<Table> {
    let (mut records, labels) = header::find_unknown(file)?;
    let no_header = records.fault(
        "expected a header row with the columns' names, found values; add one, or, if this is the \
         header, declare the table in a schema.sql",
    );
    let mut columns = vec![Cells::NONE; labels.len()];
    let mut last_is_total = None;
    while records.advance()? {
        let first = records
            .text(0, "")
            .unwrap_or_default()
            .trim_end_matches([' ', ':']);
        let is_total = labels.len() > 1 && is_one_of(&TOTALS, first);
        last_is_total = is_total.then(|| {
            records.fault(
                "the last row looks like a total; remove it, or declare the table in a schema.sql",
            )
        });
        for (cell, cells) in columns.iter_mut().enumerate() {
            cells.add(&records, cell);
        }
    }
    if is_data(&labels, &columns) {
        return Err(no_header);
    }
    last_is_total.map_or(Ok(()), Err)?;
    let mut table = Table::builder(name);
    for (cell, (label, cells)) in labels.iter().zip(columns).enumerate() {
        let name = if label.is_empty() {
            format!("column{}", cell + 1)
        } else {
            label.clone()
        };
        table = table.column(&name, cells.column_type());
    }
    table
        .build()
        .map_err(|cause| Error::in_file(file.path, cause))
}

/// Whether the first row is like those below it, so that taking it for a header would lose a row.
fn is_data(labels: &[String], columns: &[Cells]) -> bool {
    let verdicts = labels.iter().zip(columns);
    let mut verdicts = verdicts
        .filter_map(|(label, cells)| cells.includes(label))
        .peekable();
    // Columns may be numbered, as pandas does after the empty label of its row numbers.
    let counts_from = |start| {
        let mut numbered = labels[1..].iter().zip(start..);
        numbered.all(|(label, number): (_, u32)| label.parse() == Ok(number))
    };
    let is_numbered = match labels {
        [first, _, ..] if first.is_empty() => counts_from(0),
        [first, _, _, _, ..] => type_of(first).is_text() && (counts_from(0) || counts_from(1)),
        _ => false,
    };
    match verdicts.peek() {
        _ if is_numbered => false,
        Some(_) => verdicts.all(|is_alike| is_alike),
        None => labels.iter().all(|label| !type_of(label).is_text()),
    }
}

fn is_year(cell: &str) -> bool {
    cell.len() == 4 && matches!(cell.parse(), Ok(1800..2200))
}
