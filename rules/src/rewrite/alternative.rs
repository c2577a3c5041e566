//! Other ways to compute a plan, of which the search keeps the cheapest.

use planner_runtime::{Cx, Node, Plan};

use super::branches::*;
use super::vocabulary::*;
use crate::algebra::{Aggregate, AggregateCalls, Direction, Join, JoinKind, Scan, SortKey};
use crate::estimate::RowCount;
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

/// The directions in which the table or one of its indexes is ordered by `column` first.
fn stored_directions(_: &Cx, scan: &Scan, column: &ColumnId) -> Vec<Direction> {
    let indexes = scan.table.indexes().iter().map(|index| &index.columns[..]);
    let leading = indexes.chain([scan.table.order()]).filter_map(<[_]>::first);
    let own = leading.filter(|(position, _)| scan.columns.id_at(*position) == Some(*column));
    own.map(|(_, direction)| *direction).collect()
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

fn is_semi_join(cx: &Cx, plan: &Plan) -> bool {
    plain::<Join>(cx, *plan).is_some_and(|join| join.kind == JoinKind::Semi)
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
