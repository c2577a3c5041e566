//! Which questions of one kind have been asked, and whether their answers still hold.
//!
//! Nodes never change and a set answers through the first plan that was put in it, so an answer
//! goes stale only when a node joins another set. Each entry notes the owner it was computed under.

/// It spares a small query most growth.
const FIRST_ENTRIES: usize = 128;

/// In place of an owner. No node has such an index.
const UNKNOWN: u32 = u32::MAX;
const ASKING: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
struct Entry {
    owner: u32,
    /// Among the answers. It is past their end until there is one.
    place: u32,
}

/// By question. Like a [`Table`](super::table::Table) it is not generic, so all kinds share its code.
#[derive(Default)]
pub(super) struct Ledger(Vec<Entry>);

impl Ledger {
    /// The place of the answer, if it holds under `owner`.
    #[inline]
    pub fn find(&self, question: usize, owner: u32) -> Option<usize> {
        let entry = self.0.get(question)?;
        (entry.owner == owner).then_some(entry.place as usize)
    }

    /// Notes that the question is being asked, and says whether it was not already.
    #[inline]
    pub fn open(&mut self, question: usize) -> bool {
        if self.0.len() <= question {
            self.make_room_for(question);
        }
        std::mem::replace(&mut self.0[question].owner, ASKING) != ASKING
    }

    /// Ends a question without an answer to keep.
    #[cold]
    pub fn abandon(&mut self, question: usize) {
        self.0[question].owner = UNKNOWN;
    }

    /// Ends a question, and gives the place for its answer: that of a stale one, or else `next`.
    #[inline]
    pub fn settle(&mut self, question: usize, owner: u32, next: usize) -> usize {
        let entry = &mut self.0[question];
        (entry.owner, entry.place) = (owner, entry.place.min(next as u32));
        entry.place as usize
    }

    #[cold]
    fn make_room_for(&mut self, question: usize) {
        let length = (question + 1).next_power_of_two().max(FIRST_ENTRIES);
        let (owner, place) = (UNKNOWN, u32::MAX);
        self.0.resize(length, Entry { owner, place });
    }
}
