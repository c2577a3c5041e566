//! A queue that serves first the sets that weigh most in the best plan.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::iterative::Queue;
use super::{MatchId, Search};
use crate::memo::SetId;
use crate::{Cost, Error, Memo, RuleKind};

/// The share of an input whose cost, or whose parent's, is not known yet.
const UNKNOWN_SHARE: f64 = 0.9;

/// Added for implementing a set without a physical member, while there is no plan. It outranks the root.
const BOOST: f64 = 1.0;

#[derive(Default)]
pub(super) struct ByImportance {
    /// `Cost` serves as a totally ordered number.
    heap: BinaryHeap<(Cost, Reverse<MatchId>)>,
    /// By set, as of the last update.
    importance: Vec<f64>,
    pops_until_update: usize,
    has_plan: bool,
}

impl Queue for ByImportance {
    fn push(&mut self, search: &Search<'_, '_>, id: MatchId) {
        let memo = &search.memo;
        let set = memo.find(memo.at[search.matches.root(id)].set);
        let boosted = !self.has_plan
            && memo.at[set].physical.is_empty()
            && search.matches.rule(id).kind() == RuleKind::Implement;
        let importance = self
            .importance
            .get(set.index())
            .copied()
            .unwrap_or(UNKNOWN_SHARE);
        self.heap.push((
            Cost::new(importance + if boosted { BOOST } else { 0.0 }),
            Reverse(id),
        ));
    }

    fn pop(&mut self, search: &mut Search<'_, '_>) -> Result<Option<MatchId>, Error> {
        if self.pops_until_update == 0 {
            search.memo.refresh(search.cx, search.run)?;
            self.has_plan = search.memo.root_cost().is_some();
            self.importance = importances(search);
            for (_, Reverse(id)) in std::mem::take(&mut self.heap).into_vec() {
                self.push(search, id);
            }
            // An update takes time in the size of the memo and the queue.
            self.pops_until_update = 1 + (search.memo.at.members.len() + self.heap.len()) / 16;
        }
        self.pops_until_update -= 1;
        Ok(self.heap.pop().map(|(_, Reverse(id))| id))
    }
}

/// The root has 1, and an input its share of its parent's cost, along the path that gives it most.
fn importances(search: &Search<'_, '_>) -> Vec<f64> {
    let memo = &search.memo;
    let mut found = vec![None; memo.at.sets.len()];
    let mut frontier = BinaryHeap::from([(Cost::new(1.0), memo.root_set())]);
    while let Some((importance, set)) = frontier.pop() {
        if found[set.index()].is_some() {
            continue;
        }
        found[set.index()] = Some(importance.value());
        let whole = cheapest(memo, set).filter(|whole| whole.is_normal());
        for &member in memo.at[set].logical.iter().chain(&memo.at[set].physical) {
            for input in memo
                .input_sets(search.cx, member)
                .filter(|input| found[input.index()].is_none())
            {
                let share = cheapest(memo, input)
                    .zip(whole)
                    .map_or(UNKNOWN_SHARE, |(part, whole)| (part / whole).min(1.0));
                frontier.push((Cost::new(importance.value() * share), input));
            }
        }
    }
    found
        .into_iter()
        .map(|importance| importance.unwrap_or(0.0))
        .collect()
}

fn cheapest(memo: &Memo, set: SetId) -> Option<f64> {
    memo.at[set]
        .subsets
        .iter()
        .filter_map(|&subset| memo.at[subset].best)
        .min()
        .map(|(cost, _)| cost.value())
}
