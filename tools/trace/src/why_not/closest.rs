//! How near each node that a rule could see came to matching its pattern.

use std::collections::hash_map::Entry;

use planner_runtime::__private::{Arity, Operand};
use planner_runtime::{Cx, Event, Memo, Plan, Rule, StepKind, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

/// How an operand rejects a node; the later, the closer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    Class,
    /// A subclass whose fields may change the meaning, or a physical one of a logical operand.
    Subclass,
    Arity,
    Traits,
    Fields,
}

#[derive(Clone, Copy)]
pub(super) struct Miss {
    pub operand: usize,
    pub found: Plan,
    pub fault: Fault,
}

/// A pattern, or a part of one, laid over a node.
#[derive(Clone)]
pub(super) struct Fit {
    pub root: Plan,
    /// The nodes that their operands accept.
    bound: Vec<Plan>,
    /// The first operand that fails.
    pub miss: Option<Miss>,
}

impl Fit {
    fn closeness(&self) -> (bool, usize, Option<Fault>) {
        (
            self.miss.is_none(),
            self.bound.len(),
            self.miss.map(|miss| miss.fault),
        )
    }

    fn closer(self, other: Fit) -> Fit {
        if other.closeness() > self.closeness() {
            other
        } else {
            self
        }
    }
}

/// Why a rule was not called on a node that it matches.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    /// This rule, or the `scalar` rules, replaced this node of the match.
    Rewritten(Option<&'static Rule>, Plan),
    Pruned,
    /// A search did not come to it.
    Skipped,
    /// A Hep step ended, or did not look there.
    Unvisited,
}

pub(super) struct Candidates {
    rule: &'static Rule,
    seen: FxHashSet<Plan>,
    called: FxHashSet<Plan>,
    /// For each node of a match in Hep, the match's position in `matches`.
    parts: FxHashMap<Plan, usize>,
    matches: Vec<(Plan, Obstacle)>,
    pub closest: Option<Fit>,
}

impl Candidates {
    pub fn new(rule: &'static Rule) -> Self {
        let (seen, called, parts, matches, closest) = Default::default();
        Self {
            rule,
            seen,
            called,
            parts,
            matches,
            closest,
        }
    }

    /// The first match on which the rule was never called.
    pub fn uncalled(&self) -> Option<(Plan, Obstacle)> {
        self.matches
            .iter()
            .copied()
            .find(|(root, _)| !self.called.contains(root))
    }

    /// Takes the events of the steps that have the rule.
    pub fn event(&mut self, cx: &Cx, step: StepKind, event: &Event<'_>) {
        match (step, *event) {
            (_, Event::MatchTried { rule, bound, .. }) if rule == self.rule => {
                self.called.extend(bound.first())
            }
            (
                StepKind::Hep,
                Event::StepStarted { plan, .. } | Event::Rebuilt { after: plan, .. },
            ) => {
                self.scan_plan(cx, plan);
            }
            (
                StepKind::Hep,
                Event::Replaced {
                    rule,
                    before,
                    after,
                    ..
                },
            ) => {
                if let Some(at) = self.parts.remove(&before)
                    && let (_, obstacle @ Obstacle::Unvisited) = &mut self.matches[at]
                {
                    *obstacle = Obstacle::Rewritten(rule, before);
                }
                self.scan_plan(cx, after);
            }
            // A merge gives a node a new handle.
            (_, Event::Rebuilt { before, after, .. }) if self.called.contains(&before) => {
                self.called.insert(after);
            }
            (_, Event::SearchEnded { memo, .. }) => self.scan_memo(cx, memo),
            _ => {}
        }
    }

    fn scan_plan(&mut self, cx: &Cx, plan: Plan) {
        let mut fitter = Fitter::new(cx, self.rule, None);
        let mut pending = vec![plan];
        while let Some(plan) = pending.pop() {
            if let Some(node) = cx.node(plan).filter(|node| self.seen.insert(node.plan())) {
                pending.extend(node.inputs().iter().rev());
                self.consider(fitter.fit_root(node.plan()), Obstacle::Unvisited);
            }
        }
    }

    fn scan_memo(&mut self, cx: &Cx, memo: &Memo) {
        let mut fitter = Fitter::new(cx, self.rule, Some(memo));
        for member in memo.sets().flat_map(|set| set.members()) {
            let fit = fitter.fit_root(member.plan());
            let is_pruned =
                |&node: &Plan| memo.member(node).is_some_and(|member| member.is_pruned());
            let pruned = fit.iter().flat_map(|fit| &fit.bound).any(is_pruned);
            self.consider(
                fit,
                if pruned {
                    Obstacle::Pruned
                } else {
                    Obstacle::Skipped
                },
            );
        }
    }

