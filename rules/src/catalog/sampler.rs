//! Draws a sample from a stream of rows.

use super::hash::{fraction, mixed};
use super::sample::{Odds, Sample, SampleColumn};
use crate::scalar::Value;

/// A key with more rows keeps a part of them, so that it does not fill the sample.
const MOST_ROWS_PER_KEY: f64 = 128.0;

/// Draws a [`Sample`] in one pass and bounded memory. The same rows give the same sample.
///
/// ```
/// use rules::catalog::Sampler;
///
/// let mut sampler = Sampler::new([0, 1], 100).by_key(0);
/// (0..10_000).for_each(|line| sampler.add(vec![(line / 4).into(), line.into()]));
/// // Each of the drawn keys has all its four rows.
/// assert_eq!(sampler.finish().len(), 100);
/// ```
#[derive(Debug)]
pub struct Sampler {
    positions: Vec<usize>,
    capacity: usize,
    /// Its place in the rows.
    key: Option<usize>,
    threshold: f32,
    /// The state of the random numbers.
    state: u64,
    rows: Vec<(f32, Odds, Vec<Value>)>,
}

impl Sampler {
    /// For rows that hold the table's columns at these positions. It keeps up to `capacity` of
    /// them, and no more than [`Sample::MAX_ROWS`].
    pub fn new(positions: impl IntoIterator<Item = usize>, capacity: usize) -> Self {
        Self {
            positions: positions.into_iter().collect(),
            capacity: capacity.min(Sample::MAX_ROWS),
            key: None,
            threshold: f32::INFINITY,
            state: 0,
            rows: Vec::new(),
        }
    }

    /// Keeps or drops all rows together that agree in the table's column at `position`. Tables that
    /// are drawn by the columns that join them keep the same values, so their samples match.
    #[must_use]
    pub fn by_key(self, position: usize) -> Self {
        Self {
            key: self.positions.iter().position(|&own| own == position),
            ..self
        }
    }

    /// Offers a row. Values that it lacks count as NULL.
    pub fn add(&mut self, row: Vec<Value>) {
        self.add_favoured(row, 1.0, 1.0);
    }

    /// Offers a row whose key is about `favour` times as likely to be drawn as others, and has about
    /// `key_rows` rows in this table. A key must have one favour, in all tables that it joins.
    pub fn add_favoured(&mut self, mut row: Vec<Value>, favour: f64, key_rows: f64) {
        row.resize(self.positions.len(), Value::Null);
        self.state = self.state.wrapping_add(1);
        let (luck, limit) = (fraction(mixed(self.state)), f64::from(Odds::LIMIT));
        let (rank, odds) = match self.key.map(|key| &row[key]).filter(|key| !key.is_null()) {
            None => (luck, Odds::default()),
            Some(key) => {
                let odds = Odds {
                    favour: favour.log2().round().clamp(-limit, limit) as i8,
                    thinning: (key_rows / MOST_ROWS_PER_KEY)
                        .log2()
                        .ceil()
                        .clamp(0.0, limit) as u8,
                };
                if f64::from(luck) * odds.copies() >= 1.0 {
                    return;
                }
                (odds.rank(key), odds)
            }
        };
        if rank < self.threshold {
            self.rows.push((rank, odds, row));
            if self.rows.len() > self.capacity + self.capacity / 2 {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.rows.len() > self.capacity {
            let by_rank = |a: &(f32, _, _), b: &(f32, _, _)| a.0.total_cmp(&b.0);
            self.threshold = self.rows.select_nth_unstable_by(self.capacity, by_rank).1.0;
            self.rows.retain(|row| row.0 < self.threshold);
        }
    }

    /// The sample.
    pub fn finish(self) -> Sample {
        self.finish_as_share(1.0)
    }

    /// For offered rows that were themselves a share of the table.
    pub(super) fn finish_as_share(mut self, share: f64) -> Sample {
        self.trim();
        if share < 1.0 {
            self.threshold = self.threshold.min(1.0) * share as f32;
        }
        let mut columns = Vec::new();
        columns.resize_with(
            self.positions.iter().max().map_or(0, |last| last + 1),
            || None,
        );
        for (place, &position) in self.positions.iter().enumerate() {
            columns[position] = Some(SampleColumn::of(self.rows.iter().map(|row| &row.2[place])));
        }
        let (odds, key) = (
            self.rows.iter().map(|row| row.1),
            self.key.map(|key| self.positions[key]),
        );
        Sample::ranked(columns, odds.collect(), key, self.threshold)
    }
}
