//! Physical traits, conventions among them, and interned sets of them.

mod kind;
mod table;

use std::any::Any;

pub use kind::{Trait, TraitClass, TraitValue};
pub(crate) use table::{DetachedItem, ItemId, TraitTable};
use table::{Items, Valued};

use crate::goal::Goal;
use crate::{Cx, Error, Plan, RowShare};

/// Marks a request that only takes what the input delivers unasked.
const UNFORCED: u32 = 1 << 31;
/// Marks a request with a row goal, so that the others need not be searched for one.
const HAS_GOAL: u32 = 1 << 30;

/// A set of physical traits, delivered by a node or asked of an input. It is a handle into a [`Cx`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Traits(u32);

impl Traits {
    /// No convention and no other trait: what logical nodes have, and what everything satisfies.
    pub const NONE: Traits = Traits(0);

    /// The set that holds only `T`.
    pub fn of<T: Trait>(cx: &Cx, value: &T::Value) -> Traits {
        Traits::NONE.with::<T>(cx, value)
    }

    /// This set with `T` set to `value`. A convention replaces any other.
    #[must_use]
    pub fn with<T: Trait>(self, cx: &Cx, value: &T::Value) -> Traits {
        if T::is_trivial(value) {
            return self.without::<T>(cx);
        }
        self.with_item(cx, cx.traits.intern_item::<T>(Some(value)))
    }

    /// This set with a request for `T` that any value satisfies.
    #[must_use]
    pub fn with_any<T: Trait>(self, cx: &Cx) -> Traits {
        match (&() as &dyn Any).downcast_ref::<T::Value>() {
            Some(only_value) => self.with::<T>(cx, only_value),
            None => self.with_item(cx, cx.traits.intern_item::<T>(None)),
        }
    }

    /// This set without `T`.
    #[must_use]
    pub fn without<T: Trait>(self, cx: &Cx) -> Traits {
        self.retain(cx, |item| !cx.traits.item(item).class().is(T::class()))
    }

    /// This set with every trait of `other`, which wins where both have one.
    #[must_use]
    pub fn overlay(self, cx: &Cx, other: Traits) -> Traits {
        if self == Traits::NONE {
            return other.forced();
        }
        other
            .items(cx)
            .iter()
            .fold(self, |traits, &item| traits.with_item(cx, item))
    }

    /// The value of `T`, if the set has one.
    pub fn get<T: Trait>(self, cx: &Cx) -> Option<&T::Value> {
        let item = cx.traits.item(self.find(cx, T::class())?);
        (item as &dyn Any).downcast_ref::<Valued<T>>()?.0.as_ref()
    }

    /// Whether the set holds `T`, with any value.
    pub fn has<T: Trait>(self, cx: &Cx) -> bool {
        self.find(cx, T::class()).is_some()
    }

    /// The set's convention alone.
    #[must_use]
    pub fn convention(self, cx: &Cx) -> Traits {
        self.retain(cx, |item| cx.traits.item(item).class().is_convention)
    }

    /// Whether rows of `plan` that have these traits have all of `required`.
    #[inline]
    pub fn satisfies(self, cx: &Cx, required: Traits, plan: Plan) -> bool {
        self == required
            || required
                .items(cx)
                .iter()
                .all(|&item| self.meets(cx, item, plan))
    }

    /// The traits as plans and messages show them, the convention first.
    pub fn describe(self, cx: &Cx) -> String {
        let mut items: Vec<_> = self
            .items(cx)
            .iter()
            .map(|&id| cx.traits.item(id))
            .collect();
        items.sort_by_key(|item| (!item.class().is_convention, item.class().name));
        items
            .iter()
            .map(|item| item.describe(cx))
            .collect::<Vec<_>>()
            .join(" + ")
    }

    #[inline]
    pub(crate) fn items(self, cx: &Cx) -> &[ItemId] {
        cx.traits.list(self)
    }

    pub(crate) fn meets(self, cx: &Cx, required: ItemId, plan: Plan) -> bool {
        let items = self.items(cx);
        items.contains(&required) || {
            let required = cx.traits.item(required);
            items
                .iter()
                .any(|&own| cx.traits.item(own).satisfies(required, cx, plan))
                || required.share().is_some()
        }
    }

