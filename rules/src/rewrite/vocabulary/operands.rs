//! Lists of operands. Each helper takes linear time, where a rule that removed one operand per firing
//! would take quadratic time.

use std::borrow::Cow;

use planner_runtime::Cx;
use rustc_hash::FxHashSet;

use crate::scalar::{Expr, ExprKind, Value};

/// Up to this length, searching a list is quicker than hashing it.
const SHORT: usize = 16;

/// Finds expressions in a list, in constant time if it is long.
struct Members<'a> {
    list: &'a [Expr],
    hashed: Option<FxHashSet<&'a Expr>>,
}

impl<'a> Members<'a> {
    fn of(list: &'a [Expr]) -> Self {
        let hashed = (list.len() > SHORT).then(|| list.iter().collect());
        Self { list, hashed }
    }

    /// Two volatile expressions may differ although they look the same, so neither is found.
    fn first(&self, expr: &Expr) -> Option<&'a Expr> {
        match &self.hashed {
            _ if expr.is_volatile() => None,
            None => self.list.iter().find(|item| *item == expr),
            Some(hashed) => hashed.get(expr).copied(),
        }
    }
}

fn dropping(list: &[Expr], is_unwanted: impl Fn(&Expr) -> bool) -> Cow<'_, [Expr]> {
    match list.iter().any(&is_unwanted) {
        true => list.iter().filter(|x| !is_unwanted(x)).cloned().collect(),
        false => Cow::Borrowed(list),
    }
}

/// `list` without the literals that have this value.
pub fn without_literal<'a>(_: &Cx, list: &'a [Expr], value: &Value) -> Cow<'a, [Expr]> {
    dropping(list, |item| item.as_literal() == Some(value))
}

/// `list` without the items that repeat an earlier one. A volatile item repeats none.
pub fn without_repeats<'a>(_: &Cx, list: &'a [Expr]) -> Cow<'a, [Expr]> {
    let members = Members::of(list);
    let first = |item: &Expr| members.first(item);
    dropping(list, |x| {
        first(x).is_some_and(|first| !std::ptr::eq(first, x))
    })
}

/// The operands of an AND without `a OR b` beside `a`, or those of an OR without `a AND b` beside
/// `a`. A volatile `a` does not count.
pub fn without_absorbed<'a>(_: &Cx, operands: &'a [Expr]) -> Cow<'a, [Expr]> {
    let members = Members::of(operands);
    dropping(operands, |operand| {
        matches!(operand.kind(), ExprKind::And | ExprKind::Or)
            && operand.inputs().iter().any(|x| members.first(x).is_some())
    })
}

/// Whether `list` has a test and its opposite, such as `x IS NULL` and `x IS NOT NULL`, of an `x`
/// that is not volatile.
pub fn has_opposite_tests(_: &Cx, list: &[Expr]) -> bool {
    let tests = list.iter().filter_map(|item| match item.kind() {
        ExprKind::Is(test) => Some((&item.inputs()[0], test)),
        _ => None,
    });
    tests.clone().nth(1).is_some()
        && has_any(list, tests.map(|(x, test)| x.clone().is(test.negated())))
}

/// Whether `list` has both `x` and `NOT x`, for an `x` that is not volatile.
pub fn has_own_negation(_: &Cx, list: &[Expr]) -> bool {
    let negations = list.iter().filter(|item| *item.kind() == ExprKind::Not);
    negations.clone().next().is_some()
        && has_any(list, negations.map(|not| not.inputs()[0].clone()))
}

fn has_any(list: &[Expr], mut wanted: impl Iterator<Item = Expr>) -> bool {
    let members = Members::of(list);
    wanted.any(|expr| members.first(&expr).is_some())
}
