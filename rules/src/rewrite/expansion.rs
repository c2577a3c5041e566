//! Says one operator with others, for engines that lack it. The standard program runs none of these.

use planner_runtime::{Cx, Node, Plan};

use super::build::{
    column_list, each_set, is_repeatable, joined_back, kept, same_columns, with_nulls,
};
use super::calls::{choice, edited, skips_null};
use super::phases::{Phases, average, sum_and_count};
use crate::algebra::{Aggregate, AggregateCalls, Projection};
use crate::properties::outputs;
use crate::scalar::{AggregateCall, AggregateFunction, Expr};
use crate::{ColumnId, ColumnSet, columns};

rule_macros::include_rules!("expansion.rules");

/// The DISTINCT calls with the arguments and the filter of the first, and all other calls.
fn like_first_distinct(calls: &AggregateCalls) -> Option<(AggregateCalls, AggregateCalls)> {
    let (_, first) = calls.iter().find(|(_, call)| call.distinct)?;
    let is_alike = |(_, call): &(ColumnId, AggregateCall)| {
        call.distinct && (&call.args, &call.filter) == (&first.args, &first.filter)
    };
    let (alike, others): (Vec<_>, Vec<_>) = calls.iter().cloned().partition(is_alike);
    Some((alike.into(), others.into()))
}

fn apart_from_first_distinct(
    _: &Cx,
    calls: &AggregateCalls,
) -> Option<(AggregateCalls, AggregateCalls)> {
    like_first_distinct(calls).filter(|(_, others)| !others.is_empty())
}

/// From the bottom up: a projection, the keys and calls of the lower level, the calls of the upper
/// one, and a projection.
type TwoLevels = (
    Projection,
    ColumnSet,
    AggregateCalls,
    AggregateCalls,
    Projection,
);

fn in_two_levels(
    cx: &Cx,
    keys: &ColumnSet,
    calls: &AggregateCalls,
    input: &Plan,
) -> Option<TwoLevels> {
    let (distinct, others) = like_first_distinct(calls)?;
    let (known, own, first) = (columns(cx), outputs(cx, *input), &distinct[0].1);
    let scope = own.union(&calls.outputs());
    let phases = Phases::of(cx, &others, &scope, keys.is_empty())?;
    let can_group = others.iter().all(|(_, call)| !call.distinct)
        && distinct
            .iter()
            .all(|(_, call)| !call.is_volatile() && (call.filter.is_none() || skips_null(call)));
    let mut inputs: Vec<_> = can_group.then(|| kept(cx, &own).collect())?;
    let mut as_column = |arg: &Expr| match arg.as_column().filter(|&column| own.contains(column)) {
        Some(_) => arg.clone(),
        None => {
            let column = known.intern(
                ("argument", scope.clone(), inputs.len(), arg.clone()),
                "argument",
                arg.data_type(),
            );
            inputs.push((column, arg.clone()));
            known.expr(column)
        }
    };
    let args: Vec<Expr> = first
        .args
        .iter()
        .map(|arg| as_column(&unless_filtered(arg, first)))
        .collect();
    let fine_keys = args
        .iter()
        .filter_map(Expr::as_column)
        .chain(keys)
        .collect();
    let plain = distinct.iter().map(|(id, call)| {
        (
            *id,
            AggregateCall::new(call.function.clone(), args.clone(), call.data_type),
        )
    });
    let upper = plain.chain(phases.merging.iter().cloned()).collect();
    let items = phases.items(cx, &keys.union(&distinct.outputs()));
    Some((inputs.into(), fine_keys, phases.partial, upper, items))
}

/// `arg`, or NULL for the rows that the call's filter drops.
fn unless_filtered(arg: &Expr, call: &AggregateCall) -> Expr {
    match &call.filter {
        Some(filter) => choice(filter.clone(), arg.clone(), Expr::null(arg.data_type())),
        None => arg.clone(),
    }
}

fn with_filter_as_case(_: &Cx, calls: &AggregateCalls) -> Option<AggregateCalls> {
    edited(calls, |call| {
        call.filter
            .as_ref()
            .filter(|filter| skips_null(call) && (call.args.len() < 2 || !filter.is_volatile()))?;
        let row = call.args.is_empty().then(|| Expr::literal(1));
        let args = call
            .args
            .iter()
            .chain(&row)
            .map(|arg| unless_filtered(arg, call))
            .collect();
        Some(AggregateCall {
            args,
            filter: None,
            ..call.clone()
        })
    })
}

fn without_averages(cx: &Cx, aggregate: &Node<Aggregate>) -> Option<(AggregateCalls, Projection)> {
    let is_average =
        |call: &AggregateCall| call.function == AggregateFunction::Avg && !call.is_volatile();
    aggregate.calls.iter().find(|(_, call)| is_average(call))?;
    let (known, scope) = (columns(cx), outputs(cx, aggregate.plan()));
    let (mut calls, mut items) = (Vec::new(), kept(cx, &aggregate.keys).collect::<Vec<_>>());
    for (id, call) in &aggregate.calls {
        if !is_average(call) {
            calls.push((*id, call.clone()));
            items.push(known.kept(*id));
            continue;
        }
        let [sum, count] = sum_and_count(call).map(|part| {
            let column = known.intern(
                (scope.clone(), *id, part.function.clone()),
                part.function.name(),
                part.data_type,
            );
            calls.push((column, part));
            known.expr(column)
        });
        items.push((*id, average(sum, count)));
    }
    Some((calls.into(), items.into()))
}
