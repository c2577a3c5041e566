//! The sort orders within a region. A class of equal columns is named by its first member, so that
//! one order stands for all its spellings.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use planner_runtime::Cx;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::enumerator::RelationSet;
use crate::ColumnId;
use crate::algebra::{SortKey, SortOrder};
use crate::estimate::RegionEstimate;
use crate::physical::merge::MergeKeys;
use crate::physical::{Collations, distinct_keys};
use crate::properties::equated_columns;
use crate::region::{Attachment, Region};

/// Weighing the orders of one join counts as one pair, and as one more for each so many classes,
/// conditions and available orders that it goes through.
const ITEMS_A_PAIR: usize = 16;

type Keys = SmallVec<[SortKey; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct OrderId(u32);

impl OrderId {
    /// No order at all.
    pub const NONE: Self = Self(u32::MAX);
    /// Some order that is not yet worked out.
    pub const SOME: Self = Self(u32::MAX - 1);
}

pub(super) struct Orders<const WORDS: usize> {
    estimate: Rc<RegionEstimate>,
    /// The orders that relations can have without a sort.
    available: Vec<(usize, Keys)>,
    ordered: RelationSet<WORDS>,
    ids: RefCell<FxHashMap<Keys, OrderId>>,
    keys: RefCell<Vec<Keys>>,
    /// What is left of the budget for weighing orders, in pairs. `None` once it has run out.
    budget: Cell<Option<u64>>,
}

impl<const WORDS: usize> Orders<WORDS> {
    pub fn new(cx: &Cx, estimate: &Rc<RegionEstimate>, budget: u64) -> Self {
        let mut orders = Self {
            estimate: Rc::clone(estimate),
            available: Vec::new(),
            ordered: RelationSet::EMPTY,
            ids: RefCell::default(),
            keys: RefCell::default(),
            budget: Cell::new(Some(budget)),
        };
        for (position, relation) in estimate.region.relations.iter().enumerate() {
            for available in cx.ask(relation.plan, Collations).iter() {
                let order = orders.named(&available.order);
                orders.available.push((position, order));
                orders.ordered = orders.ordered | RelationSet::single(position);
            }
        }
        orders
    }

    fn region(&self) -> &Region {
        &self.estimate.region
    }

    /// Pays for weighing the orders of one more join, if the budget allows.
    pub fn may_weigh(&self) -> bool {
        let items =
            self.region().classes.len() + self.region().conditions.len() + self.available.len();
        let price = 1 + (items / ITEMS_A_PAIR) as u64;
        self.budget.update(|left| left?.checked_sub(price));
        self.is_exhaustive()
    }

    /// Whether every order that was asked about has been weighed.
    pub fn is_exhaustive(&self) -> bool {
        self.budget.get().is_some()
    }

    fn name(&self, column: ColumnId) -> ColumnId {
        self.region()
            .class_of(column)
            .map_or(column, |class| self.region().classes[class][0].1)
    }

    fn named(&self, order: &[SortKey]) -> Keys {
        distinct_keys(
            order
                .iter()
                .map(|key| SortKey::new(self.name(key.column), key.direction)),
        )
    }

    pub fn intern(&self, order: &[SortKey]) -> OrderId {
        *self
            .ids
            .borrow_mut()
            .entry(self.named(order))
            .or_insert_with_key(|order| {
                let mut keys = self.keys.borrow_mut();
                keys.push(order.clone());
                OrderId(keys.len() as u32 - 1)
            })
    }

    fn keys(&self, order: OrderId) -> Keys {
        self.keys.borrow()[order.0 as usize].clone()
    }

    /// The columns of a set that equal `column`.
    fn members(&self, column: ColumnId, set: RelationSet<WORDS>) -> impl Iterator<Item = ColumnId> {
        let class = self
            .region()
            .class_of(column)
            .map(|class| &self.region().classes[class]);
        let alone = self
            .region()
            .relation_of(column)
            .filter(|_| class.is_none())
            .map(|relation| (relation, column));
        let members = class.into_iter().flatten().copied().chain(alone);
        members
            .filter(move |member| set.contains(member.0))
            .map(|member| member.1)
    }

    /// Whether a set has the columns to be in an order.
    pub fn applies_to(&self, order: OrderId, set: RelationSet<WORDS>) -> bool {
        self.keys.borrow()[order.0 as usize]
            .iter()
            .all(|key| self.members(key.column, set).next().is_some())
    }

    #[inline]
    pub fn any_available(&self, set: RelationSet<WORDS>) -> bool {
        self.ordered.intersects(set)
    }

    /// An order in the columns of one relation.
    pub fn spelled_for(&self, order: OrderId, relation: usize) -> Option<SortOrder> {
        let own = |key: &SortKey| {
            let mut members = self.members(key.column, RelationSet::single(relation));
            Some(SortKey::new(members.next()?, key.direction))
        };
        self.keys(order).iter().map(own).collect()
    }

    /// The keys on which two sets can be merged, given their attachment or else their `conditions`.
    pub fn merge_keys(
        &self,
        cx: &Cx,
        sides: [RelationSet<WORDS>; 2],
        attachment: Option<&Attachment>,
        conditions: impl Iterator<Item = usize>,
    ) -> MergeKeys {
        let [left, right] = sides;
        let is_in = |set: RelationSet<WORDS>, column| {
            self.region()
                .relation_of(column)
                .is_some_and(|relation| set.contains(relation))
        };
        let key = |condition| {
            let (a, b) = equated_columns(condition)?;
            let key = [[a, b], [b, a]]
                .into_iter()
                .find(|&[a, b]| is_in(left, a) && is_in(right, b))?;
            Some(key.map(|column| self.name(column)))
        };
        let keys: SmallVec<[_; 4]> = match attachment {
            Some(attachment) => attachment.on.iter().filter_map(key).collect(),
            None => {
                let spanning = self.region().classes.iter().filter(|class| {
                    sides
                        .iter()
                        .all(|side| class.iter().any(|member| side.contains(member.0)))
                });
                let others = conditions
                    .filter_map(|condition| key(&self.region().conditions[condition].expr));
                spanning
                    .map(|class| [class[0].1; 2])
                    .chain(others)
                    .collect()
            }
        };
        MergeKeys::new(cx, keys, |side, column| {
            self.members(column, sides[side]).collect()
        })
    }

    /// What each merge join that delivers `wanted` needs of its inputs.
    pub fn merges(
        &self,
        keys: &MergeKeys,
        sides: [RelationSet<WORDS>; 2],
        may_sort: bool,
        wanted: Option<OrderId>,
    ) -> SmallVec<[[OrderId; 2]; 2]> {
        let is_within = |relation| (sides[0] | sides[1]).contains(relation);
        let available = self
            .available
            .iter()
            .filter(|available| is_within(available.0));
        let offered = keys.arrangements(available.map(|available| &available.1[..]), may_sort);
        let wanted = wanted.map(|order| self.keys(order));
        let delivering = offered
            .into_iter()
            .filter_map(|orders: [SortOrder; 2]| match &wanted {
                Some(wanted) if !orders[0].starts_with(wanted) => keys.delivering(wanted),
                _ => Some(orders),
            });
        delivering
            .map(|orders| orders.map(|order| self.intern(&order)))
            .collect()
    }
}
