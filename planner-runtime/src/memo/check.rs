//! The memo's invariants, as a check that tests run after every step.

use rustc_hash::FxHashSet;

use super::{MemberId, Memo, SetId, SubsetId};
use crate::Cx;

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

impl Memo {
    /// Checks that links, digests and costs are all current.
    ///
    /// # Errors
    /// Describes the first invariant that is broken, which is a fault in Ruleplan or a provider
    /// whose answers change.
    pub fn check(&self, cx: &Cx) -> Result<(), String> {
        for id in (0..self.at.members.len() as u32)
            .map(MemberId)
            .filter(|&id| self.at[id].live)
        {
            self.check_member(cx, id)?;
        }
        for set in self.live_sets() {
            self.check_set(cx, set)?;
        }
        if self.stale {
            Ok(())
        } else {
            self.check_acyclic()
        }
    }

    fn check_member(&self, cx: &Cx, id: MemberId) -> Result<(), String> {
        let member = &self.at[id];
        let (node, set) = (cx.original(member.node), &self.at[member.set]);
        ensure!(set.merged_into.is_none(), "{id:?} is in a dead set");
        ensure!(
            self.canonical(cx, node) == member.node,
            "{id:?} reads a dead set"
        );
        if member.origin.is_shared() {
            ensure!(self.member_of(member.node) == Some(id), "{id:?} has a twin");
            ensure!(
                set.logical.contains(&id) || set.physical.contains(&id),
                "{id:?} is not listed in its set"
            );
        }
        for (position, &input) in node.inputs().iter().enumerate() {
            let below = self.set_of(input);
            ensure!(
                self.at[below].parents.contains(&(id, position as u32)),
                "{below:?} does not know its parent {id:?}"
            );
            if member.physical {
                let subset = member.inputs[position];
                ensure!(
                    self.find_subset(below, input.request()) == Some(subset),
                    "{id:?} reads the wrong subset"
                );
                ensure!(
                    self.at[subset].users.contains(&id),
                    "{subset:?} does not know its user {id:?}"
                );
            }
        }
        if member.physical && !self.stale {
            ensure!(
                member.own_cost == Some(cx.own_cost(member.node, member.share)),
                "the stored cost of {id:?} is out of date"
            );
        }
        Ok(())
    }

    fn check_set(&self, cx: &Cx, id: SetId) -> Result<(), String> {
        let set = &self.at[id];
        for &member in set.logical.iter().chain(&set.physical) {
            ensure!(
                self.at[member].live && self.at[member].set == id,
                "{id:?} lists the stranger {member:?}"
            );
        }
        for &subset_id in &set.subsets {
            let subset = &self.at[subset_id];
            ensure!(
                subset.live && subset.set == id,
                "{id:?} lists the stranger {subset_id:?}"
            );
            for &member in set.physical.iter().chain(&subset.members) {
                let fits = self.at[member].live && self.belongs(cx, member, subset_id);
                ensure!(
                    fits == subset.members.contains(&member),
                    "{subset_id:?} is wrong about {member:?}"
                );
            }
            if !self.stale {
                let cheapest = subset
                    .members
                    .iter()
                    .filter_map(|&member| self.total_cost(member))
                    .min();
                ensure!(
                    subset.best.map(|(cost, _)| cost) == cheapest,
                    "{subset_id:?} does not have its cheapest cost"
                );
                if let Some((cost, best)) = subset.best {
                    let holds =
                        subset.members.contains(&best) && self.total_cost(best) == Some(cost);
                    ensure!(
                        holds,
                        "the best of {subset_id:?} is not a member of that cost"
                    );
                }
            }
        }
        Ok(())
    }

    fn check_acyclic(&self) -> Result<(), String> {
        let inputs = |subset: SubsetId| {
            self.at[subset]
                .best
                .map_or(&[][..], |(_, best)| &self.at[best].inputs)
        };
        let (mut on_path, mut done) = (FxHashSet::default(), FxHashSet::default());
        let mut stack: Vec<_> = self
            .live_sets()
            .flat_map(|set| &self.at[set].subsets)
            .map(|&subset| (subset, false))
            .collect();
        while let Some((subset, leaving)) = stack.pop() {
            if leaving {
                on_path.remove(&subset);
                done.insert(subset);
            } else if !done.contains(&subset) {
                ensure!(
                    on_path.insert(subset),
                    "the best plan of {subset:?} contains itself"
                );
                stack.push((subset, true));
                stack.extend(inputs(subset).iter().map(|&input| (input, false)));
            }
        }
        Ok(())
    }
}
