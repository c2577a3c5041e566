//! Reads CSV files as people and spreadsheets save them.

mod header;
mod infer;
mod records;

use std::path::Path;

use rules::catalog::TableColumn;
use rules::scalar::{DataType, EvalError, Value};

pub(super) use infer::infer_table;

use crate::error::Result;
use crate::{Row, Rows, ScanRequest};
use records::Records;

/// Reads the requested columns. `is_declared` tells a `schema.sql`'s table from an inferred one.
pub(super) fn read(path: &Path, request: &ScanRequest, is_declared: bool) -> Result<Rows<'static>> {
    let columns = request.table.columns();
    let (mut records, cells) = match is_declared {
        true => header::find_declared(path, columns)?,
        false => (header::find_unknown(path)?.0, (0..columns.len()).collect()),
    };
    // Where the schema allows it, a row of empty cells is a row of NULLs, not a gap.
    records.keep_empty_rows(is_declared && columns.iter().all(|column| column.nullable));
    let wanted: Vec<_> = request
        .columns
        .iter()
        .map(|&at| (cells[at], columns[at].clone()))
        .collect();
    let mut next_row = move || -> Result<Option<Row>> {
        if !records.advance()? {
            return Ok(None);
        }
        let mut row = Row::with_capacity(wanted.len());
        for (cell, column) in &wanted {
            row.push(value(&records, *cell, column)?);
        }
        Ok(Some(row))
    };
    Ok(Box::new(std::iter::from_fn(move || next_row().transpose())))
}

fn value(records: &Records, cell: usize, column: &TableColumn) -> Result<Value> {
    let text = records.text(cell, &column.name)?;
    let is_empty = if column.data_type.is_text() {
        text.is_empty()
    } else {
        text.trim().is_empty()
    };
    match is_empty {
        true if column.nullable => Ok(Value::Null),
        true => Err(records.fault_in(
            cell,
            &column.name,
            "the cell is empty, but the column is NOT NULL",
        )),
        false => parse(text, column.data_type, records.has_decimal_commas()).map_err(|cause| {
            records.fault_in(
                cell,
                &column.name,
                format_args!("{cause}{}", spelling(column)),
            )
        }),
    }
}

/// Like `1,234`, a number whose one comma is followed by three digits may mean two things.
fn parse(text: &str, data_type: DataType, decimal_commas: bool) -> Result<Value, EvalError> {
    let is_fraction = decimal_commas && data_type.is_numeric() && !data_type.is_integer();
    let might_group = |(whole, fraction): &(&str, &str)| {
        fraction.len() == 3 && matches!(whole.parse::<i16>().map(i16::unsigned_abs), Ok(1..1000))
    };
    match text
        .trim()
        .split_once(',')
        .filter(|parts| is_fraction && !might_group(parts))
    {
        Some((whole, fraction)) => Value::parse(&format!("{whole}.{fraction}"), data_type)
            .or_else(|_| Value::parse(text, data_type)),
        None => Value::parse(text, data_type),
    }
}

fn spelling(column: &TableColumn) -> &'static str {
    match column.data_type {
        DataType::Date => "; write dates as 2024-01-31",
        DataType::Timestamp => "; write times as 2024-01-31 13:45:00, without a zone",
        DataType::Boolean => "; write true or false",
        number if number.is_integer() => {
            "; write whole numbers as 1234, and leave a cell empty for NULL"
        }
        number if number.is_numeric() => {
            "; write numbers as 1234.5, and leave a cell empty for NULL"
        }
        _ => "",
    }
}
