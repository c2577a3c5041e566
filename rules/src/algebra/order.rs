//! The order of rows.

use std::cmp::Ordering;
use std::fmt;

use crate::scalar::Value;
use crate::{ColumnId, ColumnSet, List};

/// Sort keys, the most significant first. The empty order promises nothing.
pub type SortOrder = List<SortKey>;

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

/// One column of a sort order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SortKey {
    /// The column.
    pub column: ColumnId,
    /// How its values are ordered.
    pub direction: Direction,
}

impl SortKey {
    /// Orders by a column in the given direction.
    pub fn new(column: ColumnId, direction: Direction) -> Self {
        Self { column, direction }
    }

    /// `column ASC NULLS LAST`.
    pub fn ascending(column: ColumnId) -> Self {
        Self::new(column, Direction::ASCENDING)
    }

    /// `column DESC NULLS FIRST`.
    pub fn descending(column: ColumnId) -> Self {
        Self::new(column, Direction::DESCENDING)
    }
}

/// As in `ORDER BY`, without what is the default there.
impl fmt::Debug for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match (self.direction.descending, self.direction.nulls_first) {
            (false, false) => "",
            (false, true) => " NULLS FIRST",
            (true, true) => " DESC",
            (true, false) => " DESC NULLS LAST",
        };
        write!(f, "{:?}{suffix}", self.column)
    }
}

impl SortOrder {
    /// The columns that are ordered by.
    pub fn columns(&self) -> ColumnSet {
        self.iter().map(|key| key.column).collect()
    }
}
