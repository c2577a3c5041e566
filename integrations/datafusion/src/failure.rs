//! Which of DataFusion's expressions can fail on one row and not on another.
//!
//! Such an expression must see no row that it does not see in DataFusion's own plan. Whatever is
//! not known here to be safe counts as one, so every function of a user's does.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType as Arrow};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::functions::all_default_functions;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, ScalarUDF};

/// Built-in functions that take any value of their arguments' types.
#[rustfmt::skip]
const SAFE_FUNCTIONS: [&str; 28] = [
    "btrim", "character_length", "coalesce", "concat", "concat_ws", "contains", "ends_with",
    "get_field", "greatest", "isnan", "least", "left", "lower", "ltrim", "md5", "named_struct",
    "nullif", "nvl", "octet_length", "random", "replace", "reverse", "right", "rtrim",
    "starts_with", "strpos", "struct", "upper",
];
/// Those for which only a constant can be wrong, such as a pattern or a negative length.
const SAFE_WITH_CONSTANTS: [&str; 3] = ["regexp_like", "split_part", "substr"];
/// Those that fail only where an integer or a decimal overflows.
const SAFE_FOR_FLOATS: [&str; 4] = ["abs", "ceil", "floor", "round"];

pub(crate) fn may_fail(expr: &Expr, schema: &DFSchema) -> bool {
    let found = expr.exists(|part| Ok(!is_safe(part, schema)?));
    found.unwrap_or(true)
}

/// Whether the item of a projection over `input` reads a result of an aggregate. No rule can then
/// move it below that, so wherever it goes it sees only groups that it sees here.
pub(crate) fn reads_group_result(item: &Expr, input: &LogicalPlan) -> bool {
    let LogicalPlan::Aggregate(aggregate) = input else {
        return false;
    };
    let first = aggregate.schema.fields().len() - aggregate.aggr_expr.len();
    let mut read = item.column_refs().into_iter();
    read.any(|column| aggregate.schema.maybe_index_of_column(column) >= Some(first))
}

/// Whether the node succeeds whenever its inputs do.
fn is_safe(node: &Expr, schema: &DFSchema) -> Result<bool> {
    Ok(match node {
        Expr::BinaryExpr(binary) => is_safe_operation(node, binary, schema)?,
        Expr::Cast(cast) => is_safe_cast(&cast.expr, cast.field.data_type(), schema)?,
        Expr::ScalarFunction(call) => is_safe_call(call, schema)?,
        Expr::Like(like) | Expr::SimilarTo(like) => like.pattern.as_literal().is_some(),
        Expr::Alias(_)
        | Expr::Column(_)
        | Expr::Literal(..)
        | Expr::Not(_)
        | Expr::IsNull(_)
        | Expr::IsNotNull(_)
        | Expr::IsTrue(_)
        | Expr::IsFalse(_)
        | Expr::IsUnknown(_)
        | Expr::IsNotTrue(_)
        | Expr::IsNotFalse(_)
        | Expr::IsNotUnknown(_)
        | Expr::Between(_)
        | Expr::InList(_)
        | Expr::Case(_) => true,
        Expr::Negative(value) => value.get_type(schema)?.is_numeric(),
        // It still fails on a date or a time that it cannot print.
        Expr::TryCast(cast) => {
            let from = cast.expr.get_type(schema)?;
            from.is_numeric() || from.is_string()
        }
        // It runs once, before any row is read.
        Expr::ScalarSubquery(_) => true,
        // The rules themselves give a call that they do not know no other rows.
        Expr::AggregateFunction(_) => true,
        _ => false,
    })
}

fn is_safe_call(call: &ScalarFunction, schema: &DFSchema) -> Result<bool> {
    // A user's function may have taken the name of a built-in one.
    static BUILT_IN: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(all_default_functions);
    if !BUILT_IN.contains(&call.func) {
        return Ok(false);
    }
    let variables = call.args.iter().filter(|arg| arg.as_literal().is_none());
    let variables = Vec::from_iter(variables);
    Ok(match (call.name(), &variables[..]) {
        (name, _) if SAFE_FUNCTIONS.contains(&name) => true,
        ("date_part", [_]) => call.args[0].as_literal().is_some(),
        (_, [only]) if !std::ptr::eq(*only, &call.args[0]) => false,
        (name, [_]) if SAFE_WITH_CONSTANTS.contains(&name) => true,
        (name, [only]) if SAFE_FOR_FLOATS.contains(&name) => only.get_type(schema)?.is_floating(),
        _ => false,
    })
}

