//! One rewrite at one node.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::arena::PayloadId;
use crate::index::RuleIndex;
use crate::matcher::{Bound, Flow, Graph, for_each_match};
use crate::rule::{Operand, Place};
use crate::run::Run;
use crate::scalar::ScalarCache;
use crate::{AnyNode, CumulativeCost, Cx, Error, Plan, Rule, ScalarRewriter, Traits};

/// A plan outside the memo: each input is one node, and matches start at the root.
pub(crate) struct Tree;

impl Graph for Tree {
    #[inline]
    fn below(
        &self,
        cx: &Cx,
        input: Plan,
        operand: &Operand,
        mut visit: impl FnMut(Bound) -> Flow,
    ) -> Flow {
        if !operand.classes.is_empty() {
            return visit(Bound::new(0, input.bare()));
        }
        match cx.delivered(input) {
            Traits::NONE => Flow::Continue(()),
            traits => visit(Bound::new(0, input.requiring(traits))),
        }
    }

    fn above(&self, _: &Cx, _: Bound, _: &Operand, _: impl FnMut(Bound, usize) -> Flow) -> Flow {
        Flow::Continue(())
    }
}

/// Most rules fail on the class of the first operand below their root, which is quick to see.
#[inline]
fn lacks_first_child(operands: &[Operand], node: AnyNode<'_>) -> bool {
    let Some(child) = operands.get(1).filter(|child| !child.classes.is_empty()) else {
        return false;
    };
    let input = match child.place {
        Place::At(position) => node.inputs().get(position),
        _ => None,
    };
    let input = input.and_then(|&input| node.cx.node(input));
    input.is_some_and(|input| !child.classes.iter().any(|named| input.class().is_a(named)))
}

/// What a node becomes, and by which rule; none stands for `scalar` rules.
pub(super) type Rewrite = (Plan, Option<&'static Rule>);

#[derive(Default)]
pub(super) struct Rewriter {
    scalars: ScalarCache,
    payloads: FxHashMap<PayloadId, PayloadId>,
    /// While somebody listens, the reported rewrites that changed each payload.
    reported: FxHashMap<PayloadId, Range<usize>>,
}

impl Rewriter {
    /// The result of the first rule that changes `node` into something `usable`. Expressions come
    /// first, so that patterns see them simplified.
    pub fn rewrite(
        &mut self,
        run: &mut Run<'_>,
        index: &RuleIndex,
        node: AnyNode<'_>,
        usable: impl Fn(Plan) -> bool,
    ) -> Result<Option<Rewrite>, Error> {
        let cx = node.cx;
        if index.has_scalars {
            let payload = self.simplified(run, index, node)?;
            if payload != node.data.payload {
                return Ok(Some((
                    cx.add_interned(payload, node.data.inputs.clone()),
                    None,
                )));
            }
        }
        let mut outcome = Ok(None);
        for &rule in index.rooted_at(node.class()) {
            if lacks_first_child(rule.rule.operands(), node) {
                continue;
            }
            let start = (0, Bound::new(0, node.plan()));
            let flow = for_each_match(cx, &Tree, rule.rule.operands(), start, |bound| {
                outcome = run.apply(cx, rule, bound, Traits::NONE).map(|mut results| {
                    results.retain(|result| usable(*result));
                    let cheapest = match results[..] {
                        [only] => Some(only),
                        _ => results
                            .into_iter()
                            .min_by_key(|&result| cx.ask(result, CumulativeCost)),
                    };
                    cheapest.map(|result| (result.bare(), Some(rule.rule)))
                });
                if matches!(outcome, Ok(None)) {
                    Flow::Continue(())
                } else {
                    Flow::Break(())
                }
            });
            if flow.is_break() {
                break;
            }
        }
        outcome
    }

    fn simplified(
        &mut self,
        run: &mut Run<'_>,
        index: &RuleIndex,
        node: AnyNode<'_>,
    ) -> Result<PayloadId, Error> {
        let (cx, before) = (node.cx, node.data.payload);
        if let Some(&known) = self.payloads.get(&before) {
            if known != before
                && let Some(reported) = self.reported.get(&before)
            {
                run.repeat_scalars(cx, reported.clone());
            }
            return Ok(known);
        }
        let earlier = run.scalars_reported();
        let changed = ScalarRewriter::with_step(cx, run, index, &mut self.scalars, |rewriter| {
            cx.arena.payload(before).dyn_rewrite_scalars(rewriter)
        })?;
        let after = changed.map_or(before, |payload| cx.arena.intern_boxed(cx, payload));
        self.payloads.insert(before, after);
        if earlier < run.scalars_reported() {
            self.reported
                .insert(before, earlier..run.scalars_reported());
        }
        Ok(after)
    }
}
