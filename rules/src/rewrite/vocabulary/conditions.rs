//! Builds and splits predicates.

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashSet;

use crate::algebra::Filter;
use crate::properties::outputs;
use crate::scalar::{Conjuncts, Equality, Expr, IsTest};
use crate::{ColumnSet, columns};

/// The conditions of both predicates.
pub fn and(_: &Cx, first: &Conjuncts, second: &Conjuncts) -> Conjuncts {
    first.and(second)
}

/// `input` under a filter, unless the predicate is empty.
pub fn filtered(cx: &Cx, input: &Plan, predicate: &Conjuncts) -> Plan {
    match predicate.is_empty() {
        true => *input,
        false => cx.add(Filter::new(predicate.clone()), [*input]),
    }
}

/// Whether rows that are equal in the columns `merged` pass or fail each condition together.
pub fn respects_equality(cx: &Cx, predicate: &Conjuncts, merged: &ColumnSet) -> bool {
    Equality::of(cx).is_respected_by(predicate, merged)
}

/// Whether a condition can be evaluated on rows that have the columns `available`, as often or as
/// seldom as one likes. One that reads an outer row stays where decorrelation can find it.
#[inline]
pub fn is_bound_by(condition: &Expr, available: &ColumnSet) -> bool {
    condition.columns().is_subset(available) && !condition.is_volatile()
}

/// The conditions that pass `test` and the others, if any passes.
pub fn split(
    predicate: &Conjuncts,
    test: impl Fn(&Expr) -> bool,
) -> Option<(Conjuncts, Conjuncts)> {
    predicate
        .iter()
        .any(&test)
        .then(|| predicate.partition(test))
}

/// The conditions that keep or drop whole groups by `keys` and the others, if any does.
pub fn split_over_groups(
    cx: &Cx,
    predicate: &Conjuncts,
    keys: &ColumnSet,
) -> Option<(Conjuncts, Conjuncts)> {
    split(predicate, |condition| {
        is_bound_by(condition, keys) && Equality::of(cx).is_respected_by([condition], keys)
    })
}

/// The conditions that are bound by the columns of `input` and the others, if any is.
pub fn split_bound_by(
    cx: &Cx,
    predicate: &Conjuncts,
    input: &Plan,
) -> Option<(Conjuncts, Conjuncts)> {
    let available = (!predicate.is_empty()).then(|| outputs(cx, *input))?;
    split(predicate, |condition| is_bound_by(condition, &available))
}

/// Like [`split_bound_by`], also where no condition is bound by the columns of `input`.
pub fn partition_bound_by(cx: &Cx, predicate: &Conjuncts, input: &Plan) -> (Conjuncts, Conjuncts) {
    let available = outputs(cx, *input);
    predicate.partition(|condition| is_bound_by(condition, &available))
}

/// The conditions of `predicate` that are none of `known`.
pub fn without(_: &Cx, predicate: &Conjuncts, known: &[Expr]) -> Conjuncts {
    let known: FxHashSet<&Expr> = known.iter().collect();
    predicate.filter(|condition| !known.contains(condition))
}

/// `IS NOT NULL` for each column.
pub fn are_not_null(cx: &Cx, ids: &ColumnSet) -> Conjuncts {
    ids.iter()
        .map(|id| columns(cx).expr(id).is(IsTest::NotNull))
        .collect()
}
