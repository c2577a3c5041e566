//! The expressions that mean exactly the same in SQLite, on values as [`Stored::of`] gives them.
//!
//! Most arithmetic does not: there an overflow turns to a float, a division by zero to NULL, and
//! decimals are floats. Nor does `ILIKE` or `upper`, which know only ASCII.

use rules::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, DataType, Expr, ExprKind, Value,
};

use super::{Stored, glob};

/// With room to spare under SQLite's limit on the depth of an expression.
const MAX_DEPTH: usize = 40;
/// The most arguments that any build of SQLite takes.
const MAX_ARGUMENTS: usize = 100;

/// Whether SQLite can evaluate a condition, or a part of one.
pub fn can_test(expr: &Expr) -> bool {
    let is_same = match (expr.kind(), expr.inputs()) {
        (ExprKind::Literal(value), _) => Stored::of(value).is_some(),
        (ExprKind::Coalesce, inputs) => inputs.len() <= MAX_ARGUMENTS,
        (ExprKind::Like { ignore_case: false }, [_, pattern]) => pattern
            .as_literal()
            .and_then(Value::as_text)
            .and_then(glob)
            .is_some(),
        (ExprKind::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder), [_, right]) => {
            expr.data_type().is_integer() && right.as_literal().and_then(Value::as_int) > Some(0)
        }
        (ExprKind::Cast, [arg]) => match (arg.data_type(), expr.data_type()) {
            (from, target) if target.includes(from) => true,
            (from, DataType::DECIMAL) => from.is_integer(),
            (from, DataType::Double) => from.is_numeric(),
            (from, target) => (from, target) == (DataType::Date, DataType::Timestamp),
        },
        (kind, _) => matches!(
            kind,
            ExprKind::Column(_)
                | ExprKind::And
                | ExprKind::Or
                | ExprKind::Not
                | ExprKind::Compare(_)
                | ExprKind::IsDistinctFrom
                | ExprKind::IsNotDistinctFrom
                | ExprKind::Is(_)
                | ExprKind::InList
                | ExprKind::Case
        ),
    };
    is_same && expr.depth() <= MAX_DEPTH && expr.inputs().iter().all(can_test)
}

/// Whether SQLite can compute a column. A computed decimal would lose its scale.
pub fn can_select(expr: &Expr) -> bool {
    (expr.data_type().base() != DataType::DECIMAL || expr.as_column().is_some()) && can_test(expr)
}

/// Whether SQLite can compute an aggregate. A sum fails there if it needs more than 64 bits.
pub fn can_aggregate(call: &AggregateCall) -> bool {
    use AggregateFunction as F;
    let is_same = match (&call.function, &call.args[..]) {
        (F::Count, []) => !call.distinct,
        (F::Count, [_]) => true,
        (F::Min | F::Max | F::BoolAnd | F::BoolOr, [arg]) => can_select(arg),
        // Sums of floats are rounded another way.
        (F::Sum, [arg]) => arg.data_type().is_integer(),
        _ => false,
    };
    is_same && call.exprs().all(can_test)
}
