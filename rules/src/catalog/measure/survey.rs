//! The first pass of an analysis: counts, and what the second pass needs to know beforehand.

use crate::catalog::hash::stable_hash;
use crate::catalog::{Table, TableStatistics};
use crate::scalar::Value;
use rustc_hash::FxHashMap;

use super::sketch::{FrequentHashes, LeastHashes};
use super::{Tally, statistics_of};

/// A column with a longer value has nothing but counts and bounds stored.
const LONGEST_VALUE: usize = 512;
const COMMON_VALUES: usize = 64;
/// A value is common if it has so many times the rows of an average one.
const COMMON_RATIO: f64 = 1.25;
/// The most values of a column whose counts are remembered for the second pass.
const LISTED_VALUES: usize = 4096;
const COMPARED_HASHES: usize = 1024;

/// What one pass over a table has found.
pub struct Survey {
    /// The table.
    pub table: Table,
    /// Its counts and bounds, and after [`add_values`](super::add_values) the other parts too.
    pub statistics: TableStatistics,
    /// About the size of the table as CSV.
    pub(super) bytes: f64,
    /// Those whose values may be stored.
    pub(super) columns: Vec<ColumnSurvey>,
}

pub(super) struct ColumnSurvey {
    pub position: usize,
    /// The rows in which it is not NULL.
    pub rows: f64,
    pub distinct: f64,
    pub bytes: f64,
    /// The hashes of the common values.
    pub common: Vec<u64>,
    /// By hash, the rows of all values, or else of the clearly frequent ones.
    pub listed: FxHashMap<u64, u64>,
    pub least: LeastHashes,
}

impl Survey {
    /// Measures the table's columns at `positions`, whose values `all_rows` hold.
    ///
    /// # Panics
    /// If the table has no column at one of the positions.
    pub fn take<E>(
        table: Table,
        positions: &[usize],
        all_rows: impl IntoIterator<Item = Result<Vec<Value>, E>>,
    ) -> Result<Self, E> {
        #[derive(Clone, Default)]
        struct Seen {
            tally: Tally,
            frequent: FrequentHashes,
            bytes: usize,
            longest: usize,
        }
        let (mut rows, mut seen) = (0_u64, vec![Seen::default(); positions.len()]);
        for row in all_rows {
            rows += 1;
            for (seen, value) in seen.iter_mut().zip(row?) {
                let (length, hash) = (text_length(&value), stable_hash(&value));
                (seen.bytes, seen.longest) = (seen.bytes + length + 1, seen.longest.max(length));
                if !value.is_null() {
                    seen.frequent.add(hash);
                }
                seen.tally.add(value, hash);
            }
        }
        let statistics =
            statistics_of(&table, positions, rows, seen.iter().map(|seen| &seen.tally));
        let bytes = seen.iter().map(|seen| seen.bytes as f64).sum();
        let short = positions
            .iter()
            .zip(seen)
            .filter(|(_, seen)| seen.longest <= LONGEST_VALUE);
        let columns = short.map(|(&position, seen)| {
            let (rows, distinct) = ((rows - seen.tally.nulls) as f64, seen.tally.distinct(rows));
            let ranked = seen.frequent.ranked();
            let top = |most: usize, ratio: f64| {
                let least = if distinct <= most as f64 {
                    0.0
                } else {
                    ratio * rows / distinct
                };
                ranked
                    .iter()
                    .copied()
                    .take(most)
                    .take_while(move |&(_, count)| count as f64 > least)
            };
            ColumnSurvey {
                position,
                rows,
                distinct,
                bytes: seen.bytes as f64,
                common: top(COMMON_VALUES, COMMON_RATIO)
                    .map(|(hash, _)| hash)
                    .collect(),
                listed: top(LISTED_VALUES, 2.0).collect(),
                least: seen.tally.hashes.least(COMPARED_HASHES),
            }
        });
        Ok(Self {
            columns: columns.collect(),
            table,
            statistics,
            bytes,
        })
    }

    pub(super) fn rows(&self) -> f64 {
        self.statistics.rows.unwrap_or_default()
    }
}

/// No more than the length of the value as text, and quicker to find.
fn text_length(value: &Value) -> usize {
    let digits = |number: u128| number.checked_ilog10().unwrap_or(0) as usize + 1;
    match value {
        Value::Null => 0,
        Value::Text(text) => text.len(),
        Value::Int(number) => digits(number.unsigned_abs().into()),
        Value::Decimal(number) => digits(number.normalize().mantissa().unsigned_abs()),
        Value::Double(number) => {
            digits(number.abs().min(1e6) as u128) + 2 * usize::from(number.fract() != 0.0)
        }
        Value::Date(_) => 10,
        Value::Timestamp(_) => 19,
        Value::Array(_) | Value::Custom(_) => value.to_string().len(),
        _ => 1,
    }
}
