//! The logical operators, and the types of their fields.

mod fields;
mod order;

pub use fields::{
    AggregateCalls, ColumnList, ColumnSets, Fetch, GroupingKey, GroupingKeys, Label, Projection,
    Rows, ScanColumn, ScanColumns, WindowCalls,
};
pub use order::{Direction, SortKey, SortOrder};
