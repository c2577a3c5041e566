//! Merges projections, and takes them out of the way of join ordering.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::ColumnSet;
use crate::algebra::Projection;

rule_macros::include_rules!("project.rules");

fn only_keeps_columns(_: &Cx, items: &Projection) -> bool {
    items.iter().all(|(id, expr)| expr.as_column() == Some(*id))
}

/// Whether an item for one of `ids` is more than a column or a literal.
fn computes_any(_: &Cx, items: &Projection, ids: &ColumnSet) -> bool {
    items
        .iter()
        .any(|(id, expr)| ids.contains(*id) && !expr.inputs().is_empty())
}
