//! What the enumerator asks of the relations that it joins.

use std::hash::Hash;

use planner_runtime::Cost;

use super::RelationSet;

/// The relations to join and the ways to join them, as the [`Enumerator`](super::Enumerator) sees
/// them. Relations are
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

    /// Offers the ways that an [outline](Way::outline) of this join stands for.
    #[doc(hidden)]
    fn fill_in(
        &self,
        _inputs: [Subplan<'_, Self::Estimate, WORDS>; 2],
        _output: &Self::Estimate,
        _wanted: Option<Self::Trait>,
        _offer: impl FnMut(Way<Self::Trait>),
    ) {
    }

    /// What it costs to read a relation with the trait `wanted`. By default that is nothing, plus
    /// [enforcing](Self::enforcing) the trait, which will do while every plan reads it whole.
    fn relation_cost(&self, _relation: usize, _wanted: Option<Self::Trait>) -> Option<Cost> {
        None
    }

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

    /// What each way that reads this set as its right input adds at least to the first number of
    /// [`least_cost_of_rows`](Self::least_cost_of_rows), as for storing it.
    #[doc(hidden)]
    fn least_extra_on_right(&self, _estimate: &Self::Estimate) -> f64 {
        0.0
    }

    /// A like bound for the ways that [probe](Way::probing) `relation` for each row of `left`.
    #[doc(hidden)]
    fn least_probing_cost(
        &self,
        _left: (RelationSet<WORDS>, f64),
        _relation: usize,
        _output: f64,
    ) -> Option<Cost> {
        None
    }

    /// What a plan for all the relations costs at least, in its first number, beyond its plan for this
    /// set. With it, the search skips the sets that cannot be part of the best plan.
    #[doc(hidden)]
    fn least_outside(&self, _set: Subplan<'_, Self::Estimate, WORDS>) -> Option<f64> {
        None
    }

    /// The most that [enforcing](Self::enforcing) any trait on this set costs.
    #[doc(hidden)]
    fn most_for_a_trait(&self, _set: Subplan<'_, Self::Estimate, WORDS>) -> Cost {
        Cost::INFINITE
    }

    /// The floor of the plans that end in this join, in either direction, given those of its inputs.
    #[doc(hidden)]
    fn floor_of_join(
        &self,
        inputs: [Subplan<'_, Self::Estimate, WORDS>; 2],
        output: &Self::Estimate,
        [a, b]: [Floor; 2],
    ) -> Floor {
        Floor::at(self.least_cost(inputs, output) + (a.any + b.any))
    }

    /// A rough [`floor_of_join`](Self::floor_of_join) from row counts alone, asked of every pair.
    #[doc(hidden)]
    fn floor_of_rows(&self, inputs: [f64; 2], output: f64, [a, b]: [Floor; 2]) -> Floor {
        Floor::at(self.least_cost_of_rows(inputs, output) + (a.any + b.any))
    }

    /// A cost that a set is not below if it gets a trait other than from its last join, given that
    /// no plan for it is below `any`.
    #[doc(hidden)]
    fn floor_of_enforced(&self, _set: Subplan<'_, Self::Estimate, WORDS>, any: Cost) -> Cost {
        any
    }

    /// A cost that a set with this floor is not below when `wanted` is asked of it.
    #[doc(hidden)]
    fn least_for(&self, floor: Floor, _wanted: Self::Trait) -> Cost {
        floor.any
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
    pub(super) cost: Cost,
    pub(super) needs: [Option<T>; 2],
    pub(super) form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Reading,
    Probing,
    Outline,
}

impl<T> Way<T> {
    /// A join that costs this much without its inputs, and `needs` these traits of them.
    #[inline]
    pub fn new(cost: Cost, needs: [Option<T>; 2]) -> Self {
        Self {
            cost,
            needs,
            form: Form::Reading,
        }
    }

    /// A join that does not pay for its right input, which is one relation.
    #[inline]
    pub fn probing(cost: Cost, left_needs: Option<T>) -> Self {
        Self {
            form: Form::Probing,
            ..Self::new(cost, [left_needs, None])
        }
    }

    /// Stands for ways of this cost that take long to list, and that need at least as much of their
    /// inputs. [`JoinGraph::fill_in`] is asked for them only if they could win.
    #[inline]
    #[doc(hidden)]
    pub fn outline(cost: Cost, needs: [Option<T>; 2]) -> Self {
        Self {
            form: Form::Outline,
            ..Self::new(cost, needs)
        }
    }
}

/// Lower bounds on the cost of a set. They only save time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Floor {
    /// Of any plan.
    pub any: Cost,
    /// Of a plan that delivers some trait.
    pub with_trait: Cost,
}

impl Floor {
    /// The same bound for both.
    #[inline]
    pub fn at(cost: Cost) -> Self {
        Self {
            any: cost,
            with_trait: cost,
        }
    }
}
