//! The order of rows.

use std::fmt;

use super::Direction;
use crate::{ColumnId, ColumnSet, List};

/// Sort keys, the most significant first. The empty order promises nothing.
pub type SortOrder = List<SortKey>;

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
