//! Simplifies expressions of which it only matters whether they are TRUE.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::scalar::{CompareOp, Conjuncts, Expr, ExprKind, IsTest, Value};

rule_macros::include_rules!("predicate.rules");

fn true_of_same_rows(cx: &Cx, predicate: &Conjuncts) -> Option<Conjuncts> {
    if predicate.len() > 1
        && (predicate.is_never_true()
            || has_opposite_tests(cx, predicate)
            || has_own_negation(cx, predicate))
    {
        return Some(Expr::boolean(false).into());
    }
    Some(with_simpler(predicate)?.into_iter().collect())
}

fn with_simpler(conditions: &[Expr]) -> Option<Vec<Expr>> {
    let mut changed: Option<Vec<Expr>> = None;
    for (at, condition) in conditions.iter().enumerate() {
        if let Some(simpler) = simpler(condition) {
            changed.get_or_insert_with(|| conditions.to_vec())[at] = simpler;
        }
    }
    changed
}

fn simpler(condition: &Expr) -> Option<Expr> {
    match (condition.kind(), condition.inputs()) {
        (ExprKind::Literal(Value::Null), _) => Some(Expr::boolean(false)),
        (ExprKind::Is(IsTest::True), [x]) => Some(x.clone()),
        (ExprKind::Is(IsTest::False), [x]) => Some(x.clone().negated()),
        (ExprKind::IsNotDistinctFrom, [a, b]) => {
            let is_known = |side: &Expr| side.as_literal().is_some_and(|value| !value.is_null());
            (is_known(a) || is_known(b)).then(|| Expr::equal(a.clone(), b.clone()))
        }
        (ExprKind::Or, inputs) => {
            as_not_distinct(inputs).or_else(|| with_simpler(inputs).map(Expr::or))
        }
        // Within an AND, FALSE hides the errors of the other inputs, and NULL does not.
        (ExprKind::And, inputs) if !condition.may_fail() => with_simpler(inputs).map(Expr::and),
        _ => None,
    }
}

/// A hash join can use this form as a key.
fn as_not_distinct(disjuncts: &[Expr]) -> Option<Expr> {
    let [first, second] = disjuncts else {
        return None;
    };
    [(first, second), (second, first)]
        .into_iter()
        .find_map(|(equality, both_null)| {
            let ((CompareOp::Eq, a, b), [x, y]) =
                (equality.as_comparison()?, both_null.conjuncts())
            else {
                return None;
            };
            let tests = |test: &Expr, side| {
                *test.kind() == ExprKind::Is(IsTest::Null) && test.inputs().first() == Some(side)
            };
            let is_match = (tests(x, a) && tests(y, b)) || (tests(x, b) && tests(y, a));
            (is_match && !equality.is_volatile()).then(|| Expr::not_distinct(a.clone(), b.clone()))
        })
}
