//! The statistics of the tables in a query: saved ones first, then the tables' own, then guesses.

mod categories;
mod collect;
mod distinct;
mod provider;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::{ColumnStatistics as HostColumn, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use rules::catalog::{ColumnStatistics, StatisticsFile, TableStatistics};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::host::Host;
use crate::import::describe_table;
use crate::scope::exact_filters;
use crate::types::import_value;
pub use collect::{collect_statistics, save_statistics};

pub(crate) struct StatisticsReader {
    runtime: Arc<RuntimeEnv>,
    saved: Arc<StatisticsFile>,
}

/// The statistics of the tables that one plan scans.
pub(crate) struct QueryStatistics(FxHashMap<usize, TableStatistics>);

impl QueryStatistics {
    pub(crate) fn of(&self, scan: &TableScan) -> Result<TableStatistics> {
        Ok(self.0.get(&rows_key(scan)?).cloned().unwrap_or_default())
    }
}

/// The same for scans that read all rows of one table. A scan that its provider filters, as by the
/// partitions of a folder, has statistics of its own.
fn rows_key(scan: &TableScan) -> Result<usize> {
    Ok(match exact_filters(scan)?.is_empty() {
        true => source_address(scan),
        false => std::ptr::from_ref(scan).addr(),
    })
}

/// The same for all scans of one table, for as long as the plan lives.
pub(crate) fn source_address(scan: &TableScan) -> usize {
    match datafusion::datasource::source_as_provider(&scan.source) {
        Ok(provider) => Arc::as_ptr(&provider).addr(),
        Err(_) => Arc::as_ptr(&scan.source).addr(),
    }
}

impl StatisticsReader {
    pub(crate) fn new(runtime: Arc<RuntimeEnv>, saved: Arc<StatisticsFile>) -> Self {
        Self { runtime, saved }
    }

    /// Nothing is kept between queries, so that a table that has grown is seen as it is.
    /// DataFusion itself caches what it reads of each file.
    pub(crate) fn read(
        &self,
        plan: &LogicalPlan,
        scans: &[&TableScan],
        options: &ConfigOptions,
    ) -> Result<QueryStatistics> {
        // With one scan there is no order of joins to choose, and so no reason to wait for files.
        let worth_asking = scans.len() > 1;
        let keyed = scans.iter().map(|&scan| Ok((rows_key(scan)?, scan)));
        let keyed: BTreeMap<_, _> = keyed.collect::<Result<_>>()?;
        let scans = Vec::from_iter(keyed.values().copied());
        let mut own = match worth_asking {
            true => provider::ask(&scans, &self.runtime, options)?,
            false => scans.iter().map(|scan| provider::declared(scan)).collect(),
        };
        distinct::estimate(&mut own);
        let categories = categories::Categories::of(plan)?;
        for (scan, own) in scans.iter().zip(&mut own) {
            categories.estimate(&scan.source.schema(), own);
        }
        let tables = keyed.iter().zip(&own).map(|((&key, scan), own)| {
            let table = describe_table(
                scan.table_name.table(),
                &scan.source.schema(),
                &mut Host::default(),
            );
            Ok((key, merge(&self.saved.for_table(&table.build()?), own)))
        });
        Ok(QueryStatistics(tables.collect::<Result<_>>()?))
    }
}

fn merge(saved: &TableStatistics, own: &Statistics) -> TableStatistics {
    let columns = own
        .column_statistics
        .iter()
        .enumerate()
        .map(|(position, own)| {
            let (mut merged, own) = (saved.column(position).clone(), import_column(own));
            merged.distinct = merged.distinct.or(own.distinct);
            merged.nulls = merged.nulls.or(own.nulls);
            merged.min = merged.min.or(own.min);
            merged.max = merged.max.or(own.max);
            merged
        });
    let rows = saved
        .rows
        .or(own.num_rows.get_value().map(|&rows| rows as f64));
    let mut merged = TableStatistics::new(rows, columns.collect());
    merged.sample = saved.sample.clone();
    merged
}

fn import_column(own: &HostColumn) -> ColumnStatistics {
    let bound = |scalar: Option<_>| {
        scalar
            .and_then(import_value)
            .filter(|value| !value.is_null())
    };
    let mut column = ColumnStatistics::default();
    column.distinct = own.distinct_count.get_value().map(|&count| count as f64);
    column.nulls = own.null_count.get_value().map(|&count| count as f64);
    column.min = bound(own.min_value.get_value());
    column.max = bound(own.max_value.get_value());
    column
}
