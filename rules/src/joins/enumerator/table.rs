//! The cheapest plan for each set of relations, and for each trait that is asked of it.
//!
//! Nobody knows beforehand which traits are useful, so each set lists the pairs that make it up,
//! and its winner for a trait is found when a join above first needs one.

use std::cmp::Reverse;

use planner_runtime::Cost;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ids::{EntryId, Ids};
use super::{JoinGraph, JoinStep, RelationSet, Subplan, Way};

const NO_PAIR: u32 = u32::MAX;

/// The inputs of a plan, and their traits. Without them it is a relation, an enforcer, or not yet known.
type Join<T> = Option<([EntryId; 2], [Option<T>; 2])>;

#[derive(Clone, Copy)]
struct Winner<T> {
    cost: Cost,
    join: Join<T>,
}

/// What every pair reads. The rest is kept apart, so that more of these fit in the cache.
struct Entry<const WORDS: usize> {
    set: RelationSet<WORDS>,
    neighbours: RelationSet<WORDS>,
    latest_pair: u32,
    rows: f64,
    cost: Cost,
}

#[derive(Clone, Copy)]
struct Pair {
    inputs: [EntryId; 2],
    earlier: u32,
}

pub(super) struct Table<'g, G: JoinGraph<WORDS>, const WORDS: usize> {
    pub graph: &'g G,
    entries: Vec<Entry<WORDS>>,
    estimates: Vec<G::Estimate>,
    joins: Vec<Join<G::Trait>>,
    ids: Ids<WORDS>,
    pairs: Vec<Pair>,
    with_trait: FxHashMap<(EntryId, G::Trait), Winner<G::Trait>>,
    /// A join that needs traits may have a variant, only offered when a trait is wanted, that beats
    /// the set's cheapest plan. That plan is then no lower bound.
    has_lower_bounds: bool,
    /// The bounds that hold even then, by set, as far as they have been needed.
    floors: Vec<Option<Cost>>,
}

impl<'g, G: JoinGraph<WORDS>, const WORDS: usize> Table<'g, G, WORDS> {
    pub fn new(graph: &'g G) -> Self {
        let capacity = 4 * graph.relations();
        let mut table = Self {
            graph,
            entries: Vec::with_capacity(capacity),
            estimates: Vec::with_capacity(capacity),
            joins: Vec::with_capacity(capacity),
            ids: Ids::new(graph.relations()),
            pairs: Vec::with_capacity(2 * capacity),
            with_trait: FxHashMap::default(),
            has_lower_bounds: true,
            floors: Vec::new(),
        };
        // Every plan reads each relation once, so their own costs are left out.
        for relation in 0..graph.relations() {
            table.push(
                RelationSet::single(relation),
                graph.neighbours(relation),
                graph.estimate_relation(relation),
                Cost::ZERO,
            );
        }
        table
    }

    fn push(
        &mut self,
        set: RelationSet<WORDS>,
        neighbours: RelationSet<WORDS>,
        estimate: G::Estimate,
        cost: Cost,
    ) -> EntryId {
        let id = self.entries.len() as EntryId;
        self.entries.push(Entry {
            set,
            neighbours,
            latest_pair: NO_PAIR,
            rows: self.graph.rows(&estimate),
            cost,
        });
        self.estimates.push(estimate);
        self.joins.push(None);
        self.ids.insert(set, id);
        id
    }

    #[inline]
    pub fn find(&self, set: RelationSet<WORDS>) -> Option<EntryId> {
        self.ids.get(set)
    }

