//! Measures statistics from a table's rows.

use std::cell::RefCell;

use rules::catalog::measure::{self, Survey};
use rules::catalog::{ColumnStatistics, Table, TableStatistics};

use crate::error::Result;
use crate::{Rows, ScanRequest, Source};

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
    let of = |request: ScanRequest| measure::count(table, &request.columns, read(&request)?);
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

/// The first pass of an analysis. `on_row` is called for each row, to show progress.
pub(crate) fn survey(
    source: &dyn Source,
    table: Table,
    mut on_row: impl FnMut(),
) -> Result<Survey> {
    let request = supported_columns(&table);
    let rows = source.read(&request)?.inspect(|_| on_row());
    Survey::take(table, &request.columns, rows)
}

/// The second pass. `on_row` is called with the position of a table for each of its rows.
pub(crate) fn add_values(
    source: &dyn Source,
    surveys: &mut [Survey],
    on_row: impl FnMut(usize),
) -> Result<()> {
    let on_row = &RefCell::new(on_row);
    measure::add_values(surveys, |at, table, positions| {
        let rows = source.read(&ScanRequest::new(table, positions.iter().copied()))?;
        Ok(rows.inspect(move |_| on_row.borrow_mut()(at)))
    })
}
