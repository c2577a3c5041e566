//! Says set operations, join conditions and comparisons in plainer terms, for engines that lack them.
//! The standard program runs none of these.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::scalar::{AggregateCall, AggregateFunction, CompareOp, DataType, Expr, IsTest};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("lowering.rules");

/// A column that is none of `scope`. The same arguments give the same one.
pub(super) fn column_for(cx: &Cx, scope: &ColumnSet, name: &str, of: &DataType) -> ColumnId {
    columns(cx).intern((name.to_owned(), scope.clone(), *of), name, *of)
}

pub(super) fn value_of(cx: &Cx, id: &ColumnId) -> Expr {
    columns(cx).expr(*id)
}

/// `call`, and a new column for it.
fn defined(
    cx: &Cx,
    scope: &ColumnSet,
    name: &str,
    call: &AggregateCall,
) -> (ColumnId, AggregateCall) {
    (column_for(cx, scope, name, &call.data_type), call.clone())
}

fn of_flag(cx: &Cx, function: &AggregateFunction, flag: &ColumnId) -> AggregateCall {
    AggregateCall::new(function.clone(), [value_of(cx, flag)], DataType::Boolean)
}

fn is_count(cx: &Cx, counter: &ColumnId, count: &usize) -> Expr {
    compare_count(cx, counter, &CompareOp::Eq, &(*count as u64))
}
