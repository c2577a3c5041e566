//! Products of many factors.

use std::ops::{Mul, MulAssign};

/// The most rows that are ever estimated, so that products and sums of estimates stay finite.
pub(super) const MAX_ROWS: f64 = 1e100;

/// 2^400. Scaling by a power of two is exact.
const STEP: f64 = f64::from_bits((1023 + 400) << 52);

/// A number that is not negative, and that neither overflows nor underflows. Clamping a product
/// on the way would make it depend on the order of its factors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Magnitude {
    value: f64,
    steps: i32,
}

impl Magnitude {
    pub const ONE: Self = Self {
        value: 1.0,
        steps: 0,
    };

    /// The number as a row count.
    #[inline]
    pub fn rows(self) -> f64 {
        match self.steps {
            _ if self.value == 0.0 => 0.0,
            0 => self.value.min(MAX_ROWS),
            steps => (self.value * STEP.powi(steps)).min(MAX_ROWS),
        }
    }
}

impl Mul<f64> for Magnitude {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        let (value, steps) = match self.value * factor {
            value if value > STEP => (value / STEP, self.steps + 1),
            value if value < 1.0 / STEP => (value * STEP, self.steps - 1),
            value => (value, self.steps),
        };
        Self { value, steps }
    }
}

impl MulAssign<f64> for Magnitude {
    #[inline]
    fn mul_assign(&mut self, factor: f64) {
        *self = *self * factor;
    }
}
