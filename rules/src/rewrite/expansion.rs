//! Says one operator with others, for engines that lack it. The standard program runs none of these.

use planner_runtime::{Cx, Node, Plan};

use super::calls::choice;
use super::phases::{average, sum_and_count};
use super::vocabulary::*;
use crate::algebra::{Aggregate, AggregateCalls, Projection};
use crate::properties::outputs;
use crate::scalar::{AggregateCall, AggregateFunction, Expr};
use crate::{ColumnId, ColumnSet, List, columns};

rule_macros::include_rules!("expansion.rules");

/// The DISTINCT calls with the arguments and the filter of the first, and all other calls.
fn like_first_distinct(_: &Cx, calls: &AggregateCalls) -> Option<(AggregateCalls, AggregateCalls)> {
    let (_, first) = calls.iter().find(|(_, call)| call.distinct)?;
    let is_alike = |(_, call): &(ColumnId, AggregateCall)| {
        call.distinct && (&call.args, &call.filter) == (&first.args, &first.filter)
    };
    let (alike, others): (Vec<_>, Vec<_>) = calls.iter().cloned().partition(is_alike);
    Some((alike.into(), others.into()))
}

/// For calls that share their arguments and filter: items that compute those arguments which are no
/// columns of `input`, and the calls over columns, without DISTINCT. A filter becomes
/// [`null_unless`], so there are none if a filtered function does not skip NULL.
fn over_argument_columns(
    cx: &Cx,
    calls: &AggregateCalls,
    input: &Plan,
    scope: &ColumnSet,
) -> Option<(Projection, AggregateCalls)> {
    let (known, own, (_, first)) = (columns(cx), outputs(cx, *input), calls.first()?);
    let skip_nulls = calls.iter().all(|(_, call)| call.function.skips_nulls());
    let args = match &first.filter {
        Some(filter) => skip_nulls.then(|| null_unless(cx, filter, &first.args))?,
        None => first.args.clone(),
    };
    let mut computed = Vec::new();
    let as_column = |arg: &Expr| {
        if arg.as_column().is_some_and(|column| own.contains(column)) {
            return arg.clone();
        }
        let key = ("argument", scope.clone(), computed.len(), arg.clone());
        let column = known.intern(key, "argument", arg.data_type());
        computed.push((column, arg.clone()));
        known.expr(column)
    };
    let args: Vec<Expr> = args.iter().map(as_column).collect();
    let plain = |call: &AggregateCall| {
        AggregateCall::new(call.function.clone(), args.clone(), call.data_type)
    };
    let calls = calls.iter().map(|(id, call)| (*id, plain(call)));
    Some((computed.into(), calls.collect()))
}

/// `CASE WHEN condition THEN arg END` for each argument, or for the `1` that `count(*)` counts.
fn null_unless(_: &Cx, condition: &Expr, args: &[Expr]) -> List<Expr> {
    let row = args.is_empty().then(|| Expr::literal(1));
    let case = |arg: &Expr| choice(condition.clone(), arg.clone(), Expr::null(arg.data_type()));
    args.iter().chain(&row).map(case).collect()
}

/// The calls with a sum and a count for each average that is not volatile, if there is one, and the
/// items that give the aggregate's columns from them.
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
