//! Measures statistics by reading the tables.

use std::path::Path;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType as Arrow, Field, Float64Type, Int64Type, TimeUnit};
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::{count, count_distinct};
use datafusion::logical_expr::{Expr, TableType, ident};
use datafusion::prelude::{DataFrame, SessionContext};
use futures::StreamExt;
use rules::catalog::measure::{Survey, add_values};
use rules::catalog::{ColumnStatistics, StatisticsFile, Table};
use rules::scalar::{DataType, Value};
use tokio::runtime::Handle;

use crate::error::{Error, Result, panic_error};
use crate::host::Host;
use crate::tables::describe_table;
use crate::types::import_value;

/// Measures each table in the session's default schema as `ruleplan analyze` does: counts, bounds,
/// common values, histograms, and samples that can be joined. It reads every table twice.
///
/// The result holds values from the tables, and small tables whole. Guard it as you guard them.
///
/// # Errors
/// If a table cannot be read.
pub async fn collect_statistics(
    context: &SessionContext,
) -> std::result::Result<StatisticsFile, Error> {
    let config = context.copied_config();
    let defaults = &config.options().catalog;
    let catalog = context.catalog(&defaults.default_catalog);
    let Some(schema) = catalog.and_then(|catalog| catalog.schema(&defaults.default_schema)) else {
        return Ok(StatisticsFile::default());
    };
    let (mut names, mut tables) = (schema.table_names(), Vec::new());
    names.sort();
    for name in names {
        let provider = schema.table(&name).await?;
        if let Some(provider) = provider.filter(|table| table.table_type() != TableType::View) {
            let table = describe_table(&name, &provider.schema(), &mut Host::default()).build()?;
            tables.push((table, context.read_table(provider)?));
        }
    }
    let runtime = Handle::current();
    let measuring = tokio::task::spawn_blocking(move || measure(&tables, &runtime));
    measuring
        .await
        .map_err(|error| match error.try_into_panic() {
            Ok(panic) => panic_error(&*panic),
            Err(error) => Error::Io(error.into()),
        })?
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

fn measure(tables: &[(Table, DataFrame)], runtime: &Handle) -> Result<StatisticsFile> {
    let mut surveys = Vec::new();
    for (table, frame) in tables {
        let (opaque, known): (Vec<_>, Vec<_>) = (0..table.columns().len())
            .partition(|&at| matches!(table.columns()[at].data_type, DataType::Opaque(_)));
        let mut survey = Survey::take(table.clone(), &known, read(frame, &known, runtime)?)?;
        let rows = survey.statistics.rows.unwrap_or_default();
        for position in opaque {
            let counting = count_values(frame.clone(), frame.schema().field(position), rows);
            survey.statistics.columns[position] = runtime.block_on(counting)?;
        }
        surveys.push(survey);
    }
    add_values(&mut surveys, |at, _, positions| {
        read(&tables[at].1, positions, runtime)
    })?;
    let mut file = StatisticsFile::default();
    for survey in &surveys {
        file.insert(&survey.table, &survey.statistics);
    }
    Ok(file)
}

fn read(
    frame: &DataFrame,
    positions: &[usize],
    runtime: &Handle,
) -> Result<impl Iterator<Item = Result<Vec<Value>>> + use<>> {
    let columns = positions
        .iter()
        .map(|&at| Expr::from(frame.schema().qualified_field(at)));
    let (frame, runtime) = (frame.clone().select(columns)?, runtime.clone());
    let mut stream = runtime.block_on(frame.execute_stream())?;
    let batches = std::iter::from_fn(move || runtime.block_on(stream.next()));
    Ok(
        batches.flat_map(|batch| match batch.map_err(Error::from).and_then(rows_of) {
            Ok(rows) => rows.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }),
    )
}

fn rows_of(batch: RecordBatch) -> Result<Vec<Vec<Value>>> {
    let empty = |_| Vec::with_capacity(batch.num_columns());
    let mut rows = Vec::from_iter((0..batch.num_rows()).map(empty));
    for column in batch.columns() {
        for (row, value) in rows.iter_mut().zip(values_of(column)?) {
            row.push(value.unwrap_or(Value::Null));
        }
    }
    Ok(rows)
}

fn values_of(column: &ArrayRef) -> Result<Vec<Option<Value>>> {
    let one_by_one = |column: &ArrayRef| {
        let value = |at| Ok(import_value(&ScalarValue::try_from_array(column, at)?));
        (0..column.len()).map(value).collect()
    };
    match column.data_type() {
        own if own.is_integer() => {
            let wide = cast(column, &Arrow::Int64)?;
            Ok(wide
                .as_primitive::<Int64Type>()
                .iter()
                .map(|n| n.map(Value::Int))
                .collect())
        }
        own if own.is_string() => {
            let views = cast(column, &Arrow::Utf8View)?;
            let value = |text: Option<&str>| Some(Value::Text(text?.into()));
            Ok(views.as_string_view().iter().map(value).collect())
        }
        Arrow::Float64 => {
            let numbers = column.as_primitive::<Float64Type>().iter();
            Ok(numbers.map(|x| x.map(Value::Double)).collect())
        }
        Arrow::Timestamp(..) => one_by_one(&cast(
            column,
            &Arrow::Timestamp(TimeUnit::Microsecond, None),
        )?),
        _ => one_by_one(column),
    }
}

/// For a column of a type that only DataFusion knows.
async fn count_values(frame: DataFrame, field: &Field, rows: f64) -> Result<ColumnStatistics> {
    let (column, arrow) = (|| ident(field.name()), field.data_type());
    let mut calls = vec![count(column()).alias("values")];
    if !arrow.is_nested() && *arrow != Arrow::Null {
        calls.push(count_distinct(column()).alias("distinct"));
    }
    let batches = frame.aggregate(Vec::new(), calls)?.collect().await?;
    let number = |position: usize| {
        let batch = batches.iter().find(|batch| batch.num_rows() > 0)?;
        let counts = batch
            .columns()
            .get(position)?
            .as_primitive_opt::<Int64Type>()?;
        Some(counts.value(0) as f64)
    };
    let mut statistics = ColumnStatistics::default();
    statistics.nulls = number(0).map(|values| (rows - values).max(0.0));
    statistics.distinct = number(1);
    Ok(statistics)
}
