//! Orders the conditions on a large table, and divides them into [stages](crate::physical::stages).
//!
//! All conditions of a stage are tested on all its rows. Those that pass are copied for the next, so
//! a further stage pays where cheap conditions leave few rows to dear ones.

use datafusion::logical_expr::Expr as HostExpr;
use indexmap::IndexMap;
use planner_runtime::{Cx, Plan};
use rules::estimate::{RowCount, Selectivity};
use rules::scalar::{DataType, Expr, ExprKind};

use crate::physical::stages::stage_mark;

/// A smaller table is filtered in less time than it takes to set up a stage.
const FEWEST_ROWS: f64 = 100_000.0;

// Steps per row, where comparing two integers takes one.
const DECIMAL_STEPS: f64 = 3.0;
const TEXT_STEPS: f64 = 8.0;
const SET_STEPS: f64 = 10.0;
const CALL_STEPS: f64 = 30.0;
/// For each row that enters a stage.
const STAGE_STEPS: f64 = 1.0;
/// For each value of a row that leaves it.
const COPY_STEPS: f64 = 10.0;

/// The conditions on one set of columns, such as both ends of a range, which are far from independent.
struct Group {
    conditions: Vec<HostExpr>,
    steps: f64,
    selectivity: f64,
}

/// The conjuncts of the filter on `scan`, which reads `columns` columns. In each stage, the most
/// selective come first.
pub(super) fn arrange(
    cx: &Cx,
    scan: Plan,
    conditions: Vec<(&Expr, HostExpr)>,
    columns: usize,
) -> Vec<HostExpr> {
    // One that may fail counts as volatile, and must keep its guards before it.
    let is_pinned = conditions.iter().any(|(own, _)| own.is_volatile());
    if is_pinned || conditions.len() < 2 || cx.ask(scan, RowCount) < FEWEST_ROWS {
        return conditions.into_iter().map(|(_, own)| own).collect();
    }
    let mut groups = groups(cx, scan, conditions);
    let rank = |group: &Group| group.steps / (1.0 - group.selectivity);
    groups.sort_by(|a, b| rank(a).total_cmp(&rank(b)));

    let lengths = stage_lengths(&groups, COPY_STEPS * columns as f64);
    let (mut groups, mut conjuncts) = (groups.into_iter(), Vec::new());
    for length in lengths {
        conjuncts.push(stage_mark());
        let mut stage = Vec::from_iter(groups.by_ref().take(length));
        stage.sort_by(|a, b| a.selectivity.total_cmp(&b.selectivity));
        conjuncts.extend(stage.into_iter().flat_map(|own| own.conditions));
    }
    conjuncts
}

/// How many groups each stage takes, for the fewest steps in all.
fn stage_lengths(groups: &[Group], copy_steps: f64) -> Vec<usize> {
    // For each first group: the steps per row from there on, and the length of its stage.
    let mut best = vec![(0.0, 0); groups.len() + 1];
    for first in (0..groups.len()).rev() {
        let (mut testing, mut passing) = (STAGE_STEPS, 1.0);
        best[first] = (f64::INFINITY, groups.len() - first);
        for (length, group) in (1..).zip(&groups[first..]) {
            testing += group.steps;
            passing *= group.selectivity;
            let steps = testing + passing * (copy_steps + best[first + length].0);
            if steps < best[first].0 {
                best[first] = (steps, length);
            }
        }
    }
    let firsts = std::iter::successors(Some(0), |&first| Some(first + best[first].1));
    let firsts = firsts.take_while(|&first| first < groups.len());
    firsts.map(|first| best[first].1).collect()
}

fn groups(cx: &Cx, scan: Plan, conditions: Vec<(&Expr, HostExpr)>) -> Vec<Group> {
    let mut by_columns = IndexMap::<_, Vec<_>>::new();
    for (own, exported) in conditions {
        let group = by_columns.entry(own.columns()).or_default();
        group.push((own.clone(), exported));
    }
    let group = |members: Vec<_>| {
        let (own, conditions): (Vec<Expr>, _) = members.into_iter().unzip();
        Group {
            conditions,
            steps: own.iter().map(steps).sum(),
            selectivity: cx.ask(scan, Selectivity(own.into_iter().collect())),
        }
    };
    by_columns.into_values().map(group).collect()
}

fn steps(expr: &Expr) -> f64 {
    let comparing = |operand: &Expr| match operand.data_type() {
        DataType::Text(_) => TEXT_STEPS,
        DataType::Decimal(_) => DECIMAL_STEPS,
        _ => 1.0,
    };
    let own = match (expr.kind(), expr.inputs()) {
        (ExprKind::Compare(_), [operand, _]) => comparing(operand),
        (ExprKind::InList, [operand, list @ ..]) => {
            (comparing(operand) * list.len() as f64).min(comparing(operand) + SET_STEPS)
        }
        (ExprKind::Like { .. } | ExprKind::Call(_), _) => CALL_STEPS,
        _ => 0.0,
    };
    own + expr.inputs().iter().map(steps).sum::<f64>()
}
