//! A table's statistics, from the server's planner and `pg_stats`. No row of the table is read.

use postgres::SimpleQueryRow;
use ruleplan_sql::generate::{Dialect, Postgres};
use rules::catalog::{ColumnStatistics, CommonValues, Histogram, Table, TableStatistics};
use rules::scalar::{DataType, Value};

use crate::Result;
use crate::connection::Fault;
use crate::definition::{Definition, Listed, text};
use crate::transaction::Transaction;
use crate::types::Reading;

/// What PostgreSQL itself takes a function's or a foreign table's rows to be.
const UNKNOWN_ROWS: f64 = 1000.0;

/// It may end the transaction.
pub(crate) fn read(
    transaction: &Transaction,
    listed: &Listed,
    table: &Table,
    definition: &Definition,
) -> Result<TableStatistics> {
    let (schema, name) = (
        Postgres.string(&listed.schema),
        Postgres.string(&listed.name),
    );
    // Those with the table's heirs come last, and so count.
    let stored = transaction.run(&format!(
        "SELECT attname, null_frac, n_distinct, most_common_vals, most_common_freqs, histogram_bounds \
         FROM pg_catalog.pg_stats WHERE schemaname = {schema} AND tablename = {name} ORDER BY inherited"
    ))?;
    // The planner scales the last count to the table's present size, and knows views and partitions.
    // Nothing can cancel this wait, so it must not outlast a long change of the table.
    let explain = format!(
        "SET LOCAL lock_timeout = '5s'; EXPLAIN SELECT FROM {}",
        definition.sql
    );
    let rows = match transaction.try_run(&explain) {
        Ok(lines) => lines.first().and_then(|line| estimate(text(line, 0))),
        // A query that reads the table will tell why.
        Err(Fault::Statement(..)) => None,
        Err(fault) => return Err(transaction.server.error(fault)),
    };
    let rows = rows.unwrap_or(UNKNOWN_ROWS);
    let mut columns = vec![ColumnStatistics::default(); table.columns().len()];
    for row in &stored {
        if let Some(at) = table.position(text(row, 0)) {
            let is_padded = definition.columns[at].reading == Reading::Unpadded;
            columns[at] = column(row, table.columns()[at].data_type, is_padded, rows);
        }
    }
    Ok(TableStatistics::new(Some(rows), columns))
}

fn estimate(line: &str) -> Option<f64> {
    line.rsplit_once(" rows=")?
        .1
        .split(' ')
        .next()?
        .parse()
        .ok()
}

/// The elements of an array, with NULL for each that is no value here.
fn elements(array: &str, data_type: DataType, is_padded: bool) -> Vec<Value> {
    let value = |element: &Value| {
        let text = element.as_text().map(|text| {
            if is_padded {
                text.trim_end_matches(' ')
            } else {
                text
            }
        });
        text.and_then(|text| Value::parse(text, data_type).ok())
            .unwrap_or_default()
    };
    let texts = Value::parse(array, DataType::TEXT.array()).unwrap_or_default();
    texts
        .as_array()
        .unwrap_or_default()
        .iter()
        .map(value)
        .collect()
}

fn column(
    row: &SimpleQueryRow,
    data_type: DataType,
    is_padded: bool,
    rows: f64,
) -> ColumnStatistics {
    let number = |at| text(row, at).parse::<f64>().ok();
    let [common, bounds] = [3, 5].map(|at| elements(text(row, at), data_type, is_padded));
    let shares = elements(text(row, 4), DataType::Double, false);
    let seen = || {
        common
            .iter()
            .chain(&bounds)
            .filter(|value| !value.is_null())
    };
    let mut column = ColumnStatistics::default();
    column.nulls = number(1).map(|share| (share * rows).round());
    // A negative count is a share of the rows, and zero is unknown.
    let distinct = number(2).filter(|count| *count != 0.0);
    column.distinct = distinct.map(|count| {
        if count < 0.0 {
            (-count * rows).round()
        } else {
            count
        }
    });
    // Without a histogram, rare values may lie anywhere.
    if !bounds.is_empty() || column.distinct <= Some(common.len() as f64) {
        (column.min, column.max) = (seen().min().cloned(), seen().max().cloned());
    }
    let shares = common
        .iter()
        .cloned()
        .zip(shares.iter().map(|share| share.to_f64().unwrap_or(0.0)));
    column.common = (!common.is_empty()).then(|| CommonValues::new(shares));
    column.histogram = Histogram::new(bounds);
    column
}
