//! Builds single expressions, and tells when they are NULL.

use planner_runtime::Cx;

use crate::ColumnSet;
use crate::properties::{is_never_null, is_null_on};
use crate::scalar::{DataType, Expr, IsTest};

/// Whether `expr` is not NULL, whatever its columns hold.
pub fn cannot_be_null(_: &Cx, expr: &Expr) -> bool {
    is_never_null(expr, &ColumnSet::new())
}

/// Whether `expr` is NULL, whatever its columns hold.
pub fn is_always_null(_: &Cx, expr: &Expr) -> bool {
    is_null_on(expr, &ColumnSet::new())
}

/// `x`, cast if it has another type, so that the expression which it replaces keeps its own.
pub fn typed(_: &Cx, x: &Expr, data_type: &DataType) -> Expr {
    x.clone().cast(*data_type)
}

/// NULL where `x` is, and otherwise `outcome`.
pub fn unless_null(_: &Cx, x: &Expr, outcome: &bool) -> Expr {
    let unknown = Expr::null(DataType::Boolean);
    match outcome {
        true => Expr::or([x.clone().is(IsTest::NotNull), unknown]),
        false => Expr::and([x.clone().is(IsTest::Null), unknown]),
    }
}
