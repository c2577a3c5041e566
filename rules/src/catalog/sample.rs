//! Some rows of a table, kept by column.
//!
//! Each row has a random *rank*, and is in the sample if that is below the sample's *threshold*.
//! Rows are kept in the order of their ranks, so that any prefix is a sample too. If the sample has
//! a key, the rank comes from a hash of it: tables then keep the same keys, and their samples join.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::hash::{fraction, mixed, stable_hash};
use crate::scalar::Value;

/// Some rows of a table, for estimates of filters, joins and groups. Clones are cheap. Draw one
/// with a [`Sampler`](super::Sampler), or take it from a host engine with [`Sample::uniform`].
#[derive(Clone, PartialEq)]
pub struct Sample(pub(crate) Arc<SampleRows>);

#[derive(PartialEq)]
pub(crate) struct SampleRows {
    /// By position in the table.
    pub columns: Vec<Option<SampleColumn>>,
    pub key: Option<usize>,
    /// Infinite if every draw succeeded.
    pub threshold: f32,
    /// Ascending. Rows with one rank were drawn together.
    pub ranks: Vec<f32>,
    pub odds: Vec<Odds>,
    /// The rows of the table, by the weights of the sampled ones.
    pub total: f64,
}

#[derive(PartialEq)]
pub(crate) struct SampleColumn {
    /// Ascending, so with NULL last.
    pub values: Vec<Value>,
    /// For each value. Only that of NULL is 0.
    pub hashes: Vec<u32>,
    /// For each row, the position of its value.
    pub codes: Vec<u16>,
}

/// How a row's chance differs from that of others. Both parts are exponents, which store well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Odds {
    /// Its key is 2 to this power times as likely to be drawn.
    pub favour: i8,
    /// Of the rows of a drawn key, one in 2 to this power is kept.
    pub thinning: u8,
}

impl Odds {
    /// The greatest size of either exponent.
    pub const LIMIT: u8 = 40;

    #[inline]
    fn power_of_two(exponent: i32) -> f64 {
        f64::from_bits(((1023 + exponent) as u64) << 52)
    }

    /// The chance that the row's key is drawn.
    #[inline]
    pub fn chance(self, threshold: f32) -> f64 {
        (f64::from(threshold) * Self::power_of_two(self.favour.into())).min(1.0)
    }

    /// The rows of its key that the row stands for.
    #[inline]
    pub fn copies(self) -> f64 {
        Self::power_of_two(self.thinning.into())
    }

    /// The rows of the table that the row stands for, given the inverse of the threshold.
    #[inline]
    pub fn weight(self, per_draw: f64) -> f64 {
        let per_key = per_draw * Self::power_of_two(-i32::from(self.favour));
        self.copies() * if per_key > 1.0 { per_key } else { 1.0 }
    }

    pub fn rank(self, key: &Value) -> f32 {
        fraction(mixed(stable_hash(key))) / Self::power_of_two(self.favour.into()) as f32
    }
}

impl SampleColumn {
    /// `values` must ascend, and every code must be a position among them.
    pub fn new(values: Vec<Value>, codes: Vec<u16>) -> Self {
        let hash = |value: &Value| match value.is_null() {
            true => 0,
            false => (stable_hash(value) as u32).max(1),
        };
        Self {
            hashes: values.iter().map(hash).collect(),
            values,
            codes,
        }
    }

    pub(super) fn of<'a>(cells: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let mut codes: FxHashMap<_, _> = cells.clone().map(|cell| (cell, 0)).collect();
        let mut values: Vec<_> = codes.keys().copied().collect();
        values.sort_unstable();
        codes.extend(values.iter().copied().zip(0..=u16::MAX));
        Self::new(
            values.into_iter().cloned().collect(),
            cells.map(|cell| codes[cell]).collect(),
        )
    }

    #[inline]
    pub fn value(&self, row: usize) -> &Value {
        &self.values[usize::from(self.codes[row])]
    }
}

impl Sample {
    /// The most rows that a sample holds.
    pub const MAX_ROWS: usize = 1 << 15;

