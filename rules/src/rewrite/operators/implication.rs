//! Whether conditions that compare a column with literals imply another.

use crate::scalar::{CompareOp, Conjuncts, Expr, ExprKind, Value};

/// Whether `condition` is true in every row that passes `known`. Each of them must be a
/// [column condition](crate::properties::column_condition).
pub(super) fn implies(known: &Conjuncts, condition: &Expr) -> bool {
    let about = || {
        known
            .iter()
            .filter(|other| other.columns() == condition.columns())
    };
    if about().any(|other| other == condition) {
        return true;
    }
    if let Some(shortest) = about()
        .filter(|other| lists_values(other))
        .min_by_key(|other| other.size())
    {
        let listed = shortest.inputs().iter().filter_map(Expr::as_literal);
        let is_possible = |value| about().all(|other| other == shortest || holds(other, value));
        return listed
            .filter(|value| !value.is_null())
            .all(|value| holds(condition, value) || !is_possible(value));
    }
    let Some((op, limit)) = bound(condition) else {
        return false;
    };
    about().filter_map(bound).any(|(known_op, known_limit)| {
        let is_inside = op.holds(known_limit.cmp(limit));
        match (known_op, op) {
            (CompareOp::Gt, CompareOp::Gt | CompareOp::GtEq)
            | (CompareOp::Lt, CompareOp::Lt | CompareOp::LtEq) => is_inside || known_limit == limit,
            (CompareOp::GtEq, CompareOp::Gt | CompareOp::GtEq)
            | (CompareOp::LtEq, CompareOp::Lt | CompareOp::LtEq) => is_inside,
            _ => false,
        }
    })
}

fn lists_values(condition: &Expr) -> bool {
    matches!(
        condition.kind(),
        ExprKind::InList | ExprKind::Compare(CompareOp::Eq)
    )
}

fn holds(condition: &Expr, value: &Value) -> bool {
    condition.eval(&|_| value.clone()) == Ok(Value::Boolean(true))
}

/// A comparison as `column op value`.
fn bound(condition: &Expr) -> Option<(CompareOp, &Value)> {
    let (op, a, b) = condition.as_comparison()?;
    let bound = b
        .as_literal()
        .map(|value| (op, value))
        .or_else(|| Some((op.flipped(), a.as_literal()?)));
    bound.filter(|(_, value)| !value.is_null())
}
