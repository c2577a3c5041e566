//! Estimates the rows of opaque operators from the nodes that they stand for.

use std::cell::RefCell;

use datafusion::logical_expr::LogicalPlan;
use planner_runtime::{Cx, Providers};
use rules::algebra::Opaque;
use rules::estimate::RowCount;
use rustc_hash::FxHashMap;

use crate::kept::own_bound;

/// Joins above such a node are kept, so no build side rests on this.
const UNKNOWN_ROWS: f64 = 1000.0;

/// By handle. The import asks for estimates too, so this cannot wait for the end of it.
#[derive(Default)]
struct Shapes(RefCell<FxHashMap<u64, Shape>>);

#[derive(Clone, Copy, Default)]
struct Shape {
    is_union: bool,
    most_rows: Option<f64>,
}

pub(crate) fn note(cx: &Cx, handle: u64, node: &LogicalPlan) {
    let Shapes(shapes) = cx.context_or_default();
    let shape = Shape {
        is_union: matches!(node, LogicalPlan::Union(_)),
        most_rows: own_bound(node),
    };
    shapes.borrow_mut().insert(handle, shape);
}

pub(crate) fn providers(providers: &mut Providers) {
    providers.on::<RowCount, Opaque>(|cx, opaque, _| {
        let Shapes(shapes) = cx.context_or_default();
        let shape = shapes.borrow().get(&opaque.handle).copied();
        let shape = shape.unwrap_or_default();
        let mut inputs = opaque.inputs().iter().map(|&input| cx.ask(input, RowCount));
        let rows = match shape.is_union {
            true => Some(inputs.sum()),
            false => inputs.next(),
        };
        let bounds = rows.into_iter().chain(shape.most_rows);
        bounds.reduce(f64::min).unwrap_or(UNKNOWN_ROWS)
    });
}
