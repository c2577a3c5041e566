//! Whether the estimates give an alternative a chance. These are for guards marked `#[profit]`.

use planner_runtime::{Cx, Plan};

use crate::ColumnSet;
use crate::estimate::{DistinctCount, RowCount};
use crate::properties::UniqueKeys;

/// By what factor an extra operator must cut the rows to have a chance of paying for itself.
const WORTHWHILE: f64 = 4.0;

/// Whether `few` is expected to have far fewer rows than `many`.
pub fn has_far_fewer_rows(cx: &Cx, few: &Plan, many: &Plan) -> bool {
    cx.ask(*few, RowCount) * WORTHWHILE <= cx.ask(*many, RowCount)
}

/// Whether `plan` is expected to have far fewer groups by `keys` than rows.
pub fn has_far_fewer_groups(cx: &Cx, plan: &Plan, keys: &ColumnSet) -> bool {
    cx.ask(*plan, DistinctCount(keys.clone())) * WORTHWHILE <= cx.ask(*plan, RowCount)
        && !cx.ask(*plan, UniqueKeys).covers(keys)
}
