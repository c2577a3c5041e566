//! The joins that occur in the best plans.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planner_runtime::Cost;

use super::ids::EntryId;
use super::table::Table;
use super::{JoinGraph, JoinStep};

impl<G: JoinGraph<WORDS>, const WORDS: usize> Table<'_, G, WORDS> {
    /// Joins are ranked by their slack: how much more than the best plan of all the best plan with
    /// them costs. A set's best join has no more slack than the set, so it is always listed.
    pub fn shortlist(
        &mut self,
        root: EntryId,
        count: usize,
    ) -> (Vec<JoinStep<G::Estimate, WORDS>>, bool) {
        let mut is_reached = vec![false; self.at.entries.len()];
        let (mut listed, mut waiting) = (Vec::new(), BinaryHeap::new());
        let mut reached = vec![(root, Cost::ZERO)];
        loop {
            while let Some((id, slack)) = reached.pop() {
                if std::mem::replace(&mut is_reached[id as usize], true) {
                    continue;
                }
                let splits = self.ranked_splits(id);
                let Some((&(best, inputs), others)) = splits.split_first() else {
                    continue;
                };
                listed.push((id, inputs));
                reached.extend(inputs.map(|input| (input, slack)));
                waiting.extend(others.iter().map(|&(cost, inputs)| {
                    let excess = Cost::new((cost.value() - best.value()).max(0.0));
                    Reverse((slack + excess, id, inputs))
                }));
            }
            if listed.len() >= count {
                break;
            }
            let Some(Reverse((slack, id, inputs))) = waiting.pop() else {
                break;
            };
            listed.push((id, inputs));
            reached.extend(inputs.map(|input| (input, slack)));
        }
        let steps = listed.into_iter().map(|(id, inputs)| JoinStep {
            inputs: inputs.map(|input| self.subplan(input).0),
            estimate: *self.subplan(id).1,
        });
        (steps.collect(), waiting.is_empty())
    }

    fn ranked_splits(&mut self, id: EntryId) -> Vec<(Cost, [EntryId; 2])> {
        let (mut splits, mut ranked) = (self.splits(id), Vec::new());
        while let Some([a, b]) = self.next_split(&mut splits) {
            ranked.push((self.cost_of_pair(id, [a, b]), [a.min(b), a.max(b)]));
        }
        ranked.sort_unstable();
        // The greedy search reaches some pairs again.
        ranked.dedup();
        ranked
    }
}
