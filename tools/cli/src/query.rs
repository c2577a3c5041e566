//! `ruleplan query`.

#[cfg(feature = "streams")]
mod live;
mod table;

use std::io::{self, Write};

use clap::ValueEnum;
use planner_runtime::{Driver, RunOptions};
use ruleplan_engine::Stream;
use rules::scalar::Value;
use serde_json::json;

use crate::planning::Options;
use crate::{CommandLine, Failure};
use table::Table;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Aligned columns, for people
    Table,
    /// A header row, then the rows; NULL is an empty cell
    Csv,
    /// An object with `columns` and `rows`
    Json,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// How to print the rows
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

pub(crate) fn run(args: &Args, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
    let mut session = args.options.bind(setup, Driver::TopDown)?;
    let query = session.plan(RunOptions::new())?.query;
    let execution = session.execution();
    let rows = execution.query(&query)?;
    let names: Vec<&str> = query.columns.iter().map(|(_, name)| &**name).collect();
    #[cfg(feature = "streams")]
    if live::reads_stream(&session.cx, query.plan) {
        let (rows, mut out) = live::live(&execution, rows, out);
        return match args.format {
            // A table's columns are as wide as their widest cells, so it cannot start early.
            Format::Table | Format::Csv => write_csv(&names, rows, true, &mut out),
            Format::Json => write_json(&names, rows, &mut out),
        };
    }
    match args.format {
        Format::Table => write_table(&names, rows, out),
        Format::Csv => write_csv(&names, rows, false, out),
        Format::Json => write_json(&names, rows, out),
    }
}

fn write_table(names: &[&str], rows: Stream<'_>, out: &mut impl Write) -> Result<(), Failure> {
    let mut table = Table::new(names);
    for row in rows {
        table.add_row(&row?);
    }
    Ok(table.write(out)?)
}

fn write_csv(
    names: &[&str],
    rows: Stream<'_>,
    is_live: bool,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    writer
        .write_record(names.iter().map(|name| inert(name)))
        .map_err(unwrapped)?;
    for row in rows {
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::Text(text) => inert(text),
            Value::Custom(custom) => inert(&custom.to_string()),
            other => other.to_string(),
        };
        writer
            .write_record(row?.iter().map(cell))
            .map_err(unwrapped)?;
        if is_live {
            writer.flush()?;
        }
    }
    Ok(writer.flush()?)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe marks it as text.
fn inert(text: &str) -> String {
    let is_formula = text.len() > 1
        && text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text.parse::<f64>().is_err();
    if is_formula {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

fn write_json(names: &[&str], rows: Stream<'_>, out: &mut impl Write) -> Result<(), Failure> {
    // The first row is computed before anything is written, so that most failures print nothing.
    let mut rows = rows.enumerate().peekable();
    if let Some((_, Err(error))) = rows.next_if(|(_, row)| row.is_err()) {
        return Err(error.into());
    }
    write!(out, r#"{{"columns":{},"rows":["#, json!(names))?;
    for (at, row) in rows {
        let values: Vec<_> = row?.iter().map(json_value).collect();
        write!(
            out,
            "{}\n[{}]",
            if at == 0 { "" } else { "," },
            values.join(",")
        )?;
    }
    Ok(writeln!(out, "]}}")?)
}

/// Decimals keep all their digits, which serde_json's numbers would not.
fn json_value(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Boolean(_) | Value::Int(_) | Value::Decimal(_) => value.to_string(),
        Value::Double(number) if number.is_finite() => json!(number).to_string(),
        Value::Array(elements) => {
            let elements: Vec<_> = elements.iter().map(json_value).collect();
            format!("[{}]", elements.join(","))
        }
        _ => json!(value.to_string()).to_string(),
    }
}
