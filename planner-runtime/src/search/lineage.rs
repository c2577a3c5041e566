//! Notices a search that would never end.
//!
//! Such a search must apply rules to results of rules without end. Counting those generations finds
//! it long before the memo is full, which matters because its nodes often grow with each one.

use crate::matcher::Bound;
use crate::{Budget, Memo};

/// So many generations are allowed, and one more for each node of the query, since an operator may
/// be pushed through all the others.
const BASE_GENERATIONS: usize = 2_000;

pub(super) struct Lineage {
    /// By member, how many firings led to it.
    generations: Vec<usize>,
    limit: Option<usize>,
}

impl Lineage {
    pub fn new(memo: &Memo, budget: &Budget) -> Self {
        Self {
            generations: Vec::new(),
            limit: (budget.detects_loops).then(|| BASE_GENERATIONS + memo.at.members.len()),
        }
    }

    /// Records that a firing on `bound` added the members after the first `known`, and says whether
    /// they are past the limit.
    pub fn is_endless_after(&mut self, memo: &Memo, bound: &[Bound], known: usize) -> bool {
        let members = memo.at.members.len();
        let Some(limit) = self.limit.filter(|_| members > known) else {
            return false;
        };
        self.generations.resize(known, 0);
        let nodes = bound.iter().filter(|bound| !bound.plan.is_set());
        let parents = nodes.filter_map(|bound| self.generations.get(bound.id as usize));
        let generation = 1 + parents.max().unwrap_or(&0);
        self.generations.resize(members, generation);
        generation > limit
    }
}
