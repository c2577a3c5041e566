//! Operators that use an order to spare work: ordered reads of an index, range joins, and the first
//! rows of each partition.

mod ranges;

use planner_runtime::{Providers, Stream, Streaming};

pub(crate) use ranges::{directions, extreme_ranges, ranges_in_order};

use crate::ColumnSet;
use crate::algebra::keys::has_bounds;
use crate::algebra::shapes::{only_ranks, selection};
use crate::cost::{self, OwnWork, Summary};
use crate::estimate::{DistinctCount, RowCount};
use crate::physical::{has_keys, sorted_partitions};
use crate::print;
use crate::scalar::{CompareOp, Value, WindowCall, WindowFunction};

pub use crate::algebra::keys::JoinBound;

rule_macros::include_rules!("ordered.rules");

pub(crate) fn register(providers: &mut Providers) {
    providers
        // It has a sort's cost, which join ordering takes for the least. It wins by stopping early.
        .on::<Streaming, IndexOrder>(|_, _, _| Stream::ROW_BY_ROW)
        .on::<RowCount, PartitionTopN>(|cx, top, _| {
            let partitions = cx.ask(top.input(0), DistinctCount(top.partition.clone()));
            let most = partitions.max(1.0) * top.fetch as f64;
            cx.ask(top.input(0), RowCount).min(most)
        })
        .on::<OwnWork, PartitionTopN>(|cx, top, _| {
            let [input, output] = [top.input(0), top.plan()].map(|plan| Summary::of(cx, plan));
            cost::partition_top_work(input, output, top.fetch)
        });
}

pub(crate) fn describe(providers: &mut Providers) {
    print::describe::<PartitionTopN>(providers, |cx, top| {
        let ties = if top.with_ties { " with ties" } else { "" };
        let mut parts = vec![
            print::order(cx, &top.order),
            format!("fetch {}{ties}", top.fetch),
        ];
        if !top.partition.is_empty() {
            parts.push(format!("per {}", print::names(cx, &top.partition)));
        }
        parts
    });
}
