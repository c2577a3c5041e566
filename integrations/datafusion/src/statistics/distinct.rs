//! Distinct counts from bounds, which is all that Parquet files have.

use datafusion::arrow::datatypes::DataType::Float64;
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};

/// Two ranges are taken to be one domain if their ends differ by less than this share of its width.
const SAME_DOMAIN: f64 = 0.01;

/// The whole numbers or days between the bounds of a column.
#[derive(Clone, Copy)]
struct Range {
    min: f64,
    max: f64,
}

impl Range {
    fn of(column: &ColumnStatistics) -> Option<Self> {
        let number = |scalar: &ScalarValue| match scalar {
            ScalarValue::Date32(days) => days.map(f64::from),
            _ if scalar.data_type().is_integer() => {
                f64::try_from(scalar.cast_to(&Float64).ok()?).ok()
            }
            _ => None,
        };
        let (min, max) = (
            number(column.min_value.get_value()?)?,
            number(column.max_value.get_value()?)?,
        );
        (min <= max).then_some(Self { min, max })
    }

    fn width(self) -> f64 {
        self.max - self.min + 1.0
    }

    fn is_like(self, other: Self) -> bool {
        (self.min - other.min)
            .abs()
            .max((self.max - other.max).abs())
            < SAME_DOMAIN * self.width()
    }
}

/// Fills in the distinct counts that bounds allow.
///
/// A column has no more values than its range or its table has room for. Keys often leave gaps,
/// and then both limits overrate a foreign key. So a column whose range is that of a column of a
/// smaller table is taken to refer to it, and to have no more values than it has.
pub(super) fn estimate(tables: &mut [Statistics]) {
    let mut domains = Vec::new();
    for table in &*tables {
        let Some(&rows) = table.num_rows.get_value() else {
            continue;
        };
        let ranges = table.column_statistics.iter().filter_map(Range::of);
        domains.extend(
            ranges
                .filter(|range| range.width() > rows as f64)
                .map(|range| (range, rows)),
        );
    }
    domains.sort_by(|a, b| a.0.max.total_cmp(&b.0.max));

    for table in tables {
        let rows = table.num_rows.get_value().copied().unwrap_or(usize::MAX);
        for column in &mut table.column_statistics {
            let (Precision::Absent, Some(range)) = (column.distinct_count, Range::of(column))
            else {
                continue;
            };
            let slack = SAME_DOMAIN * range.width();
            let first = domains.partition_point(|(other, _)| other.max < range.max - slack);
            let near = domains[first..]
                .iter()
                .take_while(|(other, _)| other.max <= range.max + slack);
            let referred = near
                .filter(|(other, _)| range.is_like(*other))
                .map(|&(_, rows)| rows);
            let not_null = rows.saturating_sub(column.null_count.get_value().copied().unwrap_or(0));
            let count = referred.fold(not_null.min(range.width() as usize), usize::min);
            column.distinct_count = Precision::Inexact(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(rows: usize, (min, max): (i64, i64)) -> Statistics {
        let column = ColumnStatistics::new_unknown()
            .with_min_value(Precision::Exact(min.into()))
            .with_max_value(Precision::Exact(max.into()));
        Statistics::default()
            .with_num_rows(Precision::Exact(rows))
            .add_column_statistics(column)
    }

    fn counts<const N: usize>(mut tables: [Statistics; N]) -> [Precision<usize>; N] {
        estimate(&mut tables);
        tables.map(|table| table.column_statistics[0].distinct_count)
    }

    #[test]
    fn a_column_has_no_more_values_than_its_range_or_its_rows() {
        let tables = [table(1000, (5, 14)), table(30, (i64::MIN, i64::MAX))];
        assert_eq!(counts(tables), [10, 30].map(Precision::Inexact));
    }

    #[test]
    fn a_column_with_the_range_of_a_sparse_key_has_its_values() {
        let tables = [
            table(1000, (1, 4000)),
            table(9000, (2, 3990)),
            table(9000, (1, 3000)),
        ];
        assert_eq!(counts(tables), [1000, 1000, 3000].map(Precision::Inexact));
    }
}
