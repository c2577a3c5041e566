//! The columns that physical operators read, beyond those that their logical parents do.

use planner_runtime::{Operator, Providers};

use super::{
    Distribution, Exchange, HashJoin, HashMarkJoin, IndexScan, MergeJoin, NestedLoopJoin,
    NestedLoopMarkJoin, RowSort, SeekScan, SortedAggregate,
};
use crate::ColumnSet;
use crate::algebra::ReadColumns;
use crate::properties::{TraitColumns, has_independent_inputs};

pub(crate) fn register(providers: &mut Providers) {
    also_reads::<RowSort>(providers, |sort| sort.order.columns());
    also_reads::<SortedAggregate>(providers, |aggregate| aggregate.order.columns());
    also_reads::<MergeJoin>(providers, |join| {
        join.left_keys.columns().union(&join.right_keys.columns())
    });
    also_reads::<IndexScan>(providers, |scan| {
        scan.range.columns().difference(&scan.columns.outputs())
    });
    also_reads::<SeekScan>(providers, |scan| {
        scan.range.columns().difference(&scan.columns.outputs())
    });
    also_reads::<Exchange>(providers, |exchange| {
        exchange.spread.columns().iter().copied().collect()
    });
    providers.on_any::<TraitColumns>(|cx, _, ask| {
        let mut columns = ask.delegate();
        if let Some(spread) = ask.0.get::<Distribution>(cx) {
            columns.extend(spread.columns().iter().copied());
        }
        columns
    });
    has_independent_inputs::<HashJoin>(providers);
    has_independent_inputs::<MergeJoin>(providers);
    has_independent_inputs::<NestedLoopJoin>(providers);
    has_independent_inputs::<HashMarkJoin>(providers);
    has_independent_inputs::<NestedLoopMarkJoin>(providers);
}

fn also_reads<T: Operator>(providers: &mut Providers, own: fn(&T) -> ColumnSet) {
    providers.on::<ReadColumns, T>(move |_, node, ask| ask.delegate().union(&own(&node)));
}
