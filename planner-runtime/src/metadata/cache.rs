//! Asking, and remembering the answers.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};

use super::ledger::{FIRST_ENTRIES, Found, Ledger, Subject};
use crate::type_map::TypeMap;
use crate::{AnyNode, Class, Cx, Metadata, Plan, Scope, hash_of};

#[derive(Default)]
pub(crate) struct Caches {
    slots: TypeMap<64>,
    /// How often a question has met itself.
    cycles: Cell<u64>,
}

struct Slot<K: Metadata> {
    ledger: Ledger,
    /// By place.
    answers: RefCell<Vec<(K, Option<K::Answer>)>>,
}

impl<K: Metadata> Slot<K> {
    #[inline(always)]
    fn find(&self, subject: Subject, kind: &K) -> Found {
        if size_of::<K>() == 0 {
            return self.ledger.find(subject);
        }
        let is_same = |place| self.answers.borrow()[place as usize].0 == *kind;
        let hash = hash_of(&(subject.node, kind));
        self.ledger.find_by(subject, hash, &is_same)
    }

    #[inline(always)]
    fn fill(&self, place: u32, owner: u32, node: AnyNode<'_>, kind: &K) -> K::Answer {
        let mut answers = self.answers.borrow_mut();
        if answers.len() == place as usize {
            answers.push((kind.clone(), None));
        }
        drop(answers);
        let cycles = &node.cx.caches.cycles;
        let before = cycles.get();
        let answer = compute(node, kind);
        // What was computed while a cycle was cut depends on who asked first.
        (self.ledger).settle(place, (cycles.get() == before).then_some(owner));
        self.answers.borrow_mut()[place as usize].1 = Some(answer.clone());
        answer
    }
}

#[inline(always)]
fn compute<K: Metadata>(node: AnyNode<'_>, kind: &K) -> K::Answer {
    let cx = node.cx;
    cx.descend(|| cx.shared.providers.answer(node, kind))
}

impl Cx {
    /// Answers the question `kind` about `plan`.
    #[inline(never)]
    pub fn ask<K: Metadata>(&self, plan: Plan, kind: K) -> K::Answer {
        let node = match K::SCOPE {
            Scope::Node if plan.is_set() => return kind.fallback(self, plan),
            Scope::Node | Scope::Planner => self.original(plan),
            Scope::Set => self.owner(plan),
        };
        if !K::CACHED {
            return compute(node, &kind);
        }
        let subject = match K::SCOPE {
            Scope::Planner => Subject { node: 0, owner: 0 },
            _ => Subject {
                node: node.plan().index() as u32,
                owner: node.data.owner.get(),
            },
        };
        let slot: &Slot<K> = self.caches.slots.get().unwrap_or_else(|| self.add_slot());
        match slot.find(subject, &kind) {
            Found::Answer(place) => slot.answers.borrow()[place as usize].1.clone(),
            Found::Nothing(place) => return slot.fill(place, subject.owner, node, &kind),
            Found::Circle => None,
        }
        .unwrap_or_else(|| self.cut_cycle(node, &kind))
    }

    #[cold]
    #[inline(never)]
    fn cut_cycle<K: Metadata>(&self, node: AnyNode<'_>, kind: &K) -> K::Answer {
        self.caches.cycles.update(|cycles| cycles + 1);
        kind.fallback(self, node.plan())
    }

    #[inline(never)]
    fn add_slot<K: Metadata>(&self) -> &Slot<K> {
        self.caches.slots.insert(Slot::<K> {
            ledger: Ledger::default(),
            answers: RefCell::new(Vec::with_capacity(FIRST_ENTRIES)),
        })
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
    #[inline]
    pub(crate) fn provides<K: Metadata>(&self, class: &'static Class) -> bool {
        self.shared
            .providers
            .first_asked(TypeId::of::<K>(), class)
            .is_some()
    }

    /// Whether `K`, asked about `class`, goes first to a provider that was not
    /// [registered as](crate::Providers::register_as) one of `Author`.
    #[inline]
    pub fn is_replaced<K: Metadata, Author: Any>(&self, class: &'static Class) -> bool {
        let first = self.shared.providers.first_asked(TypeId::of::<K>(), class);
        first.is_some_and(|(_, first)| first.author != Some(TypeId::of::<Author>()))
    }
}
