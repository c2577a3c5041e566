//! The orders that a plan can have without a sort.

use std::rc::Rc;

use planner_runtime::{Cx, Metadata, Operator, Plan, Providers};

use super::order::{grouped_by, order_above, window_order};
use crate::algebra::{
    Aggregate, Apply, Direction, Filter, Join, JoinKind, Limit, MarkApply, MarkJoin, Project, Scan,
    SortKey, SortOrder, Window,
};
use crate::cost::{self, Summary, Work};
use crate::properties::ConstantColumns;

/// A plan lists no more orders than this, so that wide joins stay cheap to ask.
const MAX_ORDERS: usize = 32;

/// An order that some plan for a set of rows has without a sort.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AvailableOrder {
    /// The order.
    pub order: SortOrder,
    /// What that plan does beyond the cheapest one, such as reading through an index.
    pub extra_work: Work,
}

impl AvailableOrder {
    /// An order that costs nothing.
    pub fn new(order: SortOrder) -> Self {
        Self {
            order,
            extra_work: Work::default(),
        }
    }
}

/// The orders that a plan can have without a sort. Merge joins and sorted aggregates are offered
/// for them. What one physical plan does have is [`Cx::delivered`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Collations;

impl Metadata for Collations {
    type Answer = Rc<[AvailableOrder]>;

    fn fallback(&self, cx: &Cx, _: Plan) -> Self::Answer {
        Rc::clone(&cx.context_or_default::<NoOrders>().0)
    }
}

/// The usual answer, shared so that it is not allocated each time.
#[derive(Default)]
struct NoOrders(Rc<[AvailableOrder]>);

pub(super) fn register(providers: &mut Providers) {
    inherit::<MarkJoin>(providers);
    inherit::<Apply>(providers);
    inherit::<MarkApply>(providers);
    providers
        .on::<Collations, Scan>(|cx, scan, ask| {
            if scan.table.order().is_empty() && scan.table.indexes().is_empty() {
                return ask.delegate();
            }
            let extra_work = cost::index_order_work(Summary::of(cx, scan.plan()));
            let indexed = scan.table.indexes().iter().map(|index| AvailableOrder {
                order: scan_order(&scan, &index.columns),
                extra_work,
            });
            listed(
                [AvailableOrder::new(scan_order(&scan, scan.table.order()))]
                    .into_iter()
                    .chain(indexed),
            )
        })
        .on::<Collations, Filter>(|cx, filter, _| {
            mapped(cx, filter.input(0), |order| {
                let constants = cx.ask(filter.plan(), ConstantColumns);
                order
                    .iter()
                    .copied()
                    .filter(|key| constants.definition(key.column).is_none())
                    .collect()
            })
        })
        .on::<Collations, Project>(|cx, project, _| {
            mapped(cx, project.input(0), |order| {
                order_above(&project.items, order)
            })
        })
        .on::<Collations, Aggregate>(|cx, aggregate, _| {
            let input = aggregate.input(0);
            mapped(cx, input, |order| {
                grouped_by(cx, input, order, &aggregate.keys).unwrap_or_default()
            })
        })
        .on::<Collations, Limit>(|_, limit, _| listed([AvailableOrder::new(limit.order.clone())]))
        .on::<Collations, Window>(|_, window, _| {
            listed([AvailableOrder::new(window_order(
                &window.partition,
                &window.order,
            ))])
        })
        .on::<Collations, Join>(|cx, join, ask| {
            let of_input = |position| cx.ask(join.input(position), Collations);
            match join.kind {
                JoinKind::Inner if of_input(0).is_empty() => of_input(1),
                JoinKind::Inner => listed(of_input(0).iter().chain(of_input(1).iter()).cloned()),
                JoinKind::Right => of_input(1),
                JoinKind::Full => ask.delegate(),
                _ => of_input(0),
            }
        });
}

fn inherit<T: Operator>(providers: &mut Providers) {
    providers.on::<Collations, T>(|cx, node, _| cx.ask(node.input(0), Collations));
}

fn listed(orders: impl IntoIterator<Item = AvailableOrder>) -> Rc<[AvailableOrder]> {
    orders
        .into_iter()
        .filter(|available| !available.order.is_empty())
        .take(MAX_ORDERS)
        .collect()
}

fn mapped(cx: &Cx, input: Plan, map: impl Fn(&SortOrder) -> SortOrder) -> Rc<[AvailableOrder]> {
    let below = cx.ask(input, Collations);
    if below.is_empty() {
        return below;
    }
    listed(below.iter().map(|available| AvailableOrder {
        order: map(&available.order),
        ..*available
    }))
}

/// As much of an order of a table as the scan reads.
pub(super) fn scan_order(scan: &Scan, positions: &[(usize, Direction)]) -> SortOrder {
    positions
        .iter()
        .map_while(|&(position, direction)| {
            Some(SortKey::new(scan.columns.id_at(position)?, direction))
        })
        .collect()
}
