//! Reaching every pair of connected sets once, each after the pairs that make up its two sets.
//!
//! A set grows from its least relation through its neighbours, and so does each partner, from a
//! greater relation. `barred` holds the relations that an earlier branch has already tried.

use super::ids::EntryId;
use super::table::Table;
use super::{JoinGraph, RelationSet};

/// Hyperedges and outer joins make some steps lead to no pair.
const STEPS_A_PAIR: u64 = 8;
const STEPS_BETWEEN_CHECKS: u64 = 1024;

/// Whether the search was completed within `budget` pairs.
pub(super) fn search<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &mut Table<'_, G, WORDS>,
    budget: u64,
    may_skip: bool,
) -> bool {
    let graph = table.graph;
    let least_pairs = pairs_in_spanning_trees(graph);
    if least_pairs > budget as f64 || graph.should_hurry() {
        return false;
    }
    if may_skip {
        table.find_ceiling(least_pairs);
    }
    let budget = budget.saturating_add(table.pair_count());
    let mut search = Search {
        table,
        budget,
        steps: 0,
    };
    let from_each = (0..graph.relations()).rev().try_for_each(|relation| {
        let start = Growing::single(graph, relation);
        search.find_partners(relation as EntryId)?;
        search.grow(start, RelationSet::up_to(relation), None)
    });
    if from_each.is_none() {
        table.at.ceiling = f64::INFINITY;
    }
    from_each.is_some()
}

/// A lower bound on the pairs of the graph, which spares a search that is sure to be cut short.
fn pairs_in_spanning_trees<G: JoinGraph<WORDS>, const WORDS: usize>(graph: &G) -> f64 {
    let (mut order, mut seen) = (Vec::with_capacity(graph.relations()), RelationSet::EMPTY);
    for root in 0..graph.relations() {
        let mut next = order.len();
        order.extend((!seen.contains(root)).then_some((root, None)));
        seen = seen | RelationSet::single(root);
        while let Some(&(relation, _)) = order.get(next) {
            let children = graph.neighbours(relation) - seen;
            seen = seen | children;
            order.extend(children.iter().map(|child| (child, Some(relation))));
            next += 1;
        }
    }
    // The subtrees that have a relation as their root, and all their edges, each of which is a pair.
    let mut rooted = vec![(1.0, 0.0); graph.relations()];
    for &(relation, parent) in order.iter().rev() {
        if let Some(parent) = parent {
            let ((trees, edges), (known_trees, known_edges)): ((f64, f64), (f64, f64)) =
                (rooted[relation], rooted[parent]);
            let edges = known_edges * (1.0 + trees) + known_trees * (edges + trees);
            rooted[parent] = ((known_trees * (1.0 + trees)).min(1e100), edges.min(1e100));
        }
    }
    rooted.iter().map(|(_, edges)| edges).sum()
}

#[derive(Clone, Copy)]
struct Growing<const WORDS: usize> {
    set: RelationSet<WORDS>,
    neighbours: RelationSet<WORDS>,
}

impl<const WORDS: usize> Growing<WORDS> {
    fn single(graph: &impl JoinGraph<WORDS>, relation: usize) -> Self {
        Self {
            set: RelationSet::single(relation),
            neighbours: graph.neighbours(relation),
        }
    }
}

/// Each step returns `None` to end the search.
struct Search<'t, 'g, G: JoinGraph<WORDS>, const WORDS: usize> {
    table: &'t mut Table<'g, G, WORDS>,
    budget: u64,
    steps: u64,
}

impl<G: JoinGraph<WORDS>, const WORDS: usize> Search<'_, '_, G, WORDS> {
    /// The relations through which a set can grow. A hyperedge is entered by its least relation.
    #[inline]
    fn frontier(&self, from: Growing<WORDS>, barred: RelationSet<WORDS>) -> RelationSet<WORDS> {
        let barred = barred | from.set;
        let mut frontier = from.neighbours - barred;
        for &[a, b] in self.table.graph.hyperedges() {
            let far = if a.is_subset(from.set) {
                b
            } else if b.is_subset(from.set) {
                a
            } else {
                continue;
            };
            if let Some(first) = far.first().filter(|_| !far.intersects(barred | frontier)) {
                frontier = frontier | RelationSet::single(first);
            }
        }
        frontier
    }

    /// Visits the connected supersets of `from`: as partners of `partner`, or else to find theirs.
    fn grow(
        &mut self,
        from: Growing<WORDS>,
        barred: RelationSet<WORDS>,
        partner: Option<EntryId>,
    ) -> Option<()> {
        let frontier = self.frontier(from, barred);
        if frontier.is_empty() {
            return Some(());
        }
        for added in frontier.subsets() {
            self.count_step()?;
            let grown = self.table.find(from.set | added);
            match (grown.filter(|&id| self.table.is_useful(id)), partner) {
                (Some(grown), Some(partner)) => self.pair(partner, grown)?,
                (Some(grown), None) => self.find_partners(grown)?,
                (None, _) => {}
            }
        }
        let (graph, barred) = (self.table.graph, barred | frontier);
        let with = |added: RelationSet<WORDS>| Growing {
            set: from.set | added,
            neighbours: added.iter().fold(from.neighbours, |all, relation| {
                all | graph.neighbours(relation)
            }),
        };
        let widest = with(frontier);
        if graph.hyperedges().is_empty() && (widest.neighbours - barred).is_subset(widest.set) {
            return Some(());
        }
        for added in frontier.subsets().take_while(|&added| added != frontier) {
            self.grow(with(added), barred, partner)?;
        }
        self.grow(widest, barred, partner)
    }

    fn find_partners(&mut self, id: EntryId) -> Option<()> {
        let set = self.table.subplan(id).0;
        let barred = set | RelationSet::up_to(set.first()?);
        let frontier = self.frontier(
            Growing {
                set,
                neighbours: self.table.neighbours(id),
            },
            barred,
        );
        for relation in frontier.iter() {
            self.count_step()?;
            self.pair(id, relation as EntryId)?;
            let barred = barred | (frontier & RelationSet::up_to(relation));
            self.grow(
                Growing::single(self.table.graph, relation),
                barred,
                Some(id),
            )?;
        }
        Some(())
    }

    #[inline]
    fn pair(&mut self, a: EntryId, b: EntryId) -> Option<()> {
        if self.table.are_connected(a, b) {
            self.table.join(a, b);
        }
        (self.table.pair_count() <= self.budget).then_some(())
    }

    #[inline]
    fn count_step(&mut self) -> Option<()> {
        self.steps += 1;
        let is_over = self.steps.is_multiple_of(STEPS_BETWEEN_CHECKS)
            && (self.steps / STEPS_A_PAIR > self.budget || self.table.graph.should_hurry());
        (!is_over).then_some(())
    }
}
