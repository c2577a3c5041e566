//! Computing an OR one branch at a time, so that each branch can hash or search.

use planner_runtime::{Cx, Node, Plan};

use super::vocabulary::*;
use crate::algebra::{Filter, Join, JoinKind, Scan};
use crate::physical::is_searchable;
use crate::properties::outputs;
use crate::scalar::{Conjuncts, Expr, ExprKind, IsTest};

/// An OR with more branches stays whole: each branch reads the inputs again.
const MOST_BRANCHES: usize = 4;

/// The operands of an OR, or the equalities of an IN list, if there are only a few.
pub(super) fn few_branches(_: &Cx, condition: &Expr) -> Option<Vec<Expr>> {
    match (condition.kind(), condition.inputs()) {
        (ExprKind::Or, branches) if branches.len() <= MOST_BRANCHES => Some(branches.to_vec()),
        (ExprKind::InList, [operand, items @ ..]) if (2..=MOST_BRANCHES).contains(&items.len()) => {
            let equality = |item: &Expr| Expr::equal(operand.clone(), item.clone());
            Some(items.iter().map(equality).collect())
        }
        _ => None,
    }
}

pub(super) fn each_has_hash_key(cx: &Cx, branches: &[Expr], left: &Plan, right: &Plan) -> bool {
    let has_key = |branch: &Expr| has_hash_key(cx, branch.conjuncts(), left, right);
    branches.iter().all(has_key)
}

/// Whether some branches have a hash key, and each of the others is a filter of one input.
pub(super) fn hash_or_filter(cx: &Cx, branches: &[Expr], left: &Plan, right: &Plan) -> bool {
    let has_key = |branch: &Expr| has_hash_key(cx, branch.conjuncts(), left, right);
    let filters = |branch: &Expr| {
        [left, right]
            .into_iter()
            .any(|side| reads_only(cx, branch, side))
    };
    branches.iter().any(has_key) && branches.iter().all(|own| has_key(own) || filters(own))
}

fn reads_only(cx: &Cx, condition: &Expr, input: &Plan) -> bool {
    is_bound_by(condition, &outputs(cx, *input))
}

pub(super) fn each_is_searchable(cx: &Cx, scan: &Node<Scan>, branches: &[Expr]) -> bool {
    let predicate = |branch: &Expr| [branch.clone()].into_iter().collect();
    branches
        .iter()
        .all(|branch| is_searchable(cx, scan, &predicate(branch)))
}

/// `rest`, and that none of the `earlier` branches is true. `NOT` would lose a row where one is NULL.
fn unless_any<'a>(earlier: &'a [Expr], rest: &'a [Expr]) -> impl Iterator<Item = Expr> {
    let untrue = earlier.iter().map(|own| own.clone().is(IsTest::NotTrue));
    rest.iter().cloned().chain(untrue)
}

/// For each branch, the rows that pass `rest`, no earlier branch, and the branch.
pub(super) fn one_filter_per_branch(
    cx: &Cx,
    input: &Plan,
    branches: &[Expr],
    rest: &[Expr],
) -> Vec<Plan> {
    let filter = |(at, branch): (usize, &Expr)| {
        let predicate = unless_any(&branches[..at], rest).chain([branch.clone()]);
        cx.add(Filter::new(predicate.collect()), [*input])
    };
    branches.iter().enumerate().map(filter).collect()
}

/// For each branch, the pairs that pass `rest`, no earlier branch, and the branch.
pub(super) fn one_join_per_branch(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    branches: &[Expr],
    rest: &[Expr],
) -> Vec<Plan> {
    let join = |(at, branch): (usize, &Expr)| {
        let mut own: Conjuncts = [branch.clone()].into_iter().collect();
        let inputs = [left, right].map(|side| match reads_only(cx, branch, side) {
            true => filtered(cx, side, &std::mem::replace(&mut own, Conjuncts::empty())),
            false => *side,
        });
        let on = unless_any(&branches[..at], rest).chain(own.iter().cloned());
        cx.add(Join::new(JoinKind::Inner, on.collect()), inputs)
    };
    branches.iter().enumerate().map(join).collect()
}

fn tested(cx: &Cx, kind: JoinKind, inputs: [Plan; 2], branch: &Expr, rest: &[Expr]) -> Plan {
    let on = rest.iter().chain([branch]).cloned();
    cx.add(Join::new(kind, on.collect()), inputs)
}

/// The left rows that find no partner by `rest` and any of the branches: one anti join for each.
pub(super) fn unmatched_by_each(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    branches: &[Expr],
    rest: &[Expr],
) -> Plan {
    branches.iter().fold(*left, |unmatched, branch| {
        tested(cx, JoinKind::Anti, [unmatched, *right], branch, rest)
    })
}

/// For each branch, the left rows that find a partner by it and `rest`, and none by an earlier one.
pub(super) fn first_matched_by_each(
    cx: &Cx,
    left: &Plan,
    right: &Plan,
    branches: &[Expr],
    rest: &[Expr],
) -> Vec<Plan> {
    let matched = |(at, branch): (usize, &Expr)| {
        let unmatched = unmatched_by_each(cx, left, right, &branches[..at], rest);
        tested(cx, JoinKind::Semi, [unmatched, *right], branch, rest)
    };
    branches.iter().enumerate().map(matched).collect()
}
