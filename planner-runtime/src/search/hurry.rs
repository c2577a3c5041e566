//! Reaching some valid plan quickly, whatever state a driver left the search in.

use super::{Search, Task};
use crate::Error;
use crate::memo::SubsetId;

impl Search<'_, '_> {
    /// Implements the oldest members of each set that the root needs, and more of them only as long
    /// as there is no plan.
    pub(super) fn hurry(&mut self) -> Result<(), Error> {
        self.wind_down();
        let mut width = 1;
        loop {
            self.memo.refresh(self.cx, self.run)?;
            if self.memo.root_cost().is_some() {
                return Ok(());
            }
            let needed = self.needed_members(width);
            let matches = self.matches.waiting();
            let matches = matches.filter(|&id| {
                self.matches.rule(id).is_essential() && needed[self.matches.root(id).index()]
            });
            let subsets = (0..)
                .zip(&self.memo.at.subsets)
                .filter(|(_, subset)| subset.live && !subset.open);
            let tasks: Vec<_> = matches
                .map(Task::Fire)
                .chain(subsets.map(|(id, _)| Task::Open(SubsetId(id))))
                .collect();
            if tasks.is_empty() {
                if width > self.memo.at.members.len() {
                    return Ok(());
                }
                width *= 2;
            }
            tasks.into_iter().try_for_each(|task| self.perform(task))?;
        }
    }

    /// By member, whether the root reaches it through the first `width` logical members of each set.
    fn needed_members(&self, width: usize) -> Vec<bool> {
        let memo = &self.memo;
        let mut needed = vec![false; memo.at.members.len()];
        let mut reached = vec![false; memo.at.sets.len()];
        let mut stack = vec![memo.root_set()];
        while let Some(set) = stack.pop() {
            if !std::mem::replace(&mut reached[set.index()], true) {
                let logical = memo.at[set]
                    .logical
                    .iter()
                    .filter(|&&member| !memo.at[member].pruned)
                    .take(width);
                for &member in logical.chain(memo.at[set].physical.iter().take(width)) {
                    needed[member.index()] = true;
                    stack.extend(memo.input_sets(self.cx, member));
                }
            }
        }
        needed
    }
}
