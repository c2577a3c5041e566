//! Helpers of the rules for limits.

use planner_runtime::{Cx, Plan};

use super::build::column_list;
use crate::ColumnSet;
use crate::algebra::{Fetch, Limit, Projection, SortKey, SortOrder};
use crate::properties::{Determined, RowBounds, outputs};

rule_macros::include_rules!("limit.rules");

/// Each key costs a question about dependencies, so later ones are only checked for repeats.
const MAX_ANALYSED_KEYS: usize = 16;

fn may_exceed(cx: &Cx, plan: &Plan, fetch: &Fetch) -> bool {
    fetch.is_some_and(|rows| !cx.ask(*plan, RowBounds).is_at_most(rows))
}

fn any_may_exceed(cx: &Cx, plans: &[Plan], fetch: &Fetch) -> bool {
    plans.iter().any(|plan| may_exceed(cx, plan, fetch))
}

fn starts_with(_: &Cx, order: &SortOrder, prefix: &SortOrder) -> bool {
    order.starts_with(prefix)
}

fn combined_stretch(_: &Cx, inner: &Limit, outer: &Limit) -> Option<(u64, Fetch)> {
    let left_over = inner.fetch.map(|rows| rows.saturating_sub(outer.offset));
    Some((
        inner.offset.checked_add(outer.offset)?,
        left_over.into_iter().chain(outer.fetch).min(),
    ))
}

fn deciding_keys(cx: &Cx, input: &Plan, order: &SortOrder) -> Option<SortOrder> {
    deciding_keys_within(cx, input, order, &ColumnSet::new())
}

/// The keys of `order` that can decide between rows which agree on `fixed`, if some cannot.
pub(super) fn deciding_keys_within(
    cx: &Cx,
    input: &Plan,
    order: &SortOrder,
    fixed: &ColumnSet,
) -> Option<SortOrder> {
    let (mut settled, mut asked) = (fixed.clone(), 0);
    let mut decides = |key: &&SortKey| {
        if asked < MAX_ANALYSED_KEYS && !settled.contains(key.column) {
            asked += 1;
            settled.union_with(&cx.ask(*input, Determined(settled.clone())));
        }
        settled.insert(key.column)
    };
    let first_idle = order.iter().position(|key| !decides(&key))?;
    let later = order[first_idle + 1..].iter().filter(decides);
    Some(order[..first_idle].iter().chain(later).copied().collect())
}

/// The same order in terms of the projection's input, if it passes on each key.
fn order_below(_: &Cx, order: &SortOrder, items: &Projection) -> Option<SortOrder> {
    let below = |key: &SortKey| {
        Some(SortKey::new(
            items.definition(key.column)?.as_column()?,
            key.direction,
        ))
    };
    order
        .iter()
        .all(|key| below(key).is_some())
        .then(|| order.iter().filter_map(below).collect())
}

/// How many rows the limit skips or keeps, if that is bounded.
fn rows_read(_: &Cx, limit: &Limit) -> Option<Fetch> {
    limit.fetch?.checked_add(limit.offset).map(Some)
}

fn orders_only(cx: &Cx, order: &SortOrder, plan: &Plan) -> bool {
    let columns = outputs(cx, *plan);
    order.iter().all(|key| columns.contains(key.column))
}
