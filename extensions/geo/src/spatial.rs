//! The spatial operators and their rules.

use planner_runtime::{Cx, Node, Plan};
use rules::ColumnSet;
use rules::algebra::{OutputColumns, Scan};
use rules::scalar::{CompareOp, Conjuncts, Expr, Function, check};

use crate::functions::measures::DISTANCE;
use crate::functions::predicates::DWITHIN;
use crate::nearness::Nearness;

rule_macros::include_rules!("spatial.rules");

fn is_distance(_: &Cx, function: &Function) -> bool {
    *function == *DISTANCE
}

fn dwithin(_: &Cx, a: &Expr, b: &Expr, limit: &Expr) -> Option<Expr> {
    check::call(&DWITHIN, vec![a.clone(), b.clone(), limit.clone()]).ok()
}

/// The tree outlives an outer row, so what it holds must not depend on one.
fn can_search(_: &Cx, condition: &Expr, scan: &Node<'_, Scan>) -> bool {
    Nearness::is_spatial(condition) && {
        let own = scan.columns.outputs();
        let outer: ColumnSet = condition.columns().difference(&own);
        Nearness::of(condition, &own, &outer).is_some()
    }
}

fn relates_geometries(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> bool {
    on.iter().any(Nearness::is_spatial) && {
        let [left, right] = [left, right].map(|side| cx.ask(*side, OutputColumns));
        Nearness::between(on, &left, &right).is_some()
    }
}
