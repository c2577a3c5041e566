//! How much memory values take, and how large a function may make one.

use super::{EvalError, Value};

/// Without a bound, a few nested calls could ask for more memory than there is.
const MAX_BYTES: usize = 64 << 20;
/// What an allocation takes besides its contents.
const ALLOCATION: usize = 24;

impl Value {
    /// About how many bytes the value takes. What it shares with others counts in full.
    #[inline]
    pub fn footprint(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => ALLOCATION + text.len(),
                Self::Array(elements) => Self::footprint_of(elements),
                Self::Custom(value) => ALLOCATION + value.footprint(),
                _ => 0,
            }
    }

    /// The [footprint](Self::footprint) of a row or a list of values.
    pub fn footprint_of(values: &[Self]) -> usize {
        ALLOCATION + values.iter().map(Self::footprint).sum::<usize>()
    }
}

/// Fails if a value of `pieces` parts, each of `bytes` bytes, would be too large.
pub(super) fn check_growth(pieces: usize, bytes: usize) -> Result<(), EvalError> {
    match pieces.saturating_mul(bytes) <= MAX_BYTES {
        true => Ok(()),
        false => Err(EvalError::other(format!(
            "a value would exceed {MAX_BYTES} bytes"
        ))),
    }
}
