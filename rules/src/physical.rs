//! The physical operators, the rules that make them, and their traits.

mod available;
mod bounds;
mod index;
pub(crate) mod merge;
mod order;
mod passing;
mod reads;
mod spread;
mod streaming;

pub use available::{AvailableOrder, Collations};
pub use index::is_searchable;
pub(crate) use index::{describe_scans, fixes, is_fixed, seek_range, seekable_ranges};
use index::{indexes, row_filtered, usable_indexes};
pub(crate) use order::distinct_keys;
use order::{grouping_order, window_order};
pub(crate) use passing::{keep_left_order, keeps_left_order, ordered_in_place};
use planner_runtime::{Cost, Cx, Node, Operator, OwnCost, Plan, Providers};
pub(crate) use reads::register as register_reads;
use smallvec::SmallVec;
pub use spread::Spread;
pub(crate) use streaming::{rows_needed, stream_of};

use crate::ColumnSet;
pub use crate::algebra::keys::JoinKey;
pub(crate) use crate::algebra::keys::has_keys;
use crate::algebra::{Aggregate, Join, MarkJoin, SortOrder};
use crate::catalog::Index;
use crate::cost::{is_keyed, quote_join, quote_sort};
use crate::estimate::Standard;
use crate::scalar::Conjuncts;

rule_macros::include_rules!("physical.rules");

/// Registers the traits that the physical operators deliver and pass on. Joins get theirs from
/// [`crate::cost::providers`].
pub fn providers(providers: &mut Providers) {
    providers
        .register_as::<Standard>(available::register)
        .register_as::<Standard>(index::register)
        .register_as::<Standard>(passing::register)
        .register_as::<Standard>(streaming::register);
}

fn own_cost(cx: &Cx, operator: impl Operator, inputs: &[Plan]) -> Cost {
    cx.ask(cx.add(operator, inputs.iter().copied()), OwnCost)
}

/// The cost of a hash join, if the planner will make one.
fn hash_join_cost(cx: &Cx, join: &Node<'_, Join>) -> Option<Cost> {
    let is_made = cx.is_enabled(HASH_JOIN.name()) && is_keyed(cx, join);
    is_made.then(|| quote_join(cx, join, || HashJoin::new(join.kind, join.on.clone())))
}

fn is_better_hashed(cx: &Cx, join: &Node<'_, Join>) -> bool {
    let looping = || quote_join(cx, join, || NestedLoopJoin::new(join.kind, join.on.clone()));
    hash_join_cost(cx, join).is_some_and(|hashing| hashing <= looping())
}

pub(crate) fn has_mark_keys(cx: &Cx, join: &Node<'_, MarkJoin>) -> bool {
    [&join.on, &join.test]
        .iter()
        .any(|conditions| has_keys(cx, conditions, &join.input(0), &join.input(1)))
}

fn has_columns(_: &Cx, columns: &ColumnSet) -> bool {
    !columns.is_empty()
}

fn is_ordered(_: &Cx, order: &SortOrder) -> bool {
    !order.is_empty()
}

pub(crate) fn sorted_partitions(_: &Cx, partition: &ColumnSet, order: &SortOrder) -> SortOrder {
    window_order(partition, order)
}

/// The orders of the keys that the input can have without a sort, and a plain one if sorting the
/// input could be cheaper than hashing it and sorting the groups.
fn promising_groupings(cx: &Cx, aggregate: &Node<'_, Aggregate>) -> SmallVec<[SortOrder; 1]> {
    let (input, keys) = (aggregate.input(0), &aggregate.keys);
    let available = cx.ask(input, Collations);
    let mut orders: SmallVec<[SortOrder; 1]> = available
        .iter()
        .filter_map(|available| order::grouped_by(cx, input, &available.order, keys))
        .collect();
    let plain = grouping_order(keys, &[]);
    let is_worth_sorting = || {
        let sorting = |plan| quote_sort(cx, plan, &plain);
        let streaming = SortedAggregate::new(keys.clone(), aggregate.calls.clone(), plain.clone());
        let hashing = HashAggregate::new(keys.clone(), aggregate.calls.clone());
        sorting(input) + own_cost(cx, streaming, &[input])
            < own_cost(cx, hashing, &[input]) + sorting(aggregate.plan())
    };
    if orders.is_empty()
        && (keys.is_empty() || !cx.is_enabled(HASH_AGGREGATE.name()) || is_worth_sorting())
    {
        orders.push(plain);
    }
    orders
}
