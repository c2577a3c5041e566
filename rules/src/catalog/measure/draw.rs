//! The second pass of an analysis: samples, common values and histograms.

use crate::catalog::hash::stable_hash;
use crate::catalog::{ColumnStatistics, CommonValues, Histogram, Sample, Sampler, Table};
use crate::scalar::Value;
use rustc_hash::FxHashMap;

use super::budget;
use super::keys::{self, SampleKey};
use super::survey::Survey;

const BUCKETS: u32 = 32;

/// Adds samples, common values and histograms to the statistics of tables that may be joined.
///
/// `read` gets the place of a survey, its table and some of the surveyed positions, and gives the
/// values of those columns in each row.
pub fn add_values<E, R: IntoIterator<Item = Result<Vec<Value>, E>>>(
    surveys: &mut [Survey],
    mut read: impl FnMut(usize, &Table, &[usize]) -> Result<R, E>,
) -> Result<(), E> {
    let (keys, capacity) = (keys::choose(surveys), budget::rows_in_memory(surveys));
    for (at, (survey, key)) in surveys.iter_mut().zip(keys).enumerate() {
        if survey.rows() > 0.0 && !survey.columns.is_empty() {
            let positions = Vec::from_iter(survey.columns.iter().map(|column| column.position));
            let rows = read(at, &survey.table, &positions)?;
            draw(survey, &positions, rows, key.as_ref(), capacity)?;
        }
    }
    budget::fit_in_file(surveys);
    Ok(())
}

fn draw<E>(
    survey: &mut Survey,
    positions: &[usize],
    all_rows: impl IntoIterator<Item = Result<Vec<Value>, E>>,
    key: Option<&SampleKey>,
    capacity: usize,
) -> Result<(), E> {
    let sampler = Sampler::new(positions.iter().copied(), capacity);
    let mut sampler = key
        .iter()
        .fold(sampler, |sampler, key| sampler.by_key(key.position));
    let key = key.zip(key.and_then(|key| positions.iter().position(|&own| own == key.position)));
    let common = survey.columns.iter().map(|column| {
        column
            .common
            .iter()
            .map(|&hash| (hash, (Value::Null, 0.0)))
            .collect()
    });
    let (mut common, mut rows): (Vec<FxHashMap<u64, (Value, f64)>>, _) = (common.collect(), 0.0);
    for row in all_rows {
        let row = row?;
        rows += 1.0;
        for (common, value) in common
            .iter_mut()
            .zip(&row)
            .filter(|(common, _)| !common.is_empty())
        {
            if let Some((first, count)) = common.get_mut(&stable_hash(value)) {
                if first.is_null() {
                    *first = value.clone();
                }
                *count += 1.0;
            }
        }
        match key.and_then(|(key, place)| Some((key, place, stable_hash(row.get(place)?)))) {
            Some((key, place, hash)) => {
                let key_rows = survey.columns[place]
                    .listed
                    .get(&hash)
                    .map_or(1.0, |&rows| rows as f64);
                sampler.add_favoured(row, key.favours.get(hash), key_rows);
            }
            None => sampler.add(row),
        }
    }
    let sample = sampler.finish();
    for (column, common) in survey.columns.iter().zip(common) {
        let statistics = &mut survey.statistics.columns[column.position];
        let common = CommonValues::new(
            common
                .into_values()
                .map(|(value, count)| (value, count / rows)),
        );
        statistics.histogram = histogram(&sample, column.position, &common, statistics);
        statistics.common = Some(common).filter(|common| !common.shares().is_empty());
    }
    survey.statistics.sample = Some(sample);
    Ok(())
}

/// The quantiles of the sample, between the true bounds.
fn histogram(
    sample: &Sample,
    position: usize,
    common: &CommonValues,
    column: &ColumnStatistics,
) -> Option<Histogram> {
    let is_other = |value: &Value| !value.is_null() && common.share_of(value).is_none();
    let mut values: Vec<_> = sample
        .column(position)?
        .filter(|(value, _)| is_other(value))
        .collect();
    values.sort_by(|a, b| a.0.cmp(b.0));
    let mut total = 0.0;
    for (_, weight) in &mut values {
        total += *weight;
        *weight = total;
    }
    let buckets = BUCKETS.min(values.len() as u32);
    let inner = (1..buckets).filter_map(|bucket| {
        let below = total * f64::from(bucket) / f64::from(buckets);
        Some(
            values
                .get(values.partition_point(|value| value.1 <= below))?
                .0,
        )
    });
    let least = column
        .min
        .as_ref()
        .filter(|min| is_other(min))
        .unwrap_or(values.first()?.0);
    let greatest = column
        .max
        .as_ref()
        .filter(|max| is_other(max))
        .unwrap_or(values.last()?.0);
    Histogram::new(inner.chain([least, greatest]).cloned())
}
