//! What a hash join costs in DataFusion.

use rules::algebra::JoinKind;
use rules::cost::{JoinInputs, JoinMethod, Work};
use rules::physical::HashJoin;

/// Storing and hashing a row, against looking one up.
const BUILD_STEPS: f64 = 3.0;

pub(crate) fn hash_join() -> JoinMethod {
    JoinMethod::new::<HashJoin>("hash_join", work)
}

/// Whether a join that outputs only its left rows, given the rows of both inputs, builds on the
/// left. Ours cannot, and DataFusion's can.
pub(crate) fn builds_left(left: f64, right: f64) -> bool {
    left < right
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
