//! Recognises plans and calls of a plain kind.

use planner_runtime::{Cx, Node, Operator, Plan};

use super::{Filter, Scan, WindowCalls};
use crate::scalar::{Conjuncts, WindowFunction};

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

/// Whether each call numbers or ranks the rows, and so looks only at those before its own.
pub(crate) fn only_ranks(_: &Cx, calls: &WindowCalls) -> bool {
    use WindowFunction::{DenseRank, Rank, RowNumber};
    calls
        .iter()
        .all(|(_, call)| matches!(call.function, RowNumber | Rank | DenseRank))
}
