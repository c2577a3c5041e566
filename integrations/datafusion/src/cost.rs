//! What joins and aggregates cost in DataFusion.

use datafusion::config::ConfigOptions;
use planner_runtime::{Cx, Plan, Providers};
use rules::algebra::{Filter, JoinKind, Project, Scan};
use rules::cost::{JoinInputs, JoinMethod, OwnWork, Work};
use rules::estimate::{RowCount, RowWidth};
use rules::physical::{HASH_JOIN, HashAggregate, HashJoin};

/// Storing and hashing a row, against looking one up.
const BUILD_STEPS: f64 = 3.0;

const FEW_ROWS: f64 = 2000.0;
/// It can be stored whole, should the estimate of its filter be wrong.
const SMALL_TABLE_ROWS: f64 = 128.0 * 1024.0;
/// Finding a row's group, for each key. A scalar aggregate has none to find.
const KEY_STEPS: f64 = 2.0;
/// Updating one call.
const CALL_STEPS: f64 = 0.5;
/// A group is made in each partition that has rows of it, sent on, and made again.
const GROUP_STEPS: f64 = 12.0;

pub(crate) fn aggregates(providers: &mut Providers) {
    providers.on::<OwnWork, HashAggregate>(|cx, aggregate, _| {
        let (rows, groups) = (
            cx.ask(aggregate.input(0), RowCount),
            cx.ask(aggregate.plan(), RowCount),
        );
        let per_row =
            KEY_STEPS * aggregate.keys.len() as f64 + CALL_STEPS * aggregate.calls.len() as f64;
        let bytes = groups * cx.ask(aggregate.plan(), RowWidth);
        Work::new(groups, rows * per_row + groups * GROUP_STEPS).with_memory(bytes)
    });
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
    let largest_table = |plan| {
        let scans = cx
            .post_order(plan)
            .into_iter()
            .filter(|node| node.get::<Scan>().is_some());
        scans
            .map(|scan| cx.ask(scan.plan(), RowCount))
            .fold(0.0, f64::max)
    };
    let below = cx
        .get::<Project>(small)
        .map_or(small, |project| project.input(0));
    let is_filtered_table = cx
        .get::<Filter>(below)
        .is_some_and(|filter| cx.get::<Scan>(filter.input(0)).is_some());
    is_filtered_table
        && cx.ask(small, RowCount) <= FEW_ROWS
        && largest_table(small) <= SMALL_TABLE_ROWS
        && largest_table(joined) > 4.0 * SMALL_TABLE_ROWS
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
