//! Reading the best plan out of the memo, or the reason that there is none.

use super::{MemberId, Memo, Origin, SubsetId};
use crate::run::Run;
use crate::{Cx, Error, Plan};

impl Memo {
    /// The best plan for the root. A subset that is used twice is extracted once.
    pub(crate) fn extract(&self, cx: &Cx, run: &mut Run<'_>) -> Result<Plan, Error> {
        let root = self.root_subset();
        let mut plans: Vec<Option<Plan>> = vec![None; self.at.subsets.len()];
        let mut stack = vec![(root, false)];
        while let Some((subset, inputs_done)) = stack.pop() {
            let (_, best) = self.at[subset].best.ok_or_else(|| self.dead_end(cx))?;
            let member = &self.at[best];
            if inputs_done {
                let node = cx.original(member.node);
                let inputs = member.inputs.iter().zip(node.inputs());
                let plan = node.with_inputs(inputs.filter_map(|(subset, edge)| {
                    Some(plans[subset.index()]?.requiring(edge.request().forced()))
                }));
                self.adopt(cx, plan, member.set);
                run.rebuilt(cx, member.node, plan);
                plans[subset.index()] = Some(plan);
            } else if plans[subset.index()].is_none() {
                stack.push((subset, true));
                stack.extend(member.inputs.iter().rev().map(|&input| (input, false)));
            }
        }
        plans[root.index()].ok_or_else(|| self.dead_end(cx))
    }

    /// Follows operators that wait for an input down to a subset that nothing could ever fill.
    fn dead_end(&self, cx: &Cx) -> Error {
        let mut visited = vec![false; self.at.subsets.len()];
        let mut subset = self.root_subset();
        loop {
            visited[subset.index()] = true;
            let own = self.at[subset]
                .members
                .iter()
                .filter(|&&member| self.at[member].origin != Origin::Enforcer);
            let candidates = own.chain(&self.at[self.at[subset].set].physical);
            let unplanned = |&member: &MemberId| {
                let mut inputs = self.at[member].inputs.iter().copied();
                inputs.find(|&input: &SubsetId| {
                    self.at[input].open && self.at[input].best.is_none() && !visited[input.index()]
                })
            };
            match candidates.filter_map(unplanned).next() {
                Some(below) => subset = below,
                None => break,
            }
        }
        let operator = cx.describe(cx.original(self.handle(self.at[subset].set)).plan());
        let missing = match self.at[subset].traits.describe(cx) {
            none if none.is_empty() => "of any convention".to_owned(),
            traits => traits,
        };
        Error::NoPlan { operator, missing }
    }
}
