//! Keeping each subset's cheapest member.
//!
//! Changes travel upwards cheapest first, so a subset is updated about once however many paths
//! lead to it. Costs are never negative and only a strictly cheaper member displaces the best, so
//! best members never form a cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{MemberId, Memo, SubsetId};
use crate::run::Run;
use crate::{Cost, Cx, Error, Event};

pub(super) type Queue = BinaryHeap<Reverse<(Cost, SubsetId)>>;

impl Memo {
    /// The cost of a member over the best plans for its inputs, if they all have one.
    #[inline]
    pub(super) fn total_cost(&self, id: MemberId) -> Option<Cost> {
        let member = &self.at[id];
        // Inputs tend to get plans from left to right, so a wide node fails fastest on the last.
        if let Some(&last) = member.inputs.last() {
            self.at[last].best?;
        }
        member
            .inputs
            .iter()
            .try_fold(member.own_cost?, |sum, &input| {
                Some(sum + self.at[input].best?.0)
            })
    }

    /// Costs a new member, and updates everything that it makes cheaper.
    pub(super) fn price(&mut self, cx: &Cx, run: &mut Run<'_>, id: MemberId) -> Result<(), Error> {
        if self.at[id].physical && !self.stale {
            self.find_own_cost(cx, id)?;
            self.compete(cx, run, id);
            self.propagate(cx, run);
        }
        Ok(())
    }

    /// Finds the best member of a new subset, which nothing reads yet.
    pub(super) fn pick_first_best(&mut self, cx: &Cx, run: &mut Run<'_>, subset: SubsetId) {
        let members = self.at[subset].members.iter().filter(|_| !self.stale);
        if let Some((cost, member)) = members
            .filter_map(|&member| Some((self.total_cost(member)?, member)))
            .min()
        {
            self.set_best(cx, run, subset, cost, member);
        }
    }

    /// Recomputes all costs, if they are stale.
    pub(crate) fn refresh(&mut self, cx: &Cx, run: &mut Run<'_>) -> Result<(), Error> {
        if !self.stale {
            return Ok(());
        }
        self.at
            .subsets
            .iter_mut()
            .for_each(|subset| subset.best = None);
        for id in (0..self.at.members.len() as u32).map(MemberId) {
            if self.at[id].live && self.at[id].physical {
                self.find_own_cost(cx, id)?;
                if self.at[id].inputs.is_empty() {
                    self.compete(cx, run, id);
                }
            }
        }
        self.propagate(cx, run);
        self.stale = false;
        Ok(())
    }

    fn find_own_cost(&mut self, cx: &Cx, id: MemberId) -> Result<(), Error> {
        let member = &mut self.at[id];
        if member.own_cost.is_none() {
            let cost = cx.own_cost(member.node, member.share);
            if !cost.is_valid() {
                return Err(Error::InvalidCost {
                    operator: cx.describe(member.node),
                });
            }
            member.own_cost = Some(cost);
        }
        Ok(())
    }

    fn compete(&mut self, cx: &Cx, run: &mut Run<'_>, id: MemberId) {
        let Some(cost) = self.total_cost(id) else {
            return;
        };
        for at in 0..self.at[id].subsets.len() {
            let subset = self.at[id].subsets[at];
            match self.at[subset].best {
                // Rounding can swallow a gain in the first number and leave a loss in the second.
                Some((best, holder)) if best <= cost => self.stale |= holder == id && best < cost,
                _ => {
                    self.set_best(cx, run, subset, cost, id);
                    self.improved.push(Reverse((cost, subset)));
                }
            }
        }
    }

    fn set_best(
        &mut self,
        cx: &Cx,
        run: &mut Run<'_>,
        subset: SubsetId,
        cost: Cost,
        member: MemberId,
    ) {
        self.at[subset].best = Some((cost, member));
        run.emit(cx, || {
            let (set, traits) = (
                self.handle(self.at[subset].set),
                self.at[subset].traits.forced(),
            );
            Event::BestChanged {
                set,
                traits,
                node: self.at[member].node,
                cost,
            }
        });
    }

    fn propagate(&mut self, cx: &Cx, run: &mut Run<'_>) {
        while let Some(Reverse((cost, subset))) = self.improved.pop() {
            if self.at[subset].best.is_some_and(|(best, _)| best == cost) {
                for at in 0..self.at[subset].users.len() {
                    let user = self.at[subset].users[at];
                    if self.at[user].live {
                        self.compete(cx, run, user);
                    }
                }
            }
        }
    }
}
