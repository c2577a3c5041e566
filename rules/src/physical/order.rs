//! When one order of rows serves for another.

use planner_runtime::{Cx, Plan, TraitValue};
use smallvec::SmallVec;

use crate::algebra::{OutputColumns, Projection, SortKey, SortOrder};
use crate::properties::{ConstantColumns, EqualColumns};
use crate::{ColumnId, ColumnSet};

/// An order serves for its prefixes. Equal columns stand for each other, and a column that is
/// constant, or equals an earlier key, orders nothing.
impl TraitValue for SortOrder {
    fn satisfies(&self, required: &Self, cx: &Cx, plan: Plan) -> bool {
        self.starts_with(required)
            || essential_keys(cx, plan, self).starts_with(&essential_keys(cx, plan, required))
    }

    fn applies_to(&self, cx: &Cx, input: Plan) -> bool {
        self.columns().is_subset(&cx.ask(input, OutputColumns))
    }

    fn is_trivial(&self) -> bool {
        self.is_empty()
    }

    fn describe(&self, cx: &Cx) -> String {
        crate::print::order(cx, self)
    }
}

/// `column` and those that equal it in every row of `plan`.
pub(super) fn equal_columns(cx: &Cx, plan: Plan, column: ColumnId) -> ColumnSet {
    let classes = cx.ask(plan, EqualColumns);
    let class = classes.iter().find(|class| class.contains(column));
    class.cloned().unwrap_or_else(|| ColumnSet::single(column))
}

/// The first of the columns that equal `column` in every row of `plan`.
pub(super) fn first_equal(cx: &Cx, plan: Plan, column: ColumnId) -> ColumnId {
    equal_columns(cx, plan, column).first().unwrap_or(column)
}

fn essential_keys(cx: &Cx, plan: Plan, order: &[SortKey]) -> SmallVec<[SortKey; 4]> {
    let constants = cx.ask(plan, ConstantColumns);
    let varying = order
        .iter()
        .filter(|key| constants.definition(key.column).is_none());
    distinct_keys(varying.map(|key| SortKey::new(first_equal(cx, plan, key.column), key.direction)))
}

/// The first key for each column.
pub(crate) fn distinct_keys<C: FromIterator<SortKey>>(keys: impl Iterator<Item = SortKey>) -> C {
    let mut seen = ColumnSet::new();
    keys.filter(|key| seen.insert(key.column)).collect()
}

/// An order of exactly `keys` that follows `wanted` as far as it can.
pub(super) fn grouping_order(keys: &ColumnSet, wanted: &[SortKey]) -> SortOrder {
    let leading = wanted
        .iter()
        .copied()
        .take_while(|key| keys.contains(key.column));
    distinct_keys(leading.chain(keys.iter().map(SortKey::ascending)))
}

/// An order of exactly `keys` that the rows of `plan` have if they are in `order`.
pub(super) fn grouped_by(
    cx: &Cx,
    plan: Plan,
    order: &SortOrder,
    keys: &ColumnSet,
) -> Option<SortOrder> {
    let as_keys = order.iter().flat_map(|key| {
        let equal = equal_columns(cx, plan, key.column).intersection(keys);
        equal
            .iter()
            .map(|column| SortKey::new(column, key.direction))
            .collect::<SmallVec<[_; 2]>>()
    });
    let grouping = grouping_order(keys, &as_keys.collect::<SmallVec<[_; 4]>>());
    order.satisfies(&grouping, cx, plan).then_some(grouping)
}

/// An order that makes the rows of each partition adjacent, and puts them in `order`.
pub(super) fn window_order(partition: &ColumnSet, order: &SortOrder) -> SortOrder {
    distinct_keys(
        partition
            .iter()
            .map(SortKey::ascending)
            .chain(order.iter().copied()),
    )
}

/// The order of a projection's input that gives its output `order`.
pub(super) fn order_below(items: &Projection, order: &SortOrder) -> Option<SortOrder> {
    order
        .iter()
        .map(|key| {
            Some(SortKey::new(
                column_below(items, key.column)?,
                key.direction,
            ))
        })
        .collect()
}

pub(super) fn column_below(items: &Projection, output: ColumnId) -> Option<ColumnId> {
    items.definition(output)?.as_column()
}

pub(super) fn column_above(items: &Projection, input: ColumnId) -> Option<ColumnId> {
    let item = items
        .iter()
        .find(|(_, expr)| expr.as_column() == Some(input))?;
    Some(item.0)
}

/// The order of a projection's output, when its input is in `order`.
pub(super) fn order_above(items: &Projection, order: &SortOrder) -> SortOrder {
    order
        .iter()
        .map_while(|key| {
            Some(SortKey::new(
                column_above(items, key.column)?,
                key.direction,
            ))
        })
        .collect()
}
