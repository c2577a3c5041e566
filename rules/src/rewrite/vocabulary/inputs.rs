//! What an input is, and what is known of its rows.

use planner_runtime::{Cx, Plan};

use crate::algebra::Fetch;
pub use crate::algebra::shapes::{plain, selection};
use crate::properties::{Effects, RowBounds};

/// Whether a second copy of `plan` gives the same rows.
pub fn is_repeatable(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, Effects).is_repeatable()
}

/// Whether `plan` gives a row whatever the tables hold.
pub fn always_has_row(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, RowBounds).min > 0
}

/// Whether `fetch` is a number, and `plan` may give more rows than that.
pub fn may_exceed(cx: &Cx, plan: &Plan, fetch: &Fetch) -> bool {
    fetch.is_some_and(|rows| !cx.ask(*plan, RowBounds).is_at_most(rows))
}
