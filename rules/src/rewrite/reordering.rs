//! Other orders of operators, mostly the reverse of what the standard program prefers. It runs none
//! of these.

use planner_runtime::{Cx, Plan};

use super::vocabulary::*;
use crate::algebra::AggregateCalls;
use crate::properties::ConstantColumns;
use crate::scalar::{Conjuncts, Expr, IsTest};
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("reordering.rules");

/// The calls, each over only those of its rows that pass `predicate`.
fn only_where(_: &Cx, calls: &AggregateCalls, predicate: &Conjuncts) -> AggregateCalls {
    let passes = predicate.to_expr();
    let narrowed = calls.iter().map(|(id, call)| {
        let filter = match &call.filter {
            // FALSE hides the errors of a call's own filter, and NULL would not.
            Some(own) => Expr::and([passes.clone().is(IsTest::True), own.clone()]),
            None => passes.clone(),
        };
        (*id, call.clone().with_filter(Some(filter)))
    });
    narrowed.collect()
}

fn constant_value(cx: &Cx, plan: &Plan, id: &ColumnId) -> Option<Expr> {
    cx.ask(*plan, ConstantColumns).definition(*id).cloned()
}
