//! The enumerator on its own, over a graph that is not of the standard algebra.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use fastrand::Rng;
use planner_runtime::Cost;
use rules::joins::{Enumerator, JoinGraph, RelationSet, Subplan, Way};

/// Every join costs 1. The graph notes what it is asked.
struct Recorder<const WORDS: usize> {
    relations: usize,
    edges: Vec<[RelationSet<WORDS>; 2]>,
    hyperedges: Vec<[RelationSet<WORDS>; 2]>,
    estimated: RefCell<Vec<RelationSet<WORDS>>>,
    checks_until_hurry: Cell<u32>,
}

impl<const WORDS: usize> Recorder<WORDS> {
    fn new(relations: usize, edges: impl IntoIterator<Item = [RelationSet<WORDS>; 2]>) -> Self {
        let (edges, hyperedges) = edges.into_iter().partition(|[a, b]| (*a | *b).len() == 2);
        Self {
            relations,
            edges,
            hyperedges,
            estimated: RefCell::default(),
            checks_until_hurry: Cell::new(u32::MAX),
        }
    }

    fn simple(relations: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self::new(
            relations,
            edges
                .into_iter()
                .map(|(a, b)| [a, b].map(RelationSet::single)),
        )
    }
}

impl<const WORDS: usize> JoinGraph<WORDS> for Recorder<WORDS> {
    type Estimate = ();
    type Trait = ();

    fn relations(&self) -> usize {
        self.relations
    }

    fn neighbours(&self, relation: usize) -> RelationSet<WORDS> {
        let own = self
            .edges
            .iter()
            .map(|[a, b]| *a | *b)
            .filter(|ends| ends.contains(relation));
        own.flat_map(RelationSet::iter)
            .filter(|&other| other != relation)
            .collect()
    }

    fn hyperedges(&self) -> &[[RelationSet<WORDS>; 2]] {
        &self.hyperedges
    }

    fn estimate_relation(&self, _: usize) {}

    fn estimate_union(&self, a: Subplan<'_, (), WORDS>, b: Subplan<'_, (), WORDS>) {
        self.estimated.borrow_mut().push(a.0 | b.0);
    }

    fn rows(&self, (): &()) -> f64 {
        1.0
    }

    fn ways(
        &self,
        _: [Subplan<'_, (), WORDS>; 2],
        (): &(),
        _: Option<()>,
        mut offer: impl FnMut(Way<()>),
    ) {
        offer(Way::new(Cost::new(1.0), [None, None]));
    }

    fn should_hurry(&self) -> bool {
        self.checks_until_hurry
            .replace(self.checks_until_hurry.get().saturating_sub(1))
            == 0
    }
}

fn clique(n: usize) -> Recorder<1> {
    Recorder::simple(n, (0..n).flat_map(|b| (0..b).map(move |a| (a, b))))
}

#[test]
fn each_pair_is_reached_once_and_each_set_estimated_once() {
    let chain = Recorder::<1>::simple(12, (1..12).map(|b| (b - 1, b)));
    let star = Recorder::<1>::simple(10, (1..10).map(|b| (0, b)));
    for (graph, pairs, sets) in [
        (chain, 286, 66),
        (star, 9 << 8, 511),
        (clique(8), 3025, 247),
    ] {
        assert_eq!(Enumerator::search(&graph, u64::MAX).pairs(), pairs);
        assert_eq!(graph.estimated.borrow().len(), sets);
    }
}

#[test]
fn sets_may_span_several_words() {
    let ring = Recorder::<2>::simple(70, (0..70).map(|a| (a, (a + 1) % 70)));
    let mut enumerator = Enumerator::search(&ring, u64::MAX);
    assert!(enumerator.is_exhaustive());
    assert_eq!(enumerator.pairs(), 70 * 69 * 69 / 2);
    assert_eq!(enumerator.plan(None).len(), 69);
}

#[test]
fn hypergraphs_have_the_pairs_that_their_definition_gives() {
    let members = |mask: usize| {
        (0..7)
            .filter(|bit| mask >> bit & 1 == 1)
            .collect::<RelationSet<1>>()
    };
    let mut connected_graphs = 0;
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut side = || {
            (1 << rng.usize(..7))
                | if rng.u8(..4) == 0 {
                    1 << rng.usize(..7)
                } else {
                    0
                }
        };
        let edges: Vec<[usize; 2]> = (0..14)
            .map(|_| [side(), side()])
            .filter(|[a, b]| a & b == 0)
            .collect();
        let (mut connected, mut pairs): (HashSet<usize>, u64) =
            ((0..7).map(|bit| 1 << bit).collect(), 0);
        for (left, right) in (1..128).flat_map(|set| {
            (1..set)
                .filter(move |left| left & !set == 0)
                .map(move |left| (left, set - left))
        }) {
            let is_linked = edges.iter().any(|&[a, b]| {
                [[a, b], [b, a]]
                    .iter()
                    .any(|[a, b]| a & !left == 0 && b & !right == 0)
            });
            if left < right && is_linked && connected.contains(&left) && connected.contains(&right)
            {
                connected.insert(left | right);
                pairs += 1;
            }
        }
        let graph = Recorder::new(7, edges.iter().map(|edge| edge.map(members)));
        let mut enumerator = Enumerator::search(&graph, u64::MAX);
        assert_eq!(enumerator.plan(None).len(), 6, "{edges:?}");
        if connected.contains(&127) {
            assert_eq!(enumerator.pairs(), pairs, "{edges:?}");
            connected_graphs += 1;
        }
    }
    assert!(connected_graphs > 100);
}

#[test]
fn the_budget_counts_pairs() {
    assert!(Enumerator::search(&clique(8), 3025).is_exhaustive());
    assert!(!Enumerator::search(&clique(8), 3024).is_exhaustive());
}

#[test]
fn a_search_that_must_hurry_still_joins_everything() {
    let graph = clique(12);
    graph.checks_until_hurry.set(3);
    let mut enumerator = Enumerator::search(&graph, u64::MAX);
    assert!(!enumerator.is_exhaustive() && enumerator.pairs() < 5000);
    assert_eq!(enumerator.plan(None).len(), 11);
}
