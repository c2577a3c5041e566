//! Finding the cheapest order of joins, for any algebra.
//!
//! DPhyp (Moerkotte and Neumann, 2008) visits each pair of connected sets of relations once, and
//! never a cross product. What does not fit in its budget is joined greedily, and then improved by
//! an exact search of each neighbourhood of the tree. Components that no edge connects are crossed
//! last.

mod dphyp;
mod greedy;
mod ids;
mod set;
mod table;

use std::hash::Hash;

use ids::EntryId;
use planner_runtime::Cost;
pub use set::RelationSet;
use table::Table;

/// The relations to join and the ways to join them, as the [`Enumerator`] sees them. Relations are
/// numbered from zero, and there are at most `64 * WORDS` of them.
pub trait JoinGraph<const WORDS: usize> {
    /// What is estimated of a set of relations. It must not depend on the order of their joins.
    type Estimate: Copy;
    /// A physical trait that some joins need or keep, such as an order.
    type Trait: Copy + Eq + Hash;

    /// The number of relations, which is at least one.
    fn relations(&self) -> usize;

    /// The relations that share a condition with this one alone. It must be symmetric.
    fn neighbours(&self, relation: usize) -> RelationSet<WORDS>;

    /// The conditions that need several relations on one side.
    fn hyperedges(&self) -> &[[RelationSet<WORDS>; 2]] {
        &[]
    }

    /// Whether two sets may be joined, in some direction. However relations have been grouped so
    /// far, two of the groups must be joinable.
    fn can_join(
        &self,
        _a: Subplan<'_, Self::Estimate, WORDS>,
        _b: Subplan<'_, Self::Estimate, WORDS>,
    ) -> bool {
        true
    }

    /// The estimate of one relation.
    fn estimate_relation(&self, relation: usize) -> Self::Estimate;

    /// The estimate of the union of two sets that can be joined.
    fn estimate_union(
        &self,
        a: Subplan<'_, Self::Estimate, WORDS>,
        b: Subplan<'_, Self::Estimate, WORDS>,
    ) -> Self::Estimate;

    /// The rows in an estimate, by which the greedy search picks its next join.
    fn rows(&self, estimate: &Self::Estimate) -> f64;

    /// Offers each way to join `inputs`, left and right, that delivers `wanted`.
    fn ways(
        &self,
        inputs: [Subplan<'_, Self::Estimate, WORDS>; 2],
        output: &Self::Estimate,
        wanted: Option<Self::Trait>,
        offer: impl FnMut(Way<Self::Trait>),
    );

    /// A cost that no way to join the two sets is below, in either direction and for any trait.
    /// It only saves time, and is only asked once some way needs traits of its inputs.
    fn least_cost(
        &self,
        _inputs: [Subplan<'_, Self::Estimate, WORDS>; 2],
        _output: &Self::Estimate,
    ) -> Cost {
        Cost::ZERO
    }

    /// A cost that no way to join inputs of so many rows into so many is below. It is asked of
    /// every pair, and spares the [`ways`](Self::ways) of those that cannot win.
    fn least_cost_of_rows(&self, _inputs: [f64; 2], _output: f64) -> Cost {
        Cost::ZERO
    }

    /// What it costs to give a trait to the cheapest plan for a set.
    fn enforcing(&self, _set: Subplan<'_, Self::Estimate, WORDS>, _wanted: Self::Trait) -> Cost {
        Cost::INFINITE
    }

    /// Whether to finish the quickest way. It is asked now and then.
    fn should_hurry(&self) -> bool {
        false
    }
}

/// A set of relations, with its estimate.
pub type Subplan<'a, E, const WORDS: usize> = (RelationSet<WORDS>, &'a E);

/// One way to join two inputs.
#[derive(Clone, Copy, Debug)]
pub struct Way<T> {
    cost: Cost,
    needs: [Option<T>; 2],
}

impl<T> Way<T> {
    /// A join that costs this much without its inputs, and `needs` these traits of them.
    #[inline]
    pub fn new(cost: Cost, needs: [Option<T>; 2]) -> Self {
        Self { cost, needs }
    }
}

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
        let mut table = Table::new(graph);
        let is_exhaustive = dphyp::search(&mut table, budget);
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

    /// Whether every plan without needless cross products was considered.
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
}
