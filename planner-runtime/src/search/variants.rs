//! Pass-through, enforcers and derivation: the same for every driver.

use super::Search;
use crate::memo::{Member, MemberId, Origin, SetId, SubsetId};
use crate::{Derive, DeriveMode, DeriveTogether, Derives, Error, Plan, Traits};

impl Search<'_, '_> {
    /// Makes the variants, then the enforcers, that a subset needs.
    pub(super) fn open(&mut self, id: SubsetId) -> Result<(), Error> {
        let subset = &mut self.memo.at[id];
        if !subset.live || std::mem::replace(&mut subset.open, true) {
            return Ok(());
        }
        let set = subset.set;
        let members = self.memo.at[set].physical.clone();
        members
            .iter()
            .try_for_each(|&member| self.pass_through(member, id))?;
        members
            .iter()
            .try_for_each(|&member| self.enforce(member, id))
    }

    /// Offers a member that is new or has changed to the open subsets of its set, and derives from it.
    pub(super) fn vary(&mut self, member: MemberId) -> Result<(), Error> {
        if !self.memo.at[member].physical {
            return Ok(());
        }
        let set = self.memo.at[member].set;
        for subset in self.memo.at[set].subsets.clone() {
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
            .then_some(traits)
    }

    fn pass_through(&mut self, member: MemberId, subset: SubsetId) -> Result<(), Error> {
        let Member {
            node,
            delivered,
            origin,
            ..
        } = self.memo.at[member];
        let cx = self.cx;
        if let Some(required) = self.lacking(member, subset)
            && origin == Origin::Original
            && delivered.satisfies(cx, required.convention(cx), node)
            && let Some(variant) = cx.adapted(node, required)
        {
            self.run.rebuilt(cx, node, variant);
            self.memo
                .register_variant(cx, self.run, variant, subset, Origin::PassedThrough)?;
        }
        Ok(())
    }

    fn enforce(&mut self, member: MemberId, subset: SubsetId) -> Result<(), Error> {
        let Some(required) = self.lacking(member, subset) else {
            return Ok(());
        };
        let (cx, delivered) = (self.cx, self.memo.at[member].delivered);
        let input = self.memo.handle(self.memo.at[subset].set);
        for (&item, bit) in required.items(cx).iter().zip((0..64).map(|at| 1 << at)) {
            // Any other trait is enforced even if it is there, as the next enforcer may destroy it.
            let needless =
                cx.traits.item(item).class().is_convention() && delivered.meets(cx, item, input);
            if needless || self.memo.at[subset].enforced & bit != 0 {
                continue;
            }
            self.memo.at[subset].enforced |= bit;
            for enforcer in self.run.enforce(cx, self.index, input, required, item)? {
                self.memo
                    .register_variant(cx, self.run, enforcer, subset, Origin::Enforcer)?;
            }
        }
        Ok(())
    }

    /// Lets the parents of `set` derive from traits that it has begun to deliver.
    pub(super) fn derive_parents(&mut self, set: SetId, traits: Traits) -> Result<(), Error> {
        if self.is_notable(traits) {
            for (parent, position) in self.memo.at[set].parents.clone() {
                self.derive(parent, Some((position as usize, traits)))?;
            }
        }
        Ok(())
    }

    /// Whether there is more to `traits` than a convention.
    fn is_notable(&self, traits: Traits) -> bool {
        traits.items(self.cx).len() > 1
    }

    /// Whether traits of the member's inputs could give it variants.
    pub(super) fn may_derive(&self, member: MemberId) -> bool {
        let member = &self.memo.at[member];
        let class = self.cx.original(member.node).class();
        member.live
            && member.physical
            && member.origin == Origin::Original
            && (!class.passes().is_empty()
                || self.cx.provides::<Derive>(class)
                || self.cx.provides::<DeriveTogether>(class))
    }

    /// Derives from `only` one input's new traits, or else from all that the inputs deliver.
    fn derive(&mut self, member: MemberId, only: Option<(usize, Traits)>) -> Result<(), Error> {
        if !self.may_derive(member) {
            return Ok(());
        }
        let (cx, node) = (self.cx, self.memo.at[member].node);
        let offers = |set: SetId| {
            self.memo.at[set]
                .delivered
                .iter()
                .copied()
                .filter(|&traits| self.is_notable(traits))
        };
        let offered: Vec<_> = match only {
            Some(offer) => vec![offer],
            None => {
                let sets = self.memo.input_sets(cx, member).enumerate();
                sets.flat_map(|(input, set)| offers(set).map(move |traits| (input, traits)))
                    .collect()
            }
        };
        if offered.is_empty() {
            return Ok(());
        }
        let last = self.memo.at[member].inputs.len() - 1;
        let consulted = match cx.ask(node, Derives) {
            DeriveMode::Never => return Ok(()),
            DeriveMode::First => 0..=0,
            DeriveMode::Last => last..=last,
            DeriveMode::Each => 0..=last,
            DeriveMode::Together => {
                let inputs: Vec<Vec<_>> = self
                    .memo
                    .input_sets(cx, member)
                    .map(|set| offers(set).collect())
                    .collect();
                let variants = cx.ask(
                    node,
                    DeriveTogether {
                        inputs: inputs.clone(),
                    },
                );
                return variants.into_iter().try_for_each(|variant| {
                    self.add_derived(member, variant, |at| &inputs[at][..])
                });
            }
        };
        for (input, traits) in offered
            .into_iter()
            .filter(|(input, _)| consulted.contains(input))
        {
            if let Some(variant) = cx.ask(self.memo.at[member].node, Derive { input, traits }) {
                let source = [traits];
                self.add_derived(
                    member,
                    variant,
                    |at| if at == input { &source[..] } else { &[] },
                )?;
            }
        }
        Ok(())
    }

    /// Registers a derived variant. Where it asks an input for what `sources` says is there already,
    /// nothing is enforced on its behalf.
    fn add_derived<'s>(
        &mut self,
        member: MemberId,
        variant: Plan,
        sources: impl Fn(usize) -> &'s [Traits],
    ) -> Result<(), Error> {
        let (cx, original) = (self.cx, self.memo.at[member].node);
        let Some(variant) = cx
            .node(variant)
            .filter(|variant| variant.plan() != original)
        else {
            return Ok(());
        };
        let before = cx.original(original).inputs();
        let variant =
            variant.with_inputs(variant.inputs().iter().enumerate().map(|(at, &input)| {
                let is_derived = before
                    .get(at)
                    .is_some_and(|&before| before != input && before.bare() == input.bare())
                    && sources(at)
                        .iter()
                        .any(|traits| traits.satisfies(cx, input.request(), input));
                if is_derived {
                    input.requiring(input.request().unforced())
                } else {
                    input
                }
            }));
        self.run.rebuilt(cx, original, variant);
        let set = self.memo.at[member].set;
        self.memo
            .register(cx, self.run, variant, Some(set), Origin::Derived)
            .map(drop)
    }
}