    fn consider(&mut self, fit: Option<Fit>, obstacle: Obstacle) {
        match fit {
            // Only the rule itself can tell whether the operator holds an expression that matches.
            Some(Fit { miss: None, .. }) if !self.rule.roots_in_context().is_empty() => {}
            Some(Fit {
                root,
                bound,
                miss: None,
            }) => {
                for node in bound {
                    self.parts.entry(node).or_insert(self.matches.len());
                }
                self.matches.push((root, obstacle));
            }
            Some(fit) => {
                self.closest = self
                    .closest
                    .take()
                    .into_iter()
                    .chain([fit])
                    .reduce(Fit::closer)
            }
            None => {}
        }
    }
}

/// The lowest node of `plan` that the pattern matches, if its operands are all of it.
pub(super) fn first_match(cx: &Cx, rule: &'static Rule, plan: Plan) -> Option<Plan> {
    if !rule.roots_in_context().is_empty() {
        return None;
    }
    let mut fitter = Fitter::new(cx, rule, None);
    let nodes = cx.post_order(plan).into_iter();
    let mut fits = nodes.filter_map(|node| fitter.fit_root(node.plan()));
    fits.find(|fit| fit.miss.is_none()).map(|fit| fit.root)
}

/// Unlike the planners' matcher, this goes on past a failure, to rank the candidates.
struct Fitter<'a> {
    cx: &'a Cx,
    operands: &'static [Operand],
    memo: Option<&'a Memo>,
    known: FxHashMap<(usize, Plan), Fit>,
}

impl<'a> Fitter<'a> {
    fn new(cx: &'a Cx, rule: &Rule, memo: Option<&'a Memo>) -> Self {
        Self {
            cx,
            operands: rule.operands(),
            memo,
            known: FxHashMap::default(),
        }
    }

    /// None if the node is no candidate at all.
    fn fit_root(&mut self, node: Plan) -> Option<Fit> {
        let fault = self.fault(self.operands.first()?, node);
        (fault != Some(Fault::Class)).then(|| self.fit_node(0, node))
    }

    fn fit_node(&mut self, operand: usize, node: Plan) -> Fit {
        let miss = self.fault(&self.operands[operand], node).map(|fault| Miss {
            operand,
            found: node,
            fault,
        });
        let mut fit = Fit {
            root: node,
            bound: Vec::from_iter(miss.is_none().then_some(node)),
            miss,
        };
        if miss.is_some_and(|miss| miss.fault < Fault::Fields) {
            return fit;
        }
        let (operands, inputs) = (self.operands, self.cx.original(node).inputs());
        for child in
            (operand + 1..operands.len()).filter(|&child| operands[child].parent == operand)
        {
            let fits = operands[child]
                .positions(inputs.len())
                .map(|at| self.fit_input(child, inputs[at]));
            if let Some(below) = fits.reduce(Fit::closer) {
                fit.bound.extend(below.bound);
                fit.miss = fit.miss.or(below.miss);
            }
        }
        fit
    }

    fn fit_input(&mut self, operand: usize, input: Plan) -> Fit {
        if let Entry::Occupied(known) = self.known.entry((operand, input)) {
            return known.get().clone();
        }
        let cx = self.cx;
        let nodes: Vec<_> = match self.memo.and_then(|memo| memo.set(input)) {
            Some(set) => {
                let offered = |&node: &Plan| {
                    !cx.original(node).class().is_physical()
                        || cx.delivered(node).satisfies(cx, input.request(), input)
                };
                set.members()
                    .map(|member| member.plan())
                    .filter(offered)
                    .collect()
            }
            None => vec![input.bare()],
        };
        let fits = nodes.into_iter().map(|node| self.fit_node(operand, node));
        let missing = Miss {
            operand,
            found: input,
            fault: Fault::Traits,
        };
        let fit = fits.reduce(Fit::closer).unwrap_or(Fit {
            root: input,
            bound: Vec::new(),
            miss: Some(missing),
        });
        self.known.insert((operand, input), fit.clone());
        fit
    }

    fn fault(&self, operand: &Operand, node: Plan) -> Option<Fault> {
        let cx = self.cx;
        if operand.classes.is_empty() {
            let traits = cx.delivered(node);
            let accepted = traits != Traits::NONE && operand.accepts(cx, node.requiring(traits));
            return (!accepted).then_some(Fault::Traits);
        }
        let shape = Operand {
            test: None,
            ..*operand
        };
        let class = Operand {
            arity: Arity::AtLeast(0),
            ..shape
        };
        if !class.accepts(cx, node) {
            let is_subclass = operand
                .classes
                .iter()
                .any(|named| cx.original(node).class().is_a(named));
            // A set holds the implementations of every operator, which are no near miss.
            let implements = self.memo.is_some() && cx.original(node).class().is_physical();
            Some(if is_subclass && !implements {
                Fault::Subclass
            } else {
                Fault::Class
            })
        } else if !shape.accepts(cx, node) {
            Some(Fault::Arity)
        } else {
            (!operand.accepts(cx, node)).then_some(Fault::Fields)
        }
    }
}
