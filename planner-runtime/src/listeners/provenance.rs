//! Which rule made a node, and from what.

use rustc_hash::FxHashMap;

use crate::{AnyNode, Cx, Event, Listener, Plan, Rule, StepKind};

/// The making of one node.
#[derive(Clone, Debug)]
pub struct Derivation {
    name: &'static str,
    rule: Option<&'static Rule>,
    sources: Vec<Plan>,
    /// The derivation of what it was applied to, which is always an earlier one.
    previous: Option<usize>,
}

impl Derivation {
    /// The name of the rule or pass.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The rule, unless it was a pass, or `scalar` rules whose result was already known.
    pub fn rule(&self) -> Option<&'static Rule> {
        self.rule
    }

    /// What the rule's operands were bound to, the root first. A pass has none.
    pub fn sources(&self) -> &[Plan] {
        &self.sources
    }
}

/// A listener that remembers what first made each node.
#[derive(Default, Debug)]
pub struct Provenance {
    derivations: Vec<Derivation>,
    /// Every node seen, with its derivation unless it is part of the input.
    made_by: FxHashMap<Plan, Option<usize>>,
    /// The pass that is running, and its input.
    pass: Option<(&'static str, Plan)>,
    scalar_rules: Vec<&'static Rule>,
}

impl Provenance {
    /// Nothing seen yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// How `node` was made; none if it is part of the input plan.
    pub fn of(&self, node: Plan) -> Option<&Derivation> {
        Some(&self.derivations[(*self.made_by.get(&node.bare())?)?])
    }

    /// The derivations that led to `node`, latest first, following the root of each match.
    pub fn chain(&self, node: Plan) -> impl Iterator<Item = &Derivation> {
        std::iter::successors(self.of(node), |step| {
            Some(&self.derivations[step.previous?])
        })
    }

    fn maker(&self, node: Plan) -> Option<usize> {
        *self.made_by.get(&node.bare())?
    }

    fn derive(
        &mut self,
        (name, rule): (&'static str, Option<&'static Rule>),
        sources: &[Plan],
        previous: Option<usize>,
    ) -> Option<usize> {
        self.derivations.push(Derivation {
            name,
            rule,
            sources: sources.to_vec(),
            previous,
        });
        Some(self.derivations.len() - 1)
    }

    /// Credits each node of `plans` that is new to the derivation that `maker` names.
    fn credit(&mut self, cx: &Cx, plans: &[Plan], maker: impl Fn(AnyNode<'_>) -> Option<usize>) {
        let mut stack = plans.to_vec();
        while let Some(plan) = stack.pop() {
            if let Some(node) = cx
                .node(plan)
                .filter(|node| !self.made_by.contains_key(&node.plan()))
            {
                self.made_by.insert(node.plan(), maker(node));
                stack.extend(node.inputs());
            }
        }
    }

    /// An operator that a pass only put over new inputs keeps its history.
    fn credit_pass(&mut self, cx: &Cx, name: &'static str, input: Plan, output: Plan) {
        let nodes = cx.post_order(input).into_iter();
        let kept: FxHashMap<_, _> = nodes
            .map(|node| (node.data.payload, self.maker(node.plan())))
            .collect();
        let pass = self.derive((name, None), &[], None);
        self.credit(cx, &[output], |node| {
            kept.get(&node.data.payload).copied().unwrap_or(pass)
        });
    }

    fn credit_scalar_rules(&mut self, cx: &Cx, before: Plan, after: Plan) {
        let mut maker = self.maker(before);
        if self.scalar_rules.is_empty() {
            maker = self.derive(("scalar rules", None), &[before], maker);
        }
        for rule in std::mem::take(&mut self.scalar_rules) {
            maker = self.derive((rule.name(), Some(rule)), &[before], maker);
        }
        self.credit(cx, &[after], |_| maker);
    }
}

impl Listener for Provenance {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        match *event {
            Event::StepStarted { kind, plan, .. } => {
                self.credit(cx, &[plan], |_| None);
                if let StepKind::Pass(name) = kind {
                    self.pass = Some((name, plan));
                }
            }
            Event::StepEnded { plan } => match self.pass.take() {
                Some((name, input)) => self.credit_pass(cx, name, input, plan),
                None => self.credit(cx, &[plan], |_| None),
            },
            Event::RuleFired {
                rule,
                bound,
                results,
            } => {
                let previous = bound.first().and_then(|&root| self.maker(root));
                let maker = self.derive((rule.name(), Some(rule)), bound, previous);
                self.credit(cx, results, |_| maker);
            }
            Event::ScalarRewritten { rule, .. } if !self.scalar_rules.contains(&rule) => {
                self.scalar_rules.push(rule);
            }
            Event::Replaced {
                rule: None,
                before,
                after,
                ..
            } => self.credit_scalar_rules(cx, before, after),
            Event::Rebuilt { before, after } => {
                let inherited = self.maker(before);
                self.made_by.entry(after).or_insert(inherited);
            }
            _ => {}
        }
    }
}
