//! Lower bounds, which spare the pairs and the traits that cannot win.

use planner_runtime::Cost;

use super::ids::EntryId;
use super::table::{Table, deeper};
use super::{Floor, JoinGraph};

impl<G: JoinGraph<WORDS>, const WORDS: usize> Table<'_, G, WORDS> {
    /// What a plan for a set costs at least if it ends in this join, from row counts alone.
    #[inline(always)]
    pub fn least_of_pair(&mut self, id: EntryId, [a, b]: [EntryId; 2]) -> Floor {
        if !self.at.has_lower_bounds {
            return self.least_over_floors(id, [a, b]);
        }
        let rows = |id: EntryId| self.at.entries[id as usize].rows;
        let [of_a, of_b] = [a, b].map(|id| self.at.entries[id as usize].extra_on_right);
        let own = self.graph.least_cost_of_rows([rows(a), rows(b)], rows(id))
            + Cost::new(if of_a < of_b { of_a } else { of_b });
        let mut least = own + (self.cost(a) + self.cost(b));
        for (left, right) in [(a, b), (b, a)] {
            if let Some(own) = self.least_of_probe(id, left, right) {
                least = least.min(own + self.cost(left));
            }
        }
        Floor::at(least)
    }

    #[inline(always)]
    fn least_of_probe(&self, id: EntryId, left: EntryId, right: EntryId) -> Option<Cost> {
        if !self.is_relation(right) {
            return None;
        }
        let [left, output] = [left, id].map(|id| &self.at.entries[id as usize]);
        self.graph
            .least_probing_cost((left.set, left.rows), right as usize, output.rows)
    }

    #[inline(never)]
    fn least_over_floors(&mut self, id: EntryId, [a, b]: [EntryId; 2]) -> Floor {
        let below = [self.floor(a), self.floor(b)];
        let rows = |id: EntryId| self.at.entries[id as usize].rows;
        let mut least = self
            .graph
            .floor_of_rows([rows(a), rows(b)], rows(id), below);
        for (left, right, below) in [(a, b, below[0]), (b, a, below[1])] {
            if let Some(own) = self.least_of_probe(id, left, right) {
                least.any = least.any.min(own + below.any);
                least.with_trait = least.with_trait.min(own + below.with_trait);
            }
        }
        least
    }

    #[inline]
    pub fn least_for(&mut self, id: EntryId, wanted: Option<G::Trait>) -> Cost {
        let Some(wanted) = wanted else {
            return self.cost(id);
        };
        let floor = self.least_of_set(id);
        self.graph.least_for(floor, wanted)
    }

    /// What a set costs at least, whatever is asked of it, if it is read whole.
    #[inline]
    pub fn least_of_set(&mut self, id: EntryId) -> Floor {
        match self.at.has_lower_bounds {
            true => Floor::at(self.cost(id)),
            false => self.floor(id),
        }
    }

    #[inline]
    fn floor(&mut self, id: EntryId) -> Floor {
        match self.at.floors.get(id as usize) {
            // The greedy search may have improved the set since.
            Some(&Some(known)) if known.any <= self.cost(id) => known,
            _ => deeper(|| self.find_floor(id)),
        }
    }

    /// What the set would cost if any trait served for any other.
    #[inline(never)]
    fn find_floor(&mut self, id: EntryId) -> Floor {
        let any = self.cost(id);
        let mut least = Floor {
            any,
            with_trait: self.graph.floor_of_enforced(self.subplan(id), any),
        };
        let mut splits = self.splits(id);
        while let Some(inputs) = self.next_split(&mut splits) {
            let rough = self.least_over_floors(id, inputs);
            if rough.any < least.any || rough.with_trait < least.with_trait {
                let below = inputs.map(|input| self.floor(input));
                let subplans = inputs.map(|input| self.subplan(input));
                let own = self
                    .graph
                    .floor_of_join(subplans, self.subplan(id).1, below);
                least.any = least.any.min(own.any);
                least.with_trait = least.with_trait.min(own.with_trait);
            }
        }
        if least.any < any {
            let enforced = self.graph.floor_of_enforced(self.subplan(id), least.any);
            least.with_trait = least.with_trait.min(enforced);
        }
        self.at.floors.resize(self.at.entries.len(), None);
        self.at.floors[id as usize] = Some(least);
        least
    }
}
