//! Finding the cheapest order of joins, for any algebra.
//!
//! DPhyp (Moerkotte and Neumann, 2008) visits each pair of connected sets of relations once, and
//! never a cross product. It skips the sets that cannot beat a plan which a quick search has found.
//! What does not fit in its budget is joined greedily, and then improved by
//! an exact search of each neighbourhood of the tree. Components that no edge connects are crossed
//! last.

mod ceiling;
mod dphyp;
mod floors;
mod graph;
mod greedy;
mod ids;
mod set;
mod shortlist;
mod table;

pub use graph::{Floor, JoinGraph, Subplan, Way};
use ids::EntryId;
pub use set::RelationSet;
use table::{Sets, Table};

/// One join of a plan.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JoinStep<E, const WORDS: usize> {
    /// The relations of the left and of the right input.
    pub inputs: [RelationSet<WORDS>; 2],
    /// The estimate of their union.
    pub estimate: E,
}

/// The cheapest plans for the sets of a [`JoinGraph`].
pub struct Enumerator<'g, G: JoinGraph<WORDS>, const WORDS: usize> {
    table: Table<'g, G, WORDS>,
    root: EntryId,
    is_exhaustive: bool,
}

impl<'g, G: JoinGraph<WORDS>, const WORDS: usize> Enumerator<'g, G, WORDS> {
    /// Searches the graph, exhaustively if it has at most `budget` pairs of connected sets.
    pub fn search(graph: &'g G, budget: u64) -> Self {
        Self::search_with(graph, budget, true)
    }

    /// Like [`Enumerator::search`]. Unless it `may_skip` pairs, it also finds all the plans that lose.
    pub(crate) fn search_with(graph: &'g G, budget: u64, may_skip: bool) -> Self {
        let mut table = Table::new(graph);
        let is_exhaustive = dphyp::search(&mut table, budget, may_skip);
        let components = match is_exhaustive {
            true => table.components(),
            false => greedy::connect(&mut table),
        };
        let root = greedy::cross(&mut table, components);
        Self {
            table,
            root,
            is_exhaustive,
        }
    }

    /// Whether every plan without needless cross products was considered, or shown to lose.
    pub fn is_exhaustive(&self) -> bool {
        self.is_exhaustive
    }

    /// The pairs of sets that were reached. Each stands for both its directions.
    pub fn pairs(&self) -> u64 {
        self.table.pair_count()
    }

    /// The joins of the cheapest plan that delivers `wanted`, each after its inputs.
    pub fn plan(&mut self, wanted: Option<G::Trait>) -> Vec<JoinStep<G::Estimate, WORDS>> {
        self.table.steps(self.root, wanted)
    }

    /// The joins of the best plans, the best first, and whether those are all that were reached.
    /// There are about `count` at most, each stands for both its directions, and each input is a
    /// relation or the result of another.
    pub(crate) fn shortlist(&mut self, count: usize) -> (Vec<JoinStep<G::Estimate, WORDS>>, bool) {
        self.table.shortlist(self.root, count)
    }

    /// What has been found, without the graph.
    pub(crate) fn suspend(self) -> Suspended<G::Estimate, G::Trait, WORDS> {
        Suspended {
            sets: self.table.at,
            root: self.root,
            is_exhaustive: self.is_exhaustive,
        }
    }

    pub(crate) fn resume(graph: &'g G, found: Suspended<G::Estimate, G::Trait, WORDS>) -> Self {
        Self {
            table: Table {
                graph,
                at: found.sets,
            },
            root: found.root,
            is_exhaustive: found.is_exhaustive,
        }
    }
}

pub(crate) struct Suspended<E, T, const WORDS: usize> {
    sets: Sets<E, T, WORDS>,
    root: EntryId,
    is_exhaustive: bool,
}
