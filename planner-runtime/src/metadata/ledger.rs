//! Which questions of one kind have been asked, and whether their answers still hold.
//!
//! Nodes never change and a set answers through the first plan that was put in it, so an answer
//! goes stale only when a node joins another set. Each entry notes the owner it was computed under.

use std::cell::RefCell;

use crate::id_table::IdTable;

/// They spare a small query all growth.
const FIRST_NODES: usize = 256;
pub(super) const FIRST_ENTRIES: usize = 32;

const NO_ENTRY: u32 = u32::MAX;

/// Whom a question is about.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub node: u32,
    pub owner: u32,
}

/// What is found for a question. The numbers are places among the answers.
#[derive(Clone, Copy)]
pub(super) enum Found {
    Answer(u32),
    /// It is now noted as being asked. A new place is the next one.
    Nothing(u32),
    /// It depends on itself.
    Circle,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unknown,
    Asking,
    Known { owner: u32 },
}

#[derive(Default)]
struct Entries {
    /// For a kind without an argument.
    by_node: Vec<u32>,
    by_hash: IdTable,
    states: Vec<(u32, State)>,
}

impl Entries {
    #[inline]
    fn check(&mut self, place: u32, Subject { node, owner }: Subject) -> Found {
        let Some((_, state)) = self.states.get_mut(place as usize) else {
            return self.add(node);
        };
        match *state {
            State::Known { owner: then } if then == owner => Found::Answer(place),
            State::Asking => Found::Circle,
            _ => {
                *state = State::Asking;
                Found::Nothing(place)
            }
        }
    }

    #[inline(never)]
    fn add(&mut self, node: u32) -> Found {
        if self.states.is_empty() {
            self.states = Vec::with_capacity(FIRST_ENTRIES);
        }
        self.states.push((node, State::Asking));
        Found::Nothing(self.states.len() as u32 - 1)
    }

    #[cold]
    fn make_room_for(&mut self, node: usize) {
        let length = (node + 1).next_power_of_two().max(FIRST_NODES);
        self.by_node.resize(length, NO_ENTRY);
    }
}

/// Like a [`Table`](super::table::Table), it is not generic, so that all kinds share its code.
#[derive(Default)]
pub(super) struct Ledger(RefCell<Entries>);

impl Ledger {
    /// For a kind without an argument.
    #[inline(never)]
    pub fn find(&self, subject: Subject) -> Found {
        let (entries, node) = (&mut *self.0.borrow_mut(), subject.node as usize);
        if entries.by_node.len() <= node {
            entries.make_room_for(node);
        }
        let place = &mut entries.by_node[node];
        if *place == NO_ENTRY {
            *place = entries.states.len() as u32;
        }
        let place = *place;
        entries.check(place, subject)
    }

    /// For a kind with an argument. `is_same` says whether a place has the question with this `hash`.
    #[inline(never)]
    pub fn find_by(&self, subject: Subject, hash: u64, is_same: &dyn Fn(u32) -> bool) -> Found {
        let entries = &mut *self.0.borrow_mut();
        let is_same = |place| entries.states[place as usize].0 == subject.node && is_same(place);
        let place = entries.by_hash.find(hash, is_same).unwrap_or_else(|| {
            let place = entries.states.len() as u32;
            entries.by_hash.insert(hash, place);
            place
        });
        entries.check(place, subject)
    }

    /// Notes that a question is no longer being asked, and for which owner its answer holds, if any.
    #[inline(never)]
    pub fn settle(&self, place: u32, owner: Option<u32>) {
        let state = owner.map_or(State::Unknown, |owner| State::Known { owner });
        self.0.borrow_mut().states[place as usize].1 = state;
    }
}
