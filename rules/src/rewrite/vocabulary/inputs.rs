//! What an input is, and what is known of its rows.

use planner_runtime::{Cx, Node, Operator, Plan};

use crate::algebra::{Fetch, Filter, Scan};
use crate::properties::{Effects, RowBounds};
use crate::scalar::Conjuncts;

/// The top node of `plan`, if its class is `T` itself. A subclass may mean something else.
#[inline]
pub fn plain<T: Operator>(cx: &Cx, plan: Plan) -> Option<Node<'_, T>> {
    let node = cx.original(plan);
    (node.class() == T::class()).then(|| node.get())?
}

/// The scan that `plan` is, or that it filters by the predicate.
#[inline]
pub fn selection<'a>(cx: &'a Cx, plan: &Plan) -> Option<(Node<'a, Scan>, Conjuncts)> {
    let filter = plain::<Filter>(cx, *plan);
    let scan = plain::<Scan>(cx, filter.map_or(*plan, |filter| filter.input(0)))?;
    Some((
        scan,
        filter
            .map(|filter| filter.predicate.clone())
            .unwrap_or_default(),
    ))
}

/// Whether a second copy of `plan` gives the same rows.
pub fn is_repeatable(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, Effects).is_repeatable()
}

/// Whether `plan` gives a row whatever the tables hold.
pub fn always_has_row(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, RowBounds).min > 0
}

/// Whether `fetch` is a number, and `plan` may give more rows than that.
pub fn may_exceed(cx: &Cx, plan: &Plan, fetch: &Fetch) -> bool {
    fetch.is_some_and(|rows| !cx.ask(*plan, RowBounds).is_at_most(rows))
}
