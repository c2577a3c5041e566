//! Ruleplan's standard relational algebra, metadata, cost models and rule library.

pub mod algebra;
mod builder;
pub mod catalog;
mod column;
mod column_set;
mod list;
mod print;
pub mod properties;
pub mod rewrite;
pub mod scalar;

use planner_runtime::{Cx, Providers};

pub use algebra::Query;
pub use builder::{BuildError, PlanBuilder};
pub use column::{ColumnId, Columns, columns};
pub use column_set::{ColumnSet, ColumnSetIter};
pub use list::List;
pub use print::PlanText;

/// A context in which to build and print the plans of one query. A planner that runs on it brings
/// its own metadata providers.
pub fn new_cx() -> Cx {
    let mut providers = Providers::new();
    providers.register(algebra::providers);
    Cx::with_providers(providers)
}
