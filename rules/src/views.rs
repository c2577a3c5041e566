//! Materialized views: tables that store the rows of a query, and that the planner reads in its place.
//!
//! Views are matched as by Goldstein and Larson (SIGMOD 2001). `docs/views.md` says what matches.
//!
//! ```
//! use rules::catalog::{Schema, Table};
//! use rules::scalar::DataType;
//! use rules::views::{MaterializedView, MaterializedViews};
//! use rules::{PlanBuilder, PlanText};
//!
//! let table = |name| Table::builder(name).column("id", DataType::Integer);
//! let users = table("users").column("level", DataType::Integer).rows(1e6).build()?;
//! let admins = table("admins").rows(10.0).build()?;
//! let catalog = Schema::default().with_table(users);
//! let of_level_9 = |cx| {
//!     let b = PlanBuilder::new(cx, &catalog);
//!     b.scan("users")?.filter(b.equal(b.field("level")?, b.literal(9))?)?;
//!     b.project([b.field("id")?])?.build()
//! };
//!
//! let mut cx = rules::new_cx();
//! let definition = of_level_9(&cx)?;
//! let view = MaterializedView::new(admins, &mut cx, &definition)?;
//! let planner = MaterializedViews::new([view])?.add_to(rules::planner()).build()?;
//!
//! let best = rules::optimize(&planner, &mut cx, &definition)?.plan();
//! assert!(PlanText::new(&cx, best).to_string().contains("Scan admins"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod block;
mod definition;
mod facts;
mod index;
mod matching;
mod pairing;
mod rollup;
mod search;
mod substitute;
mod verdict;
mod view;

use std::sync::Arc;

use planner_runtime::{Pass, PlannerBuilder};

pub use advice::{Advice, Advisor, Proposal};
pub(crate) use search::views_read;
pub use verdict::{Verdict, verdicts};
pub use view::{MaterializedView, ViewError};

use index::Index;
use search::{match_views, stored_forms};

rule_macros::include_rules!("views.rules");

/// The views that a planner may read. Clones are cheap.
#[derive(Clone)]
pub struct MaterializedViews(Arc<Index>);

impl MaterializedViews {
    /// Indexes some views.
    ///
    /// # Errors
    /// If one reads its own table, perhaps through others.
    pub fn new(views: impl IntoIterator<Item = MaterializedView>) -> Result<Self, ViewError> {
        let views: Vec<_> = views.into_iter().collect();
        match view::in_a_cycle(&views) {
            Some(table) => Err(ViewError::new(
                table.name(),
                "it is defined in terms of itself",
            )),
            None => Ok(Self::unchecked(views)),
        }
    }

    fn unchecked(views: Vec<MaterializedView>) -> Self {
        Self(Arc::new(Index::new(views)))
    }

    /// The views, in the order in which they were given.
    pub fn iter(&self) -> impl Iterator<Item = &MaterializedView> {
        self.0.views.iter()
    }

    /// Adds the views, the pass `match_views` and the rule `use_materialized_view` to a planner. A
    /// query can bring other views, with [`Cx::set_context`](planner_runtime::Cx::set_context).
    pub fn add_to(self, planner: PlannerBuilder) -> PlannerBuilder {
        Self::matching(planner).context(self)
    }

    fn matching(planner: PlannerBuilder) -> PlannerBuilder {
        let matching = Pass::new("match_views", match_views);
        planner.program(
            |program| match program.rules().get(USE_MATERIALIZED_VIEW.name()) {
                Some(_) => program,
                None => program.before_search(matching).searching(&RULES),
            },
        )
    }
}
