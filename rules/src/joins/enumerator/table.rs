//! The cheapest plan for each set of relations, and for each trait that is asked of it.
//!
//! Nobody knows beforehand which traits are useful, so each set lists the pairs that make it up,
//! and its winner for a trait is found when a join above first needs one.

use std::cmp::Reverse;

use planner_runtime::Cost;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::Form;
use super::ids::{EntryId, Ids};
use super::{Floor, JoinGraph, JoinStep, RelationSet, Subplan, Way};

const NO_PAIR: u32 = u32::MAX;

/// The inputs of a plan, and their traits. Without them it is a relation, an enforcer, or not yet known.
type Join<T> = Option<([EntryId; 2], [Option<T>; 2])>;

#[derive(Clone, Copy)]
struct Winner<T> {
    cost: Cost,
    join: Join<T>,
}

/// What every pair reads. The rest is kept apart, so that more of these fit in the cache.
pub(super) struct Entry<const WORDS: usize> {
    pub set: RelationSet<WORDS>,
    neighbours: RelationSet<WORDS>,
    latest_pair: u32,
    pub rows: f64,
    pub extra_on_right: f64,
    /// The least that a whole plan costs beyond its plan for this set.
    pub outside: f64,
    cost: Cost,
}

#[derive(Clone, Copy)]
struct Pair {
    inputs: [EntryId; 2],
    earlier: u32,
}

pub(super) struct Sets<E, T, const WORDS: usize> {
    pub entries: Vec<Entry<WORDS>>,
    estimates: Vec<E>,
    joins: Vec<Join<T>>,
    ids: Ids,
    pairs: Vec<Pair>,
    with_trait: FxHashMap<(EntryId, T), Winner<T>>,
    /// A join that needs traits may have a variant, only offered when a trait is wanted, that beats
    /// the set's cheapest plan. That plan is then no lower bound.
    pub has_lower_bounds: bool,
    /// The bounds that hold even then, by set, as far as they have been needed.
    pub floors: Vec<Option<Floor>>,
    /// No plan that costs more is of use.
    pub ceiling: f64,
    reached: u64,
}

pub(super) struct Table<'g, G: JoinGraph<WORDS>, const WORDS: usize> {
    pub graph: &'g G,
    pub at: Sets<G::Estimate, G::Trait, WORDS>,
}

/// Walks the pairs that make up one set, without borrowing the table.
pub(super) struct Splits(u32);

