//! The row count of each operator.

use planner_runtime::{AnyNode, Cx, Plan, Providers};

use super::magnitude::MAX_ROWS;
use super::matching::Matches;
use super::{
    DEFAULT_ROWS, DistinctCount, RECURSION_ROUNDS, RowCount, Selectivity,
    WORKING_ROWS_PER_SEED_ROW, region, selectivity,
};
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, Apply, Except, Filter, FunctionScan, GroupingSets, Intersect, Join, JoinKind, Limit,
    MarkApply, MarkJoin, RecursiveUnion, Scan, SetOp, Union, Values, WorkingTable,
};
use crate::catalog::Table;
use crate::scalar::Conjuncts;

/// The share of one input's rows that a set operation is taken to find in another.
const OVERLAP: f64 = 0.5;

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<RowCount, Scan>(|_, scan, _| of_table(&scan.table))
        .on::<RowCount, Values>(|_, values, _| values.rows.len() as f64)
        .on::<RowCount, FunctionScan>(|_, scan, _| {
            scan.call.estimate().unwrap_or(DEFAULT_ROWS).min(MAX_ROWS)
        })
        .on::<RowCount, WorkingTable>(|_, working, _| {
            let expected = working.expected_rows.map(|rows| rows as f64);
            expected.unwrap_or(WORKING_ROWS_PER_SEED_ROW).min(MAX_ROWS)
        })
        .on::<RowCount, RecursiveUnion>(|cx, union, _| {
            let [seed, step] = [0, 1].map(|at| cx.ask(union.input(at), RowCount));
            (seed + RECURSION_ROUNDS * step).min(MAX_ROWS)
        })
        .on::<RowCount, Filter>(|cx, filter, _| {
            region::rows(cx, filter.plan()).unwrap_or_else(|| {
                let input = filter.input(0);
                cx.ask(input, RowCount) * cx.ask(input, Selectivity(filter.predicate.clone()))
            })
        })
        .on::<RowCount, Join>(|cx, join, _| {
            region::rows(cx, join.plan())
                .unwrap_or_else(|| of_pair(cx, join.erased(), join.kind, &join.on))
        })
        .on::<RowCount, Apply>(|cx, apply, _| of_pair(cx, apply.erased(), apply.kind, &apply.on))
        .on::<RowCount, MarkJoin>(|cx, join, _| cx.ask(join.input(0), RowCount))
        .on::<RowCount, MarkApply>(|cx, apply, _| cx.ask(apply.input(0), RowCount))
        .on::<RowCount, Aggregate>(|cx, aggregate, _| {
            groups(cx, aggregate.input(0), aggregate.keys.clone())
        })
        .on::<RowCount, GroupingSets>(|cx, node, _| {
            let each = node.sets.iter().map(|set| {
                let keys = node.keys.iter().filter(|key| set.contains(key.output));
                groups(cx, node.input(0), keys.map(|key| key.input).collect())
            });
            each.sum::<f64>().min(MAX_ROWS)
        })
        .on::<RowCount, Limit>(|cx, limit, _| {
            let rows = cx.ask(limit.input(0), RowCount);
            // The estimate is too rough to say that an offset leaves nothing.
            let left = (rows - limit.offset as f64).max(rows.min(1.0));
            limit.fetch.map_or(left, |fetch| left.min(fetch as f64))
        })
        .on::<RowCount, Union>(|cx, union, _| {
            contributions(cx, &union, union.inputs())
                .sum::<f64>()
                .min(MAX_ROWS)
        })
        .on::<RowCount, Intersect>(|cx, node, _| {
            OVERLAP
                * contributions(cx, &node, node.inputs())
                    .reduce(f64::min)
                    .unwrap_or(0.0)
        })
        .on::<RowCount, Except>(|cx, node, _| {
            let each = contributions(cx, &node, node.inputs());
            each.reduce(|left, removed| left - OVERLAP * removed.min(left))
                .unwrap_or(0.0)
        });
}

pub(super) fn of_table(table: &Table) -> f64 {
    let rows = table.statistics().rows.filter(|&rows| rows >= 0.0);
    rows.map_or(DEFAULT_ROWS, |rows| rows.min(MAX_ROWS))
}

/// For a join that is in no region.
fn of_pair(cx: &Cx, node: AnyNode<'_>, kind: JoinKind, on: &Conjuncts) -> f64 {
    let (left, right) = (node.inputs()[0], node.inputs()[1]);
    let mut rows =
        cx.ask(left, RowCount) * Matches::between(cx, left, right, on).rows_a_left_row(kind);
    if matches!(kind, JoinKind::Right | JoinKind::Full) {
        rows += cx.ask(right, RowCount)
            * selectivity::complement(Matches::between(cx, right, left, on).any);
    }
    rows.min(MAX_ROWS)
}

fn groups(cx: &Cx, input: Plan, keys: ColumnSet) -> f64 {
    if keys.is_empty() {
        1.0
    } else {
        cx.ask(input, DistinctCount(keys))
    }
}

/// The rows of each input that count for a set operation.
fn contributions<'a>(
    cx: &'a Cx,
    operation: &'a SetOp,
    inputs: &'a [Plan],
) -> impl Iterator<Item = f64> + 'a {
    inputs.iter().map(|&input| match operation.all {
        true => cx.ask(input, RowCount),
        false => cx.ask(input, DistinctCount(operation.columns.to_set())),
    })
}
