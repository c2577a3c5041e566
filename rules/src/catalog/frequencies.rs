//! How the values of one column are distributed.

use std::sync::Arc;

use crate::scalar::Value;

/// The most frequent values of a column, like PostgreSQL's `most_common_vals`. Clones are cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct CommonValues(Arc<[(Value, f64)]>);

impl CommonValues {
    /// Values of the column's type, each with its share of all the table's rows. NULL is left out,
    /// as is a share that is not above 0 and at most 1.
    pub fn new(shares: impl IntoIterator<Item = (Value, f64)>) -> Self {
        let is_valid =
            |(value, share): &(Value, f64)| !value.is_null() && *share > 0.0 && *share <= 1.0;
        let mut shares: Vec<_> = shares.into_iter().filter(is_valid).collect();
        shares.sort_by(|a, b| a.0.cmp(&b.0));
        shares.dedup_by(|a, b| a.0 == b.0);
        Self(shares.into())
    }

    /// The values in ascending order, with their shares.
    pub fn shares(&self) -> &[(Value, f64)] {
        &self.0
    }

    /// The share of the rows that hold `value`, if it is among them.
    pub fn share_of(&self, value: &Value) -> Option<f64> {
        let at = self.0.binary_search_by(|(own, _)| own.cmp(value)).ok()?;
        Some(self.0[at].1)
    }
}

/// Bounds that split a column into buckets of equally many rows, like PostgreSQL's
/// `histogram_bounds`. It leaves out NULL and the column's [`CommonValues`]. Clones are cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram(Arc<[Value]>);

impl Histogram {
    /// From bounds of the column's type, including the least and the greatest value. `None` if
    /// there are fewer than two.
    pub fn new(bounds: impl IntoIterator<Item = Value>) -> Option<Self> {
        let mut bounds: Vec<_> = bounds
            .into_iter()
            .filter(|bound| !bound.is_null())
            .collect();
        bounds.sort();
        (bounds.len() > 1).then(|| Self(bounds.into()))
    }

    /// The bounds, in ascending order.
    pub fn bounds(&self) -> &[Value] {
        &self.0
    }

    /// The share of its rows that are below `value`, or else equal if `inclusive`.
    pub(crate) fn share_below(&self, value: &Value, inclusive: bool) -> f64 {
        let passed = self
            .0
            .partition_point(|bound| bound < value || (inclusive && bound == value));
        let Some((low, high)) = passed
            .checked_sub(1)
            .map(|at| &self.0[at])
            .zip(self.0.get(passed))
        else {
            return f64::from(passed > 0);
        };
        let within = match [low, value, high].map(Value::to_f64) {
            [Some(low), Some(value), Some(high)] => (value - low) / (high - low),
            _ => f64::NAN,
        };
        let within = if within.is_finite() { within } else { 0.5 };
        ((passed - 1) as f64 + within) / (self.0.len() - 1) as f64
    }
}
