//! A choice among join orders, and what the search made of it.

use planner_runtime::{Cx, Memo, Node, Plan};
use rules::algebra::Join;
use rustc_hash::FxHashSet;

use crate::memo::chosen_subsets;

pub(crate) struct Weighing {
    /// With the traits that it was chosen for.
    pub chosen: Plan,
    pub rejected: Vec<Plan>,
    /// Whether the best plan has its rows, and whether it has each of its joins too.
    pub is_needed: bool,
    pub is_kept: bool,
    /// Its set in the memo.
    pub set: Option<Plan>,
}

impl Weighing {
    pub fn new(chosen: Plan, rejected: Vec<Plan>) -> Self {
        Self {
            chosen,
            rejected,
            is_needed: false,
            is_kept: false,
            set: None,
        }
    }

    /// Notes what a search has made of the order.
    pub fn settle(&mut self, cx: &Cx, memo: &Memo) {
        let Some(own) = memo.set(self.chosen.bare()) else {
            return;
        };
        let (mut asked, mut edges) = (Vec::new(), FxHashSet::default());
        for subset in chosen_subsets(memo) {
            let set = subset.set().number();
            asked.extend((set == own.number()).then(|| subset.traits()));
            let left = subset.best().and_then(|best| best.inputs().next());
            edges.extend(left.map(|left| (set, left.set().number())));
        }
        let number = |plan: Plan| memo.set(plan).map(|set| set.number());
        let is_there = |join: Node<'_, Join>| {
            number(join.plan())
                .zip(number(join.input(0)))
                .is_some_and(|edge| edges.contains(&edge))
        };
        let nodes = cx.post_order(self.chosen);
        self.set = Some(own.plan());
        self.is_needed = !asked.is_empty();
        self.is_kept = asked.contains(&self.chosen.request())
            && nodes.iter().filter_map(|node| node.get()).all(is_there);
    }
}
