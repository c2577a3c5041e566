//! Measures statistics from rows, for any engine that can read its tables.
//!
//! [`count`] takes one pass. Samples, common values and histograms take two: a [`Survey`] of each
//! table, and then [`add_values`] for all of them together, so that their samples join.
//!
//! ```
//! use std::convert::Infallible;
//!
//! use rules::catalog::Table;
//! use rules::catalog::measure::{Survey, add_values};
//! use rules::scalar::DataType;
//!
//! let table = Table::builder("t").column("n", DataType::Integer).build()?;
//! let rows = || (0..100).map(|n| Ok::<_, Infallible>(vec![(n % 10).into()]));
//! let mut surveys = [Survey::take(table, &[0], rows())?];
//! add_values(&mut surveys, |_, _, _| Ok(rows()))?;
//! assert_eq!(surveys[0].statistics.column(0).distinct, Some(10.0));
//! assert!(surveys[0].statistics.sample.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod draw;
mod keys;
mod sketch;
mod survey;

use rustc_hash::FxHashMap;

pub use draw::add_values;
use sketch::DistinctHashes;
pub use survey::Survey;

use super::hash::stable_hash;
use super::{ColumnStatistics, CommonValues, Table, TableStatistics};
use crate::scalar::Value;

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

/// The counts and bounds of the table's columns at `positions`, whose values `rows` hold, and the
/// common values of those that have few.
///
/// # Panics
/// If the table has no column at one of the positions.
pub fn count<E>(
    table: &Table,
    positions: &[usize],
    rows: impl IntoIterator<Item = Result<Vec<Value>, E>>,
) -> Result<TableStatistics, E> {
    let mut seen = vec![(Tally::default(), FewValues::default()); positions.len()];
    let mut count = 0_u64;
    for row in rows {
        count += 1;
        for ((tally, few), value) in seen.iter_mut().zip(row?) {
            let hash = stable_hash(&value);
            few.add(&value, hash);
            tally.add(value, hash);
        }
    }
    let mut statistics =
        statistics_of(table, positions, count, seen.iter().map(|(tally, _)| tally));
    for (&position, (_, few)) in positions.iter().zip(seen) {
        statistics.columns[position].common = few.shares(count);
    }
    Ok(statistics)
}

fn statistics_of<'a>(
    table: &Table,
    positions: &[usize],
    rows: u64,
    tallies: impl Iterator<Item = &'a Tally>,
) -> TableStatistics {
    let mut columns = vec![ColumnStatistics::default(); table.columns().len()];
    for (&position, tally) in positions.iter().zip(tallies) {
        let column = &mut columns[position];
        (column.distinct, column.nulls) = (Some(tally.distinct(rows)), Some(tally.nulls as f64));
        (column.min, column.max) = (tally.min.clone(), tally.max.clone());
    }
    TableStatistics::new(Some(rows as f64), columns)
}
