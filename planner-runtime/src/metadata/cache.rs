//! Asking, and remembering the answers.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};

use super::ledger::Ledger;
use crate::id_table::IdTable;
use crate::type_map::TypeMap;
use crate::{AnyNode, Class, Cx, Metadata, Plan, Scope, hash_of};

/// It spares a small query most growth.
const FIRST_ANSWERS: usize = 32;

#[derive(Default)]
pub(crate) struct Caches {
    slots: TypeMap<64>,
    /// How often a question has met itself.
    cycles: Cell<u64>,
}

/// What is known of one kind.
struct Slot<K: Metadata> {
    ledger: Ledger,
    answers: Vec<K::Answer>,
    /// For a kind with an argument, each node and argument that was asked about.
    questions: Vec<(u32, K)>,
    question_ids: IdTable,
}

impl<K: Metadata> Slot<K> {
    /// Numbers the questions. Without an argument, the node is the number.
    #[inline(always)]
    fn question(&mut self, node: u32, kind: &K) -> usize {
        if size_of::<K>() == 0 {
            return node as usize;
        }
        let (hash, questions) = (hash_of(&(node, kind)), &self.questions);
        let is_same =
            |id: u32| matches!(&questions[id as usize], (at, own) if *at == node && own == kind);
        let (id, is_new) = self.question_ids.number(hash, &is_same);
        if is_new {
            self.questions.reserve(FIRST_ANSWERS.saturating_sub(id));
            self.questions.push((node, kind.clone()));
        }
        id
    }
}

#[inline(always)]
fn compute<K: Metadata>(node: AnyNode<'_>, kind: &K) -> K::Answer {
    let cx = node.cx;
    cx.descend(|| cx.shared.providers.answer(node, kind))
}

/// The node that a question is filed under, and the owner for which its answer must hold.
#[inline(always)]
fn subject<K: Metadata>(node: AnyNode<'_>) -> (u32, u32) {
    match K::SCOPE {
        Scope::Planner => (0, 0),
        Scope::Node | Scope::Set => (node.plan().index() as u32, node.data.owner.get()),
    }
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
        let (index, owner) = subject::<K>(node);
        let slot: &RefCell<Slot<K>> = self.caches.slots.get().unwrap_or_else(|| self.add_slot());
        let question = slot.borrow_mut().question(index, &kind);
        let known = slot.borrow();
        if let Some(place) = known.ledger.find(question, owner) {
            return known.answers[place].clone();
        }
        drop(known);
        self.work_out(slot, question, node.plan(), kind)
    }

    #[inline(never)]
    fn work_out<K: Metadata>(
        &self,
        slot: &RefCell<Slot<K>>,
        question: usize,
        plan: Plan,
        kind: K,
    ) -> K::Answer {
        let (node, cycles) = (self.view(plan.index()), &self.caches.cycles);
        let ((_, owner), cycles_before) = (subject::<K>(node), cycles.get());
        if !slot.borrow_mut().ledger.open(question) {
            return self.cut_cycle(node, &kind);
        }
        let answer = compute(node, &kind);
        let Slot {
            ledger, answers, ..
        } = &mut *slot.borrow_mut();
        // What was computed while a cycle was cut depends on who asked first.
        if cycles.get() != cycles_before {
            ledger.abandon(question);
            return answer;
        }
        let (place, kept) = (
            ledger.settle(question, owner, answers.len()),
            answer.clone(),
        );
        match answers.get_mut(place) {
            Some(stale) => *stale = kept,
            None => answers.push(kept),
        }
        answer
    }

    #[cold]
    #[inline(never)]
    fn cut_cycle<K: Metadata>(&self, node: AnyNode<'_>, kind: &K) -> K::Answer {
        self.caches.cycles.update(|cycles| cycles + 1);
        kind.fallback(self, node.plan())
    }

    #[cold]
    #[inline(never)]
    fn add_slot<K: Metadata>(&self) -> &RefCell<Slot<K>> {
        self.caches.slots.insert(RefCell::new(Slot::<K> {
            ledger: Ledger::default(),
            answers: Vec::with_capacity(FIRST_ANSWERS),
            questions: Vec::new(),
            question_ids: IdTable::default(),
        }))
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
        self.shared.providers.first_asked::<K>(class).is_some()
    }

    /// Whether `K`, asked about `class`, goes first to a provider that was not
    /// [registered as](crate::Providers::register_as) one of `Author`.
    #[inline]
    pub fn is_replaced<K: Metadata, Author: Any>(&self, class: &'static Class) -> bool {
        let first = self.shared.providers.first_asked::<K>(class);
        first.is_some_and(|(_, first)| first.author != Some(TypeId::of::<Author>()))
    }
}
