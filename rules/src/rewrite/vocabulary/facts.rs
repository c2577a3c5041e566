//! What holds of the rows of a plan, whatever the tables hold.

use planner_runtime::{Cx, Plan};

use super::{can_group_by, plain, restricted};
use crate::ColumnSet;
use crate::algebra::{Aggregate, FreeColumns};
use crate::properties::{
    Bounds, Effects, NotNullColumns, RowBounds, Unique, UniqueKeys, is_never_null, outputs,
};
use crate::scalar::Expr;

/// The least and the most rows that `plan` gives.
pub fn row_bounds(cx: &Cx, plan: &Plan) -> Bounds {
    cx.ask(*plan, RowBounds)
}

/// Whether `plan` gives exactly one row, as a scalar aggregate does.
pub fn has_one_row(cx: &Cx, plan: &Plan) -> bool {
    row_bounds(cx, plan) == Bounds::exactly(1)
}

/// Whether `plan` calls no volatile function, so that it makes no difference how often it runs.
pub fn is_stable(cx: &Cx, plan: &Plan) -> bool {
    !cx.ask(*plan, Effects).volatile
}

/// The columns of `plan` that are never NULL.
pub fn not_null_columns(cx: &Cx, plan: &Plan) -> ColumnSet {
    cx.ask(*plan, NotNullColumns)
}

/// Whether none of `exprs` is NULL on any row of `plan`.
pub fn are_never_null(cx: &Cx, exprs: &[Expr], plan: &Plan) -> bool {
    let not_null = not_null_columns(cx, plan);
    exprs.iter().all(|expr| is_never_null(expr, &not_null))
}

/// The columns of outer rows that `plan` reads.
pub fn outer_columns(cx: &Cx, plan: &Plan) -> ColumnSet {
    cx.ask(*plan, FreeColumns)
}

/// Whether no two rows of `plan` agree on `ids`, where NULL agrees with NULL.
pub fn is_unique(cx: &Cx, plan: &Plan, ids: &ColumnSet) -> bool {
    cx.ask(*plan, Unique(ids.clone()))
}

/// Whether grouping `plan` by all its columns is possible, and would change nothing.
pub fn is_duplicate_free(cx: &Cx, plan: &Plan) -> bool {
    let own = outputs(cx, *plan);
    cx.ask(*plan, UniqueKeys).covers(&own) && can_group_by(cx, &own)
}

/// If `plan` is a DISTINCT, an aggregate with keys and no calls: its rows with repeats, and its keys.
pub fn as_distinct(cx: &Cx, plan: &Plan) -> Option<(Plan, ColumnSet)> {
    let group = plain::<Aggregate>(cx, *plan).filter(|group| group.calls.is_empty())?;
    let keys = Some(&group.keys).filter(|keys| !keys.is_empty())?;
    Some((restricted(cx, group.input(0), keys), keys.clone()))
}
