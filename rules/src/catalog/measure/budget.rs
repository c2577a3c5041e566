//! How many rows the sample of each table may have.
//!
//! All tables get the same number, so that the small ones, which joins look up, are whole.

use crate::catalog::{Sample, StatisticsFile};

use super::survey::Survey;

/// The size of the statistics, as a share of that of the data.
const SHARE_OF_DATA: f64 = 0.049;
/// Statistics of this size are allowed for any data.
const LEAST_BYTES: f64 = 64.0 * 1024.0;
/// A smaller sample says too little.
const LEAST_ROWS: f64 = 128.0;
/// For all samples while they are drawn.
const MEMORY_BYTES: f64 = 128e6;
/// What a value takes in memory, besides its text.
const VALUE_BYTES: f64 = 48.0;
const FITTING_ROUNDS: usize = 6;

/// The most rows for which tables, each with its rows and its bytes per row, stay within `bytes`.
fn rows_within(bytes: f64, tables: impl Iterator<Item = (f64, f64)>) -> usize {
    let mut tables: Vec<_> = tables.collect();
    tables.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut left, mut per_row) = (bytes, tables.iter().map(|table| table.1).sum::<f64>());
    for (rows, own) in tables {
        if rows * per_row > left {
            return (left / per_row).max(LEAST_ROWS) as usize;
        }
        (left, per_row) = (left - rows * own, per_row - own);
    }
    Sample::MAX_ROWS
}

pub(super) fn rows_in_memory(surveys: &[Survey]) -> usize {
    let tables = surveys.iter().map(|survey| {
        let columns = survey.columns.iter();
        let per_row = columns.map(|column| VALUE_BYTES + column.bytes / survey.rows().max(1.0));
        (survey.rows().min(Sample::MAX_ROWS as f64), per_row.sum())
    });
    rows_within(MEMORY_BYTES, tables)
}

/// Cuts the samples down. How well rows compress depends on their number, so it takes some tries.
pub(super) fn fit_in_file(surveys: &mut [Survey]) {
    let data: f64 = surveys.iter().map(|survey| survey.bytes).sum();
    let budget = (SHARE_OF_DATA * data).max(LEAST_BYTES);
    let drawn: Vec<_> = surveys
        .iter_mut()
        .map(|survey| survey.statistics.sample.take())
        .collect();
    let bare: Vec<_> = surveys.iter().map(stored_bytes).collect();
    let (mut rows, room) = (Sample::MAX_ROWS, budget - bare.iter().sum::<f64>());
    for round in 1..=FITTING_ROUNDS {
        let (mut tables, mut used) = (Vec::new(), 0.0);
        for ((survey, drawn), bare) in surveys.iter_mut().zip(&drawn).zip(&bare) {
            let Some(drawn) = drawn else { continue };
            survey.statistics.sample = Some(drawn.at_most(rows));
            let bytes = stored_bytes(survey) - bare;
            tables.push((
                drawn.len() as f64,
                bytes / drawn.len().min(rows).max(1) as f64,
            ));
            used += bytes;
        }
        let fewer = rows_within(
            room * (1.0 - 0.005 * (round * round) as f64),
            tables.into_iter(),
        );
        if used <= room || fewer >= rows {
            return;
        }
        rows = fewer;
    }
}

fn stored_bytes(survey: &Survey) -> f64 {
    let mut file = StatisticsFile::default();
    file.insert(&survey.table, &survey.statistics);
    file.to_json().len() as f64
}
