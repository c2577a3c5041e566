//! Read-only views of the memo, for listeners.

use super::{MemberId, Memo, SetId, SubsetId};
use crate::{Cost, Plan, Traits};

impl Memo {
    /// The live sets, oldest first.
    pub fn sets(&self) -> impl Iterator<Item = SetView<'_>> {
        self.live_sets().map(|id| SetView { memo: self, id })
    }

    /// The root's set, with the traits required of it.
    pub fn root(&self) -> SubsetView<'_> {
        SubsetView {
            memo: self,
            id: self.root_subset(),
        }
    }

    /// The live set that a set handle stands for, or that a registered node is in.
    pub fn set(&self, plan: Plan) -> Option<SetView<'_>> {
        let id = match self.member_of(plan) {
            Some(member) => self.find(self.at[member].set),
            None if plan.is_set()
                && (self.first_set..self.first_set + self.at.sets.len())
                    .contains(&plan.index()) =>
            {
                self.set_of(plan)
            }
            None => return None,
        };
        Some(SetView { memo: self, id })
    }

    /// The member that a node was registered as, unless a merge has since dropped it for a twin.
    pub fn member(&self, node: Plan) -> Option<MemberView<'_>> {
        self.member_of(node)
            .filter(|&id| self.at[id].live)
            .map(|id| MemberView { memo: self, id })
    }

    fn member_views<'a>(
        &'a self,
        ids: impl Iterator<Item = &'a MemberId>,
    ) -> impl Iterator<Item = MemberView<'a>> {
        ids.map(|&id| MemberView { memo: self, id })
    }
}

/// A set of equivalent nodes.
#[derive(Clone, Copy)]
pub struct SetView<'a> {
    memo: &'a Memo,
    id: SetId,
}

impl<'a> SetView<'a> {
    /// The set's number in this memo.
    pub fn number(self) -> usize {
        self.id.index()
    }

    /// The handle by which nodes read the set, and of which metadata can be asked.
    pub fn plan(self) -> Plan {
        self.memo.handle(self.id)
    }

    /// The logical nodes, then the physical ones, then the variants and enforcers of each subset.
    pub fn members(self) -> impl Iterator<Item = MemberView<'a>> {
        let (at, set) = (&self.memo.at, &self.memo.at[self.id]);
        let own = set.subsets.iter().flat_map(|&subset| &at[subset].members);
        let own = own.filter(|&&member| !at[member].origin.is_shared());
        self.memo
            .member_views(set.logical.iter().chain(&set.physical).chain(own))
    }

    /// One subset for each set of traits that has been asked of this set.
    pub fn subsets(self) -> impl Iterator<Item = SubsetView<'a>> {
        self.memo.at[self.id]
            .subsets
            .iter()
            .map(move |&id| SubsetView {
                memo: self.memo,
                id,
            })
    }
}

/// The members of a set that satisfy some traits.
#[derive(Clone, Copy)]
pub struct SubsetView<'a> {
    memo: &'a Memo,
    id: SubsetId,
}

impl<'a> SubsetView<'a> {
    /// The subset's number in this memo.
    pub fn number(self) -> usize {
        self.id.index()
    }

    /// The set that this is a part of.
    pub fn set(self) -> SetView<'a> {
        SetView {
            memo: self.memo,
            id: self.memo.at[self.id].set,
        }
    }

    /// The traits that were asked for.
    pub fn traits(self) -> Traits {
        self.memo.at[self.id].traits.forced()
    }

    /// Whether only derived variants read the subset, so that nothing is enforced for it.
    pub fn is_derived(self) -> bool {
        self.memo.at[self.id].traits.is_unforced()
    }

    /// The physical nodes that satisfy the traits.
    pub fn members(self) -> impl Iterator<Item = MemberView<'a>> {
        self.memo.member_views(self.memo.at[self.id].members.iter())
    }

    /// The cheapest member. After a merge there is none until costs are next needed.
    pub fn best(self) -> Option<MemberView<'a>> {
        let best = self.memo.at[self.id].best.filter(|_| !self.memo.stale);
        best.map(|(_, id)| MemberView {
            memo: self.memo,
            id,
        })
    }
}

/// A node in the memo.
#[derive(Clone, Copy)]
pub struct MemberView<'a> {
    memo: &'a Memo,
    id: MemberId,
}

impl<'a> MemberView<'a> {
    /// The member's number in this memo, which merges do not change.
    pub fn number(self) -> usize {
        self.id.index()
    }

    /// The node, whose inputs are sets.
    pub fn plan(self) -> Plan {
        self.memo.at[self.id].node
    }

    /// The subsets that a physical node reads. A logical node reads whole sets, and has none.
    pub fn inputs(self) -> impl Iterator<Item = SubsetView<'a>> {
        self.memo.at[self.id]
            .inputs
            .iter()
            .map(move |&id| SubsetView {
                memo: self.memo,
                id,
            })
    }

    /// The cost over the best plans for the inputs, if they all have one.
    pub fn cost(self) -> Option<Cost> {
        self.memo.total_cost(self.id).filter(|_| !self.memo.stale)
    }

    /// Whether rules no longer see the node.
    pub fn is_pruned(self) -> bool {
        self.memo.at[self.id].pruned
    }
}
