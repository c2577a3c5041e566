//! What tables say of themselves without being scanned.

use datafusion::common::stats::Precision;
use datafusion::common::{Constraint, Statistics};
use datafusion::datasource::listing::ListingTable;
use datafusion::datasource::{MemTable, source_as_provider};
use datafusion::logical_expr::TableScan;

/// What `TableProvider::statistics` says, which for DataFusion's own tables is nothing.
pub(super) fn declared(scan: &TableScan) -> Statistics {
    let statistics = source_as_provider(&scan.source).ok().and_then(|provider| {
        let counted = || in_memory(provider.downcast_ref()?);
        provider.statistics().or_else(counted)
    });
    statistics.unwrap_or_default()
}

/// `None` while it is being written.
fn in_memory(table: &MemTable) -> Option<Statistics> {
    let (mut rows, mut nulls) = (0, Vec::new());
    for partition in &table.batches {
        for batch in partition.try_read().ok()?.iter() {
            rows += batch.num_rows();
            nulls.resize(batch.num_columns(), 0);
            for (nulls, column) in nulls.iter_mut().zip(batch.columns()) {
                *nulls += column.null_count();
            }
        }
    }
    let mut statistics = Statistics::default().with_num_rows(Precision::Exact(rows));
    statistics
        .column_statistics
        .resize_with(nulls.len(), Default::default);
    for (column, nulls) in statistics.column_statistics.iter_mut().zip(nulls) {
        column.null_count = Precision::Exact(nulls);
    }
    Some(statistics)
}

/// The names of the columns in the orders that the table declares.
pub(crate) fn ordered_columns(scan: &TableScan) -> Vec<String> {
    let orders = source_as_provider(&scan.source).ok().and_then(|provider| {
        let of_files = provider.downcast_ref::<ListingTable>();
        let of_files = of_files.map(|table| table.options().file_sort_order.clone());
        of_files.or_else(|| {
            Some(
                provider
                    .downcast_ref::<MemTable>()?
                    .sort_order
                    .lock()
                    .clone(),
            )
        })
    });
    let columns = orders
        .iter()
        .flatten()
        .flatten()
        .flat_map(|key| key.expr.column_refs());
    columns.map(|column| column.name.clone()).collect()
}

/// Gives every column an entry, and every key of one column as many values as there are rows.
pub(super) fn complete(scan: &TableScan, mut statistics: Statistics) -> Statistics {
    statistics
        .column_statistics
        .resize_with(scan.source.schema().fields().len(), Default::default);
    for constraint in scan
        .source
        .constraints()
        .into_iter()
        .flat_map(|all| all.iter())
    {
        if let Constraint::PrimaryKey(key) = constraint
            && let [position] = key[..]
            && let Some(column) = statistics.column_statistics.get_mut(position)
        {
            column.distinct_count = statistics.num_rows;
        }
    }
    statistics
}