    pub(crate) fn find(self, cx: &Cx, class: &TraitClass) -> Option<ItemId> {
        self.items(cx)
            .iter()
            .copied()
            .find(|&item| cx.traits.item(item).class().is(class))
    }

    pub(crate) fn with_item(self, cx: &Cx, item: ItemId) -> Traits {
        let items = match self.items(cx) {
            [] => return cx.traits.intern_list(&[item]),
            items if items.contains(&item) => return self.forced(),
            items => items,
        };
        let (class, mut kept) = (cx.traits.item(item).class(), Items::from_slice(items));
        kept.retain(|old| !cx.traits.item(*old).class().excludes(class));
        kept.insert(kept.partition_point(|&old| old < item), item);
        cx.traits.intern_list(&kept)
    }

    fn retain(self, cx: &Cx, keep: impl Fn(ItemId) -> bool) -> Traits {
        let items = self.items(cx);
        if items.iter().all(|&item| keep(item)) {
            return self.forced();
        }
        let mut kept = Items::from_slice(items);
        kept.retain(|item| keep(*item));
        cx.traits.intern_list(&kept)
    }

    #[inline]
    pub(crate) fn or_convention(self, cx: &Cx, convention: Traits) -> Traits {
        if self == Traits::NONE || self == convention {
            return convention;
        }
        let named = self
            .items(cx)
            .iter()
            .any(|&item| cx.traits.item(item).class().is_convention);
        if named {
            self
        } else {
            self.overlay(cx, convention)
        }
    }

    pub(crate) fn detach(self, cx: &Cx) -> Result<Box<[DetachedItem]>, Error> {
        let detach = |&id: &ItemId| {
            let (item, name) = (cx.traits.item(id), cx.traits.item(id).class().name);
            item.detach().ok_or(Error::Undetachable { name })
        };
        self.items(cx).iter().map(detach).collect()
    }

    pub(crate) fn attach(cx: &Cx, items: &[DetachedItem]) -> Traits {
        let attach = |item: &DetachedItem| (item.attach)(cx, item.value.as_deref());
        let mut items: Items = items.iter().map(attach).collect();
        items.sort_unstable();
        cx.traits.intern_list(&items)
    }

    pub(crate) fn is_in(self, cx: &Cx) -> bool {
        (self.0 & !(UNFORCED | HAS_GOAL)) as usize <= cx.traits.lists.len()
    }

    /// Whether there is more to these than a convention.
    pub(crate) fn is_notable(self, cx: &Cx) -> bool {
        self.items(cx).len() > 1
    }

    #[inline]
    pub(crate) fn has_goal(self) -> bool {
        self.0 & HAS_GOAL != 0
    }

    #[inline]
    pub(crate) fn goal(self, cx: &Cx) -> Option<Goal> {
        let items = if self.has_goal() { self.items(cx) } else { &[] };
        items.iter().find_map(|&item| {
            let share = cx.traits.item(item).share()?;
            Some(Goal { item, share })
        })
    }

    /// The share of the rows that this request reads.
    #[inline]
    pub(crate) fn share(self, cx: &Cx) -> RowShare {
        self.goal(cx).map_or(RowShare::ALL, |goal| goal.share)
    }

    #[inline]
    pub(crate) fn without_goal(self, cx: &Cx) -> Traits {
        if !self.has_goal() {
            return self;
        }
        let rest = self.retain(cx, |item| cx.traits.item(item).share().is_none());
        Traits(rest.0 | self.0 & UNFORCED)
    }

    /// This request, from a consumer that is itself read only as far as `goal` says.
    pub(crate) fn within_goal(self, cx: &Cx, goal: Goal) -> Traits {
        let share = RowShare::new(goal.share.get() * self.share(cx).get());
        let item = cx.traits.item(goal.item).with_share(cx, share);
        Traits(self.without_goal(cx).with_item(cx, item).0 | self.0 & UNFORCED)
    }

    /// The same request, but one for which no enforcer or variant is made.
    pub(crate) fn unforced(self) -> Traits {
        Traits(self.0 | UNFORCED)
    }

    #[inline]
    pub(crate) fn forced(self) -> Traits {
        Traits(self.0 & !UNFORCED)
    }

    pub(crate) fn is_unforced(self) -> bool {
        self.0 & UNFORCED != 0
    }
}
