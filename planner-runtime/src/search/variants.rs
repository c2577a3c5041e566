//! Filling a subset with proposals, variants and enforcers: the same for every driver.

use smallvec::SmallVec;

use super::Search;
use crate::memo::{Member, MemberId, Origin, SetId, SubsetId};
use crate::{Error, Plan, Traits};

impl Search<'_, '_> {
    /// Takes the proposal for a subset, then makes the variants and the enforcers that it needs.
    pub(super) fn open(&mut self, id: SubsetId) -> Result<(), Error> {
        if !self.memo.at[id].live || self.memo.at[id].open {
            return Ok(());
        }
        self.take_proposal(id)?;
        let subset = &mut self.memo.at[id];
        if !subset.live {
            self.memo.reshaped = true;
            return Ok(());
        }
        subset.open = true;
        let set = subset.set;
        let members = SmallVec::<[_; 4]>::from_slice(&self.memo.at[set].physical);
        members
            .iter()
            .try_for_each(|&member| self.pass_through(member, id))?;
        members
            .iter()
            .try_for_each(|&member| self.enforce(member, id))
    }

    fn take_proposal(&mut self, id: SubsetId) -> Result<(), Error> {
        let (set, traits) = (self.memo.at[id].set, self.memo.at[id].traits);
        if self.winding_down || traits.is_unforced() {
            return Ok(());
        }
        let first = self.cx.original(self.memo.handle(set)).plan();
        let Some(for_traits) = self.cx.proposers.borrow().get(&first).cloned() else {
            return Ok(());
        };
        self.run.await_choices(self.cx);
        let proposed = for_traits(self.cx, traits);
        self.run.emit_choices(self.cx);
        if let Some(plan) = proposed {
            self.memo
                .register(self.cx, self.run, plan, Some(set), Origin::Original)?;
        }
        Ok(())
    }

    /// Offers a member that is new or has changed to the open subsets of its set, and derives from it.
    pub(super) fn vary(&mut self, member: MemberId) -> Result<(), Error> {
        if !self.memo.at[member].physical {
            return Ok(());
        }
        let set = self.memo.at[member].set;
        for subset in SmallVec::<[_; 4]>::from_slice(&self.memo.at[set].subsets) {
            if self.memo.at[subset].open {
                self.pass_through(member, subset)?;
                self.enforce(member, subset)?;
            }
        }
        self.derive(member, None)
    }

    /// The traits of `subset`, if they may be forced on `member`'s set and `member` lacks them.
    fn lacking(&self, member: MemberId, subset: SubsetId) -> Option<Traits> {
        let (member, traits) = (&self.memo.at[member], self.memo.at[subset].traits);
        (!traits.is_unforced() && !member.delivered.satisfies(self.cx, traits, member.node))
            .then(|| traits.without_goal(self.cx))
    }

    fn pass_through(&mut self, member: MemberId, subset: SubsetId) -> Result<(), Error> {
        let Member {
            node,
            delivered,
            origin,
            ..
        } = self.memo.at[member];
        let (cx, traits) = (self.cx, self.memo.at[subset].traits);
        let variant = match self.lacking(member, subset) {
            Some(required) if origin == Origin::Original => cx.passed_through(node, required),
            // Under a row goal a member costs less, and so it takes part as a variant.
            None if traits.has_goal() && delivered.satisfies(cx, traits, node) => Some(node),
            _ => None,
        };
        variant.map_or(Ok(()), |variant| {
            self.add_variant(node, variant, subset, Origin::PassedThrough)
        })
    }

    fn add_variant(
        &mut self,
        made_from: Plan,
        variant: Plan,
        subset: SubsetId,
        origin: Origin,
    ) -> Result<(), Error> {
        let (cx, set) = (self.cx, self.memo.handle(self.memo.at[subset].set));
        cx.share_facts(variant, set);
        let variant = cx.under_goal(variant, self.memo.at[subset].traits);
        self.run.rebuilt(cx, made_from, variant);
        self.memo
            .register_variant(cx, self.run, variant, subset, origin)
    }

    fn enforce(&mut self, member: MemberId, subset: SubsetId) -> Result<(), Error> {
        let Some(required) = self.lacking(member, subset) else {
            return Ok(());
        };
        let (cx, delivered) = (self.cx, self.memo.at[member].delivered);
        let input = self.memo.handle(self.memo.at[subset].set);
        let tried = &mut self.memo.at[subset].enforced;
        for item in cx.to_enforce(delivered, required, input, tried) {
            for enforcer in self.run.enforce(cx, self.index, input, required, item)? {
                self.add_variant(enforcer, enforcer, subset, Origin::Enforcer)?;
            }
        }
        Ok(())
    }

    /// Lets the parents of `set` derive from traits that it has begun to deliver.
    pub(super) fn derive_parents(&mut self, set: SetId, traits: Traits) -> Result<(), Error> {
        if traits.is_notable(self.cx) {
            for (parent, position) in self.memo.at[set].parents.clone() {
                self.derive(parent, Some((position as usize, traits)))?;
            }
        }
        Ok(())
    }

    /// Whether traits of the member's inputs could give it variants.
    pub(super) fn may_derive(&self, member: MemberId) -> bool {
        let member = &self.memo.at[member];
        member.live
            && member.physical
            && member.origin == Origin::Original
            && self.cx.may_derive(member.node)
    }

    /// Derives from `only` one input's new traits, or else from all that the inputs deliver.
    fn derive(&mut self, member: MemberId, only: Option<(usize, Traits)>) -> Result<(), Error> {
        if !self.may_derive(member) {
            return Ok(());
        }
        let (cx, node) = (self.cx, self.memo.at[member].node);
        let offers = |set: SetId| {
            let delivered = self.memo.at[set].delivered.iter().copied();
            delivered.filter(|traits| traits.is_notable(cx)).collect()
        };
        let has_offers = |set: SetId| {
            let mut delivered = self.memo.at[set].delivered.iter();
            delivered.any(|traits| traits.is_notable(cx))
        };
        if !self.memo.input_sets(cx, member).any(has_offers) {
            return Ok(());
        }
        let offers: SmallVec<[Vec<_>; 2]> = self.memo.input_sets(cx, member).map(offers).collect();
        for variant in cx.derived(node, &offers, only) {
            self.run.rebuilt(cx, node, variant);
            let set = self.memo.at[member].set;
            self.memo
                .register(cx, self.run, variant, Some(set), Origin::Derived)?;
        }
        Ok(())
    }
}
