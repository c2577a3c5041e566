//! Windows.

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::ColumnSet;
use crate::algebra::WindowCalls;
use crate::algebra::shapes::only_ranks;
use crate::scalar::{FrameBound, FrameUnits, Value};

rule_macros::include_rules!("window.rules");

/// Each key that goes costs a question about every key before it.
const MAX_ANALYSED_KEYS: usize = 64;

fn has_frame_on_key(_: &Cx, calls: &WindowCalls) -> bool {
    let is_offset =
        |bound: &FrameBound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_));
    calls.iter().any(|(_, call)| match call.frame.units {
        FrameUnits::Rows => false,
        FrameUnits::Range => is_offset(&call.frame.start) || is_offset(&call.frame.end),
        FrameUnits::Groups => true,
    })
}