fn is_safe_operation(node: &Expr, binary: &BinaryExpr, schema: &DFSchema) -> Result<bool> {
    use Operator::{
        And, BitwiseAnd, BitwiseOr, BitwiseXor, Divide, Eq, Gt, GtEq, IsDistinctFrom,
        IsNotDistinctFrom, Lt, LtEq, Minus, Modulo, Multiply, NotEq, Or, Plus, RegexIMatch,
        RegexMatch, RegexNotIMatch, RegexNotMatch, StringConcat,
    };
    let constant = binary.right.as_literal();
    let divides = match binary.op {
        Plus | Minus | Multiply => false,
        Divide | Modulo => true,
        RegexMatch | RegexIMatch | RegexNotMatch | RegexNotIMatch => return Ok(constant.is_some()),
        Eq | NotEq | Lt | LtEq | Gt | GtEq | IsDistinctFrom | IsNotDistinctFrom | And | Or
        | StringConcat | BitwiseAnd | BitwiseOr | BitwiseXor => return Ok(true),
        _ => return Ok(false),
    };
    let result = node.get_type(schema)?;
    if result.is_floating() {
        return Ok(true);
    }
    // The least integer divided by -1 overflows.
    if divides
        && constant
            .and_then(number)
            .is_none_or(|divisor| divisor < 1.0)
    {
        return Ok(false);
    }
    Ok(match result {
        Arrow::Decimal128(_, scale) => {
            let padding = scale_of(&binary.right.get_type(schema)?) * i32::from(divides);
            whole_digits(node, schema)? + i32::from(scale) + padding
                <= DECIMAL128_MAX_PRECISION.into()
        }
        // They wrap around. Dates do not, and some systems store infinity as the greatest one.
        other => other.is_integer(),
    })
}

fn is_safe_cast(value: &Expr, to: &Arrow, schema: &DFSchema) -> Result<bool> {
    let from = match value.get_type(schema)? {
        Arrow::Dictionary(_, values) => *values,
        other => other,
    };
    let is_exact = from.is_integer() || matches!(from, Arrow::Decimal128(..));
    Ok(match (&from, to) {
        _ if from == *to => true,
        (Arrow::Null, _) => true,
        (_, to) if to.is_string() => from.is_string() || from.is_numeric(),
        (_, to) if to.is_floating() => from.is_numeric(),
        (Arrow::Boolean, to) => to.is_integer(),
        (Arrow::Date32, to) => matches!(to, Arrow::Int32 | Arrow::Int64 | Arrow::Date64),
        (Arrow::Int32, Arrow::Date32) => true,
        (_, Arrow::Decimal128(precision, scale)) if is_exact => {
            let may_round_up = i32::from(scale_of(&from) > i32::from(*scale));
            whole_digits(value, schema)? + may_round_up + i32::from(*scale) <= (*precision).into()
        }
        (_, to) if from.is_integer() && to.is_integer() => {
            to.primitive_width() > from.primitive_width()
                && (to.is_signed_integer() || from.is_unsigned_integer())
        }
        _ => false,
    })
}

/// The most digits before the point of an integer or a decimal. Types overrate them: DataFusion
/// gives the `1` in `1 - discount` twenty.
fn whole_digits(expr: &Expr, schema: &DFSchema) -> Result<i32> {
    let own = expr.get_type(schema)?;
    let of = |operand| whole_digits(operand, schema);
    Ok(match (expr, &own) {
        (Expr::Literal(value, _), _) => {
            number(value).map_or(0, |x| (x.abs() + 1.0).log10() as i32 + 1)
        }
        (Expr::BinaryExpr(binary), Arrow::Decimal128(..)) => match binary.op {
            Operator::Multiply => of(&binary.left)? + of(&binary.right)?,
            Operator::Plus | Operator::Minus => of(&binary.left)?.max(of(&binary.right)?) + 1,
            _ => of(&binary.left)? + scale_of(&binary.right.get_type(schema)?),
        },
        (_, Arrow::Decimal128(precision, scale)) => i32::from(*precision) - i32::from(*scale),
        _ => match own.primitive_width() {
            Some(1) => 3,
            Some(2) => 5,
            Some(4) => 10,
            _ => 20,
        },
    })
}

fn scale_of(data_type: &Arrow) -> i32 {
    match data_type {
        Arrow::Decimal128(_, scale) => (*scale).into(),
        _ => 0,
    }
}

fn number(value: &ScalarValue) -> Option<f64> {
    value.cast_to(&Arrow::Float64).ok()?.try_into().ok()
}
