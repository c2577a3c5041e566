//! Results as JSON values, compared with some tolerance for the order of floating-point sums.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::error::Result;
use serde_json::Value;

pub type Row = Vec<Value>;

pub fn to_rows(batches: &[RecordBatch]) -> Result<Vec<Row>> {
    let options = FormatOptions::new().with_timestamp_format(Some("%Y-%m-%d %H:%M:%S%.f"));
    let mut rows = Vec::new();
    for batch in batches {
        let first = rows.len();
        rows.resize(first + batch.num_rows(), Row::new());
        for column in batch.columns() {
            let (formatter, nulls) = (
                ArrayFormatter::try_new(column, &options)?,
                column.logical_nulls(),
            );
            let is_bare =
                column.data_type().is_numeric() || *column.data_type() == DataType::Boolean;
            for (index, row) in rows[first..].iter_mut().enumerate() {
                let text = formatter.value(index).to_string();
                row.push(match serde_json::from_str(&text) {
                    _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)) => Value::Null,
                    Ok(value) if is_bare => value,
                    _ => Value::String(text),
                });
            }
        }
    }
    Ok(rows)
}

/// Whether both have the same rows, in the same sequence if `ordered`.
pub fn same_rows(left: &[Row], right: &[Row], ordered: bool) -> bool {
    if ordered {
        return left.len() == right.len() && left.iter().zip(right).all(|(a, b)| same_row(a, b));
    }
    // Nearly equal numbers can sort differently, so search. The partner is almost always last.
    let mut unmatched = sorted(right);
    let all_found = sorted(left).iter().rev().all(|row| {
        let partner = unmatched.iter().rposition(|other| same_row(row, other));
        partner.map(|partner| unmatched.remove(partner)).is_some()
    });
    all_found && unmatched.is_empty()
}

fn sorted(rows: &[Row]) -> Vec<&Row> {
    let key = |value: &Value| {
        value
            .as_f64()
            .map_or_else(|| value.to_string(), |x| format!("{x:.4}"))
    };
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_cached_key(|row| Vec::from_iter(row.iter().map(key)));
    rows
}

fn same_row(left: &Row, right: &Row) -> bool {
    let same = |(a, b): (&Value, &Value)| match a.as_f64().zip(b.as_f64()) {
        Some((x, y)) if a.is_f64() || b.is_f64() => (x - y).abs() <= (1e-9 * x.abs()).max(1e-6),
        _ => a == b,
    };
    left.len() == right.len() && left.iter().zip(right).all(same)
}
