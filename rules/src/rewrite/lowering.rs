//! Says set operations, join conditions and comparisons in plainer terms, for engines that lack them.
//! The standard program runs none of these.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::ColumnId;
use crate::scalar::{AggregateCall, AggregateFunction, CompareOp, DataType, IsTest};

rule_macros::include_rules!("lowering.rules");

/// The call of `function` on a boolean column.
fn of_flag(cx: &Cx, function: &AggregateFunction, flag: &ColumnId) -> AggregateCall {
    AggregateCall::new(function.clone(), [value_of(cx, flag)], DataType::Boolean)
}
