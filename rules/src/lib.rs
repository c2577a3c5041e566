//! Ruleplan's standard relational algebra, metadata, cost models and rule library.
//!
//! Describe tables in a [`catalog`], build a [`Query`] of [`algebra`] operators and [`scalar`]
//! expressions, and [`optimize`] it with the standard [`planner()`]. `ruleplan-sql` builds queries
//! from SQL.
//!
//! ```
//! use rules::catalog::{Schema, Table};
//! use rules::physical::IndexScan;
//! use rules::scalar::DataType;
//! use rules::{PlanBuilder, algebra::Direction};
//!
//! let users = Table::builder("users")
//!     .column("id", DataType::Integer)
//!     .primary_key([0])
//!     .index("users_by_id", [(0, Direction::ASCENDING)])
//!     .rows(1e6);
//! let catalog = Schema::default().with_table(users.build()?);
//!
//! let planner = rules::planner().build()?;
//! let mut cx = planner.context();
//! let b = PlanBuilder::new(&cx, &catalog);
//! let query = b.scan("users")?.filter(b.equal(b.field("id")?, b.literal(7))?)?.build()?;
//!
//! let best = rules::optimize(&planner, &mut cx, &query)?.plan();
//! assert!(cx.get::<IndexScan>(best).is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// The optional modules are the only callers of some helpers.
#![cfg_attr(not(feature = "kept"), allow(dead_code, unused_imports))]

pub mod algebra;
mod builder;
pub mod catalog;
pub mod cluster;
mod column;
mod column_set;
pub mod cost;
pub mod estimate;
pub mod joins;
#[cfg(feature = "kept")]
pub mod kept;
mod list;
pub mod lookup;
pub mod ordered;
pub mod paging;
pub mod physical;
mod plan_text;
mod planner;
mod print;
pub mod properties;
mod region;
pub mod rewrite;
pub mod scalar;
pub mod sharing;
#[cfg(feature = "views")]
pub mod views;
pub mod writes;

use std::sync::LazyLock;

use planner_runtime::{Cx, Providers};

pub use algebra::Query;
pub use builder::{BuildError, PlanBuilder};
pub use column::{ColumnId, Columns, columns};
pub use column_set::{ColumnSet, ColumnSetIter};
pub use list::List;
pub use plan_text::PlanText;
pub use planner::{library, optimize, optimize_with, planner, providers, standard};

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

/// What Ruleplan's other crates build on. It is not covered by the promise of compatibility.
#[doc(hidden)]
pub mod __private {
    pub use crate::catalog::name::{NameIndex, find_named};
}
