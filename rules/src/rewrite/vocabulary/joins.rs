//! The conditions of joins and subqueries.

use planner_runtime::{Cx, Plan};

use super::{kept, new_version, plain};
use crate::algebra::{Filter, FreeColumns, Join, Projection};
use crate::physical::JoinKey;
use crate::properties::{self, null_rejected, outputs, rejects_nulls};
use crate::scalar::{Conjuncts, Expr};
use crate::{ColumnSet, columns};

/// Whether `predicate` drops each row in which all columns of `padded` are NULL.
pub fn is_null_rejecting(cx: &Cx, predicate: &Conjuncts, padded: &Plan) -> bool {
    rejects_nulls(predicate, &outputs(cx, *padded))
}

/// The columns that are not NULL in any row that passes `predicate`.
pub fn null_rejected_columns(_: &Cx, predicate: &Conjuncts) -> ColumnSet {
    null_rejected(predicate)
}

/// Whether at most one row of `input` passes `on` for each row of the join's other input.
pub fn matches_at_most_once(cx: &Cx, input: &Plan, on: &Conjuncts) -> bool {
    properties::matches_at_most_once(cx, *input, on)
}

/// Whether one of `conditions` can be the key of a hash join of `left` and `right`.
pub fn has_hash_key(cx: &Cx, conditions: &[Expr], left: &Plan, right: &Plan) -> bool {
    let (left, right) = (outputs(cx, *left), outputs(cx, *right));
    conditions
        .iter()
        .any(|test| JoinKey::of(test, &left, &right).is_some())
}

/// Whether `right` reads a column of `left`.
pub fn is_correlated(cx: &Cx, left: &Plan, right: &Plan) -> bool {
    cx.ask(*right, FreeColumns).intersects(&outputs(cx, *left))
}

/// Whether `right` is a subquery in a branch of a CASE, which must run only for the rows that take
/// that branch. A left column says which they are, and both `on` and the subquery test it.
pub fn is_guarded(cx: &Cx, on: &Conjuncts, right: &Plan) -> bool {
    let mut guards = on.iter().filter_map(Expr::as_column);
    guards.any(|guard| cx.ask(*right, FreeColumns).contains(guard))
}

/// For a join of two plans that both output `shared`: the items that give those columns of `right`
/// other ids, and the condition that they are the same as on the left.
pub fn joined_back(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    shared: &ColumnSet,
) -> Option<(Projection, Conjuncts)> {
    let (known, own) = (columns(cx), outputs(cx, *right));
    let scope = own.union(&outputs(cx, *left));
    let copies: Vec<_> = shared
        .iter()
        .map(|id| (new_version(cx, &scope, "copy", id), known.expr(id)))
        .collect();
    let same = copies
        .iter()
        .map(|(copy, original)| Expr::not_distinct(original.clone(), known.expr(*copy)))
        .collect();
    Some((
        kept(cx, &own.difference(shared)).chain(copies).collect(),
        same,
    ))
}

/// `plan`, and then each input from which a filter or a join passes on all of `wanted`.
pub fn suppliers(cx: &Cx, plan: Plan, wanted: &ColumnSet) -> impl Iterator<Item = Plan> {
    std::iter::successors(Some(plan), move |&plan| {
        let passes = plain::<Join>(cx, plan).is_some() || plain::<Filter>(cx, plan).is_some();
        let mut inputs = cx.original(plan).inputs().iter().copied();
        inputs.find(|&input| passes && wanted.is_subset(&outputs(cx, input)))
    })
}
