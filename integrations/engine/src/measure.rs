//! Measures statistics from a table's rows.

use std::hash::BuildHasher;

use rules::catalog::{ColumnStatistics, Table, TableStatistics};
use rules::scalar::Value;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::error::Result;

use crate::{Rows, ScanRequest, Source};

/// Counts the rows of a table, and the distinct values, NULLs and bounds of its columns.
/// `on_row` is called for each row, to show progress.
pub(crate) fn measure(
    source: &dyn Source,
    table: &Table,
    mut on_row: impl FnMut(),
) -> Result<TableStatistics> {
    let rows = source.read(&ScanRequest::all(table))?;
    tally(Box::new(rows.inspect(|_| on_row())), table.columns().len())
}

/// Measures what can be read. A bad cell is for the queries that use its column to report.
pub(crate) fn leniently(
    table: &Table,
    read: &dyn Fn(&ScanRequest) -> Result<Rows<'static>>,
) -> TableStatistics {
    let of = |request: ScanRequest| tally(read(&request)?, request.columns.len());
    of(ScanRequest::all(table)).unwrap_or_else(|_| {
        let Ok(mut statistics) = of(ScanRequest::new(table, [])) else {
            return TableStatistics::default();
        };
        let column = |position| of(ScanRequest::new(table, [position])).ok()?.columns.pop();
        statistics.columns = (0..table.columns().len())
            .map(|position| column(position).unwrap_or_default())
            .collect();
        statistics
    })
}

#[derive(Clone, Default)]
struct Tally {
    /// Hashes in place of values keep long strings out of memory; a collision costs one count.
    seen: FxHashSet<u64>,
    nulls: u64,
    min: Option<Value>,
    max: Option<Value>,
}

impl Tally {
    fn add(&mut self, value: Value) {
        if value.is_null() {
            self.nulls += 1;
        } else if self.seen.insert(FxBuildHasher.hash_one(&value)) {
            if self.min.as_ref().is_none_or(|min| value < *min) {
                self.min = Some(value.clone());
            }
            self.max = self.max.take().max(Some(value));
        }
    }

    fn finish(self) -> ColumnStatistics {
        let mut statistics = ColumnStatistics::default();
        statistics.distinct = Some(self.seen.len() as f64);
        statistics.nulls = Some(self.nulls as f64);
        (statistics.min, statistics.max) = (self.min, self.max);
        statistics
    }
}

fn tally(rows: Rows<'_>, width: usize) -> Result<TableStatistics> {
    let (mut count, mut tallies) = (0_u64, vec![Tally::default(); width]);
    for row in rows {
        count += 1;
        tallies
            .iter_mut()
            .zip(row?)
            .for_each(|(tally, value)| tally.add(value));
    }
    Ok(TableStatistics::new(
        Some(count as f64),
        tallies.into_iter().map(Tally::finish).collect(),
    ))
}