impl<'g, G: JoinGraph<WORDS>, const WORDS: usize> Table<'g, G, WORDS> {
    pub fn new(graph: &'g G) -> Self {
        let capacity = 4 * graph.relations();
        let at = Sets {
            entries: Vec::with_capacity(capacity),
            estimates: Vec::with_capacity(capacity),
            joins: Vec::with_capacity(capacity),
            ids: Ids::new(graph.relations()),
            pairs: Vec::with_capacity(2 * capacity),
            with_trait: FxHashMap::default(),
            has_lower_bounds: true,
            floors: Vec::new(),
            ceiling: f64::INFINITY,
            reached: 0,
        };
        let mut table = Self { graph, at };
        for relation in 0..graph.relations() {
            table.push(
                RelationSet::single(relation),
                graph.neighbours(relation),
                graph.estimate_relation(relation),
                graph.relation_cost(relation, None).unwrap_or_default(),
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
        let id = self.at.entries.len() as EntryId;
        let outside = self
            .is_bounded()
            .then(|| self.graph.least_outside((set, &estimate)));
        self.at.entries.push(Entry {
            set,
            neighbours,
            latest_pair: NO_PAIR,
            rows: self.graph.rows(&estimate),
            extra_on_right: self.graph.least_extra_on_right(&estimate),
            outside: outside.flatten().unwrap_or(0.0),
            cost,
        });
        self.at.estimates.push(estimate);
        self.at.joins.push(None);
        let entries = &self.at.entries;
        self.at.ids.insert(id, |id| entries[id as usize].set);
        id
    }

    #[inline]
    pub fn find(&self, set: RelationSet<WORDS>) -> Option<EntryId> {
        self.at.ids.get(set, |id| self.at.entries[id as usize].set)
    }

    #[inline]
    pub fn subplan(&self, id: EntryId) -> Subplan<'_, G::Estimate, WORDS> {
        (
            self.at.entries[id as usize].set,
            &self.at.estimates[id as usize],
        )
    }

    #[inline]
    pub fn neighbours(&self, id: EntryId) -> RelationSet<WORDS> {
        self.at.entries[id as usize].neighbours
    }

    #[inline]
    pub fn cost(&self, id: EntryId) -> Cost {
        self.at.entries[id as usize].cost
    }

    #[inline]
    fn cheapest(&self, id: EntryId) -> Winner<G::Trait> {
        Winner {
            cost: self.cost(id),
            join: self.at.joins[id as usize],
        }
    }

    /// The inputs of the cheapest plan, unless the set is one relation.
    pub fn inputs(&self, id: EntryId) -> Option<[EntryId; 2]> {
        self.at.joins[id as usize].map(|(inputs, _)| inputs)
    }

    #[inline]
    pub fn pair_count(&self) -> u64 {
        self.at.reached
    }

    #[inline]
    pub fn is_bounded(&self) -> bool {
        self.at.ceiling < f64::INFINITY
    }

    #[inline]
    pub fn has_pairs(&self, id: EntryId) -> bool {
        self.at.entries[id as usize].latest_pair != NO_PAIR
    }

    /// Drops what was worked out from pairs that more are to follow.
    pub fn forget_traits(&mut self) {
        self.at.with_trait.clear();
        self.at.floors.clear();
    }

    #[inline]
    pub fn are_connected(&self, a: EntryId, b: EntryId) -> bool {
        let (a, b) = (
            &self.at.entries[a as usize],
            self.at.entries[b as usize].set,
        );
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

    /// Considers both directions of a join, and returns the union, if they can be joined below
    /// the ceiling.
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
        self.at.reached += 1;
        let least = self.least_of_pair(id, [a, b]).any;
        let entry = &mut self.at.entries[id as usize];
        if least.value() + entry.outside > self.at.ceiling {
            return None;
        }
        let earlier = std::mem::replace(&mut entry.latest_pair, self.at.pairs.len() as u32);
        self.at.pairs.push(Pair {
            inputs: [a, b],
            earlier,
        });
        if earlier == NO_PAIR || least < self.cost(id) {
            self.improve_cheapest(id, [a, b]);
        }
        Some(id)
    }

    /// The hottest caller of `improve` has a copy of its own, in which no trait is wanted.
    #[inline(never)]
    fn improve_cheapest(&mut self, id: EntryId, inputs: [EntryId; 2]) {
        let mut best = self.cheapest(id);
        self.improve(&mut best, id, inputs, None);
        self.at.entries[id as usize].cost = best.cost;
        self.at.joins[id as usize] = best.join;
    }

    #[inline]
    pub fn is_relation(&self, id: EntryId) -> bool {
        (id as usize) < self.graph.relations()
    }

    pub fn splits(&self, id: EntryId) -> Splits {
        Splits(self.at.entries[id as usize].latest_pair)
    }

    #[inline]
    pub fn next_split(&self, splits: &mut Splits) -> Option<[EntryId; 2]> {
        let pair = self.at.pairs.get(splits.0 as usize)?;
        splits.0 = pair.earlier;
        Some(pair.inputs)
    }

    /// The cost of the cheapest plan for a set that ends in this join.
    pub fn cost_of_pair(&mut self, id: EntryId, inputs: [EntryId; 2]) -> Cost {
        let mut best = Winner {
            cost: Cost::INFINITE,
            join: None,
        };
        self.improve(&mut best, id, inputs, None);
        best.cost
    }

    #[inline(always)]
    fn improve(
        &mut self,
        best: &mut Winner<G::Trait>,
        id: EntryId,
        [a, b]: [EntryId; 2],
        wanted: Option<G::Trait>,
    ) {
        // A plan of infinite cost is better than none.
        let is_open = |best: &Winner<_>| wanted.is_none() && best.join.is_none();
        let consider = |best: &mut Winner<_>, cost: Cost, inputs, needs| {
            if cost < best.cost || is_open(best) {
                *best = Winner {
                    cost,
                    join: Some((inputs, needs)),
                };
            }
        };
        let mut demanding = SmallVec::<[([EntryId; 2], Way<G::Trait>); 4]>::new();
        let below = self.cost(a) + self.cost(b);
        for inputs in [[a, b], [b, a]] {
            let subplans = inputs.map(|input| self.subplan(input));
            self.graph.ways(
                subplans,
                self.subplan(id).1,
                wanted,
                #[inline(always)]
                |way| match (way.needs, way.form) {
                    ([None, None], Form::Reading) => {
                        consider(best, way.cost + below, inputs, way.needs);
                    }
                    ([None, _], Form::Probing) => {
                        consider(best, way.cost + self.cost(inputs[0]), inputs, way.needs);
                    }
                    _ => demanding.push((inputs, way)),
                },
            );
        }
        let mut next = 0;
        while let Some(&(inputs, way)) = demanding.get(next) {
            next += 1;
            self.at.has_lower_bounds &= way.needs == [wanted, None];
            let read = if way.form == Form::Probing { 1 } else { 2 };
            let read = || inputs.into_iter().zip(way.needs).take(read);
            let least = read().fold(Cost::ZERO, |sum, (input, needs)| {
                sum + self.least_for(input, needs)
            });
            if way.cost + least >= best.cost && !is_open(best) {
                continue;
            }
            if way.form == Form::Outline {
                let subplans = inputs.map(|input| self.subplan(input));
                let list = |way| demanding.push((inputs, way));
                self.graph
                    .fill_in(subplans, self.subplan(id).1, wanted, list);
                continue;
            }
            let below = read().fold(Cost::ZERO, |sum, (input, needs)| {
                sum + self.winner(input, needs).cost
            });
            consider(best, way.cost + below, inputs, way.needs);
        }
    }

    #[inline(never)]
    fn winner(&mut self, id: EntryId, wanted: Option<G::Trait>) -> Winner<G::Trait> {
        let Some(wanted) = wanted else {
            return self.cheapest(id);
        };
        if let Some(&known) = self.at.with_trait.get(&(id, wanted)) {
            return known;
        }
        let own = self
            .is_relation(id)
            .then(|| self.graph.relation_cost(id as usize, Some(wanted)));
        let enforced = || self.cost(id) + self.graph.enforcing(self.subplan(id), wanted);
        let mut best = Winner {
            cost: own.flatten().unwrap_or_else(enforced),
            join: None,
        };
        let mut splits = self.splits(id);
        while let Some(inputs) = self.next_split(&mut splits) {
            let least = self.least_of_pair(id, inputs);
            if self.graph.least_for(least, wanted) < best.cost && !self.graph.should_hurry() {
                deeper(|| self.improve(&mut best, id, inputs, Some(wanted)));
            }
        }
        self.at.with_trait.insert((id, wanted), best);
        best
    }

    /// The largest sets, which are the connected components once every pair has been joined.
    pub fn components(&self) -> Vec<EntryId> {
        if let Some(all) = self.find(RelationSet::up_to(self.graph.relations() - 1)) {
            return vec![all];
        }
        let mut ids: Vec<_> = (0..self.at.entries.len() as EntryId).collect();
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
            if let Some((inputs, needs)) =
                self.winner(id, wanted).join.or(self.at.joins[id as usize])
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
pub(super) fn deeper<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(64 << 10, 1 << 20, step)
}
