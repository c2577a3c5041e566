//! Other ways to compute a plan, of which the search keeps the cheapest.

use planner_runtime::{Cx, Node, Plan};

use super::branches::*;
use super::parts::{lowest_part, parts, with_part};
use super::vocabulary::*;
use crate::algebra::{Aggregate, AggregateCalls, Direction, Join, JoinKind, Scan, SortKey};
use crate::estimate::RowCount;
use crate::ordered::{directions, extreme_ranges};
use crate::physical::is_searchable;
use crate::properties::{UniqueKeys, equated_columns, is_null_on, outputs};
use crate::scalar::{AggregateCall, AggregateFunction, Conjuncts, IsTest};
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("alternative.rules");

/// Whether each call ignores a row in which all columns of `padded` are NULL.
fn skip_padded_rows(cx: &Cx, calls: &AggregateCalls, padded: &Plan) -> bool {
    let padded = outputs(cx, *padded);
    calls.iter().all(|(_, call)| {
        call.function.skips_nulls() && call.args.iter().any(|arg| is_null_on(arg, &padded))
    })
}

fn is_any_grouped(cx: &Cx, plans: &[Plan], keys: &ColumnSet) -> bool {
    plans
        .iter()
        .any(|&plan| cx.ask(plan, UniqueKeys).covers(keys))
}

/// The directions in which the table, a key or an index has the rows that pass `predicate` ordered by
/// `column`.
fn stored_directions(
    _: &Cx,
    scan: &Scan,
    predicate: &Conjuncts,
    column: &ColumnId,
) -> Vec<Direction> {
    let first = scan.table.order().first();
    let own = first.filter(|(position, _)| scan.columns.id_at(*position) == Some(*column));
    let mut found = directions(scan, predicate, *column);
    found.extend(own.map(|(_, direction)| *direction));
    found
}

/// Whether each call is a `min` or a `max` that is at one end of a range of a key or an index.
fn are_stored_extremes(cx: &Cx, rows: &Plan, calls: &AggregateCalls) -> bool {
    selection(cx, rows).is_some_and(|(scan, predicate)| {
        let is_stored = |(_, call): &_| !extreme_ranges(cx, &scan, &predicate, call).is_empty();
        calls.iter().all(is_stored)
    })
}

/// Whether `swap_semi_join` could have made the aggregate. To push another semi join through it only
/// reorders the two, and in a chain each would pass every one below it.
fn is_swapped_semi_join(cx: &Cx, aggregate: &Node<Aggregate>) -> bool {
    let join = plain::<Join>(cx, aggregate.input(0)).filter(|join| join.kind == JoinKind::Inner);
    let is_grouped = |&side: &Plan| {
        outputs(cx, side) == aggregate.keys && cx.ask(side, UniqueKeys).covers(&aggregate.keys)
    };
    aggregate.calls.is_empty() && join.is_some_and(|join| join.inputs().iter().any(is_grouped))
}

/// Whether `plan` is a semi join, or one of its parts is one with `source`.
fn is_reduced_by(cx: &Cx, plan: &Plan, source: &Plan) -> bool {
    let semi_join = |part| plain::<Join>(cx, part).filter(|join| join.kind == JoinKind::Semi);
    let mut joins = parts(cx, *plan).filter_map(semi_join);
    semi_join(*plan).is_some()
        || joins.any(|join| outputs(cx, join.input(1)) == outputs(cx, *source))
}

/// The conditions that equate a column of `these` with one of `those`.
fn equalities_between(_: &Cx, on: &Conjuncts, these: &ColumnSet, those: &ColumnSet) -> Conjuncts {
    let links = |a, b| these.contains(a) && those.contains(b);
    on.filter(|test| equated_columns(test).is_some_and(|(a, b)| links(a, b) || links(b, a)))
}

/// The part of `plan` with the fewest rows from which it passes on all of `wanted`.
fn smallest_supplier(cx: &Cx, plan: &Plan, wanted: &ColumnSet) -> Option<Plan> {
    let rows = |plan: &Plan| cx.ask(*plan, RowCount);
    suppliers(cx, *plan, wanted).min_by(|a, b| rows(a).total_cmp(&rows(b)))
}
