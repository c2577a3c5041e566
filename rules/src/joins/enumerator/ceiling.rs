//! Finding a good plan quickly, so that the exact search can skip the sets that cost more.
//!
//! A set's plan, and the least that the rest of any plan around it costs, must together stay below
//! the cost of a whole plan that is known. Most sets of a large query do not.

use super::ids::EntryId;
use super::table::Table;
use super::{JoinGraph, RelationSet};

/// A graph with fewer pairs is searched sooner than a ceiling is found.
const LEAST_PAIRS: f64 = 64.0;
const MAX_BEAM: usize = 8;
/// Sums of the same costs may differ by so much.
const ROUNDING: f64 = 1.0 + 1e-10;

impl<G: JoinGraph<WORDS>, const WORDS: usize> Table<'_, G, WORDS> {
    /// Sets the ceiling, if the graph has bounds and about so many `pairs` are worth it.
    pub fn find_ceiling(&mut self, pairs: f64) {
        if pairs < LEAST_PAIRS || self.graph.least_outside(self.subplan(0)).is_none() {
            return;
        }
        let relations = self.graph.relations() as f64;
        let width = (pairs / (4.0 * relations * relations)) as usize;
        self.at.ceiling = f64::MAX;
        let root = self.beam_search(width.clamp(1, MAX_BEAM));
        self.forget_traits();
        let most =
            root.map(|root| self.cost(root) + self.graph.most_for_a_trait(self.subplan(root)));
        self.at.ceiling = most.map_or(f64::INFINITY, |most| most.value() * ROUNDING);
    }

    /// Adds one relation at a time to the `width` sets that promise most.
    fn beam_search(&mut self, width: usize) -> Option<EntryId> {
        let mut beam: Vec<_> = (0..self.graph.relations() as EntryId).collect();
        let mut grown = Vec::new();
        for size in 1..self.graph.relations() {
            for id in beam.drain(..) {
                let set = self.subplan(id).0;
                let tried = match size {
                    1 => RelationSet::up_to(id as usize),
                    _ => set,
                };
                let next = (self.neighbours(id) - tried).iter();
                grown.extend(next.filter_map(|relation| self.join(id, relation as EntryId)));
            }
            let promise =
                |id: EntryId| self.cost(id).value() + self.at.entries[id as usize].outside;
            grown.sort_unstable_by_key(|&id| (promise(id).to_bits(), id));
            grown.dedup();
            beam.extend(grown.drain(..).take(width));
        }
        beam.pop()
    }

    /// Whether a set whose pairs have all been joined can be part of a plan below the ceiling.
    #[inline]
    pub fn is_useful(&mut self, id: EntryId) -> bool {
        if !self.is_bounded() || self.is_relation(id) {
            return true;
        }
        let outside = self.at.entries[id as usize].outside;
        self.has_pairs(id) && self.least_of_set(id).any.value() + outside <= self.at.ceiling
    }
}
