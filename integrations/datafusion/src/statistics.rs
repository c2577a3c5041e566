//! The statistics of the tables in a query: saved ones first, then the tables' own, then guesses.

mod categories;
mod collect;
mod distinct;
mod listing;
mod provider;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{ColumnStatistics as HostColumn, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::error::Result as HostResult;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::logical_expr::{LogicalPlan, TableScan};
use rules::catalog::{ColumnStatistics, StatisticsFile, TableStatistics};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::host::Host;
use crate::nodes::{Nodes, Roots, is_join};
use crate::tables::{describe_table, exact_filters, source_address};
use crate::types::import_value;
pub use collect::{collect_statistics, save_statistics};
use listing::Listings;
pub(crate) use provider::ordered_columns;

/// A statistics file, each of whose tables is decoded once.
#[derive(Default)]
pub(crate) struct Saved {
    file: StatisticsFile,
    decoded: Mutex<FxHashMap<String, (SchemaRef, Arc<TableStatistics>)>>,
}

impl Saved {
    pub(crate) fn new(file: StatisticsFile) -> Self {
        let decoded = Mutex::default();
        Self { file, decoded }
    }

    fn of(&self, scan: &TableScan) -> Arc<TableStatistics> {
        let (name, schema) = (scan.table_name.table(), scan.source.schema());
        if !self.file.has_table(name) {
            return Arc::default();
        }
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, statistics)) = decoded.get(name).filter(|(own, _)| *own == schema) {
            return statistics.clone();
        }
        let table = describe_table(name, &schema, &mut Host::default()).build();
        let statistics = Arc::new(
            table
                .map(|own| self.file.for_table(&own))
                .unwrap_or_default(),
        );
        decoded.insert(name.to_owned(), (schema, statistics.clone()));
        statistics
    }
}

pub(crate) struct StatisticsReader {
    listings: Listings,
    saved: Arc<Saved>,
    /// Whether to list even the files of a table with saved statistics, which may be out of date.
    is_wary: bool,
}

/// The statistics of the tables that one query scans, by the address of each scan.
pub(crate) struct QueryStatistics {
    scans: FxHashMap<usize, Arc<TableStatistics>>,
    unknown: TableStatistics,
    /// Whether every table has a sample, so that the share of rows that a filter keeps is no guess.
    pub(crate) are_measured: bool,
}

impl QueryStatistics {
    pub(crate) fn of(&self, scan: &TableScan) -> &TableStatistics {
        let own = self.scans.get(&std::ptr::from_ref(scan).addr());
        own.map_or(&self.unknown, |own| own)
    }
}

impl StatisticsReader {
    pub(crate) fn new(runtime: Arc<RuntimeEnv>, saved: Arc<Saved>, is_wary: bool) -> Self {
        let listings = Listings::new(runtime);
        Self {
            listings,
            saved,
            is_wary,
        }
    }

    /// `None` if that would mean waiting for [`list_files`](Self::list_files).
    pub(crate) fn read(
        &self,
        nodes: &Nodes,
        options: &ConfigOptions,
    ) -> Result<Option<QueryStatistics>> {
        // A scan that its provider filters, as by the partitions of a folder, is a table of its own.
        let mut tables = BTreeMap::<_, Vec<&TableScan>>::new();
        for (at, scan) in nodes.scans().enumerate() {
            let is_whole = scan.fetch.is_none() && exact_filters(scan)?.is_empty();
            let key = (
                scan.table_name.table(),
                source_address(scan),
                (!is_whole).then_some(at),
            );
            tables.entry(key).or_default().push(scan);
        }
        let (has_join, mut own) = (nodes.iter().any(is_join), Vec::new());
        for scans in tables.values() {
            let statistics = match has_join && self.needs_files(scans[0]) {
                true => self.listings.at_once(scans[0], options)?,
                false => Some(provider::declared(scans[0])),
            };
            let Some(statistics) = statistics else {
                return Ok(None);
            };
            own.push(provider::complete(scans[0], statistics));
        }
        distinct::estimate(&mut own);
        let categories = categories::Categories::of(nodes)?;
        let (mut by_scan, mut are_measured) = (FxHashMap::default(), true);
        for (scans, mut own) in tables.into_values().zip(own) {
            categories.estimate(&scans[0].source.schema(), &mut own);
            let saved = Some(self.saved.of(scans[0])).filter(|saved| !has_outgrown(&own, saved));
            let merged = Arc::new(merge(&saved.unwrap_or_default(), &own, scans[0].fetch));
            are_measured &= merged.sample.is_some();
            let addresses = scans
                .into_iter()
                .map(|scan| std::ptr::from_ref(scan).addr());
            by_scan.extend(addresses.map(|address| (address, merged.clone())));
        }
        Ok(Some(QueryStatistics {
            scans: by_scan,
            unknown: TableStatistics::default(),
            are_measured,
        }))
    }

    /// Lists the files that [`read`](Self::read) does not wait for, and says whether there were any.
    pub(crate) async fn list_files(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> HostResult<bool> {
        let roots = Roots::of(plan)?;
        let (nodes, mut has_listed) = (roots.nodes(), false);
        if nodes.iter().any(is_join) {
            for scan in Vec::from_iter(nodes.scans().filter(|scan| self.needs_files(scan))) {
                has_listed |= self.listings.remember(scan, session).await?;
            }
        }
        Ok(has_listed)
    }

    pub(crate) fn forget_listings(&self) {
        self.listings.forget();
    }

    /// A scan with a limit reads few of its files, and its size is known without any.
    fn needs_files(&self, scan: &TableScan) -> bool {
        scan.fetch.is_none()
            && listing::is_listed(scan)
            && (self.is_wary || self.saved.of(scan).rows.is_none())
    }
}

/// Whether the table says that it has over twice the rows that were collected under its name.
fn has_outgrown(own: &Statistics, saved: &TableStatistics) -> bool {
    let rows = own.num_rows.get_value().zip(saved.rows);
    saved.sample.is_some() && rows.is_some_and(|(&now, then)| now as f64 > 2.0 * then)
}

fn merge(saved: &TableStatistics, own: &Statistics, fetch: Option<usize>) -> TableStatistics {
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
    if let Some(fetch) = fetch.map(|fetch| fetch as f64)
        && rows.is_none_or(|rows| rows > fetch)
    {
        return TableStatistics::new(Some(fetch), Vec::new());
    }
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
