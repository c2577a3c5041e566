//! The logical operators, and the types of their fields.

mod columns;
mod fields;
mod order;
mod query;

use planner_runtime::Providers;

pub use columns::{FreeColumns, OutputColumns, ReadColumns};
pub use fields::{
    AggregateCalls, ColumnList, ColumnSets, Fetch, GroupingKey, GroupingKeys, Label, Projection,
    Rows, ScanColumn, ScanColumns, WindowCalls,
};
pub use order::{Direction, SortKey, SortOrder};
pub use query::Query;

use crate::catalog::Table;
use crate::scalar::Conjuncts;
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("algebra.rules");

/// Registers what every user of the algebra needs: the columns of each operator, its description,
/// its [properties](crate::properties), and the check that a rule keeps a plan's columns.
pub fn providers(providers: &mut Providers) {
    columns::register(providers);
    crate::print::register(providers);
    crate::properties::register(providers);
}
