//! How pass-through, enforcers and derivation vary a physical node, in the memo and in a preview.

use smallvec::SmallVec;

use crate::traits::ItemId;
use crate::{Cx, Derive, DeriveMode, DeriveTogether, Derives, Plan, Traits};

impl Cx {
    /// The variant of `node` that has `required`, which can only be in its own convention.
    pub(crate) fn passed_through(&self, node: Plan, required: Traits) -> Option<Plan> {
        let convention = required.convention(self);
        let is_possible = self.delivered(node).satisfies(self, convention, node);
        is_possible.then(|| self.adapted(node, required))?
    }

    /// The traits of `required` whose enforcers are due because some node of `set` has only
    /// `delivered`. `tried` has a bit for each that was listed before.
    pub(crate) fn to_enforce(
        &self,
        delivered: Traits,
        required: Traits,
        set: Plan,
        tried: &mut u64,
    ) -> SmallVec<[ItemId; 4]> {
        let mut due = SmallVec::new();
        for (&item, bit) in required.items(self).iter().zip((0..64).map(|at| 1 << at)) {
            // Any other trait is enforced even if it is there, as the next enforcer may destroy it.
            let is_needless = || {
                self.traits.item(item).class().is_convention() && delivered.meets(self, item, set)
            };
            if *tried & bit == 0 && !is_needless() {
                *tried |= bit;
                due.push(item);
            }
        }
        due
    }

    /// What a physical node asks of `input`, which has `delivered`: whoever put a physical node
    /// there may rely on all that it delivers.
    #[inline]
    pub(crate) fn relied_on(&self, delivered: Traits, input: Plan) -> Traits {
        let request = input.request();
        match request.goal(self) {
            _ if !delivered.satisfies(self, request, input) => request,
            Some(goal) => delivered.within_goal(self, goal),
            None => delivered,
        }
    }

    /// Whether traits of the inputs of a physical node could give it variants.
    pub(crate) fn may_derive(&self, node: Plan) -> bool {
        let class = self.original(node).class();
        !class.passes().is_empty()
            || self.provides::<Derive>(class)
            || self.provides::<DeriveTogether>(class)
    }

    /// The variants of `node` for what each input `offers`, or for `only` one offer of one input.
    pub(crate) fn derived(
        &self,
        node: Plan,
        offers: &[Vec<Traits>],
        only: Option<(usize, Traits)>,
    ) -> Vec<Plan> {
        if offers.iter().all(Vec::is_empty) {
            return Vec::new();
        }
        let last = offers.len() - 1;
        let consulted = match self.ask(node, Derives) {
            DeriveMode::Never => return Vec::new(),
            DeriveMode::First => 0..=0,
            DeriveMode::Last => last..=last,
            DeriveMode::Each => 0..=last,
            DeriveMode::Together => {
                let inputs = offers.to_vec();
                let variants = self.ask(node, DeriveTogether { inputs }).into_iter();
                return variants
                    .filter_map(|variant| self.unforcing(node, variant, |at| &offers[at][..]))
                    .collect();
            }
        };
        let all = consulted.flat_map(|input| offers[input].iter().map(move |&own| (input, own)));
        all.filter(|&offer| only.is_none_or(|only| only == offer))
            .filter_map(|(input, traits)| {
                let (variant, source) = (self.ask(node, Derive { input, traits })?, [traits]);
                self.unforcing(node, variant, |at| if at == input { &source } else { &[] })
            })
            .collect()
    }

    /// Where a derived variant asks an input for what `sources` says is there already, nothing is
    /// enforced on its behalf.
    fn unforcing<'s>(
        &self,
        original: Plan,
        variant: Plan,
        sources: impl Fn(usize) -> &'s [Traits],
    ) -> Option<Plan> {
        let variant = self.node(variant).filter(|node| node.plan() != original)?;
        let before = self.original(original).inputs();
        let inputs = variant.inputs().iter().enumerate().map(|(at, &input)| {
            let is_derived = before
                .get(at)
                .is_some_and(|&before| before != input && before.bare() == input.bare())
                && sources(at)
                    .iter()
                    .any(|traits| traits.satisfies(self, input.request(), input));
            match is_derived {
                true => input.requiring(input.request().unforced()),
                false => input,
            }
        });
        Some(variant.with_inputs(inputs))
    }
}
