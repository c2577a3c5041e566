//! Helpers of the rules for comparisons, IN lists and LIKE.

use std::cmp::Ordering;

use planner_runtime::Cx;

use super::logic::{Members, without};
use crate::scalar::{CompareOp, DataType, Expr, IsTest, Value};

rule_macros::include_rules!("comparison.rules");

fn is_literal(_: &Cx, expr: &Expr) -> bool {
    expr.as_literal().is_some()
}

pub(super) fn is_null_literal(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(Value::is_null)
}

fn unknown(_: &Cx) -> Expr {
    Expr::null(DataType::Boolean)
}

pub(super) fn is_same_value(_: &Cx, left: &Expr, right: &Expr) -> bool {
    left == right && !left.is_volatile()
}

fn holds_of_equals(_: &Cx, op: &CompareOp) -> bool {
    op.holds(Ordering::Equal)
}

/// NULL where `x` is, and otherwise `outcome`.
pub(super) fn unless_null(cx: &Cx, x: &Expr, outcome: &bool) -> Expr {
    match outcome {
        true => Expr::or([x.clone().is(IsTest::NotNull), unknown(cx)]),
        false => Expr::and([x.clone().is(IsTest::Null), unknown(cx)]),
    }
}

fn without_repeats(_: &Cx, items: &[Expr]) -> Option<Vec<Expr>> {
    let members = Members::of(items);
    without(items, |item| members.is_repeat(item))
}

fn without_nulls(_: &Cx, items: &[Expr]) -> Option<Vec<Expr>> {
    without(items, is_null_literal)
}

fn is_plain_text(_: &Cx, pattern: &str) -> bool {
    !pattern.contains(['%', '_', '\\'])
}

fn matches_anything(_: &Cx, pattern: &str) -> bool {
    !pattern.is_empty() && pattern.bytes().all(|byte| byte == b'%')
}
