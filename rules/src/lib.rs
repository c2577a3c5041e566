//! Ruleplan's standard relational algebra, metadata, cost models and rule library.

pub mod algebra;
pub mod catalog;
mod column;
mod column_set;
mod list;
pub mod scalar;

pub use column::{ColumnId, Columns};
pub use column_set::{ColumnSet, ColumnSetIter};
pub use list::List;
