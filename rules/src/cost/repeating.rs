//! The work of running a subquery for each outer row.

use planner_runtime::{AnyNode, Cx, Plan};

use super::Work;
use super::operators::{PAIR_STEPS, probe_steps};
use crate::algebra::shapes::{plain, selection};
use crate::algebra::{Aggregate, Filter, Limit, Project, RecursiveUnion};
use crate::catalog::Index;
use crate::estimate::{OriginalShare, RowCount, Selectivity};
use crate::ordered::{INDEX_ORDER, extreme_ranges, ranges_in_order};
use crate::physical::{SEEK_SCAN, seekable_ranges};
use crate::properties::outputs;
use crate::scalar::Conjuncts;

/// To read a row of a table and find its group.
const GROUPING_STEPS: f64 = 1.5;

/// Without an index, each left row makes the right input go through the rows that it filters.
pub(super) fn work(cx: &Cx, apply: AnyNode<'_>) -> Work {
    let (left, right) = (apply.inputs()[0], apply.inputs()[1]);
    let unindexed = || {
        let unfiltered = cx.ask(right, RowCount) / cx.ask(right, OriginalShare).max(1e-9);
        PAIR_STEPS * unfiltered.max(1.0)
    };
    let each = Search::of(cx, left, right).map_or_else(unindexed, |search| search.steps);
    let steps = cx.ask(left, RowCount).max(1.0) * each;
    Work::new(cx.ask(apply.plan(), RowCount), steps)
}

/// Whether a [`Search`] for each row of `left` takes fewer steps than reading its table once. A
/// subquery that neither aggregates nor limits needs no such choice: it becomes a lookup join.
pub(crate) fn is_better_repeated(cx: &Cx, left: &Plan, subquery: &Plan) -> bool {
    limits_a_recursion(cx, *subquery)
        || Search::of(cx, *left, *subquery).is_some_and(|search| {
            cx.ask(*left, RowCount).max(1.0) * search.steps < GROUPING_STEPS * search.table_rows
        })
}

/// As a join, it would need all the rows of a recursion that may have no end.
fn limits_a_recursion(cx: &Cx, plan: Plan) -> bool {
    let below = |&plan: &Plan| {
        let passes = plain::<Project>(cx, plan).is_some() || plain::<Filter>(cx, plan).is_some();
        passes.then(|| cx.original(plan).inputs()[0])
    };
    let first = |plan| std::iter::successors(Some(plan), below).last();
    let limit = first(plan).and_then(|top| plain::<Limit>(cx, top));
    let limit = limit.filter(|limit| limit.order.is_empty() && limit.fetch.is_some());
    let source = limit.and_then(|limit| first(limit.input(0)));
    source.is_some_and(|source| plain::<RecursiveUnion>(cx, source).is_some())
}

/// A subquery that aggregates or limits the rows of one table which an index finds for an outer row.
struct Search {
    steps: f64,
    table_rows: f64,
}

impl Search {
    fn of(cx: &Cx, left: Plan, subquery: Plan) -> Option<Self> {
        let (top, rows) = lowest_reduction(cx, subquery)?;
        let (scan, predicate) = selection(cx, &rows).filter(|_| cx.is_enabled(SEEK_SCAN.name()))?;
        let outer = outputs(cx, left);
        let least_share = |ranges: Vec<(Option<Index>, Conjuncts)>| {
            let ranges = ranges.into_iter().map(|(_, range)| range);
            let own = ranges.filter(|range| range.columns().intersects(&outer));
            own.map(|range| cx.ask(scan.plan(), Selectivity(range)))
                .reduce(f64::min)
        };
        let whole = least_share(seekable_ranges(cx, &scan, &predicate))?;
        let table_rows = cx.ask(scan.plan(), RowCount);
        let steps = |share: f64, wanted: f64| {
            let read = (wanted / cx.ask(rows, RowCount)).min(1.0);
            probe_steps(table_rows, table_rows * share * read)
        };
        let in_order = |ranges| least_share(ranges).filter(|_| cx.is_enabled(INDEX_ORDER.name()));
        let stopping_early = || -> Option<f64> {
            if let Some(limit) = plain::<Limit>(cx, top) {
                let share = match limit.order.is_empty() {
                    true => whole,
                    false => in_order(ranges_in_order(cx, &scan, &predicate, &limit.order))?,
                };
                return Some(steps(share, limit.offset as f64 + limit.fetch? as f64));
            }
            let total = plain::<Aggregate>(cx, top).filter(|total| total.keys.is_empty())?;
            let calls = total.calls.iter();
            let ends = calls.map(|(_, call)| in_order(extreme_ranges(cx, &scan, &predicate, call)));
            ends.map(|share| Some(steps(share?, 1.0))).sum()
        };
        let all = steps(whole, f64::INFINITY);
        let steps = stopping_early().map_or(all, |early| early.min(all));
        Some(Self { steps, table_rows })
    }
}

/// In a chain of operators over a selection: the lowest aggregate or limit, and that selection.
fn lowest_reduction(cx: &Cx, mut plan: Plan) -> Option<(Plan, Plan)> {
    let mut lowest = None;
    while selection(cx, &plan).is_none() {
        if plain::<Aggregate>(cx, plan).is_some() || plain::<Limit>(cx, plan).is_some() {
            lowest = Some(plan);
        } else if plain::<Project>(cx, plan).is_none() {
            plain::<Filter>(cx, plan)?;
        }
        plan = cx.original(plan).inputs()[0];
    }
    Some((lowest?, plan))
}
