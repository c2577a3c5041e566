//! Which rule made a node, and from what.

use rustc_hash::FxHashMap;

use crate::{Cx, Event, Listener, Plan, Rule, StepKind};

/// The making of one node.
#[derive(Clone, Debug)]
pub struct Derivation {
    name: &'static str,
    rule: Option<&'static Rule>,
    sources: Vec<Plan>,
}

impl Derivation {
    /// The name of the rule or pass.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The rule, unless it was a pass.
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
    pass: Option<&'static str>,
    last_scalar_rule: Option<&'static Rule>,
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
        std::iter::successors(self.of(node), |step| self.of(*step.sources.first()?))
    }

    /// Credits the nodes of `plans` that are new.
    fn credit(&mut self, cx: &Cx, plans: &[Plan], derivation: Option<Derivation>) {
        let id = derivation.map(|derivation| {
            // Sources get their entries first, so no chain can come back to itself.
            for &source in &derivation.sources {
                self.made_by.entry(source.bare()).or_default();
            }
            self.derivations.push(derivation);
            self.derivations.len() - 1
        });
        let mut stack = plans.to_vec();
        while let Some(plan) = stack.pop() {
            if let Some(node) = cx
                .node(plan)
                .filter(|node| !self.made_by.contains_key(&node.plan()))
            {
                self.made_by.insert(node.plan(), id);
                stack.extend(node.inputs());
            }
        }
    }

    fn credit_rule(&mut self, cx: &Cx, plans: &[Plan], rule: &'static Rule, sources: &[Plan]) {
        self.credit(
            cx,
            plans,
            Some(Derivation {
                name: rule.name(),
                rule: Some(rule),
                sources: sources.to_vec(),
            }),
        );
    }
}

impl Listener for Provenance {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        match *event {
            Event::StepStarted { kind, plan, .. } => {
                self.credit(cx, &[plan], None);
                self.pass = if let StepKind::Pass(name) = kind {
                    Some(name)
                } else {
                    None
                };
            }
            Event::StepEnded { plan } => {
                let derivation = self.pass.map(|name| Derivation {
                    name,
                    rule: None,
                    sources: Vec::new(),
                });
                self.credit(cx, &[plan], derivation);
            }
            Event::RuleFired {
                rule,
                bound,
                results,
            } => self.credit_rule(cx, results, rule, bound),
            Event::ScalarRewritten { rule, .. } => self.last_scalar_rule = Some(rule),
            Event::Replaced {
                rule: None,
                before,
                after,
                ..
            } => {
                if let Some(rule) = self.last_scalar_rule {
                    self.credit_rule(cx, &[after], rule, &[before]);
                }
            }
            Event::Rebuilt { before, after } => {
                let inherited = self.made_by.get(&before).copied().flatten();
                self.made_by.entry(after).or_insert(inherited);
            }
            _ => {}
        }
    }
}