    #[inline]
    pub fn subplan(&self, id: EntryId) -> Subplan<'_, G::Estimate, WORDS> {
        (self.entries[id as usize].set, &self.estimates[id as usize])
    }

    #[inline]
    pub fn neighbours(&self, id: EntryId) -> RelationSet<WORDS> {
        self.entries[id as usize].neighbours
    }

    #[inline]
    pub fn cost(&self, id: EntryId) -> Cost {
        self.entries[id as usize].cost
    }

    #[inline]
    fn cheapest(&self, id: EntryId) -> Winner<G::Trait> {
        Winner {
            cost: self.cost(id),
            join: self.joins[id as usize],
        }
    }

    /// The inputs of the cheapest plan, unless the set is one relation.
    pub fn inputs(&self, id: EntryId) -> Option<[EntryId; 2]> {
        self.joins[id as usize].map(|(inputs, _)| inputs)
    }

    #[inline]
    pub fn pair_count(&self) -> u64 {
        self.pairs.len() as u64
    }

    #[inline]
    pub fn are_connected(&self, a: EntryId, b: EntryId) -> bool {
        let (a, b) = (&self.entries[a as usize], self.entries[b as usize].set);
        let spans = |from: RelationSet<WORDS>, to: RelationSet<WORDS>| {
            from.is_subset(a.set) && to.is_subset(b)
        };
        a.neighbours.intersects(b)
            || self
                .graph
                .hyperedges()
                .iter()
                .any(|&[x, y]| spans(x, y) || spans(y, x))
    }

    /// Considers both directions of a join, and returns the union, if they can be joined.
    #[inline]
    pub fn join(&mut self, a: EntryId, b: EntryId) -> Option<EntryId> {
        let (left, right) = (self.subplan(a), self.subplan(b));
        if !self.graph.can_join(left, right) {
            return None;
        }
        let set = left.0 | right.0;
        let id = match self.find(set) {
            Some(id) => id,
            None => {
                let estimate = self.graph.estimate_union(left, right);
                self.push(
                    set,
                    self.neighbours(a) | self.neighbours(b),
                    estimate,
                    Cost::INFINITE,
                )
            }
        };
        let entry = &mut self.entries[id as usize];
        let earlier = std::mem::replace(&mut entry.latest_pair, self.pairs.len() as u32);
        self.pairs.push(Pair {
            inputs: [a, b],
            earlier,
        });
        if earlier == NO_PAIR || self.could_beat(id, [a, b], self.cost(id)) {
            let mut best = self.cheapest(id);
            self.improve(&mut best, id, [a, b], None);
            (self.entries[id as usize].cost, self.joins[id as usize]) = (best.cost, best.join);
        }
        Some(id)
    }

    #[inline(always)]
    fn could_beat(&mut self, id: EntryId, [a, b]: [EntryId; 2], cost: Cost) -> bool {
        if !self.has_lower_bounds {
            return self.floor_of_pair(id, [a, b]) < cost;
        }
        let rows = |id: EntryId| self.entries[id as usize].rows;
        let own = self.graph.least_cost_of_rows([rows(a), rows(b)], rows(id));
        own + (self.cost(a) + self.cost(b)) < cost
    }

    #[inline(never)]
    fn floor_of_pair(&mut self, id: EntryId, inputs: [EntryId; 2]) -> Cost {
        let subplans = inputs.map(|input| self.subplan(input));
        let own = self.graph.least_cost(subplans, self.subplan(id).1);
        own + (self.floor(inputs[0]) + self.floor(inputs[1]))
    }

    /// What the set would cost if every trait were free.
    fn floor(&mut self, id: EntryId) -> Cost {
        self.floors.resize(self.entries.len(), None);
        if let Some(known) = self.floors[id as usize] {
            return known;
        }
        let (mut least, mut next) = (self.cost(id), self.entries[id as usize].latest_pair);
        while let Some(&Pair { inputs, earlier }) = self.pairs.get(next as usize) {
            least = least.min(deeper(|| self.floor_of_pair(id, inputs)));
            next = earlier;
        }
        self.floors[id as usize] = Some(least);
        least
    }

    fn improve(
        &mut self,
        best: &mut Winner<G::Trait>,
        id: EntryId,
        [a, b]: [EntryId; 2],
        wanted: Option<G::Trait>,
    ) {
        // A plan of infinite cost is better than none.
        let mut is_open = wanted.is_none() && best.join.is_none();
        let mut consider = |best: &mut Winner<_>, cost: Cost, inputs, needs| {
            if cost < best.cost || std::mem::take(&mut is_open) {
                (*best, is_open) = (
                    Winner {
                        cost,
                        join: Some((inputs, needs)),
                    },
                    false,
                );
            }
        };
        let mut demanding = SmallVec::<[([EntryId; 2], Way<G::Trait>); 4]>::new();
        let below = self.cost(a) + self.cost(b);
        for inputs in [[a, b], [b, a]] {
            let subplans = inputs.map(|input| self.subplan(input));
            self.graph
                .ways(subplans, self.subplan(id).1, wanted, |way| {
                    match way.needs {
                        [None, None] => consider(best, way.cost + below, inputs, way.needs),
                        _ => demanding.push((inputs, way)),
                    }
                });
        }
        for (inputs, way) in demanding {
            self.has_lower_bounds &= way.needs == [wanted, None];
            if best.join.is_some() && way.cost + (self.floor(a) + self.floor(b)) >= best.cost {
                continue;
            }
            let below = self.winner(inputs[0], way.needs[0]).cost
                + self.winner(inputs[1], way.needs[1]).cost;
            consider(best, way.cost + below, inputs, way.needs);
        }
    }

    fn winner(&mut self, id: EntryId, wanted: Option<G::Trait>) -> Winner<G::Trait> {
        let Some(wanted) = wanted else {
            return self.cheapest(id);
        };
        if let Some(&known) = self.with_trait.get(&(id, wanted)) {
            return known;
        }
        let mut best = Winner {
            cost: self.cost(id) + self.graph.enforcing(self.subplan(id), wanted),
            join: None,
        };
        let mut next = self.entries[id as usize].latest_pair;
        while let Some(&Pair { inputs, earlier }) = self.pairs.get(next as usize) {
            if self.could_beat(id, inputs, best.cost) && !self.graph.should_hurry() {
                deeper(|| self.improve(&mut best, id, inputs, Some(wanted)));
            }
            next = earlier;
        }
        self.with_trait.insert((id, wanted), best);
        best
    }

    /// The largest sets, which are the connected components once every pair has been joined.
    pub fn components(&self) -> Vec<EntryId> {
        if let Some(all) = self.find(RelationSet::up_to(self.graph.relations() - 1)) {
            return vec![all];
        }
        let mut ids: Vec<_> = (0..self.entries.len() as EntryId).collect();
        ids.sort_by_key(|&id| Reverse(self.subplan(id).0.len()));
        let mut covered = RelationSet::EMPTY;
        ids.retain(|&id| {
            let set = self.subplan(id).0;
            let is_new = !set.intersects(covered);
            covered = if is_new { covered | set } else { covered };
            is_new
        });
        ids
    }

    pub fn steps(
        &mut self,
        root: EntryId,
        wanted: Option<G::Trait>,
    ) -> Vec<JoinStep<G::Estimate, WORDS>> {
        let mut steps = Vec::with_capacity(self.graph.relations());
        let mut pending = vec![(root, wanted)];
        while let Some((id, wanted)) = pending.pop() {
            if let Some((inputs, needs)) = self.winner(id, wanted).join.or(self.joins[id as usize])
            {
                steps.push(JoinStep {
                    inputs: inputs.map(|input| self.subplan(input).0),
                    estimate: *self.subplan(id).1,
                });
                pending.extend(inputs.into_iter().zip(needs));
            }
        }
        steps.reverse();
        steps
    }
}

/// Recurses into the inputs of a join, on a stack that grows as needed.
fn deeper<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(64 << 10, 1 << 20, step)
}
