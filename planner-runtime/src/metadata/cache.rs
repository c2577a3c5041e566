//! Asking, and remembering the answers.
//!
//! Nodes never change and a set answers through the first plan that was put in it, so an answer
//! goes stale only when a node joins another set. Each entry notes the owner it was computed under.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::sync::Arc;

use elsa::FrozenMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::providers::Table;
use crate::{AnyNode, Class, Cx, Metadata, Plan, Scope};

pub(crate) struct Caches {
    slots: FrozenMap<TypeId, Box<dyn Any>, FxBuildHasher>,
    /// How often a question has met itself.
    cycles: Cell<u64>,
}

impl Default for Caches {
    fn default() -> Self {
        // Even the smallest query asks about as many kinds.
        let slots = FxHashMap::with_capacity_and_hasher(28, FxBuildHasher);
        Self {
            slots: slots.into(),
            cycles: Cell::default(),
        }
    }
}

#[derive(Default)]
enum Entry<A> {
    #[default]
    Unknown,
    Asking,
    Known {
        owner: u32,
        answer: A,
    },
}

type EntryOf<K> = Entry<<K as Metadata>::Answer>;

struct Slot<K: Metadata> {
    table: Option<Arc<Table<K>>>,
    /// By node, for kinds without an argument.
    dense: RefCell<Vec<EntryOf<K>>>,
    keyed: RefCell<FxHashMap<(u32, K), EntryOf<K>>>,
}

impl<K: Metadata> Slot<K> {
    #[inline]
    fn with_entry<R>(
        &self,
        node: usize,
        kind: &K,
        act: impl FnOnce(&mut Entry<K::Answer>) -> R,
    ) -> R {
        if size_of::<K>() == 0 {
            let mut dense = self.dense.borrow_mut();
            if dense.len() <= node {
                dense.resize_with(node + 32, Entry::default);
            }
            act(&mut dense[node])
        } else {
            act(self
                .keyed
                .borrow_mut()
                .entry((node as u32, kind.clone()))
                .or_default())
        }
    }

    fn compute(&self, node: AnyNode<'_>, kind: &K) -> K::Answer {
        node.cx.descend(|| match &self.table {
            Some(table) => table.answer(node, kind),
            None => kind.fallback(node.cx, node.plan()),
        })
    }
}

impl Cx {
    /// Answers the question `kind` about `plan`.
    pub fn ask<K: Metadata>(&self, plan: Plan, kind: K) -> K::Answer {
        let node = match K::SCOPE {
            Scope::Node if plan.is_set() => return kind.fallback(self, plan),
            Scope::Node => self.view(plan.index()),
            Scope::Set => self.owner(plan),
        };
        let slot = self.slot::<K>();
        if !K::CACHED {
            return slot.compute(node, &kind);
        }

        let (index, owner) = (node.plan().index(), node.data.owner.get());
        let found = slot.with_entry(index, &kind, |entry| match entry {
            Entry::Known {
                owner: then,
                answer,
            } if *then == owner => Entry::Known {
                owner,
                answer: answer.clone(),
            },
            Entry::Asking => Entry::Asking,
            _ => {
                *entry = Entry::Asking;
                Entry::Unknown
            }
        });
        let cycles = &self.caches.cycles;
        match found {
            Entry::Known { answer, .. } => answer,
            Entry::Asking => {
                cycles.set(cycles.get() + 1);
                kind.fallback(self, node.plan())
            }
            Entry::Unknown => {
                let before = cycles.get();
                let answer = slot.compute(node, &kind);
                // What was computed while a cycle was cut depends on who asked first.
                let kept = match cycles.get() == before {
                    true => Entry::Known {
                        owner,
                        answer: answer.clone(),
                    },
                    false => Entry::Unknown,
                };
                slot.with_entry(index, &kind, |entry| *entry = kept);
                answer
            }
        }
    }

    #[inline]
    fn owner(&self, plan: Plan) -> AnyNode<'_> {
        let node = self.original(plan);
        let owner = node.data.owner.get() as usize;
        if plan.is_set() || owner == plan.index() {
            node
        } else {
            self.view(owner)
        }
    }

    /// Lets an `equivalent` plan answer the per-set questions about `plan`, as it would in a memo.
    /// So a new node is costed with the estimates of the one that it implements. It has no effect
    /// on a node that is the older of the two.
    #[inline]
    pub fn share_facts(&self, plan: Plan, equivalent: Plan) {
        let owner = self.owner(equivalent).plan().index();
        if !plan.is_set() && owner < plan.index() {
            self.view(plan.index()).data.owner.set(owner as u32);
        }
    }

    /// Whether some provider of `K` applies to `class`.
    pub(crate) fn provides<K: Metadata>(&self, class: &'static Class) -> bool {
        self.shared.providers.first_asked::<K>(class).is_some()
    }

    /// Whether `K`, asked about `class`, goes first to a provider that was not
    /// [registered as](crate::Providers::register_as) one of `Author`.
    #[inline]
    pub fn is_replaced<K: Metadata, Author: Any>(&self, class: &'static Class) -> bool {
        let first = self.shared.providers.first_asked::<K>(class);
        first.is_some_and(|first| first.author != Some(TypeId::of::<Author>()))
    }

    #[inline]
    fn slot<K: Metadata>(&self) -> &Slot<K> {
        let slots = &self.caches.slots;
        let slot = slots.get(&TypeId::of::<K>()).unwrap_or_else(|| {
            let table = self.shared.providers.table();
            let slot = Slot::<K> {
                table,
                dense: RefCell::default(),
                keyed: RefCell::default(),
            };
            slots.insert(TypeId::of::<K>(), Box::new(slot))
        });
        slot.downcast_ref()
            .expect("slots are stored under their own kind")
    }
}
