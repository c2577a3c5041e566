//! Sort keys, and the columns that others determine.

use planner_runtime::{Cx, Plan};

use crate::ColumnSet;
use crate::algebra::{SortKey, SortOrder};
use crate::properties::Determined;

/// Each key costs a question about dependencies, so later ones are only checked for repeats.
const MAX_ANALYSED_KEYS: usize = 16;

/// The columns on which two rows of `plan` agree if they agree on `ids`. Constants are among them.
pub fn determined_by(cx: &Cx, plan: &Plan, ids: &ColumnSet) -> ColumnSet {
    cx.ask(*plan, Determined(ids.clone()))
}

/// The keys of `order` that can decide between rows which agree on `fixed`, if some cannot.
pub fn deciding_keys(
    cx: &Cx,
    input: &Plan,
    order: &SortOrder,
    fixed: &ColumnSet,
) -> Option<SortOrder> {
    let (mut settled, mut asked) = (fixed.clone(), 0);
    let mut decides = |key: &&SortKey| {
        if asked < MAX_ANALYSED_KEYS && !settled.contains(key.column) {
            asked += 1;
            settled.union_with(&determined_by(cx, input, &settled));
        }
        settled.insert(key.column)
    };
    let first_idle = order.iter().position(|key| !decides(&key))?;
    let later = order[first_idle + 1..].iter().filter(decides);
    Some(order[..first_idle].iter().chain(later).copied().collect())
}
