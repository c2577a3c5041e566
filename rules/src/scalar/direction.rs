//! Ascending and descending.

use std::cmp::Ordering;

use super::Value;

/// How the values of one column are ordered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Direction {
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether NULL comes before every value.
    pub nulls_first: bool,
}

impl Direction {
    /// SQL's `ASC`: NULLs come last.
    pub const ASCENDING: Self = Self {
        descending: false,
        nulls_first: false,
    };
    /// SQL's `DESC`: NULLs come first.
    pub const DESCENDING: Self = Self {
        descending: true,
        nulls_first: true,
    };

    /// Which of two values comes first.
    pub fn compare(self, left: &Value, right: &Value) -> Ordering {
        // Values order NULL last.
        let reverse = match left.is_null() || right.is_null() {
            true => self.nulls_first,
            false => self.descending,
        };
        if reverse {
            right.cmp(left)
        } else {
            left.cmp(right)
        }
    }
}
