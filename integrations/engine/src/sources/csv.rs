//! Reads CSV files as people and spreadsheets save them.

mod header;
mod infer;
mod records;
mod spelling;

use std::fmt::Display;
use std::path::Path;

use rules::catalog::TableColumn;
use rules::scalar::{DataType, EvalError, Value};

pub(super) use infer::{infer_table, infer_untyped};

use crate::error::{Error, Result};
use crate::{Row, Rows, ScanRequest};
use records::Records;

/// A file of rows, and how to read it.
#[derive(Clone, Copy)]
pub(super) struct CsvFile<'a> {
    pub path: &'a Path,
    /// The cell that stands for NULL. Without one, an empty cell and `\N` both do.
    pub null: Option<&'a str>,
}

/// Reads the requested columns. `is_declared` tells a `schema.sql`'s table from an inferred one.
pub(super) fn read(
    file: CsvFile<'_>,
    request: &ScanRequest,
    is_declared: bool,
) -> Result<Rows<'static>> {
    let columns = request.table.columns();
    for column in request.columns.iter().map(|&at| &columns[at]) {
        if let Some(reason) = &column.unsupported {
            return Err(Error::in_file(
                file.path,
                format_args!("the column {} {reason}", column.name),
            ));
        }
    }
    let (mut records, cells) = match is_declared {
        true => header::find_declared(file, columns)?,
        false => (
            header::find_unknown(file)?.0,
            (0..columns.len()).map(Some).collect(),
        ),
    };
    // Where the schema allows it, a row of empty cells is a row of NULLs, not a gap.
    records.keep_empty_rows(is_declared && columns.iter().all(|column| column.nullable));
    let wanted: Vec<_> = request
        .columns
        .iter()
        .filter_map(|&at| Some((cells[at]?, columns[at].clone())))
        .collect();
    let mut marks = vec![DecimalMarks::default(); wanted.len()];
    let mut next_row = move || -> Result<Option<Row>> {
        if !records.advance()? {
            return Ok(None);
        }
        let mut row = Row::with_capacity(wanted.len());
        for ((cell, column), marks) in wanted.iter().zip(&mut marks) {
            marks.check(&records, *cell, column)?;
            row.push(value(&records, *cell, column, is_declared)?);
        }
        Ok(Some(row))
    };
    Ok(Box::new(std::iter::from_fn(move || next_row().transpose())))
}

/// The marks that a column's numbers have had so far.
#[derive(Clone, Copy, Default)]
struct DecimalMarks {
    has_comma: bool,
    has_doubtful_point: bool,
}

impl DecimalMarks {
    /// Beside `2,5`, the point of `1.234` probably sets off the thousands.
    fn check(&mut self, records: &Records, cell: usize, column: &TableColumn) -> Result<()> {
        if !records.has_decimal_commas() || !column.data_type.is_numeric() {
            return Ok(());
        }
        let text = records.text(cell, &column.name)?.trim();
        self.has_comma |= text.contains(',');
        self.has_doubtful_point |= text.split_once('.').is_some_and(might_group);
        let cause = "the column has decimal commas, and points that may set off thousands; write \
                     numbers as 1234.5";
        match self.has_comma && self.has_doubtful_point {
            true => Err(records.fault_in(cell, &column.name, cause)),
            false => Ok(()),
        }
    }
}

fn value(records: &Records, cell: usize, column: &TableColumn, is_declared: bool) -> Result<Value> {
    let text = records.text(cell, &column.name)?;
    let fault = |cause: &dyn Display| records.fault_in(cell, &column.name, cause);
    let is_text = column.data_type.is_text();
    let is_null = match is_text {
        // A string that cannot be NULL can only be empty.
        true => records.is_null(text) && (column.nullable || !text.is_empty()),
        false => records.is_null(text) || text.trim().is_empty() || records.is_null(text.trim()),
    };
    let parsed = match column.data_type {
        _ if is_null && column.nullable => return Ok(Value::Null),
        _ if is_null => {
            let found = Some(text.trim()).filter(|text| !text.is_empty());
            let found = found.unwrap_or("empty");
            return Err(fault(&format_args!(
                "the cell is {found}, but the column is NOT NULL"
            )));
        }
        // Only a declared TIMESTAMP says that zones are to be dropped.
        DataType::Timestamp if !is_declared => Value::parse_in_utc(text),
        data_type => parse(text, data_type, records.has_decimal_commas()),
    };
    parsed.map_err(|cause| match &cause {
        _ if spelling::is_placeholder(text.trim()) => fault(&format_args!(
            "{cause}; if it stands for NULL, say so with --null"
        )),
        EvalError::Syntax { .. } => fault(&format_args!("{cause}{}", advice(column))),
        _ => fault(&cause),
    })
}

/// Like `1,234`, a number whose one comma is followed by three digits may mean two things.
fn parse(text: &str, data_type: DataType, decimal_commas: bool) -> Result<Value, EvalError> {
    let is_fraction = decimal_commas && data_type.is_numeric();
    match text
        .trim()
        .split_once(',')
        .filter(|parts| is_fraction && !might_group(*parts))
    {
        Some((whole, fraction)) => parse_whole_too(&format!("{whole}.{fraction}"), data_type)
            .or_else(|_| Value::parse(text, data_type)),
        None => parse_whole_too(text, data_type),
    }
}

/// pandas and R write the integers of a column with gaps as `1.0` and `1e+05`. `1.000` may be a
/// thousand.
fn parse_whole_too(text: &str, data_type: DataType) -> Result<Value, EvalError> {
    Value::parse(text, data_type).or_else(|error| {
        let might_group = text.trim().split_once('.').is_some_and(might_group);
        let exact = Value::parse(text, DataType::DECIMAL).ok();
        match exact.filter(|_| data_type.is_integer() && !might_group) {
            Some(Value::Decimal(exact)) if exact.is_integer() => Value::from(exact).cast(data_type),
            _ => Err(error),
        }
    })
}

fn might_group((whole, fraction): (&str, &str)) -> bool {
    fraction.len() == 3
        && fraction.bytes().all(|byte| byte.is_ascii_digit())
        && matches!(whole.parse::<i16>().map(i16::unsigned_abs), Ok(1..1000))
}

fn advice(column: &TableColumn) -> &'static str {
    match column.data_type {
        DataType::Date => "; write dates as 2024-01-31",
        DataType::Timestamp => "; write times as 2024-01-31 13:45:00",
        DataType::Array(_) => "; write arrays as {1,2}",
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
