//! Inputs that are known to be empty, to have one row, or to be constant.

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;

use super::vocabulary::*;
use crate::algebra::{AggregateCalls, ColumnList, GroupingSets, Projection, Rows, Values};
use crate::scalar::{Conjuncts, Expr, Value, Volatility};
use crate::{ColumnId, List};

rule_macros::include_rules!("values.rules");

/// What each call gives for no rows, if that is known.
fn results_for_no_rows(_: &Cx, calls: &AggregateCalls) -> Option<List<Value>> {
    calls
        .iter()
        .map(|(_, call)| call.function.empty_value())
        .collect()
}

/// The columns of `grouping`, and a row for each empty set.
fn sets_of_nothing(cx: &Cx, grouping: &GroupingSets) -> Option<(ColumnList, Rows)> {
    let calls = grouping.calls.iter().map(|(id, _)| *id);
    let columns = grouping
        .keys
        .iter()
        .map(|key| key.output)
        .chain(calls)
        .chain([grouping.set_index]);
    let row = |index: i64| {
        let keys = grouping.keys.iter().map(|_| Value::Null);
        Some(
            keys.chain(results_for_no_rows(cx, &grouping.calls)?.iter().cloned())
                .chain([index.into()])
                .collect(),
        )
    };
    let empty_sets = (0..).zip(&grouping.sets).filter(|(_, set)| set.is_empty());
    Some((
        columns.collect(),
        empty_sets
            .map(|(index, _)| row(index))
            .collect::<Option<_>>()?,
    ))
}

/// The inputs that may have rows, if some cannot.
fn without_empty(cx: &Cx, inputs: &[Plan]) -> Option<Vec<Plan>> {
    let has_rows = |&input: &Plan| plain::<Values>(cx, input).is_none_or(|v| !v.rows.is_empty());
    let live = inputs.iter().copied().filter(has_rows);
    (live.clone().count() < inputs.len()).then(|| live.collect())
}

/// Where in a row each column is, if all of `exprs` can be evaluated on the rows now.
fn positions<'a>(
    values: &Values,
    mut exprs: impl Iterator<Item = &'a Expr>,
) -> Option<FxHashMap<ColumnId, usize>> {
    let own = values.columns.to_set();
    exprs
        .all(|expr| expr.volatility() == Volatility::Immutable && expr.columns().is_subset(&own))
        .then(|| values.columns.iter().copied().zip(0..).collect())
}

fn passing_rows(_: &Cx, values: &Values, predicate: &Conjuncts) -> Option<Rows> {
    let positions = positions(values, predicate.iter())?;
    let mut passing = Vec::new();
    for row in &values.rows {
        if predicate
            .holds(&|column| row[positions[&column]].clone())
            .ok()?
        {
            passing.push(row.clone());
        }
    }
    Some(passing.into())
}

fn projected_rows(_: &Cx, values: &Values, items: &Projection) -> Option<Rows> {
    let exprs = || items.iter().map(|(_, expr)| expr);
    let positions = positions(values, exprs())?;
    let project = |row: &List<Value>| {
        exprs()
            .map(|expr| expr.eval(&|column| row[positions[&column]].clone()).ok())
            .collect()
    };
    values.rows.iter().map(project).collect()
}
