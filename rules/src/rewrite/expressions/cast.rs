//! Casts that change nothing, or that hide a column.

use std::cmp::Ordering;

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::scalar::{CompareOp, DataType, Expr, Value, preimage};

rule_macros::include_rules!("cast.rules");

fn times_giving(_: &Cx, part: &Expr, value: &Value) -> Option<(Expr, Expr, Expr)> {
    preimage(part, value)
}
