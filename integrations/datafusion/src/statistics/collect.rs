//! Measures statistics by reading the tables.

use std::path::Path;

use datafusion::arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::{count, count_distinct, max, min};
use datafusion::logical_expr::{Expr, TableType, ident, lit};
use datafusion::prelude::{DataFrame, SessionContext};
use rules::catalog::{ColumnStatistics, StatisticsFile, TableStatistics};
use rules::scalar::Value;

use crate::error::{Error, Result};
use crate::host::Host;
use crate::import::describe_table;
use crate::types::{import_type, import_value};

/// Counts the rows, NULLs and distinct values, and finds the bounds, of each table in the session's
/// default schema. It reads every column once, and keeps one column's distinct values in memory.
///
/// # Errors
/// If a table cannot be read.
pub async fn collect_statistics(
    context: &SessionContext,
) -> std::result::Result<StatisticsFile, Error> {
    let config = context.copied_config();
    let defaults = &config.options().catalog;
    let catalog = context.catalog(&defaults.default_catalog);
    let mut file = StatisticsFile::default();
    let Some(schema) = catalog.and_then(|catalog| catalog.schema(&defaults.default_schema)) else {
        return Ok(file);
    };
    for name in schema.table_names() {
        let provider = schema.table(&name).await?;
        let Some(provider) = provider.filter(|table| table.table_type() != TableType::View) else {
            continue;
        };
        let (fields, frame) = (provider.schema(), context.read_table(provider)?);
        let rows = frame.clone().count().await? as f64;
        let mut columns = Vec::new();
        for field in fields.fields() {
            columns.push(measure(frame.clone(), field, rows).await?);
        }
        let table = describe_table(&name, &fields, &mut Host::default()).build()?;
        file.insert(&table, &TableStatistics::new(Some(rows), columns));
    }
    Ok(file)
}

/// [Collects](collect_statistics) statistics, and writes them to `path` as a `stats.json`.
///
/// # Errors
/// If a table cannot be read, or the file not written.
pub async fn save_statistics(
    context: &SessionContext,
    path: impl AsRef<Path>,
) -> std::result::Result<StatisticsFile, Error> {
    let statistics = collect_statistics(context).await?;
    std::fs::write(path, statistics.to_json())?;
    Ok(statistics)
}

async fn measure(frame: DataFrame, field: &Field, rows: f64) -> Result<ColumnStatistics> {
    let (column, arrow) = (|| ident(field.name()), field.data_type());
    let only_if = |possible: bool, call: Expr| {
        if possible {
            call
        } else {
            max(lit(ScalarValue::Int64(None)))
        }
    };
    let has_bounds = import_type(arrow).is_some();
    let calls = [
        count(column()).alias("values"),
        only_if(
            !arrow.is_nested() && *arrow != Arrow::Null,
            count_distinct(column()),
        )
        .alias("distinct"),
        only_if(has_bounds, min(column())).alias("min"),
        only_if(has_bounds, max(column())).alias("max"),
    ];
    let batches = frame
        .aggregate(Vec::new(), calls.to_vec())?
        .collect()
        .await?;
    let result = |position: usize| -> Option<Value> {
        let batch = batches.iter().find(|batch| batch.num_rows() > 0)?;
        let scalar = ScalarValue::try_from_array(batch.column(position), 0).ok()?;
        import_value(&scalar).filter(|value| !value.is_null())
    };
    let number = |position| result(position)?.to_f64();
    let mut statistics = ColumnStatistics::default();
    statistics.nulls = number(0).map(|values| (rows - values).max(0.0));
    statistics.distinct = number(1);
    (statistics.min, statistics.max) = (result(2), result(3));
    Ok(statistics)
}
