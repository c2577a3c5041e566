//! What a cost-based step would make of a plan, found without a memo.

mod members;
mod plans;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use members::Member;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::index::{RuleIndex, RuleRef};
use crate::{Class, Cost, Cx, Plan, Rule, RuleKind, RuleSet, Traits};

/// Costs plans as a cost-based step will: with its `implement` and `enforce` rules, and with every
/// provider and trait. A pass that lists equivalent plans itself, as join ordering does, can so
/// choose among them and leave the memo small.
///
/// It does not explore. Below its root, a pattern sees a plan and none of its alternatives. A rule
/// that fails gives nothing here, and is reported by the step itself.
pub struct Preview {
    index: Arc<RuleIndex>,
    alternatives: RefCell<FxHashMap<Plan, Vec<Plan>>>,
    members: RefCell<FxHashMap<Plan, Rc<[Member]>>>,
    /// By plan, with its request.
    winners: RefCell<FxHashMap<Plan, State>>,
    chosen: RefCell<FxHashMap<Plan, Plan>>,
    given: RefCell<FxHashMap<Plan, Traits>>,
    depth: Cell<usize>,
    /// The outermost question that a circle of enforcers has come back to.
    circled: Cell<usize>,
}

#[derive(Clone, Copy)]
enum State {
    Asking { depth: usize },
    Known(Option<Winner>),
}

/// A physical node that has the requested traits.
#[derive(Clone, Copy)]
struct Candidate {
    node: Plan,
    /// The alternative that it implements. An enforcer has none.
    source: Option<Plan>,
}

#[derive(Clone, Copy)]
struct Winner {
    cost: Cost,
    candidate: Candidate,
}

impl Preview {
    /// A preview of the cost-based step that follows the running pass, if one does.
    pub fn of_next_search(cx: &Cx) -> Option<Self> {
        cx.next_search.clone().map(Self::of_index)
    }

    /// A preview of a step with these rules.
    pub fn of_rules(rules: impl Into<RuleSet>) -> Self {
        let rules = rules.into();
        let numbered = rules.iter().zip(0..);
        let numbered: Vec<_> = numbered
            .map(|(rule, number)| RuleRef { rule, number })
            .collect();
        Self::of_index(Arc::new(RuleIndex::new(&numbered)))
    }

    /// A preview with the same rules, which knows of no alternative yet.
    #[must_use]
    pub fn with_same_rules(&self) -> Self {
        Self::of_index(Arc::clone(&self.index))
    }

    fn of_index(index: Arc<RuleIndex>) -> Self {
        Self {
            index,
            alternatives: RefCell::default(),
            members: RefCell::default(),
            winners: RefCell::default(),
            chosen: RefCell::default(),
            given: RefCell::default(),
            depth: Cell::new(0),
            circled: Cell::new(usize::MAX),
        }
    }

    /// The `implement` rules that have an operand for `class`.
    pub fn implementing(&self, class: &'static Class) -> impl Iterator<Item = &'static Rule> {
        let rules = self.index.entries(class).iter();
        rules
            .map(|entry| entry.rule.rule)
            .filter(|rule| rule.kind() == RuleKind::Implement)
    }

    /// The `enforce` rules.
    pub fn enforcing(&self) -> impl Iterator<Item = &'static Rule> {
        self.index.enforcers.iter().map(|(_, rule)| rule.rule)
    }

    /// Lets `alternative` stand wherever `plan` does. Add them all before asking about `plan`.
    pub fn add_alternative(&self, cx: &Cx, plan: Plan, alternative: Plan) {
        let (plan, alternative) = (plan.bare(), alternative.bare());
        if alternative != plan {
            cx.share_facts(alternative, plan);
            let mut alternatives = self.alternatives.borrow_mut();
            alternatives.entry(plan).or_default().push(alternative);
        }
    }

    /// Takes `plan` to have the traits of its request for nothing, unless the rules give it them.
    /// This is for an input that only exploring, or another engine, can implement.
    pub fn assume(&self, cx: &Cx, plan: Plan) {
        if self.cost(cx, plan).is_none() {
            self.given.borrow_mut().insert(plan.bare(), plan.request());
            self.members.borrow_mut().remove(&plan.bare());
            self.winners.borrow_mut().remove(&plan);
        }
    }

