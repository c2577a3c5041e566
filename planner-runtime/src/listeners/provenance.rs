//! Which rule made a node, and from what.

use rustc_hash::FxHashMap;

use crate::{AnyNode, Cx, Event, Listener, Plan, Rule, StepKind};

/// How many nodes of a match, and below it, are searched for the one that a new node continues.
const NEAR_NODES: usize = 64;

/// The making of one node.
#[derive(Clone, Debug)]
pub struct Derivation {
    number: usize,
    name: &'static str,
    rule: Option<&'static Rule>,
    sources: Vec<Plan>,
    /// The derivation of what it was applied to, which is always an earlier one.
    previous: Option<usize>,
}

impl Derivation {
    /// How many derivations came before it. [`Provenance::count`] says how many there are so far.
    pub fn number(&self) -> usize {
        self.number
    }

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
    /// The pass that is running, and its input.
    pass: Option<(&'static str, Plan)>,
    /// The last pass that weighed plans. It may propose more of them to a search.
    proposer: Option<&'static str>,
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

    /// The derivations that led to `node`, latest first. Each continues from the matched node that
    /// is most like its own, or else from the root of the match.
    pub fn chain(&self, node: Plan) -> impl Iterator<Item = &Derivation> {
        std::iter::successors(self.of(node), |step| {
            Some(&self.derivations[step.previous?])
        })
    }

    /// How many derivations there have been.
    pub fn count(&self) -> usize {
        self.derivations.len()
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
            number: self.derivations.len(),
            name,
            rule,
            sources: sources.to_vec(),
            previous,
        });
        Some(self.derivations.len() - 1)
    }

    /// Credits each node of `plans` that is new to the derivation that `maker` names.
    fn credit(
        &mut self,
        cx: &Cx,
        plans: &[Plan],
        mut maker: impl FnMut(&mut Self, AnyNode<'_>) -> Option<usize>,
    ) {
        let mut stack = plans.to_vec();
        while let Some(plan) = stack.pop() {
            if let Some(node) = cx
                .node(plan)
                .filter(|node| !self.made_by.contains_key(&node.plan()))
            {
                let maker = maker(self, node);
                self.made_by.insert(node.plan(), maker);
                stack.extend(node.inputs());
            }
        }
    }

    fn credit_rule(&mut self, cx: &Cx, rule: &'static Rule, bound: &[Plan], results: &[Plan]) {
        let mut near: Vec<_> = bound.iter().filter_map(|&plan| cx.node(plan)).collect();
        let (matched, mut next) = (near.len(), 0);
        while let Some(node) = near.get(next).filter(|_| near.len() < NEAR_NODES).copied() {
            near.extend(
                node.inputs()
                    .iter()
                    .take(NEAR_NODES)
                    .filter_map(|&input| cx.node(input)),
            );
            next += 1;
        }
        self.credit(cx, results, |provenance, node| {
            let same = near
                .iter()
                .find(|old| old.data.payload == node.data.payload);
            let of_class = || {
                near[..matched]
                    .iter()
                    .find(|old| old.class() == node.class())
            };
            let of_arity = || {
                near[..matched]
                    .iter()
                    .find(|old| old.inputs().len() == node.inputs().len())
            };
            let alike = same.or_else(of_class).or_else(of_arity);
            let continued = alike.map(AnyNode::plan).or(bound.first().copied());
            let previous = continued.and_then(|old| provenance.maker(old));
            provenance.derive((rule.name(), Some(rule)), bound, previous)
        });
    }

    /// An operator that a pass only put over new inputs keeps its history, and one that it changed in
    /// its place continues it.
    fn credit_pass(&mut self, cx: &Cx, name: &'static str, input: Plan, output: Plan) {
        let nodes = cx.post_order(input).into_iter();
        let kept: FxHashMap<_, _> = nodes
            .map(|node| (node.data.payload, self.maker(node.plan())))
            .collect();
        let places = counterparts(cx, input, output);
        self.credit(cx, &[output], |provenance, node| {
            let previous = places
                .get(&node.plan())
                .map(|&old| (cx.original(old), provenance.maker(old)));
            match (previous, kept.get(&node.data.payload)) {
                (Some((old, maker)), _) if old.data.payload == node.data.payload => maker,
                (_, Some(&maker)) => maker,
                _ => provenance.derive((name, None), &[], previous.and_then(|(_, maker)| maker)),
            }
        });
    }

    fn credit_scalar_rules(&mut self, cx: &Cx, before: Plan, after: Plan) {
        let mut maker = self.maker(before);
        for rule in std::mem::take(&mut self.scalar_rules) {
            maker = self.derive((rule.name(), Some(rule)), &[before], maker);
        }
        self.credit(cx, &[after], |_, _| maker);
    }
}

/// For nodes of `new`, the node of the same class that stood in its place in `old`. An operator with
/// one input may have come or gone above it.
fn counterparts(cx: &Cx, old: Plan, new: Plan) -> FxHashMap<Plan, Plan> {
    let (mut places, mut pending) = (FxHashMap::default(), vec![(old, new)]);
    while let Some((old, new)) = pending.pop() {
        let (Some(old), Some(new)) = (cx.node(old), cx.node(new)) else {
            continue;
        };
        let is_alike = |a: AnyNode<'_>, b: Plan| cx.node(b).is_some_and(|b| a.class() == b.class());
        match (old.inputs(), new.inputs()) {
            _ if old.plan() == new.plan() || places.contains_key(&new.plan()) => {}
            // Two inputs under other fields may be other inputs, as when joins are ordered.
            ([_, _], _) if old.class() == new.class() && old.data.payload != new.data.payload => {}
            (a, b) if old.class() == new.class() && a.len() == b.len() => {
                places.insert(new.plan(), old.plan());
                pending.extend(a.iter().copied().zip(b.iter().copied()));
            }
            (&[below], _) if is_alike(new, below) => pending.push((below, new.plan())),
            (_, &[below]) if is_alike(old, below) => pending.push((old.plan(), below)),
            _ => {}
        }
    }
    places
}

impl Listener for Provenance {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        match *event {
            Event::StepStarted { kind, plan, .. } => {
                self.credit(cx, &[plan], |_, _| None);
                if let StepKind::Pass(name) = kind {
                    self.pass = Some((name, plan));
                }
            }
            Event::StepEnded { plan } => match self.pass.take() {
                Some((name, input)) => self.credit_pass(cx, name, input, plan),
                None => self.credit(cx, &[plan], |_, _| None),
            },
            Event::RuleFired {
                rule,
                bound,
                results,
            } => self.credit_rule(cx, rule, bound, results),
            Event::ScalarRewritten { rule, .. } | Event::ScalarRepeated { rule, .. }
                if !self.scalar_rules.contains(&rule) =>
            {
                self.scalar_rules.push(rule);
            }
            Event::Weighed { chosen, .. } => match (self.pass, self.proposer) {
                (Some((name, _)), _) => self.proposer = Some(name),
                (None, Some(name)) => {
                    self.credit(cx, &[chosen], |provenance, _| {
                        provenance.derive((name, None), &[], None)
                    });
                }
                (None, None) => {}
            },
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
