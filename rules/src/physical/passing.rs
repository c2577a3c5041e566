//! The traits that operators deliver, and what they ask of their inputs to deliver others.

use planner_runtime::{AnyNode, Cx, Delivers, Operator, PassThrough, Plan, Providers, Traits};

use super::available::scan_order;
use super::order::{
    column_above, column_below, equal_columns, grouping_order, order_above, order_below,
};
use super::spread::of_table;
use super::{
    Distribution, MergeJoin, RowLimit, RowProject, RowSort, SortedAggregate, Spread, TableScan,
    TopN, merge,
};
use crate::algebra::{Collation, Join, JoinKind, OutputColumns, SortKey, SortOrder};
use crate::{ColumnId, ColumnSet};

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<Delivers, TableScan>(|cx, scan, _| {
            Traits::of::<Collation>(cx, &scan_order(&scan, scan.table.order()))
                .with::<Distribution>(cx, &of_table(&scan))
        })
        .on::<Delivers, RowSort>(|cx, sort, _| ordered_in_place(cx, sort.erased(), &sort.order))
        .on::<Delivers, RowLimit>(|cx, limit, _| ordered_in_place(cx, limit.erased(), &limit.order))
        .on::<Delivers, TopN>(|cx, top, _| ordered_in_place(cx, top.erased(), &top.order))
        .on::<Delivers, SortedAggregate>(|cx, aggregate, _| {
            ordered_in_place(cx, aggregate.erased(), &aggregate.order)
        })
        .on::<PassThrough, SortedAggregate>(|cx, aggregate, ask| {
            let order = grouping_order(&aggregate.keys, ask.0.get::<Collation>(cx)?);
            let input = asking_order(cx, aggregate.input(0), &order);
            Some(aggregate.rebuild([input], |variant| variant.order = order))
        })
        .on::<Delivers, RowProject>(|cx, project, _| {
            let below = project.input(0).request();
            let order = below
                .get::<Collation>(cx)
                .map(|order| order_above(&project.items, order));
            let spread = below
                .get::<Distribution>(cx)
                .and_then(|spread| spread.renamed(|column| column_above(&project.items, column)));
            Traits::of::<Collation>(cx, &order.unwrap_or_default())
                .with::<Distribution>(cx, &spread.unwrap_or_default())
        })
        .on::<PassThrough, RowProject>(|cx, project, ask| {
            let mut request = project.input(0).request();
            if let Some(order) = ask.0.get::<Collation>(cx) {
                // An item may copy an outer query's column, which the input cannot be sorted by.
                let available = cx.ask(project.input(0), OutputColumns);
                let below = order_below(&project.items, order)
                    .filter(|below| below.columns().is_subset(&available))?;
                request = request.with::<Collation>(cx, &below);
            }
            if let Some(spread) = ask
                .0
                .get::<Distribution>(cx)
                .filter(|spread| **spread != Spread::Broadcast)
            {
                request = request.with::<Distribution>(
                    cx,
                    &spread.renamed(|column| column_below(&project.items, column))?,
                );
            }
            Some(project.with_inputs([project.input(0).requiring(request)]))
        })
        .on::<Delivers, MergeJoin>(|cx, join, _| left_traits(cx, join.erased()))
        .on::<PassThrough, MergeJoin>(|cx, join, ask| {
            merge::delivering(cx, join, ask.0.get::<Collation>(cx)?)
        });
}

/// `order`, on the machines that the operator asks its first input to be on.
pub(crate) fn ordered_in_place(cx: &Cx, node: AnyNode<'_>, order: &SortOrder) -> Traits {
    let spread = node.inputs()[0].request().get::<Distribution>(cx);
    Traits::of::<Collation>(cx, order).with::<Distribution>(cx, spread.unwrap_or(&Spread::Any))
}

pub(super) fn asking_order(cx: &Cx, input: Plan, order: &SortOrder) -> Plan {
    input.requiring(input.request().with::<Collation>(cx, order))
}

/// Whether a join that streams its left input outputs every row in step with it.
#[inline]
pub(crate) fn keeps_left_order(kind: JoinKind) -> bool {
    !matches!(kind, JoinKind::Right | JoinKind::Full)
}

/// Declares that a physical join streams its left input.
pub(crate) fn keep_left_order<T: Operator>(providers: &mut Providers) {
    providers
        .on::<Delivers, T>(|cx, join, _| left_traits(cx, join.erased()))
        .on::<PassThrough, T>(|cx, node, ask| {
            let join = node
                .erased()
                .get::<Join>()
                .filter(|join| keeps_left_order(join.kind))?;
            let order = in_left_columns(cx, join.erased(), ask.0.get::<Collation>(cx)?)?;
            Some(node.with_inputs([asking_order(cx, join.input(0), &order), join.input(1)]))
        });
}

fn left_traits(cx: &Cx, node: AnyNode<'_>) -> Traits {
    let left = node.inputs()[0].request();
    let is_kept = node
        .get::<Join>()
        .is_some_and(|join| keeps_left_order(join.kind));
    // Where a right row has no partner, the left columns say nothing of its place.
    let spread = left
        .get::<Distribution>(cx)
        .filter(|spread| is_kept || **spread == Spread::Single);
    let order = left.get::<Collation>(cx).filter(|_| is_kept);
    Traits::of::<Collation>(cx, order.unwrap_or(&SortOrder::empty()))
        .with::<Distribution>(cx, spread.unwrap_or(&Spread::Any))
}

/// An order of a join's output, spelled with the columns of its left input.
pub(super) fn in_left_columns(cx: &Cx, join: AnyNode<'_>, order: &[SortKey]) -> Option<SortOrder> {
    let left: ColumnSet = cx.ask(join.inputs()[0], OutputColumns);
    let on_left = |column: ColumnId| match left.contains(column) {
        true => Some(column),
        false => equal_columns(cx, join.plan(), column)
            .intersection(&left)
            .first(),
    };
    order
        .iter()
        .map(|key| Some(SortKey::new(on_left(key.column)?, key.direction)))
        .collect()
}
