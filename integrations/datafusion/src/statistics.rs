//! The statistics of the tables in a query: saved ones first, then the tables' own, then guesses.

mod categories;
mod collect;
mod distinct;
mod provider;

use std::sync::Arc;

use datafusion::common::{ColumnStatistics as HostColumn, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use rules::catalog::{ColumnStatistics, StatisticsFile, TableStatistics};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;
use crate::host::Host;
use crate::import::describe_table;
use crate::types::import_value;
pub use collect::{collect_statistics, save_statistics};

pub(crate) struct StatisticsReader {
    runtime: Arc<RuntimeEnv>,
    saved: Arc<StatisticsFile>,
}

/// The statistics of the tables that one plan scans.
pub(crate) struct QueryStatistics(FxHashMap<usize, TableStatistics>);

impl QueryStatistics {
    pub(crate) fn of(&self, scan: &TableScan) -> TableStatistics {
        self.0
            .get(&source_address(scan))
            .cloned()
            .unwrap_or_default()
    }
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
        let mut seen = FxHashSet::default();
        let scans = Vec::from_iter(
            scans
                .iter()
                .copied()
                .filter(|scan| seen.insert(source_address(scan))),
        );
        let mut own = match worth_asking {
            true => provider::ask(&scans, &self.runtime, options)?,
            false => scans.iter().map(|scan| provider::declared(scan)).collect(),
        };
        distinct::estimate(&mut own);
        let categories = categories::Categories::of(plan)?;
        for (scan, own) in scans.iter().zip(&mut own) {
            categories.estimate(&scan.source.schema(), own);
        }
        let tables = scans.iter().zip(&own).map(|(scan, own)| {
            let table = describe_table(
                scan.table_name.table(),
                &scan.source.schema(),
                &mut Host::default(),
            );
            Ok((
                source_address(scan),
                merge(&self.saved.for_table(&table.build()?), own),
            ))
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
    TableStatistics::new(rows, columns.collect())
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
