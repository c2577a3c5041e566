//! The work of the standard physical operators other than joins.

use planner_runtime::{AnyNode, Cx, Operator, Providers};

use super::{OwnWork, Summary, Work, repeating};
use crate::algebra::{Apply, MarkApply, RecursiveUnion, SetOp};
use crate::estimate::{RECURSION_ROUNDS, RowCount};
use crate::physical::{
    HashAggregate, HashGroupingSets, HashMarkJoin, IndexScan, NestedLoopMarkJoin, RowFilter,
    RowLimit, RowProject, RowSort, RowWindow, SeekScan, SortedAggregate, TableScan, TopN,
};

/// To put a row in a hash table, or in any other store.
pub(crate) const BUILD_STEPS: f64 = 2.5;
/// To evaluate one condition, item or call.
const EXPRESSION_STEPS: f64 = 0.25;
/// To compare two rows while sorting.
const COMPARE_STEPS: f64 = 0.5;
/// To test one pair in a nested loop.
pub(super) const PAIR_STEPS: f64 = 1.5;
/// How much more it takes to read a row through an index than in sequence.
pub(super) const RANDOM_ACCESS: f64 = 2.5;
/// To start a search, which then halves the rows until it has its place.
const SEARCH_STEPS: f64 = 4.0;
/// For each halving in an index. Probes land anywhere, so they find little of it in a cache.
const LEVEL_STEPS: f64 = 4.0;
/// To fetch a row that a probe finds. A scan and a hash join do better from a tenth of the table on.
const FETCH_STEPS: f64 = 30.0;

pub(super) fn register(providers: &mut Providers) {
    unary::<RowFilter>(providers, |filter, input, output| {
        filter_work(input, output, filter.predicate.len())
    });
    unary::<RowProject>(providers, |project, input, _| {
        let computed = project
            .items
            .iter()
            .filter(|(_, expr)| expr.as_column().is_none());
        Work::new(input.rows, evaluating(input, computed.count()))
    });
    unary::<RowSort>(providers, |_, input, _| sort_work(input));
    unary::<RowLimit>(providers, |limit, input, output| {
        Work::new(
            output.rows,
            input.rows.min(output.rows + limit.offset as f64),
        )
    });
    unary::<TopN>(providers, |top, input, output| {
        let held = Summary::new(input.rows.min(output.rows + top.offset as f64), input.width);
        Work::new(output.rows, input.rows * (1.0 + compare_steps(held))).with_memory(held.bytes())
    });
    unary::<HashAggregate>(providers, |aggregate, input, output| {
        hashing(input, output, aggregate.calls.len())
    });
    unary::<SortedAggregate>(providers, |aggregate, input, output| {
        Work::new(output.rows, evaluating(input, aggregate.calls.len()))
    });
    unary::<HashGroupingSets>(providers, |sets, input, output| {
        hashing(
            Summary::new(input.rows * sets.sets.len() as f64, input.width),
            output,
            sets.calls.len(),
        )
    });
    unary::<RowWindow>(providers, |window, input, _| {
        Work::new(
            input.rows,
            input.rows + evaluating(input, window.calls.len()),
        )
    });
    providers
        .on::<OwnWork, TableScan>(|cx, scan, _| scan_work(Summary::of(cx, scan.plan())))
        .on::<OwnWork, IndexScan>(|cx, scan, _| {
            let output = Summary::of(cx, scan.plan());
            let (plain, extra) = (scan_work(output), index_order_work(output));
            Work::new(plain.rows, plain.cpu + extra.cpu).with_io(plain.io + extra.io)
        })
        .on::<OwnWork, SeekScan>(|cx, scan, ask| {
            let (mut work, extra) = (
                ask.delegate(),
                index_order_work(Summary::of(cx, scan.plan())),
            );
            (work.cpu, work.io) = (work.cpu + extra.cpu, work.io + extra.io);
            work
        })
        .on::<OwnWork, HashMarkJoin>(|cx, join, _| {
            let (left, right) = sides(cx, join.erased());
            storing(
                Work::new(left.rows, left.rows + BUILD_STEPS * right.rows),
                right,
            )
        })
        .on::<OwnWork, NestedLoopMarkJoin>(|cx, join, _| {
            let (left, right) = sides(cx, join.erased());
            storing(Work::new(left.rows, pair_steps(left, right)), right)
        })
        .on::<OwnWork, Apply>(|cx, apply, _| repeating::work(cx, apply.erased()))
        .on::<OwnWork, MarkApply>(|cx, apply, _| repeating::work(cx, apply.erased()))
        .on::<OwnWork, RecursiveUnion>(|cx, union, _| {
            let output = Summary::of(cx, union.plan());
            // The cost of its inputs has one run of the step.
            let rerun = (RECURSION_ROUNDS - 1.0) * cx.ask(union.input(1), RowCount);
            let stores = if union.all { 1.0 } else { 2.0 };
            Work::new(output.rows, rerun + stores * BUILD_STEPS * output.rows)
                .with_memory(output.bytes() / if union.all { RECURSION_ROUNDS } else { 1.0 })
        })
        .on::<OwnWork, SetOp>(|cx, operation, _| {
            let output = Summary::of(cx, operation.plan());
            let input = Summary::new(input_rows(cx, operation.erased()), output.width);
            match operation.all && operation.erased().get::<crate::algebra::Union>().is_some() {
                true => Work::new(output.rows, evaluating(input, 0)),
                false => hashing(input, output, 0),
            }
        });
}

