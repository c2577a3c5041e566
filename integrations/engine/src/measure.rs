//! Measures statistics from a table's rows.

mod budget;
mod draw;
mod keys;
mod sketch;
mod survey;

use rules::__private::stable_hash;
use rules::catalog::{ColumnStatistics, CommonValues, Table, TableStatistics};
use rules::scalar::Value;
use rustc_hash::FxHashMap;

pub(crate) use draw::add_values;
use sketch::DistinctHashes;
pub(crate) use survey::Survey;

use crate::error::Result;
use crate::{Rows, ScanRequest};

fn supported_columns(table: &Table) -> ScanRequest {
    let columns = table.columns();
    let supported = (0..columns.len()).filter(|&at| columns[at].unsupported.is_none());
    ScanRequest::new(table, supported)
}

/// Measures what can be read. A bad cell is for the queries that use its column to report.
pub(crate) fn leniently(
    table: &Table,
    read: &dyn Fn(&ScanRequest) -> Result<Rows<'static>>,
) -> TableStatistics {
    let of = |request: ScanRequest| tally(read(&request)?, &request);
    of(supported_columns(table)).unwrap_or_else(|_| {
        let Ok(mut statistics) = of(ScanRequest::new(table, [])) else {
            return TableStatistics::default();
        };
        for position in supported_columns(table).columns {
            if let Ok(mut alone) = of(ScanRequest::new(table, [position])) {
                statistics.columns[position] = alone.columns.swap_remove(position);
            }
        }
        statistics
    })
}

/// Estimates for a table of so many `rows`, from a sample of it and from the first half of that.
///
/// Distinct values are taken to go on growing as they did: not at all if the second half brought
/// no new one, and with the rows if it doubled them. The sample's bounds say nothing of the table's.
pub(crate) fn extrapolate(
    half: &TableStatistics,
    sample: &TableStatistics,
    rows: f64,
) -> TableStatistics {
    let scale = rows / sample.rows.unwrap_or(rows);
    let column = |(half, sample): (&ColumnStatistics, &ColumnStatistics)| {
        let mut estimate = ColumnStatistics::default();
        estimate.nulls = sample.nulls.map(|nulls| (nulls * scale).round());
        estimate.distinct = half.distinct.zip(sample.distinct).map(|(early, late)| {
            let growth = (late / early.max(1.0)).clamp(1.0, 2.0).log2();
            (late * scale.powf(growth)).round()
        });
        estimate
    };
    let columns = half.columns.iter().zip(&sample.columns).map(column);
    TableStatistics::new(Some(rows), columns.collect())
}

/// The distinct values, NULLs and bounds of a column.
#[derive(Clone, Default)]
struct Tally {
    /// Hashes in place of values keep long strings out of memory; a collision costs one count.
    hashes: DistinctHashes,
    nulls: u64,
    min: Option<Value>,
    max: Option<Value>,
}

impl Tally {
    fn add(&mut self, value: Value, hash: u64) {
        if value.is_null() {
            self.nulls += 1;
        } else if self.hashes.add(hash) {
            if self.min.as_ref().is_none_or(|min| value < *min) {
                self.min = Some(value.clone());
            }
            self.max = self.max.take().max(Some(value));
        }
    }

    fn distinct(&self, rows: u64) -> f64 {
        self.hashes.count().min((rows - self.nulls) as f64)
    }
}

/// The rows of each value of a column, by its hash, until it has too many values.
#[derive(Clone, Default)]
struct FewValues(FxHashMap<u64, (Value, u64)>);

impl FewValues {
    const MOST: usize = 64;

    fn add(&mut self, value: &Value, hash: u64) {
        if self.0.len() <= Self::MOST && !value.is_null() {
            self.0.entry(hash).or_insert_with(|| (value.clone(), 0)).1 += 1;
        }
    }

    fn shares(self, rows: u64) -> Option<CommonValues> {
        let is_whole = (1..=Self::MOST).contains(&self.0.len());
        let counts = self.0.into_values();
        let shares = counts.map(|(value, count)| (value, count as f64 / rows as f64));
        is_whole.then(|| CommonValues::new(shares))
    }
}

fn tally(rows: Rows<'_>, request: &ScanRequest) -> Result<TableStatistics> {
    let mut seen = vec![(Tally::default(), FewValues::default()); request.columns.len()];
    let mut count = 0_u64;
    for row in rows {
        count += 1;
        for ((tally, few), value) in seen.iter_mut().zip(row?) {
            let hash = stable_hash(&value);
            few.add(&value, hash);
            tally.add(value, hash);
        }
    }
    let mut statistics = statistics_of(request, count, seen.iter().map(|(tally, _)| tally));
    for (&position, (_, few)) in request.columns.iter().zip(seen) {
        statistics.columns[position].common = few.shares(count);
    }
    Ok(statistics)
}

fn statistics_of<'a>(
    request: &ScanRequest,
    rows: u64,
    tallies: impl Iterator<Item = &'a Tally>,
) -> TableStatistics {
    let mut columns = vec![ColumnStatistics::default(); request.table.columns().len()];
    for (&position, tally) in request.columns.iter().zip(tallies) {
        let column = &mut columns[position];
        (column.distinct, column.nulls) = (Some(tally.distinct(rows)), Some(tally.nulls as f64));
        (column.min, column.max) = (tally.min.clone(), tally.max.clone());
    }
    TableStatistics::new(Some(rows as f64), columns)
}
