//! Helpers of the rules for windows.

use planner_runtime::{Cx, Plan};

use super::build::kept;
use super::limit::deciding_keys_within;
use crate::ColumnSet;
use crate::algebra::{Projection, SortOrder, Window, WindowCalls};
use crate::properties::{Determined, UniqueKeys, outputs};
use crate::scalar::{Expr, FrameBound, FrameUnits, WindowFunction};

rule_macros::include_rules!("window.rules");

fn is_over(_: &Cx, window: &Window, partition: &ColumnSet, order: &SortOrder) -> bool {
    window.partition == *partition && window.order == *order
}

fn independent_calls(_: &Cx, inner: &WindowCalls, outer: &WindowCalls) -> Option<WindowCalls> {
    outer
        .columns()
        .is_disjoint(&inner.outputs())
        .then(|| inner.iter().chain(outer).cloned().collect())
}

fn splitting_keys(cx: &Cx, input: &Plan, partition: &ColumnSet) -> Option<ColumnSet> {
    let mut keys = partition.clone();
    for key in partition.iter() {
        keys.remove(key);
        if !cx.ask(*input, Determined(keys.clone())).contains(key) {
            keys.insert(key);
        }
    }
    (keys != *partition).then_some(keys)
}

fn has_frame_on_key(_: &Cx, calls: &WindowCalls) -> bool {
    let is_offset =
        |bound: &FrameBound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_));
    calls.iter().any(|(_, call)| match call.frame.units {
        FrameUnits::Rows => false,
        FrameUnits::Range => is_offset(&call.frame.start) || is_offset(&call.frame.end),
        FrameUnits::Groups => true,
    })
}

fn only_ranks(_: &Cx, calls: &WindowCalls) -> bool {
    use WindowFunction::{DenseRank, Rank, RowNumber};
    calls
        .iter()
        .all(|(_, call)| matches!(call.function, RowNumber | Rank | DenseRank))
}

fn is_unique_on(cx: &Cx, plan: &Plan, keys: &ColumnSet) -> bool {
    cx.ask(*plan, UniqueKeys).covers(keys)
}

fn with_first_ranks(cx: &Cx, input: &Plan, calls: &WindowCalls) -> Projection {
    let ranks = calls
        .iter()
        .map(|(id, call)| (*id, Expr::typed_literal(1.into(), call.data_type)));
    kept(cx, &outputs(cx, *input)).chain(ranks).collect()
}