    /// The cost of the cheapest physical plan for `plan` that has the traits of its request.
    pub fn cost(&self, cx: &Cx, plan: Plan) -> Option<Cost> {
        Some(self.winner(cx, plan)?.cost)
    }

    /// The top node of that plan. Its inputs are those of `plan`, with what it asks of them, or else
    /// `plan` itself, for an enforcer, or nodes that a rule has put between.
    pub fn implementation(&self, cx: &Cx, plan: Plan) -> Option<Plan> {
        Some(self.winner(cx, plan)?.candidate.node)
    }

    fn winner(&self, cx: &Cx, plan: Plan) -> Option<Winner> {
        let depth = self.depth.get();
        match self.winners.borrow().get(&plan) {
            Some(&State::Known(winner)) => return winner,
            Some(&State::Asking { depth }) => {
                self.circled.update(|circled| circled.min(depth));
                return None;
            }
            None => {}
        }
        let asking = State::Asking { depth };
        self.winners.borrow_mut().insert(plan, asking);
        self.depth.set(depth + 1);
        let winner = cx.descend(|| self.cheapest_of(cx, plan, self.candidates(cx, plan)));
        self.depth.set(depth);
        // An answer that left out a question still open holds only for that question.
        if self.circled.get() < depth {
            self.winners.borrow_mut().remove(&plan);
        } else {
            self.circled.set(usize::MAX);
            self.winners.borrow_mut().insert(plan, State::Known(winner));
        }
        winner
    }

    fn cheapest_of(
        &self,
        cx: &Cx,
        plan: Plan,
        candidates: impl IntoIterator<Item = Candidate>,
    ) -> Option<Winner> {
        let mut best: Option<Winner> = None;
        for candidate in candidates {
            let limit = best.map(|best| best.cost);
            if let Some(cost) = self.cost_below(cx, plan, candidate.node, limit) {
                best = Some(Winner { cost, candidate });
            }
        }
        best
    }

    /// The cost of `node` in place of `plan`, with its inputs, if that is less than `limit`.
    fn cost_below(&self, cx: &Cx, plan: Plan, node: Plan, limit: Option<Cost>) -> Option<Cost> {
        let within = |cost: Cost| limit.is_none_or(|limit| cost < limit).then_some(cost);
        if !cx.original(node).class().is_physical() {
            return within(Cost::ZERO);
        }
        cx.share_facts(node, plan);
        let own = Some(cx.own_cost(node, plan.request().share(cx))).filter(|own| own.is_valid())?;
        let mut inputs = cx.original(node).inputs().iter();
        inputs.try_fold(within(own)?, |sum, &input| {
            within(sum + self.cost(cx, input)?)
        })
    }

    /// What the memo's subset for the request of `plan` would hold.
    fn candidates(&self, cx: &Cx, plan: Plan) -> SmallVec<[Candidate; 8]> {
        let (request, required) = (plan.request(), plan.request().without_goal(cx));
        let mut candidates = SmallVec::new();
        let mut offer = |node: Plan, source| {
            cx.share_facts(node, plan);
            let node = match cx.original(node).class().is_physical() {
                true => cx.under_goal(node, request),
                false => node,
            };
            candidates.push(Candidate { node, source });
        };
        let mut enforced = 0;
        for member in self.members(cx, plan.bare()).iter() {
            if member.delivered.satisfies(cx, required, plan) {
                offer(member.node, Some(member.source));
            } else if !required.is_unforced() {
                if !member.is_derived
                    && let Some(variant) = cx.passed_through(member.node, required)
                {
                    offer(variant, Some(member.source));
                }
                for item in cx.to_enforce(member.delivered, required, plan, &mut enforced) {
                    for enforcer in self.enforcers(cx, plan.bare(), required, item) {
                        offer(enforcer, None);
                    }
                }
            }
        }
        candidates
    }
}
