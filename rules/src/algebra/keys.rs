//! Finding the keys and the bounds of a join in its condition.

use planner_runtime::{Cx, Plan};

use super::OutputColumns;
use crate::ColumnSet;
use crate::scalar::{CompareOp, Conjuncts, Expr, ExprKind};

/// A condition that equates something of a join's left input with something of its right.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JoinKey<'a> {
    /// The side that reads the left input.
    pub left: &'a Expr,
    /// The side that reads the right input.
    pub right: &'a Expr,
    /// Whether NULL matches NULL, as in `IS NOT DISTINCT FROM`.
    pub nulls_match: bool,
}

impl<'a> JoinKey<'a> {
    /// `condition` as a key of a join whose inputs output `left` and `right`, if it is one.
    pub fn of(condition: &'a Expr, left: &ColumnSet, right: &ColumnSet) -> Option<Self> {
        let (a, b, nulls_match) = equated(condition)?;
        [(a, b), (b, a)]
            .into_iter()
            .find(|(a, b)| reads_only(a, left, right) && reads_only(b, right, left))
            .map(|(left, right)| Self {
                left,
                right,
                nulls_match,
            })
    }
}

/// A condition that something of a join's right input is less or greater than something of its left.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JoinBound<'a> {
    /// The side that reads the left input.
    pub left: &'a Expr,
    /// The side that reads the right input.
    pub right: &'a Expr,
    /// Whether `right` must be at most `left`, and not at least.
    pub right_is_less: bool,
}

impl<'a> JoinBound<'a> {
    /// `condition` as a bound of a join whose inputs output `left` and `right`, if it is one.
    pub fn of(condition: &'a Expr, left: &ColumnSet, right: &ColumnSet) -> Option<Self> {
        let (less, greater) = ordered(condition)?;
        [(less, greater, false), (greater, less, true)]
            .into_iter()
            .find(|(a, b, _)| reads_only(a, left, right) && reads_only(b, right, left))
            .map(|(left, right, right_is_less)| Self {
                left,
                right,
                right_is_less,
            })
    }
}

fn reads_only(side: &Expr, own: &ColumnSet, other: &ColumnSet) -> bool {
    match side.as_column() {
        Some(column) => own.contains(column) && !other.contains(column),
        None => side.columns().intersects(own) && side.columns().is_disjoint(other),
    }
}

/// The lesser and the greater side of an inequality that could be a bound.
pub(crate) fn ordered(condition: &Expr) -> Option<(&Expr, &Expr)> {
    match condition.as_comparison()? {
        _ if condition.is_volatile() => None,
        (CompareOp::Lt | CompareOp::LtEq, a, b) => Some((a, b)),
        (CompareOp::Gt | CompareOp::GtEq, a, b) => Some((b, a)),
        _ => None,
    }
}

/// The two sides of an equality that could be a key, and whether NULL matches NULL.
pub(crate) fn equated(condition: &Expr) -> Option<(&Expr, &Expr, bool)> {
    match (condition.kind(), condition.inputs()) {
        _ if condition.is_volatile() => None,
        (ExprKind::Compare(CompareOp::Eq), [a, b]) => Some((a, b, false)),
        (ExprKind::IsNotDistinctFrom, [a, b]) => Some((a, b, true)),
        _ => None,
    }
}

pub(crate) fn has_keys(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> bool {
    let (left, right) = (cx.ask(*left, OutputColumns), cx.ask(*right, OutputColumns));
    on.iter()
        .any(|condition| JoinKey::of(condition, &left, &right).is_some())
}

pub(crate) fn has_bounds(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> bool {
    if on.iter().all(|condition| ordered(condition).is_none()) {
        return false;
    }
    let (left, right) = (cx.ask(*left, OutputColumns), cx.ask(*right, OutputColumns));
    on.iter()
        .any(|condition| JoinBound::of(condition, &left, &right).is_some())
}
