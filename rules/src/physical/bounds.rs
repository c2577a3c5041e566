//! What a condition says of the values of one column, in the forms that an index can use.

use crate::ColumnId;
use crate::algebra::Scan;
use crate::scalar::{CompareOp, Expr, ExprKind, Value, like_prefix};

/// A value, and whether it is itself within the range.
type Bound = (Value, bool);

/// The lower and the upper bound.
type Bounds = [Option<Bound>; 2];

/// `condition` with `column` on the left, if it bounds that by something that `is_constant`.
pub(super) fn as_bound(
    condition: &Expr,
    column: ColumnId,
    is_constant: impl Fn(&Expr) -> bool,
) -> Option<Expr> {
    let (op, left, right) = condition.as_comparison()?;
    let bounds = |a: &Expr, b: &Expr| a.as_column() == Some(column) && is_constant(b);
    match op {
        CompareOp::NotEq => None,
        _ if bounds(left, right) => Some(condition.clone()),
        _ => bounds(right, left).then(|| Expr::compare(op.flipped(), right.clone(), left.clone())),
    }
}

pub(super) fn is_known(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(|value| !value.is_null())
}

/// Whether the expression has one value while `scan` is read, as `now()` and an outer column do.
pub(super) fn is_stable(expr: &Expr, scan: &Scan) -> bool {
    let mut read = expr.columns().iter();
    read.all(|column| scan.columns.position_of(column).is_none()) && !expr.is_volatile()
}

/// The items, if `condition` is `column IN (items)`.
pub(super) fn listed_values(condition: &Expr, column: ColumnId) -> Option<&[Expr]> {
    let (operand, items) = condition.inputs().split_first()?;
    let is_list = *condition.kind() == ExprKind::InList && operand.as_column() == Some(column);
    is_list.then_some(items)
}

/// Whether `condition` says that the row of `columns` comes after some values, or before them, as
/// `(a, b) > (1, 2)` does once it is spelt `a > 1 OR (a = 1 AND b > 2)`.
pub(super) fn is_row_comparison(condition: &Expr, columns: &[ColumnId], scan: &Scan) -> bool {
    let is_bound = |ops| compares_row(condition.disjuncts().to_vec(), columns, ops, scan);
    *condition.kind() == ExprKind::Or
        && (is_bound([CompareOp::Gt, CompareOp::GtEq])
            || is_bound([CompareOp::Lt, CompareOp::LtEq]))
}

/// `ops` are the strict comparison, and the other one that the last column may have.
fn compares_row(
    branches: Vec<Expr>,
    columns: &[ColumnId],
    ops: [CompareOp; 2],
    scan: &Scan,
) -> bool {
    let Some((&first, later)) = columns.split_first() else {
        return false;
    };
    let bound = |own: &Expr| {
        let bound = as_bound(own, first, |value| is_stable(value, scan))?;
        let (op, _, value) = bound.as_comparison()?;
        Some((op, value.clone()))
    };
    let (alone, tied): (Vec<_>, Vec<_>) = branches.iter().partition(|own| bound(own).is_some());
    let Some((op, value)) = alone.first().and_then(|own| bound(own)) else {
        return false;
    };
    let is_tie = |own: &&Expr| bound(own).is_some_and(|own| own == (CompareOp::Eq, value.clone()));
    let after_tie = |branch: &&Expr| {
        let (ties, rest): (Vec<_>, Vec<_>) = branch.conjuncts().iter().partition(is_tie);
        (!ties.is_empty()).then(|| Expr::and(rest.into_iter().cloned()).disjuncts().to_vec())
    };
    match tied.iter().map(after_tie).collect::<Option<Vec<_>>>() {
        Some(rest) if alone.len() == 1 && rest.is_empty() => ops.contains(&op),
        Some(rest) => {
            alone.len() == 1 && op == ops[0] && compares_row(rest.concat(), later, ops, scan)
        }
        None => false,
    }
}

/// Comparisons of `column` with literals that hold wherever `condition` is true, such as `a >= 1`
/// for `a > 1 OR (a = 1 AND b > 2)`.
pub(super) fn implied_bounds(condition: &Expr, column: &Expr) -> impl Iterator<Item = Expr> {
    let [lower, upper] = column
        .as_column()
        .map_or([None, None], |id| bounds_of(condition, id));
    let compared = |op, value| Expr::compare(op, column.clone(), Expr::literal(value));
    let [lower, upper] = match (lower, upper) {
        (Some((low, true)), Some((high, true))) if low == high => {
            [Some(compared(CompareOp::Eq, low)), None]
        }
        (lower, upper) => [
            (lower, [CompareOp::Gt, CompareOp::GtEq]),
            (upper, [CompareOp::Lt, CompareOp::LtEq]),
        ]
        .map(|(bound, ops)| bound.map(|(value, is_in)| compared(ops[usize::from(is_in)], value))),
    };
    lower.into_iter().chain(upper)
}

fn bounds_of(condition: &Expr, column: ColumnId) -> Bounds {
    if !condition.columns().contains(column) {
        return [None, None];
    }
    let of_operands = || condition.inputs().iter().map(|own| bounds_of(own, column));
    let of_value = |op, literal: &Expr| {
        let value = literal.as_literal().cloned();
        let bound = value.map(|value| (value, !matches!(op, CompareOp::Lt | CompareOp::Gt)));
        match op {
            CompareOp::Gt | CompareOp::GtEq => [bound, None],
            CompareOp::Lt | CompareOp::LtEq => [None, bound],
            _ => [bound.clone(), bound],
        }
    };
    let found = match (condition.kind(), condition.inputs()) {
        (ExprKind::And, _) => of_operands().reduce(|[a, b], [c, d]| [a.or(c), b.or(d)]),
        (ExprKind::Or, _) => of_operands().reduce(hull),
        (ExprKind::InList, _) => listed_values(condition, column).and_then(|items| {
            let points = items.iter().map(|item| of_value(CompareOp::Eq, item));
            points.reduce(hull).filter(|_| items.iter().all(is_known))
        }),
        (ExprKind::Like { ignore_case: false }, [text, pattern])
            if text.as_column() == Some(column) =>
        {
            let pattern = pattern.as_literal().and_then(Value::as_text);
            pattern.and_then(starting_with)
        }
        _ => as_bound(condition, column, is_known).and_then(|bound| {
            let (op, _, literal) = bound.as_comparison()?;
            Some(of_value(op, literal))
        }),
    };
    found.unwrap_or_default()
}

/// The least range that holds two others.
fn hull([a_low, a_high]: Bounds, [b_low, b_high]: Bounds) -> Bounds {
    let lowest = |(a, b): (Bound, Bound)| if (&a.0, !a.1) <= (&b.0, !b.1) { a } else { b };
    let highest = |(a, b): (Bound, Bound)| a.max(b);
    [
        a_low.zip(b_low).map(lowest),
        a_high.zip(b_high).map(highest),
    ]
}

/// The strings that start as the pattern does. Strings are ordered by their characters' code points.
fn starting_with(pattern: &str) -> Option<Bounds> {
    let prefix = like_prefix(pattern);
    let mut beyond = prefix.clone();
    let next = (beyond.pop()?..=char::MAX).nth(1);
    let upper = next.map(|next| (Value::from(&*format!("{beyond}{next}")), false));
    Some([Some((Value::from(&*prefix), true)), upper])
}
