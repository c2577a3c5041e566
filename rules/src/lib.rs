//! Ruleplan's standard relational algebra, metadata, cost models and rule library.

pub mod algebra;
mod builder;
pub mod catalog;
pub mod cluster;
mod column;
mod column_set;
pub mod cost;
pub mod estimate;
pub mod joins;
mod list;
pub mod physical;
mod planner;
mod print;
pub mod properties;
pub mod rewrite;
pub mod scalar;

use std::sync::LazyLock;

use planner_runtime::{Cx, Providers};

pub use algebra::Query;
pub use builder::{BuildError, PlanBuilder};
pub use column::{ColumnId, Columns, columns};
pub use column_set::{ColumnSet, ColumnSetIter};
pub use list::List;
pub use planner::{optimize, optimize_with, planner, providers, standard};
pub use print::PlanText;

/// A context in which to build and print the plans of one query. A planner that runs on it brings
/// its own metadata providers.
pub fn new_cx() -> Cx {
    static PROVIDERS: LazyLock<Providers> = LazyLock::new(|| {
        let mut providers = Providers::new();
        providers.register(algebra::providers);
        providers
    });
    Cx::with_providers(PROVIDERS.clone())
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/costs.md")]
struct CostsManual;
