//! The physical nodes that rules and derivation give a plan.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Preview;
use crate::call::Results;
use crate::hep::Tree;
use crate::matcher::{Bound, Flow, for_each_match};
use crate::rule::Body;
use crate::traits::ItemId;
use crate::{Call, Cx, Plan, Rule, RuleKind, Traits};

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub node: Plan,
    /// The alternative that it implements.
    pub source: Plan,
    pub delivered: Traits,
    pub is_derived: bool,
}

impl Preview {
    pub(super) fn members(&self, cx: &Cx, plan: Plan) -> Rc<[Member]> {
        if let Some(known) = self.members.borrow().get(&plan) {
            return Rc::clone(known);
        }
        let mut members = Vec::new();
        self.implement(cx, plan, plan, &mut members);
        let alternatives = self.alternatives.borrow().get(&plan).cloned();
        for alternative in alternatives.into_iter().flatten() {
            if !members.is_empty() && cx.should_hurry() {
                break;
            }
            self.implement(cx, plan, alternative, &mut members);
        }
        members.extend(self.given.borrow().get(&plan).map(|&delivered| Member {
            node: plan,
            source: plan,
            delivered,
            is_derived: true,
        }));
        let members: Rc<[Member]> = members.into();
        self.members.borrow_mut().insert(plan, Rc::clone(&members));
        members
    }

    fn implement(&self, cx: &Cx, plan: Plan, source: Plan, members: &mut Vec<Member>) {
        let node = cx.original(source);
        if node.class().is_physical() {
            return self.add(cx, plan, source, source, members);
        }
        let rules = self.index.rooted_at(node).map(|rule| rule.rule);
        for rule in rules.filter(|rule| rule.kind() == RuleKind::Implement) {
            let start = (0, Bound::new(0, source));
            let _ = for_each_match(cx, &Tree, rule.operands(), start, |bound| {
                for result in apply(cx, rule, bound, Traits::NONE) {
                    self.add(cx, plan, source, result.bare(), members);
                }
                Flow::Continue(())
            });
        }
    }

    fn add(&self, cx: &Cx, plan: Plan, source: Plan, node: Plan, members: &mut Vec<Member>) {
        let Some(node) = cx.node(node).filter(|node| node.class().is_physical()) else {
            return;
        };
        let mut push = |node: Plan, is_derived| {
            cx.share_facts(node, plan);
            members.push(Member {
                node,
                source,
                delivered: cx.delivered(node),
                is_derived,
            });
        };
        let relied_on = |&input: &Plan| input.requiring(cx.relied_on(cx.delivered(input), input));
        let node = node.with_inputs(node.inputs().iter().map(relied_on));
        push(node, false);
        if cx.may_derive(node) {
            let offers = |input: Plan| cx.descend(|| self.offers(cx, input.bare()));
            let inputs = cx.original(node).inputs();
            let offers: SmallVec<[_; 2]> = inputs.iter().copied().map(offers).collect();
            for variant in cx.derived(node, &offers, None) {
                push(variant, true);
            }
        }
    }

    /// The traits, beyond a convention, that plans for `plan` deliver unasked.
    fn offers(&self, cx: &Cx, plan: Plan) -> Vec<Traits> {
        let mut offers = Vec::new();
        for member in self.members(cx, plan).iter() {
            if member.delivered.is_notable(cx) && !offers.contains(&member.delivered) {
                offers.push(member.delivered);
            }
        }
        offers
    }

    pub(super) fn enforcers(&self, cx: &Cx, plan: Plan, required: Traits, item: ItemId) -> Results {
        let class = cx.traits.item(item).class();
        let rules = self.index.enforcers.iter();
        rules
            .filter(|(needs, _)| needs.is(class))
            .flat_map(|(_, rule)| apply(cx, rule.rule, &[Bound::new(0, plan)], required))
            .filter_map(|result| cx.adapted(result, required))
            .collect()
    }
}

fn apply(cx: &Cx, rule: &'static Rule, bound: &[Bound], needed: Traits) -> Results {
    let (Body::Pattern { apply, .. } | Body::Enforce { apply, .. }) = rule.body() else {
        return Results::new();
    };
    let mut call = Call::new(cx, bound, needed, false, rule.edit());
    let has_failed = apply(&mut call).is_err() | cx.take_fault().is_err();
    match has_failed {
        true => Results::new(),
        false => call.results,
    }
}
