//! Other orders of operators, mostly the reverse of what the standard program prefers. It runs none
//! of these.

use planner_runtime::{Cx, Plan};

use super::lowering::{column_for, value_of};
use super::vocabulary::*;
use crate::algebra::AggregateCalls;
use crate::properties::{ConstantColumns, EffectSet};
use crate::scalar::{Conjuncts, Expr, IsTest};
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("reordering.rules");

fn any_may_fail(_: &Cx, calls: &AggregateCalls) -> bool {
    EffectSet::of_calls(calls).may_fail
}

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
