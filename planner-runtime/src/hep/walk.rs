//! One walk over a plan, in any match order, on an explicit stack.

use rustc_hash::FxHashMap;

use super::rewrite::{Rewrite, Rewriter};
use crate::arena::Inputs;
use crate::index::RuleIndex;
use crate::program::HepScope;
use crate::run::Run;
use crate::{AnyNode, Cx, Error, Event, Hep, MatchOrder, Plan, Rule};

/// A node with more inputs waits for all of them in any order, because rebuilding it after each
/// would take quadratic time.
const NARROW: usize = 8;

#[derive(Clone, Copy, Default)]
struct Facts {
    /// What the subplan is when the walk has finished with it.
    settled: Option<Plan>,
    tried: Tried,
    on_path: bool,
}

/// What the rules make of a node.
#[derive(Clone, Copy, Default)]
enum Tried {
    #[default]
    NotYet,
    InVain,
    /// The place in `Walk::rewrites`.
    Rewritten(u32),
}

struct Frame<'a> {
    /// The node that stood here when the walk arrived.
    first: Plan,
    node: AnyNode<'a>,
    /// Where this node's finished inputs start in `Walk::inputs`.
    base: usize,
    eligible: bool,
}

struct Walk<'a, 'run> {
    cx: &'a Cx,
    run: &'a mut Run<'run>,
    index: &'a RuleIndex,
    order: MatchOrder,
    remaining: &'a mut usize,
    /// The arena size at which the walk stops rewriting, so that garbage can be collected.
    ceiling: usize,
    /// For a step on shared subplans, how often each node is used.
    uses: Option<FxHashMap<Plan, usize>>,
    rewriter: Rewriter,
    facts: Vec<Facts>,
    rewrites: Vec<(Plan, &'static Rule)>,
    path: Vec<Frame<'a>>,
    inputs: Vec<Plan>,
}

pub(super) fn walk(
    cx: &Cx,
    run: &mut Run<'_>,
    step: &Hep,
    index: &RuleIndex,
    root: Plan,
    (remaining, ceiling): (&mut usize, usize),
) -> Result<Plan, Error> {
    let uses = (step.scope == HepScope::Shared).then(|| {
        let mut uses = FxHashMap::default();
        for input in cx.post_order(root).iter().flat_map(AnyNode::inputs) {
            *uses.entry(input.bare()).or_default() += 1;
        }
        uses
    });
    Walk {
        cx,
        run,
        index,
        order: step.order,
        remaining,
        ceiling,
        uses,
        rewriter: Rewriter::default(),
        facts: Vec::new(),
        rewrites: Vec::new(),
        path: Vec::with_capacity(32),
        inputs: Vec::with_capacity(32),
    }
    .finish(root)
}

impl<'a> Walk<'a, '_> {
    fn finish(mut self, root: Plan) -> Result<Plan, Error> {
        self.enter(root);
        while let Some(frame) = self.path.last() {
            let (node, done) = (frame.node, self.inputs.len() - frame.base);
            if done == 0 && self.order != MatchOrder::BottomUp && self.rewrite_top()? {
                continue;
            }
            if let Some(&input) = node.inputs().get(done) {
                self.facts(node.plan()).on_path = true;
                self.enter(input);
            } else if !self.rebuild_top() && !self.rewrite_top()? {
                self.leave(node.plan());
            }
        }
        Ok(self.inputs[0])
    }

    #[inline]
    fn facts(&mut self, plan: Plan) -> &mut Facts {
        if self.facts.len() <= plan.index() {
            self.add_facts();
        }
        &mut self.facts[plan.index()]
    }

    #[inline(never)]
    fn add_facts(&mut self) {
        let nodes = self.cx.arena.watermark().nodes;
        self.facts.resize(nodes + 64, Facts::default());
    }

    fn enter(&mut self, plan: Plan) {
        let node = self.cx.original(plan);
        if let Some(settled) = self.facts(node.plan()).settled {
            return self.inputs.push(settled);
        }
        let eligible = self
            .uses
            .as_ref()
            .is_none_or(|uses| uses.get(&node.plan()).is_some_and(|&uses| uses > 1));
        self.path.push(Frame {
            first: node.plan(),
            node,
            base: self.inputs.len(),
            eligible,
        });
    }

    /// Pops the top frame and hands `result` to its parent.
    fn hand_up(&mut self, result: Plan) -> Option<Plan> {
        let frame = self.path.pop()?;
        self.facts(frame.node.plan()).on_path = false;
        self.inputs.truncate(frame.base);
        self.inputs.push(result);
        Some(frame.first)
    }

