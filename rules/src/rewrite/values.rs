//! Inputs that are known to be empty, to have one row, or to be constant.

use planner_runtime::{Cx, Node, Plan};
use rustc_hash::FxHashMap;

use super::build::{column_list, kept, plain, with_mark, with_nulls};
use crate::algebra::{
    Aggregate, AggregateCalls, ColumnList, Except, GroupingSets, Intersect, Projection, Rows,
    Values,
};
use crate::properties::outputs;
use crate::scalar::{Conjuncts, Expr, Value, Volatility};
use crate::{ColumnId, List, columns};

rule_macros::include_rules!("values.rules");

pub(super) fn one_empty_row(_: &Cx) -> Rows {
    [List::empty()].into()
}

fn empty_values(calls: &AggregateCalls) -> Option<Vec<Value>> {
    calls
        .iter()
        .map(|(_, call)| call.function.empty_value())
        .collect()
}

fn groups_of_nothing(cx: &Cx, aggregate: &Node<Aggregate>) -> Option<(ColumnList, Rows)> {
    if !aggregate.keys.is_empty() {
        return Some((column_list(cx, &aggregate.plan()), Rows::empty()));
    }
    let columns = aggregate.calls.iter().map(|(id, _)| *id).collect();
    Some((columns, [empty_values(&aggregate.calls)?.into()].into()))
}

fn sets_of_nothing(_: &Cx, grouping: &GroupingSets) -> Option<(ColumnList, Rows)> {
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
            keys.chain(empty_values(&grouping.calls)?)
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

fn is_empty(cx: &Cx, plan: Plan) -> bool {
    plain::<Values>(cx, plan).is_some_and(|values| values.rows.is_empty())
}

fn has_no_source(cx: &Cx, operation: &Plan) -> bool {
    let node = cx.original(*operation);
    let mut empty = node.inputs().iter().map(|&input| is_empty(cx, input));
    if node.get::<Intersect>().is_some() {
        empty.any(|is_empty| is_empty)
    } else if node.get::<Except>().is_some() {
        empty.next() == Some(true)
    } else {
        empty.all(|is_empty| is_empty)
    }
}

/// The inputs that may have rows, if some are empty and the result need not be.
fn live_branches(cx: &Cx, operation: &Plan) -> Option<Vec<Plan>> {
    let inputs = cx.original(*operation).inputs().iter().copied();
    (inputs.clone().any(|input| is_empty(cx, input)) && !has_no_source(cx, operation))
        .then(|| inputs.filter(|&input| !is_empty(cx, input)).collect())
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

fn projected_rows(_: &Cx, values: &Values, items: &Projection) -> Option<(ColumnList, Rows)> {
    let exprs = || items.iter().map(|(_, expr)| expr);
    let positions = positions(values, exprs())?;
    let project = |row: &List<Value>| {
        exprs()
            .map(|expr| expr.eval(&|column| row[positions[&column]].clone()).ok())
            .collect()
    };
    let rows = values.rows.iter().map(project).collect::<Option<_>>()?;
    Some((items.iter().map(|(id, _)| *id).collect(), rows))
}

/// The columns of `input` and those of `values` as literals, if it has one row.
fn with_row(cx: &Cx, input: &Plan, values: &Values) -> Option<Projection> {
    let [row] = &values.rows[..] else { return None };
    let literal = |(&id, value): (&ColumnId, &Value)| {
        (
            id,
            Expr::typed_literal(value.clone(), columns(cx).data_type(id)),
        )
    };
    Some(
        kept(cx, &outputs(cx, *input))
            .chain(values.columns.iter().zip(row).map(literal))
            .collect(),
    )
}
