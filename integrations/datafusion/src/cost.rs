//! What a hash join costs in DataFusion.

use datafusion::config::ConfigOptions;
use rules::algebra::JoinKind;
use rules::cost::{JoinInputs, JoinMethod, Work};
use rules::physical::{HASH_JOIN, HashJoin};

/// Storing and hashing a row, against looking one up.
const BUILD_STEPS: f64 = 3.0;

pub(crate) fn hash_join() -> JoinMethod {
    JoinMethod::reading::<HashJoin>(&HASH_JOIN, work)
}

/// Whether a join that outputs only its left rows, given the rows of both inputs, builds on the
/// left. Ours cannot, and DataFusion's can.
pub(crate) fn builds_left(left: f64, right: f64) -> bool {
    left < right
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
