//! The memo as the matcher sees it.

use super::{MemberId, Memo, SetId};
use crate::matcher::{Bound, Flow, Graph};
use crate::rule::Operand;
use crate::{Cx, Plan};

impl Memo {
    #[inline]
    pub(crate) fn bound(&self, member: MemberId) -> Bound {
        Bound::new(member.0, self.at[member].node)
    }
}

impl Graph for Memo {
    #[inline]
    fn below(
        &self,
        cx: &Cx,
        input: Plan,
        operand: &Operand,
        mut visit: impl FnMut(Bound) -> Flow,
    ) -> Flow {
        let id = self.set_of(input);
        let (set, request) = (&self.at[id], input.request());
        if operand.classes.is_empty() {
            let mut offered = set
                .delivered
                .iter()
                .filter(|traits| traits.satisfies(cx, request, input));
            return offered.try_for_each(|&traits| {
                visit(Bound::new(id.0, self.handle(id).requiring(traits)))
            });
        }
        let logical = if operand.binds(false) {
            &set.logical[..]
        } else {
            &[]
        };
        let physical = if operand.binds(true) {
            &set.physical[..]
        } else {
            &[]
        };
        let physical = physical
            .iter()
            .filter(|&&member| self.at[member].delivered.satisfies(cx, request, input));
        let mut members = logical
            .iter()
            .chain(physical)
            .filter(|&&member| !self.at[member].pruned);
        members.try_for_each(|&member| visit(self.bound(member)))
    }

    #[inline]
    fn above(
        &self,
        cx: &Cx,
        child: Bound,
        operand: &Operand,
        mut visit: impl FnMut(Bound, usize) -> Flow,
    ) -> Flow {
        let (set, delivered) = if child.plan.is_set() {
            (SetId(child.id), Some(child.plan.request()))
        } else {
            let member = &self.at[MemberId(child.id)];
            (member.set, member.physical.then_some(member.delivered))
        };
        let binds = [operand.binds(false), operand.binds(true)];
        self.at[set]
            .parents
            .iter()
            .try_for_each(|&(parent, position)| {
                let member = &self.at[parent];
                let reaches_child = || {
                    let input = cx.original(member.node).inputs()[position as usize];
                    delivered.is_none_or(|traits| traits.satisfies(cx, input.request(), input))
                };
                if binds[usize::from(member.physical)] && member.is_matchable() && reaches_child() {
                    visit(self.bound(parent), position as usize)
                } else {
                    Flow::Continue(())
                }
            })
    }
}

impl Operand {
    /// Whether the operand binds any physical class or, given false, any logical one.
    #[inline]
    fn binds(&self, physical: bool) -> bool {
        self.classes
            .iter()
            .any(|class| class.is_physical() == physical)
    }
}