fn unary<T: Operator>(providers: &mut Providers, work: fn(&T, Summary, Summary) -> Work) {
    providers.on::<OwnWork, T>(move |cx, node, _| {
        work(
            &node,
            Summary::of(cx, node.input(0)),
            Summary::of(cx, node.plan()),
        )
    });
}

fn sides(cx: &Cx, node: AnyNode<'_>) -> (Summary, Summary) {
    (
        Summary::of(cx, node.inputs()[0]),
        Summary::of(cx, node.inputs()[1]),
    )
}

pub(super) fn input_rows(cx: &Cx, node: AnyNode<'_>) -> f64 {
    node.inputs()
        .iter()
        .fold(0.0, |sum, &input| sum + cx.ask(input, RowCount))
}

fn evaluating(input: Summary, expressions: usize) -> f64 {
    input.rows * EXPRESSION_STEPS * (1 + expressions) as f64
}

#[inline]
fn compare_steps(held: Summary) -> f64 {
    COMPARE_STEPS * (held.rows + 1.0).log2()
}

fn hashing(input: Summary, groups: Summary, calls: usize) -> Work {
    let steps = input.rows + evaluating(input, calls) + BUILD_STEPS * groups.rows;
    Work::new(groups.rows, steps).with_memory(groups.bytes())
}

fn scan_work(output: Summary) -> Work {
    Work::new(output.rows, output.rows + 1.0).with_io(output.bytes())
}

/// What reading these rows through an index adds to a scan of them.
pub(crate) fn index_order_work(read: Summary) -> Work {
    Work::new(0.0, (RANDOM_ACCESS - 1.0) * read.rows).with_io((RANDOM_ACCESS - 1.0) * read.bytes())
}

pub(crate) fn filter_work(input: Summary, output: Summary, conditions: usize) -> Work {
    Work::new(output.rows, evaluating(input, conditions))
}

#[inline]
pub(crate) fn sort_work(input: Summary) -> Work {
    Work::new(
        input.rows,
        input.rows * (BUILD_STEPS + compare_steps(input)),
    )
    .with_memory(input.bytes())
}

/// To find the first `fetch` rows of each partition, and sort those.
pub(crate) fn partition_top_work(input: Summary, output: Summary, fetch: u64) -> Work {
    let held = Summary::new(output.rows.min(fetch as f64), input.width);
    let mut work = sort_work(output);
    work.cpu += input.rows * (1.0 + compare_steps(held));
    work
}

/// The work of a join that stores its `right` input before it starts.
#[inline]
pub(super) fn storing(work: Work, right: Summary) -> Work {
    work.with_startup(BUILD_STEPS * right.rows)
        .with_memory(right.bytes())
}

/// What a hash join or a nested loop takes at least for inputs of so many rows, either way round.
#[inline]
pub(crate) fn least_storing_steps([a, b]: [f64; 2]) -> f64 {
    a + b + (BUILD_STEPS - 1.0) * if a < b { a } else { b }
}

/// To find one key in a table of so many rows, and fetch those that have it.
#[inline]
pub(super) fn probe_steps(rows: f64, found: f64) -> f64 {
    SEARCH_STEPS + LEVEL_STEPS * (rows + 1.0).log2() + FETCH_STEPS * found
}

/// To find a place among `rows` that are sorted and at hand.
pub(super) fn search_steps(rows: f64) -> f64 {
    SEARCH_STEPS + (rows + 1.0).log2()
}

/// Inputs count as at least a row here: a nested loop that relies on less is too great a risk.
#[inline]
pub(super) fn pair_steps(left: Summary, right: Summary) -> f64 {
    BUILD_STEPS * right.rows + PAIR_STEPS * left.rows.max(1.0) * right.rows.max(1.0)
}
