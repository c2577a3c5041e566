//! Helpers of the rules for casts.

use planner_runtime::Cx;

use crate::scalar::{DataType, Expr, Value};

rule_macros::include_rules!("cast.rules");

fn keeps_values(_: &Cx, x: &Expr, target: &DataType) -> bool {
    x.data_type() != DataType::Null && target.includes(x.data_type())
}

/// `x`, cast if it has another type, so that the expression which it replaces keeps its own.
pub(super) fn typed(_: &Cx, x: &Expr, data_type: &DataType) -> Expr {
    x.clone().cast(*data_type)
}

fn keeps_order(_: &Cx, x: &Expr, target: &DataType) -> bool {
    use DataType::{BigInt, Date, Decimal, Double, Integer, SmallInt, Timestamp};
    matches!(
        (x.data_type(), target),
        (SmallInt | Integer | BigInt, Decimal(None))
            | (SmallInt | Integer, Double)
            | (Date, Timestamp)
    )
}

/// The literal of the type of `x` that becomes `value` when it is cast to `wider`.
fn preimage(_: &Cx, value: &Value, wider: &DataType, x: &Expr) -> Option<Expr> {
    let narrow = value.cast(x.data_type()).ok()?;
    (narrow.cast(*wider).ok()? == *value).then(|| Expr::typed_literal(narrow, x.data_type()))
}
