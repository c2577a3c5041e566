//! Join ordering: the pass [`order_joins`], the [`Enumerator`] behind it, which serves any algebra,
//! and plain rules that explore the same orders in the memo.

mod by_hand;
mod enumerator;
mod graph;
mod least;
mod orders;
mod pass;
mod probes;
mod search;
mod setting;
mod shape;
mod ways;

use std::cell::Cell;

pub use by_hand::{JoinTree, Joined};
pub use enumerator::{Enumerator, Floor, JoinGraph, JoinStep, RelationSet, Subplan, Way};
pub use pass::order_joins;
use planner_runtime::{Cx, Plan};

use crate::algebra::OutputColumns;
use crate::properties::rejects_nulls;
use crate::scalar::{Conjuncts, Expr};

rule_macros::include_rules!("joins.rules");

/// The reason that a run gives when some joins were ordered by a heuristic.
const PAIR_LIMIT: &str = "join_pairs";

/// Settings for [`order_joins`]. Give them to a planner as a context.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct JoinOrdering {
    pair_budget: u64,
    node_budget: usize,
    skips_pairs: bool,
}

impl Default for JoinOrdering {
    fn default() -> Self {
        Self {
            pair_budget: 2_000_000,
            node_budget: 20_000,
            skips_pairs: true,
        }
    }
}

impl JoinOrdering {
    /// Sets how many pairs of connected sets one tree of joins may have and still be searched
    /// exhaustively. It is two million by default. Weighing sort orders has a budget of the same size.
    pub fn pair_budget(self, pair_budget: u64) -> Self {
        Self {
            pair_budget,
            ..self
        }
    }

    /// Sets for how many pairs real nodes are made and costed, where rules or providers call for
    /// that. It is 20,000 by default. Beyond it, the standard formulas pick the most promising.
    pub fn node_budget(self, node_budget: usize) -> Self {
        Self {
            node_budget,
            ..self
        }
    }

    /// Has the search reach every pair, even those that bounds show to lose. It takes longer, and
    /// finds an order of the same cost, though it may settle a tie another way.
    pub fn unbounded(self) -> Self {
        Self {
            skips_pairs: false,
            ..self
        }
    }
}

#[derive(Default)]
struct ReachedPairs(Cell<u64>);

impl ReachedPairs {
    fn add(&self, pairs: u64) {
        self.0.set(self.0.get() + pairs);
    }
}

/// The pairs of a left and a right set of relations that [`order_joins`] has reached in `cx`.
pub fn reached_pairs(cx: &Cx) -> u64 {
    cx.context::<ReachedPairs>()
        .map_or(0, |pairs| pairs.0.get())
}

/// The conditions of `(a ⋈ b) ⋈ c` for the lower and the upper join of `a ⋈ (b ⋈ c)`, unless that
/// has a cross product.
fn regroup(
    cx: &Cx,
    inner: &Conjuncts,
    outer: &Conjuncts,
    a: &Plan,
    c: &Plan,
) -> Option<(Conjuncts, Conjuncts)> {
    let (a, c) = (cx.ask(*a, OutputColumns), cx.ask(*c, OutputColumns));
    let can_sink = |condition: &Expr| condition.columns().is_disjoint(&a);
    let mut sinking = outer.iter().filter(|own| can_sink(own)).map(Expr::columns);
    let connects = sinking.any(|read| read.intersects(&c) && !read.is_subset(&c));
    (connects && !inner.is_volatile() && !outer.is_volatile()).then(|| {
        let (lower, kept) = outer.partition(can_sink);
        (lower, inner.and(&kept))
    })
}

/// Whether `conditions` read no column of `plan`, and give the same answer each time.
fn ignores(cx: &Cx, conditions: &Conjuncts, plan: &Plan) -> bool {
    let outputs = cx.ask(*plan, OutputColumns);
    conditions.columns().is_disjoint(&outputs) && !conditions.is_volatile()
}

/// Whether `conditions` fail wherever all the columns of `plan` are NULL.
fn rejects_padding(cx: &Cx, conditions: &Conjuncts, plan: &Plan) -> bool {
    rejects_nulls(conditions, &cx.ask(*plan, OutputColumns))
}
