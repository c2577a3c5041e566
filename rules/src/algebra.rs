//! The logical operators, and the types of their fields.

mod columns;
mod fields;
pub(crate) mod keys;
mod needs;
mod order;
mod query;
pub(crate) mod shapes;

use planner_runtime::{Providers, RowShare};

pub use columns::{FreeColumns, OutputColumns, ReadColumns};
pub use fields::{
    AggregateCalls, ColumnList, ColumnSets, Fetch, GroupingKey, GroupingKeys, Label, Projection,
    Rows, ScanColumn, ScanColumns, WindowCalls,
};
pub use needs::{InputNeeds, Narrowed, NeededColumns};
pub use order::{SortKey, SortOrder};
pub use query::Query;

use crate::catalog::Table;
pub use crate::planner::algebra_providers as providers;
use crate::scalar::Conjuncts;
pub use crate::scalar::direction::Direction;
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("algebra.rules");

pub(crate) fn register(providers: &mut Providers) {
    columns::register(providers);
    needs::register(providers);
}
