//! What joins and aggregates cost in DataFusion.

use datafusion::config::ConfigOptions;
use planner_runtime::{Cx, Plan, Providers};
use rules::algebra::{Aggregate, Filter, Join, JoinKind, OutputColumns, Project, Scan};
use rules::cost::{JoinInputs, JoinMethod, OwnWork, Work};
use rules::estimate::{RowCount, RowWidth};
use rules::physical::{HASH_JOIN, HashAggregate, HashJoin, SortedAggregate};
use rules::scalar::{CompareOp, Conjuncts, Expr};

/// Storing and hashing a row, against looking one up.
const BUILD_STEPS: f64 = 3.0;

const SELECTIVE_SHARE: f64 = 0.1;
const MOST_PAIRS_PER_ROW: f64 = 0.25;
const MANY_ROWS: f64 = 500_000.0;
const FEW_ROWS: f64 = 2000.0;
/// It can be stored whole, should the estimate of its filter be wrong.
const SMALL_TABLE_ROWS: f64 = 128.0 * 1024.0;
/// Finding a row's group, for each key. A scalar aggregate has none to find.
const KEY_STEPS: f64 = 2.0;
/// Updating one call.
const CALL_STEPS: f64 = 0.5;
/// A group is made in each partition that has rows of it, sent on, and made again.
const GROUP_STEPS: f64 = 12.0;

/// DataFusion would not sort the input of an aggregate, so no plan may gain by counting on that.
pub(crate) fn aggregates(providers: &mut Providers) {
    providers
        .on::<OwnWork, HashAggregate>(|cx, own, _| grouping(cx, own.plan(), &own))
        .on::<OwnWork, SortedAggregate>(|cx, own, _| grouping(cx, own.plan(), &own));
}

fn grouping(cx: &Cx, plan: Plan, aggregate: &Aggregate) -> Work {
    let input = cx.original(plan).inputs()[0];
    let (rows, groups) = (cx.ask(input, RowCount), cx.ask(plan, RowCount));
    let per_row =
        KEY_STEPS * aggregate.keys.len() as f64 + CALL_STEPS * aggregate.calls.len() as f64;
    let bytes = groups * cx.ask(plan, RowWidth);
    Work::new(groups, rows * per_row + groups * GROUP_STEPS).with_memory(bytes)
}

pub(crate) fn hash_join() -> JoinMethod {
    JoinMethod::reading::<HashJoin>(&HASH_JOIN, work)
}

/// Whether a join that outputs only its left rows, given the rows of both inputs, builds on the
/// left. Ours cannot, and DataFusion's can.
pub(crate) fn builds_left(left: f64, right: f64) -> bool {
    left < right
}

/// Whether to build on `small` though `joined` gives fewer rows. A build side hands the bounds of its
/// keys to the scans of the probe side, which skip what lies outside. That can save much of a large
/// table, and storing a small one costs next to nothing.
pub(crate) fn can_skip_rows(cx: &Cx, small: Plan, joined: Plan) -> bool {
    let below = cx
        .get::<Project>(small)
        .map_or(small, |project| project.input(0));
    let is_filtered_table = cx
        .get::<Filter>(below)
        .is_some_and(|filter| cx.get::<Scan>(filter.input(0)).is_some());
    is_filtered_table
        && cx.ask(small, RowCount) <= FEW_ROWS
        && largest_table(cx, small) <= SMALL_TABLE_ROWS
        && largest_table(cx, joined) > 4.0 * SMALL_TABLE_ROWS
}

/// Whether it gives so few of the rows that it reads that to keep them costs next to nothing.
pub(crate) fn is_selective(cx: &Cx, plan: Plan) -> bool {
    cx.ask(plan, RowCount) <= SELECTIVE_SHARE * largest_table(cx, plan)
}

fn largest_table(cx: &Cx, plan: Plan) -> f64 {
    let nodes = cx.post_order(plan).into_iter();
    let scans = nodes.filter(|node| node.get::<Scan>().is_some());
    let rows = scans.map(|scan| cx.ask(scan.plan(), RowCount));
    rows.fold(0.0, f64::max)
}

/// The one key to hash on, for a join of several with a large probe side. One integer is found far
/// quicker than several values are hashed, which pays if it leaves few pairs to test for the others.
pub(crate) fn sole_key(cx: &Cx, [build, probe]: [Plan; 2], on: &Conjuncts) -> Option<Expr> {
    let rows = cx.ask(probe, RowCount);
    if rows < MANY_ROWS || on.is_volatile() {
        return None;
    }
    let built = cx.ask(build, OutputColumns);
    let is_key = |condition: &&Expr| match condition.as_comparison() {
        Some((CompareOp::Eq, a, b)) => (a.as_column().zip(b.as_column()))
            .is_some_and(|(a, b)| built.contains(a) != built.contains(b)),
        _ => false,
    };
    let keys = Vec::from_iter(on.iter().filter(is_key));
    let is_candidate = |key: &&&Expr| keys.len() > 1 && key.inputs()[0].data_type().is_integer();
    let pairs = keys.iter().filter(is_candidate).map(|&key| {
        let join = Join::new(JoinKind::Inner, [key.clone()].into_iter().collect());
        (cx.ask(cx.add(join, [probe, build]), RowCount), key)
    });
    let (pairs, key) = pairs.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (pairs <= MOST_PAIRS_PER_ROW * rows).then(|| key.clone())
}

/// Whether to build one table for all partitions, given the rows of the build and the probe side.
/// One thread builds it, and in return neither side has to be repartitioned.
pub(crate) fn shares_one_table((build, probe): (f64, f64), options: &ConfigOptions) -> bool {
    let few_rows = options.optimizer.hash_join_single_partition_threshold_rows as f64;
    let partitions = options.execution.target_partitions as f64;
    few_rows > 0.0 && (build < few_rows || BUILD_STEPS * build * partitions < probe)
}

fn work(join: &JoinInputs) -> Option<Work> {
    let is_one_sided = matches!(join.kind, JoinKind::Semi | JoinKind::Anti);
    let (build, probe) = match is_one_sided && builds_left(join.left.rows, join.right.rows) {
        true => (join.left, join.right),
        false => (join.right, join.left),
    };
    let steps = probe.rows + BUILD_STEPS * build.rows + join.output.rows;
    join.has_keys
        .then(|| Work::new(join.output.rows, steps).with_memory(build.bytes()))
}