    /// From rows that were picked with equal chances among `table_rows`. Each has the values of the
    /// table's first columns.
    pub fn uniform(rows: impl IntoIterator<Item = Vec<Value>>, table_rows: f64) -> Self {
        let mut rows = rows.into_iter().peekable();
        let width = rows.peek().map_or(0, Vec::len);
        let (mut sampler, mut count) = (super::Sampler::new(0..width, Self::MAX_ROWS), 0.0);
        for row in rows {
            sampler.add(row);
            count += 1.0;
        }
        sampler.finish_as_share(count / table_rows)
    }

    /// The number of its rows.
    pub fn len(&self) -> usize {
        self.0.ranks.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The values of the column at `position`, if it has them, each with the number of the table's
    /// rows that it stands for.
    pub fn column(&self, position: usize) -> Option<impl Iterator<Item = (&Value, f64)>> {
        let (rows, column) = (&*self.0, self.0.column(position)?);
        Some((0..self.len()).map(|row| {
            (
                column.value(row),
                rows.odds[row].weight(1.0 / f64::from(rows.threshold)),
            )
        }))
    }

    /// A part of it with no more than so many rows.
    pub(super) fn at_most(&self, rows: usize) -> Self {
        let own = &*self.0;
        let Some(&threshold) = own.ranks.get(rows) else {
            return self.clone();
        };
        let kept = own.ranks.partition_point(|&rank| rank < threshold);
        let columns = own.columns.iter().map(|column| {
            let column = column.as_ref()?;
            Some(SampleColumn::of((0..kept).map(|row| column.value(row))))
        });
        Self::ranked(
            columns.collect(),
            own.odds[..kept].to_vec(),
            own.key,
            threshold,
        )
    }

    /// Ranks rows that came in any order. A row without a key gets a new rank, which is as good as
    /// the one that it was drawn by, so that no rank needs storing.
    pub(super) fn ranked(
        mut columns: Vec<Option<SampleColumn>>,
        odds: Vec<Odds>,
        key: Option<usize>,
        threshold: f32,
    ) -> Self {
        let threshold = threshold.max(f32::MIN_POSITIVE);
        let hashes = columns.iter().flatten().flat_map(|column| &column.hashes);
        let salt = hashes.fold(0, |salt, &hash| mixed(salt ^ u64::from(hash)));
        let keys = key.and_then(|key| columns.get(key)?.as_ref());
        let rank = |(place, row): (u64, usize)| {
            let rank = match keys
                .map(|keys| keys.value(row))
                .filter(|key| !key.is_null())
            {
                Some(key) => odds[row].rank(key),
                None => fraction(mixed(salt.wrapping_add(place))) * threshold.min(1.0),
            };
            (rank, row)
        };
        let mut order: Vec<_> = (0..)
            .zip(by_values(&columns, key, odds.len()))
            .map(rank)
            .collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        for column in columns.iter_mut().flatten() {
            column.codes = order.iter().map(|&(_, row)| column.codes[row]).collect();
        }
        let odds: Vec<_> = order.iter().map(|&(_, row)| odds[row]).collect();
        Self(Arc::new(SampleRows {
            total: odds
                .iter()
                .map(|odds| odds.weight(1.0 / f64::from(threshold)))
                .sum(),
            ranks: order.iter().map(|&(rank, _)| rank).collect(),
            columns,
            key,
            threshold,
            odds,
        }))
    }
}

impl SampleRows {
    pub fn column(&self, position: usize) -> Option<&SampleColumn> {
        self.columns.get(position)?.as_ref()
    }
}

/// The rows in the order of their values, those of the key first.
pub(super) fn by_values(
    columns: &[Option<SampleColumn>],
    key: Option<usize>,
    rows: usize,
) -> Vec<usize> {
    let first = key.and_then(|key| columns.get(key));
    let columns: Vec<_> = first.into_iter().chain(columns).flatten().collect();
    let codes = |row: usize| columns.iter().map(move |column| column.codes[row]);
    let mut order: Vec<_> = (0..rows).collect();
    order.sort_by(|&a, &b| codes(a).cmp(codes(b)));
    order
}

/// Shows no values, as they are a user's data.
impl fmt::Debug for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sample of {} rows", self.len())
    }
}
