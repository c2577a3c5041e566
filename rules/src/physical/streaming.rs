//! Which operators can stop early, and how many rows a limit reads.

use planner_runtime::{Cx, Node, Operator, Providers, RowShare, Stream, Streaming};

use super::{
    Exchange, HashMarkJoin, IndexScan, NestedLoopMarkJoin, RowApply, RowFilter, RowLimit,
    RowMarkApply, RowProject, RowUnion, RowValues, SortedAggregate, TableScan,
};
use crate::algebra::Limit;
use crate::cost::{OwnWork, Work};
use crate::estimate::RowCount;

pub(super) fn register(providers: &mut Providers) {
    row_by_row::<TableScan>(providers);
    row_by_row::<IndexScan>(providers);
    row_by_row::<RowValues>(providers);
    row_by_row::<RowFilter>(providers);
    row_by_row::<RowProject>(providers);
    row_by_row::<RowLimit>(providers);
    row_by_row::<RowUnion>(providers);
    row_by_row::<super::RowFunctionScan>(providers);
    row_by_row::<super::RowRecursiveUnion>(providers);
    row_by_row::<super::RowWorkingTable>(providers);
    row_by_row::<Exchange>(providers);
    after_startup::<HashMarkJoin>(providers);
    after_startup::<NestedLoopMarkJoin>(providers);
    after_startup::<RowApply>(providers);
    after_startup::<RowMarkApply>(providers);
    providers.on::<Streaming, SortedAggregate>(|_, aggregate, _| match aggregate.keys.is_empty() {
        true => Stream::BLOCKING,
        false => Stream::ROW_BY_ROW,
    });
}

fn row_by_row<T: Operator>(providers: &mut Providers) {
    providers.on::<Streaming, T>(|_, _, _| Stream::ROW_BY_ROW);
}

fn after_startup<T: Operator>(providers: &mut Providers) {
    providers.on::<Streaming, T>(|cx, node, _| stream_of(&cx.ask(node.plan(), OwnWork)));
}

/// For an operator that goes on in step with its first input, once it has started.
#[inline]
pub(crate) fn stream_of(work: &Work) -> Stream {
    Stream::after(match work.startup > 0.0 {
        true => work.startup / work.cpu,
        false => 0.0,
    })
}

/// The share of its input that a limit reads.
pub(crate) fn rows_needed(cx: &Cx, limit: &Node<'_, Limit>) -> RowShare {
    limit.fetch.map_or(RowShare::ALL, |fetch| {
        let read = limit.offset as f64 + fetch as f64;
        RowShare::new(read / cx.ask(limit.input(0), RowCount))
    })
}
