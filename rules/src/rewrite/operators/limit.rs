//! Limits.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::algebra::{Projection, SortKey, SortOrder};

rule_macros::include_rules!("limit.rules");

/// The same order in terms of the projection's input, if it passes on each key.
fn order_below(_: &Cx, order: &SortOrder, items: &Projection) -> Option<SortOrder> {
    let below = |key: &SortKey| {
        let column = items.definition(key.column)?.as_column()?;
        Some(SortKey::new(column, key.direction))
    };
    order.iter().map(below).collect()
}
