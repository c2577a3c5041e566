//! Turns the mark and single joins of subqueries into simpler joins.

use planner_runtime::{Cx, Plan};

use super::vocabulary::*;
use crate::algebra::MarkJoin;
use crate::scalar::{AggregateCall, CompareOp, Conjuncts, IsTest, WindowCall};

rule_macros::include_rules!("subquery.rules");

/// The test of a mark join. Other joins have none.
fn mark_test(cx: &Cx, join: &Plan) -> Conjuncts {
    let join = cx.get::<MarkJoin>(*join);
    join.map(|join| join.test.clone()).unwrap_or_default()
}
