//! What expressions make of NULL.

use crate::ColumnSet;
use crate::scalar::{Conjuncts, Expr, ExprKind, IsTest};

/// Whether the operation gives NULL whenever one of its inputs is NULL.
fn is_strict(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Not
        | ExprKind::Compare(_)
        | ExprKind::Arithmetic(_)
        | ExprKind::Negate
        | ExprKind::Cast
        | ExprKind::Like { .. } => true,
        ExprKind::Call(function) => function.is_strict(),
        _ => false,
    }
}

/// The results of a `CASE`, from its inputs.
pub(super) fn case_results(inputs: &[Expr]) -> impl Iterator<Item = &Expr> {
    inputs.chunks(2).filter_map(<[Expr]>::last)
}

/// Whether `expr` is NULL in every row in which all of `columns` are.
pub fn is_null_on(expr: &Expr, columns: &ColumnSet) -> bool {
    let is_null = |input| is_null_on(input, columns);
    match (expr.kind(), expr.inputs()) {
        (ExprKind::Column(id), _) => columns.contains(*id),
        (ExprKind::Literal(value), _) => value.is_null(),
        (ExprKind::And | ExprKind::Or | ExprKind::Coalesce, inputs) => inputs.iter().all(is_null),
        (ExprKind::Case, inputs) => case_results(inputs).all(is_null),
        (ExprKind::InList, [value, items @ ..]) => is_null(value) && !items.is_empty(),
        (_, inputs) => is_strict(expr) && inputs.iter().any(is_null),
    }
}

/// Whether `condition` is not `outcome` in any row in which all of `columns` are NULL.
fn is_never(outcome: bool, condition: &Expr, columns: &ColumnSet) -> bool {
    let never = |input| is_never(outcome, input, columns);
    match (condition.kind(), condition.inputs()) {
        (ExprKind::Literal(value), _) => value.as_bool() != Some(outcome),
        (ExprKind::And, inputs) if outcome => inputs.iter().any(never),
        (ExprKind::Or, inputs) if !outcome => inputs.iter().any(never),
        (ExprKind::And | ExprKind::Or, inputs) => inputs.iter().all(never),
        (ExprKind::Case, inputs) => case_results(inputs).all(never),
        (ExprKind::Not, [input]) => is_never(!outcome, input, columns),
        (ExprKind::Is(test), [input]) => match if outcome { *test } else { test.negated() } {
            IsTest::NotNull => is_null_on(input, columns),
            IsTest::True => is_never(true, input, columns),
            IsTest::False => is_never(false, input, columns),
            IsTest::Null | IsTest::NotTrue | IsTest::NotFalse => false,
        },
        _ => is_null_on(condition, columns),
    }
}

/// Whether no row passes `conditions` in which all of `columns` are NULL, as they are in a row that
/// an outer join pads. Pass [`std::slice::from_ref`] of a single condition.
pub fn rejects_nulls(conditions: &[Expr], columns: &ColumnSet) -> bool {
    let rejects = |item: &Expr| item.columns().intersects(columns) && is_never(true, item, columns);
    conditions.iter().any(rejects)
}

/// The columns that are not NULL in any row that passes `predicate`.
pub fn null_rejected(predicate: &Conjuncts) -> ColumnSet {
    let mut rejected = ColumnSet::new();
    for condition in predicate {
        for column in condition.columns() {
            if !rejected.contains(column) && is_never(true, condition, &ColumnSet::single(column)) {
                rejected.insert(column);
            }
        }
    }
    rejected
}