    fn leave(&mut self, result: Plan) {
        let Some(first) = self.hand_up(result) else {
            return;
        };
        self.facts(result).settled = Some(result);
        self.facts(first).settled = Some(result);
        if self.order == MatchOrder::Arbitrary && first != result && self.is_narrow(1) {
            self.rebuild_top();
        }
    }

    /// Whether the frame `depth` from the top, counting from 1, exists and has few inputs.
    fn is_narrow(&self, depth: usize) -> bool {
        self.path
            .len()
            .checked_sub(depth)
            .is_some_and(|at| self.path[at].node.inputs().len() <= NARROW)
    }

    /// The node of `frame` over the inputs that it has finished, up to `end` in `self.inputs`.
    #[inline]
    fn current(&self, frame: &Frame<'_>, end: usize) -> Plan {
        let (old, new) = (frame.node.inputs(), &self.inputs[frame.base..end]);
        if old.iter().zip(new).all(|(old, new)| old.bare() == *new) {
            return frame.node.plan();
        }
        with_first_inputs(frame.node, new)
    }

    /// Restarts the top frame over its new inputs, if there are any.
    fn rebuild_top(&mut self) -> bool {
        let Some(frame) = self.path.last() else {
            return false;
        };
        let (before, after) = (frame.node.plan(), self.current(frame, self.inputs.len()));
        if before != after {
            self.run.rebuilt(self.cx, before, after);
            self.restart_top(after);
        }
        before != after
    }

    fn restart_top(&mut self, plan: Plan) {
        let node = self.cx.original(plan);
        if let Some(frame) = self.path.last_mut() {
            let before = std::mem::replace(&mut frame.node, node).plan();
            self.inputs.truncate(frame.base);
            self.facts(before).on_path = false;
        }
    }

    /// Applies one rule to the top frame's node, and says whether one changed it.
    fn rewrite_top(&mut self) -> Result<bool, Error> {
        let Some(&Frame {
            node,
            eligible: true,
            ..
        }) = self.path.last()
        else {
            return Ok(false);
        };
        if *self.remaining == 0 || self.cx.arena.watermark().nodes >= self.ceiling {
            return Ok(false);
        }
        let Some((after, rule)) = self.next_rewrite(node)? else {
            return Ok(false);
        };
        *self.remaining -= 1;
        if self.run.is_watched() {
            let path = self.current_path();
            self.run.emit(self.cx, || Event::Replaced {
                rule,
                before: node.plan(),
                after,
                path: &path,
            });
        }
        self.restart_top(after);
        if self.order == MatchOrder::TopDown {
            self.climb(after);
        }
        Ok(true)
    }

    fn next_rewrite(&mut self, node: AnyNode<'_>) -> Result<Option<Rewrite>, Error> {
        let tried = self.facts(node.plan()).tried;
        let facts = &self.facts;
        // Putting an ancestor below itself would never end.
        let usable = |result: Plan| !facts.get(result.index()).is_some_and(|facts| facts.on_path);
        match tried {
            Tried::NotYet => {}
            Tried::InVain => return Ok(None),
            Tried::Rewritten(place) => {
                let (after, rule) = self.rewrites[place as usize];
                if usable(after) && self.run.admits(self.cx, rule) {
                    self.run.count_firing(self.cx, rule)?;
                    return Ok(Some((after, Some(rule))));
                }
            }
        }
        let rewrite = self.rewriter.rewrite(self.run, self.index, node, usable)?;
        self.facts(node.plan()).tried = match rewrite {
            None => Tried::InVain,
            // The rewriter remembers what `scalar` rules make of a payload.
            Some((_, None)) => Tried::NotYet,
            Some((after, Some(rule))) => {
                self.rewrites.push((after, rule));
                Tried::Rewritten(self.rewrites.len() as u32 - 1)
            }
        };
        Ok(rewrite)
    }

    /// Goes back to the highest ancestor whose patterns can see the new top node, `plan`.
    fn climb(&mut self, mut plan: Plan) {
        for _ in 0..self.index.reach {
            if !self.is_narrow(2) {
                break;
            }
            self.hand_up(plan);
            self.rebuild_top();
            plan = self.path.last().map_or(plan, |frame| frame.node.plan());
        }
    }

    fn current_path(&self) -> Vec<(Plan, usize)> {
        let step = |pair: &[Frame<'_>]| {
            (
                self.current(&pair[0], pair[1].base),
                pair[1].base - pair[0].base,
            )
        };
        self.path.windows(2).map(step).collect()
    }
}

#[inline(never)]
fn with_first_inputs(node: AnyNode<'_>, first: &[Plan]) -> Plan {
    let mut inputs = Inputs::from_slice(node.inputs());
    for (input, new) in inputs.iter_mut().zip(first) {
        *input = new.requiring(input.request());
    }
    node.cx.add_interned(node.data.payload, inputs)
}
