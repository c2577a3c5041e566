//! Costs.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Add;

/// Up to three non-negative numbers, added one by one and compared in order: later ones only break
/// ties. The order is total and has no tolerance.
///
/// ```
/// use planner_runtime::Cost;
///
/// assert!(Cost::with_ties(1.0, 9.0, 0.0) < Cost::with_ties(2.0, 1.0, 0.0));
/// assert_eq!(Cost::new(1.0) + Cost::new(2.0), Cost::new(3.0));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost([f64; 3]);

impl Cost {
    /// What changes no sum.
    pub const ZERO: Cost = Cost([0.0; 3]);

    /// More than any finite cost. A plan of this cost is chosen only if there is no other.
    pub const INFINITE: Cost = Cost([f64::INFINITY; 3]);

    /// A cost of one number.
    #[inline]
    pub fn new(value: f64) -> Cost {
        Cost::with_ties(value, 0.0, 0.0)
    }

    /// A cost ordered by `value`, then by `second`, then by `third`.
    #[inline]
    pub fn with_ties(value: f64, second: f64, third: f64) -> Cost {
        // Adding zero turns -0.0 into 0.0, so that equal numbers have equal bits.
        Cost([value + 0.0, second + 0.0, third + 0.0])
    }

    /// The first number.
    #[inline]
    pub fn value(self) -> f64 {
        self.0[0]
    }

    /// Each number times `factor`, which must be positive.
    #[inline]
    #[must_use]
    pub fn scaled(self, factor: f64) -> Cost {
        Cost(self.0.map(|number| number * factor))
    }

    /// By how much each number exceeds that of `other`, if it does.
    pub(crate) fn beyond(self, other: Cost) -> Cost {
        Cost(std::array::from_fn(|at| {
            (self.0[at] - other.0[at]).max(0.0)
        }))
    }

    /// Whether no number is negative or NaN.
    pub(crate) fn is_valid(self) -> bool {
        self.0.iter().all(|&key| key >= 0.0)
    }

    /// Non-negative floats are ordered like their bits.
    #[inline]
    fn bits(self) -> (u64, u64, u64) {
        (
            self.0[0].to_bits(),
            self.0[1].to_bits(),
            self.0[2].to_bits(),
        )
    }
}

impl Add for Cost {
    type Output = Cost;

    #[inline]
    fn add(self, other: Cost) -> Cost {
        Cost([
            self.0[0] + other.0[0],
            self.0[1] + other.0[1],
            self.0[2] + other.0[2],
        ])
    }
}

impl Ord for Cost {
    #[inline]
    fn cmp(&self, other: &Cost) -> Ordering {
        self.bits().cmp(&other.bits())
    }
}

impl PartialOrd for Cost {
    #[inline]
    fn partial_cmp(&self, other: &Cost) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cost {
    #[inline]
    fn eq(&self, other: &Cost) -> bool {
        self.bits() == other.bits()
    }
}

impl Eq for Cost {}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}
