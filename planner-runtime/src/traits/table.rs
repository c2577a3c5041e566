//! The interned values of traits, and the interned lists of those.

use std::any::Any;
use std::cell::RefCell;

use elsa::FrozenVec;
use smallvec::SmallVec;

use super::{HAS_GOAL, Trait, TraitClass, Traits, UNFORCED};
use crate::id_table::IdTable;
use crate::{Cx, Plan, RowShare, hash_of};

/// One trait with its value. A request may leave the value open.
pub(super) struct Valued<T: Trait>(pub Option<T::Value>);

pub(crate) trait Item: Any {
    fn class(&self) -> &'static TraitClass;
    fn satisfies(&self, required: &dyn Item, cx: &Cx, plan: Plan) -> bool;
    fn applies_to(&self, cx: &Cx, input: Plan) -> bool;
    fn describe(&self, cx: &Cx) -> String;
    /// The value, if the trait is a row goal.
    fn share(&self) -> Option<RowShare>;
    /// The same row goal with another value.
    fn with_share(&self, cx: &Cx, share: RowShare) -> ItemId;
    fn detach(&self) -> Option<DetachedItem>;
}

/// An [`Item`] outside any context.
pub(crate) struct DetachedItem {
    pub(super) value: Option<Box<dyn Any + Send + Sync>>,
    pub(super) attach: fn(&Cx, Option<&(dyn Any + Send + Sync)>) -> ItemId,
}

impl<T: Trait> Item for Valued<T> {
    fn class(&self) -> &'static TraitClass {
        T::class()
    }

    fn satisfies(&self, required: &dyn Item, cx: &Cx, plan: Plan) -> bool {
        match (&self.0, (required as &dyn Any).downcast_ref::<Self>()) {
            (_, Some(Valued(None))) => true,
            (Some(value), Some(Valued(Some(required)))) => T::satisfies(value, required, cx, plan),
            _ => false,
        }
    }

    fn applies_to(&self, cx: &Cx, input: Plan) -> bool {
        self.0
            .as_ref()
            .is_none_or(|value| T::applies_to(value, cx, input))
    }

    fn describe(&self, cx: &Cx) -> String {
        match &self.0 {
            Some(value) if !(value as &dyn Any).is::<()>() => {
                format!("{}({})", T::class().name, T::describe(value, cx))
            }
            _ => T::class().name.to_owned(),
        }
    }

    fn share(&self) -> Option<RowShare> {
        (self.0.as_ref()? as &dyn Any).downcast_ref().copied()
    }

    fn with_share(&self, cx: &Cx, share: RowShare) -> ItemId {
        cx.traits
            .intern_item::<T>((&share as &dyn Any).downcast_ref())
    }

    fn detach(&self) -> Option<DetachedItem> {
        Some(DetachedItem {
            value: match &self.0 {
                Some(value) => Some(T::shared(value)?),
                None => None,
            },
            attach: |cx, value| {
                let value = value.and_then(|value| value.downcast_ref());
                cx.traits.intern_item::<T>(value)
            },
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ItemId(u32);

pub(super) type Items = SmallVec<[ItemId; 4]>;

#[derive(Default)]
pub(crate) struct TraitTable {
    items: FrozenVec<Box<dyn Item>>,
    item_ids: RefCell<IdTable>,
    /// Sorted lists; the id of a list is its position plus one.
    pub(super) lists: FrozenVec<Box<[ItemId]>>,
    /// Its ids are those of [`Traits`].
    list_ids: RefCell<IdTable>,
}

impl TraitTable {
    #[inline]
    pub fn item(&self, id: ItemId) -> &dyn Item {
        &self.items[id.0 as usize]
    }

    pub(super) fn intern_item<T: Trait>(&self, value: Option<&T::Value>) -> ItemId {
        let hash = hash_of(&(std::ptr::from_ref(T::class()), value));
        let mut ids = self.item_ids.borrow_mut();
        let same = |id| {
            let known = (self.item(ItemId(id)) as &dyn Any).downcast_ref::<Valued<T>>();
            known.is_some_and(|known| known.0.as_ref() == value)
        };
        if let Some(id) = ids.find(hash, same) {
            return ItemId(id);
        }
        let id = ItemId(self.items.len() as u32);
        self.items.push(Box::new(Valued::<T>(value.cloned())));
        ids.insert(hash, id.0);
        id
    }

    #[inline]
    pub(super) fn list(&self, traits: Traits) -> &[ItemId] {
        match traits.0 & !(UNFORCED | HAS_GOAL) {
            0 => &[],
            id => &self.lists[id as usize - 1],
        }
    }

    /// `items` are in order.
    pub(super) fn intern_list(&self, items: &[ItemId]) -> Traits {
        if items.is_empty() {
            return Traits::NONE;
        }
        let (hash, mut ids) = (hash_of(&items), self.list_ids.borrow_mut());
        let known = ids.find(hash, |id| self.list(Traits(id)).iter().eq(items));
        Traits(known.unwrap_or_else(|| {
            self.lists.push(items.into());
            let has_goal = items.iter().any(|&id| self.item(id).share().is_some());
            let id = self.lists.len() as u32 | if has_goal { HAS_GOAL } else { 0 };
            ids.insert(hash, id);
            id
        }))
    }
}
